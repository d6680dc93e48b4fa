//! One client's connection, as the app sees it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};

use super::status::ConnectionInfo;
use crate::registry::connection::ConnectionState;

/// A stream of newline-delimited JSON-RPC between one client and the app's MCP server.
///
/// Only what the grant permits arrives on it. Reading ends when the client leaves. Dropping it
/// delivers what was written and then tells the client that the server ended.
pub struct Connection {
    stream: DuplexStream,
    state: Arc<ConnectionState>,
}

impl Connection {
    pub(crate) fn new(stream: DuplexStream, state: Arc<ConnectionState>) -> Self {
        Self { stream, state }
    }

    /// Unique within the bridge.
    pub fn id(&self) -> u64 {
        self.state.id()
    }

    /// The context that the app gave this connection's grant, or null.
    pub fn context(&self) -> &Value {
        self.state.grant().context()
    }

    /// The connection as it is now.
    pub fn info(&self) -> ConnectionInfo {
        self.state.info()
    }

    /// Whether the workspace that this client works in is open. The gate checks that as each call
    /// passes; a tool can check again under the app's own lock, for a call that passed just before
    /// [`Bridge::set_workspaces`](crate::Bridge::set_workspaces).
    pub fn is_workspace_open(&self) -> bool {
        self.state.project().is_open()
    }

    pub(crate) fn state(&self) -> &Arc<ConnectionState> {
        &self.state
    }

    /// Resolves when the link has ended, even if there is input left to read.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + use<> {
        self.state.closed()
    }

    /// Like dropping it, but the client is told `why`, a clause such as "the server exited with
    /// status 3".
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
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
