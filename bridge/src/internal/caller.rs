//! A connection, as a binding's own server uses it.

use std::sync::Arc;

use tokio::io::AsyncWrite;

use crate::api::connection::Connection;
use crate::model::status::ConnectionInfo;
use crate::net::inbox::Inbox;
use crate::registry::connection::ConnectionState;

/// The client at the other end of one connection.
#[derive(Clone)]
pub struct Caller(Arc<ConnectionState>);

impl Caller {
    /// Takes a connection apart into its client, that client's lines, and the way to answer them.
    pub fn of(connection: Connection) -> (Self, Inbox, impl AsyncWrite + Unpin) {
        let (inbox, output, _, state) = connection.into_parts();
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
