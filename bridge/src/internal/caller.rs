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
    /// Takes a connection apart into its client, that client's lines, and the way to answer them.
    ///
    /// Each item that the server sends has to be one whole message, with its LF. It goes to the
    /// gate as it is, with no search for stray text. Dropping every sender ends the connection.
    pub fn of(connection: Connection) -> (Self, Inbox, mpsc::Sender<Bytes>) {
        let (inbox, stream, _, state) = connection.into_parts();
        let (output, messages) = mpsc::channel(1);
        // The end of the stream is what makes the relay look for the channel.
        state.set_messages(messages);
        drop(stream);
        (Self(state), inbox, output)
    }

    /// Its connection as it is now.
    pub fn info(&self) -> ConnectionInfo {
        self.0.info()
    }

    /// Resolves when its link has ended.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        self.0.closed()
    }
}
