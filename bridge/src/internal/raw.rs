//! A connection whose lines a binding hands to the app's own MCP server.

use std::sync::Arc;

use gangway_protocol::wire::Id;
use tokio::io::AsyncWrite;

use crate::gate::passes::Passes;
use crate::model::status::ConnectionInfo;
use crate::net::connection::Connection;
use crate::net::inbox::Inbox;
use crate::registry::connection::ConnectionState;

/// What a binding needs of such a connection on the app's thread.
#[derive(Clone)]
pub struct RawConnection {
    state: Arc<ConnectionState>,
    passes: Arc<Passes>,
}

impl RawConnection {
    /// Takes a connection apart into this, the client's lines, and the stream for the server's.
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

    /// Checks a call once more that the app has taken and not begun.
    pub fn may_begin(&self, call: &Id) -> bool {
        self.passes.take_again(call)
    }

    /// The id that an open call has in events and in the history.
    pub fn call_number(&self, call: &Id) -> Option<u64> {
        self.passes.call_number(call)
    }

    /// Looks at what the server writes, for a report of changed tools.
    pub fn note_output(&self, lines: &str) {
        self.passes.note_output(lines.as_bytes(), lines.len());
    }

    /// Says that the server has changed its tools without a report.
    pub fn outdate_tools(&self) {
        self.passes.outdate_tools();
    }
}
