//! A connection whose lines a binding hands to the app's own MCP server.

use std::sync::Arc;

use gangway_protocol::wire::Id;
use tokio::io::AsyncWrite;

use crate::gate::passes::Passes;
use crate::model::status::ConnectionInfo;
use crate::net::connection::Connection;
use crate::net::inbox::Inbox;
use crate::registry::connection::ConnectionState;

/// The part of a connection that a binding uses on the app's thread, when the app has its own MCP
/// server.
#[derive(Clone)]
pub struct RawConnection {
    state: Arc<ConnectionState>,
    passes: Arc<Passes>,
}

impl RawConnection {
    /// Splits a connection into a `RawConnection`, the inbox of the client's lines, and the stream
    /// to which the server's output is written.
    pub fn of(connection: Connection) -> (Self, Inbox, impl AsyncWrite + Unpin) {
        let (inbox, output, passes, state) = connection.into_parts();
        (Self { state, passes }, inbox, output)
    }

    /// The connection as it is now.
    pub fn info(&self) -> ConnectionInfo {
        self.state.info()
    }

    /// Resolves when the link has ended.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        self.state.closed()
    }

    /// Sets what the client is told once the server's stream is dropped.
    pub fn set_close_reason(&self, why: String) {
        self.state.set_close_reason(why);
    }

    /// Checks again that a call may run, when the app has taken the call but has not begun it.
    pub fn may_begin(&self, call: &Id) -> bool {
        self.passes.take_again(call)
    }

    /// The id that an open call has in events and in the history.
    pub fn call_number(&self, call: &Id) -> Option<u64> {
        self.passes.call_number(call)
    }

    /// Searches the server's output for a report that its tools have changed.
    pub fn note_output(&self, lines: &str) {
        self.passes.note_output(lines.as_bytes(), lines.len());
    }

    /// Notes that the server has changed its tools without reporting it.
    pub fn outdate_tools(&self) {
        self.passes.outdate_tools();
    }
}
