//! A connection, as a binding's own server uses it.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::mpsc;

use crate::model::status::ConnectionInfo;
use crate::net::connection::Connection;
use crate::net::inbox::Inbox;
use crate::registry::connection::ConnectionState;

/// The client at the other end of one connection.
#[derive(Clone)]
pub struct Caller(Arc<ConnectionState>);

impl Caller {
    /// Splits a connection into the caller, the inbox of the client's lines, and a channel for the
    /// server's messages.
    ///
    /// Each item that the server sends has to be one whole message, with its LF. It goes to the
    /// gate as it is, with no search for stray text. Dropping every sender ends the connection.
    pub fn of(connection: Connection) -> (Self, Inbox, mpsc::Sender<Bytes>) {
        let (inbox, stream, _, state) = connection.into_parts();
        let (output, messages) = mpsc::channel(1);
        // The relay looks for the channel when the stream ends, so the channel has to be set before
        // the stream is dropped.
        state.set_messages(messages);
        drop(stream);
        (Self(state), inbox, output)
    }

    /// A snapshot of the caller's connection.
    pub fn info(&self) -> ConnectionInfo {
        self.0.info()
    }

    /// Resolves when the caller's link has ended.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.closed()
    }
}
