//! One connection to the app, which carries one request at a time.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{TrySendError, http1};
use hyper_util::rt::TokioIo;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::dialer::OpenError;
use super::tls::Tls;

pub(super) type Request = hyper::Request<Full<Bytes>>;

/// The part of hyper that reads and writes a socket.
type Io = http1::Connection<TokioIo<Box<dyn Stream>>, Full<Bytes>>;

/// A socket, with or without TLS.
trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for S {}

/// An HTTP/1.1 connection. Dropping it closes the socket, which from 2026-07-28 on cancels its
/// request.
pub(super) struct Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    /// The future that does the socket's I/O, or `None` once it has ended. Whoever uses the
    /// connection polls it, so that a call waits for no other task.
    io: Option<Box<Io>>,
    socket: Arc<TcpStream>,
}

impl Connection {
    /// Sets up HTTP on `socket`. For `https`, `tls` has the TLS settings and the host's name.
    pub(super) async fn over(
        socket: TcpStream,
        tls: Option<(&Tls, &str)>,
    ) -> Result<Self, OpenError> {
        let socket = Arc::new(socket);
        let stream: Box<dyn Stream> = match tls {
            Some((tls, host)) => Box::new(tls.connect(host, Shared(socket.clone())).await?),
            None => Box::new(Shared(socket.clone())),
        };
        let (sender, io) = http1::handshake(TokioIo::new(stream)).await?;
        Ok(Self { sender, io: Some(Box::new(io)), socket })
    }

    pub(super) async fn send(
        &mut self,
        request: Request,
    ) -> Result<hyper::Response<Incoming>, TrySendError<Request>> {
        let response = self.sender.try_send_request(request);
        self.drive(response).await
    }

    /// Reads and writes the socket until `work` is done.
    pub(super) async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|cx| {
            if let Poll::Ready(done) = work.as_mut().poll(cx) {
                return Poll::Ready(done);
            }
            self.io.take_if(|io| Pin::new(io).poll(cx).is_ready());
            work.as_mut().poll(cx)
        })
        .await
    }

    /// Whether hyper would take another request.
    pub(super) fn is_free(&self) -> bool {
        self.sender.is_ready()
    }

    /// Whether the app has neither closed the connection nor written to it. This asks the system,
    /// since Tokio's cached readiness is stale after this process was stopped.
    pub(super) fn is_quiet(&self) -> bool {
        let peeked = SockRef::from(&*self.socket).peek(&mut [MaybeUninit::uninit()]);
        peeked.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }
}

/// A socket that is shared between hyper, which reads and writes it, and [`Connection::is_quiet`].
struct Shared(Arc<TcpStream>);

impl Shared {
    fn poll_io(
        &self,
        mut poll_ready: impl FnMut(&TcpStream) -> Poll<io::Result<()>>,
        mut attempt: impl FnMut(&TcpStream) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(poll_ready(&self.0))?;
            match attempt(&self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return Poll::Ready(outcome),
            }
        }
    }
}

impl AsyncRead for Shared {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_io(|it| it.poll_read_ready(cx), |it| it.try_read_buf(buffer)))?;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Shared {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_io(|it| it.poll_write_ready(cx), |it| it.try_write(bytes))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(SockRef::from(&*self.0).shutdown(std::net::Shutdown::Write))
    }
}
