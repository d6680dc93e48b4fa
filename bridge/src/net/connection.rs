//! One client's connection, as the app sees it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};

use crate::gate::passes::Passes;
use crate::model::status::ConnectionInfo;
use crate::net::inbox::Inbox;
use crate::registry::connection::ConnectionState;

/// A stream of newline-delimited JSON-RPC between one client and the app's MCP server.
///
/// Only the calls that the client's grant permits arrive on it. A call counts as begun once the app
/// has read it. So each read gives at most one message, and a call that lost its permission while
/// it waited to be read is left out.
///
/// Reading ends when the client leaves. Dropping the connection delivers what was written and then
/// tells the client that the server ended.
pub struct Connection {
    inbox: Inbox,
    /// What is left of the line that is being read.
    unread: Bytes,
    output: DuplexStream,
    passes: Arc<Passes>,
    state: Arc<ConnectionState>,
}

impl Connection {
    pub(crate) fn new(
        inbox: Inbox,
        output: DuplexStream,
        passes: Arc<Passes>,
        state: Arc<ConnectionState>,
    ) -> Self {
        Self { inbox, unread: Bytes::new(), output, passes, state }
    }

    /// The connection's id, which is unique within the bridge.
    pub fn id(&self) -> u64 {
        self.state.id()
    }

    /// The context that the app gave this connection's grant, or null.
    pub fn context(&self) -> &Value {
        self.state.grant().context()
    }

    /// A snapshot of the connection, with its client and its grant.
    pub fn info(&self) -> ConnectionInfo {
        self.state.info()
    }

    /// Whether the app still has the folder open that this client works in.
    ///
    /// The bridge checks this whenever the app reads a call. But a call may have been read just
    /// before [`Bridge::set_workspaces`](crate::Bridge::set_workspaces) closed the folder. A tool
    /// can rule that out by checking again while it holds the app's own lock.
    pub fn is_workspace_open(&self) -> bool {
        self.state.workspace().is_open()
    }

    pub(crate) fn state(&self) -> &Arc<ConnectionState> {
        &self.state
    }

    /// Takes the connection apart for a binding, which checks each line's pass on the app's own
    /// thread.
    #[cfg(feature = "embed")]
    pub(crate) fn into_parts(self) -> (Inbox, DuplexStream, Arc<Passes>, Arc<ConnectionState>) {
        (self.inbox, self.output, self.passes, self.state)
    }

    /// Resolves when the connection has ended, even if there is input left to read.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        self.state.closed()
    }

    /// Closes the connection, as dropping it does, and tells the client why. `why` is a clause such
    /// as "the server exited with status 3".
    pub fn close(self, why: impl Into<String>) {
        self.state.set_close_reason(why.into());
    }
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Connection").field(&self.info()).finish()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while self.unread.is_empty() && buffer.remaining() > 0 {
            let Some((line, pass)) = ready!(self.inbox.poll_next(cx)) else { break };
            if pass.take() {
                self.unread = line;
            }
        }
        let count = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(count));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.output).poll_write(cx, bytes))?;
        self.passes.note_output(bytes, count);
        Poll::Ready(Ok(count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.output).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.output).poll_shutdown(cx)
    }
}
