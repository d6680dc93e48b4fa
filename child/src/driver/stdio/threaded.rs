//! Output that a thread writes, for a stream that cannot be polled.

use std::fs::File;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use gangway_protocol::wire::outbox::Outbox;
use tokio::io::AsyncWrite;

pub(crate) struct ThreadedOutput(tokio::fs::File);

impl ThreadedOutput {
    pub(super) fn new(file: File) -> Self {
        Self(file.into())
    }

    /// Writes one batch. Returns whether anything was written; an error means a broken stream.
    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        outbox: &mut Outbox,
    ) -> io::Result<bool> {
        if outbox.is_empty() {
            // The thread reports the error of its last write to the next flush.
            let _ = self.poll_flush(cx)?;
            return Ok(false);
        }
        let file = Pin::new(&mut self.0);
        let written = outbox.with_batch(|batch| file.poll_write_vectored(cx, batch))?;
        Ok(written.map(|count| outbox.advance(count)).is_ready())
    }

    /// Does nothing, since the thread cannot write the rest of a line without waiting for the
    /// client.
    pub(crate) fn end_line(&mut self, _rest: &[u8]) {}

    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }
}
