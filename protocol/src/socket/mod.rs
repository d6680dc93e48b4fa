//! The byte stream under a link, as both ends use it.

pub mod local;

use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use crate::wire::outbox::Outbox;

/// A connected socket of either kind.
pub enum Stream {
    /// To or from a loopback port.
    Tcp(TcpStream),
    /// To or from the local socket beside that port.
    Local(local::Stream),
}

/// Evaluates `$body` with whichever socket the stream holds.
macro_rules! with_socket {
    ($stream:expr, |$socket:ident| $body:expr) => {
        match $stream {
            Stream::Tcp($socket) => $body,
            Stream::Local($socket) => $body,
        }
    };
}

impl Stream {
    /// Reads what the system holds right now. Tokio's own `try_read` answers from cached readiness,
    /// which is stale after this process was stopped.
    pub fn read_now(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Tcp(socket) => (&*SockRef::from(socket)).read(buffer),
            Self::Local(socket) => socket.read_now(buffer),
        }
    }

    /// For watching the socket outside tokio too.
    #[cfg(target_os = "linux")]
    pub fn descriptor(&self) -> io::Result<std::os::fd::BorrowedFd<'_>> {
        match self {
            Self::Tcp(socket) => Ok(std::os::fd::AsFd::as_fd(socket)),
            Self::Local(socket) => socket.descriptor(),
        }
    }

    /// Ready when a write is worth trying.
    pub fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        with_socket!(self, |socket| socket.poll_write_ready(cx))
    }

    /// Writes the queue's next batch. Report what it wrote to [`Outbox::advance`].
    pub fn poll_write_batch<T>(
        &mut self,
        cx: &mut Context<'_>,
        queue: &Outbox<T>,
    ) -> Poll<io::Result<usize>> {
        // The system's plain write is cheaper.
        queue.with_batch(|batch| match batch {
            [line] => Pin::new(self).poll_write(cx, line),
            lines => with_socket!(self, |socket| Pin::new(socket).poll_write_vectored(cx, lines)),
        })
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        with_socket!(self.get_mut(), |socket| Pin::new(socket).poll_read(cx, buffer))
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        with_socket!(self.get_mut(), |socket| Pin::new(socket).poll_write(cx, bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        with_socket!(self.get_mut(), |socket| Pin::new(socket).poll_shutdown(cx))
    }
}
