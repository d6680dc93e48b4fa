//! The local socket on Linux, in the abstract namespace.

use std::io::{self, IoSlice, Read};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::net::SendFlags;
use rustix::process::geteuid;
use socket2::{Domain, SockAddr, Socket, Type};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::UnixStream;

use super::name::name;

/// The number that a user namespace gives to every user whom it does not know.
const UNKNOWN_USER: u32 = 65534;

/// What a socket may hold unread, if the system allows. A TCP socket grows to that by itself.
const SEND_BUFFER: usize = 1024 * 1024;

/// A write to a peer that has left must not raise SIGPIPE in the app.
const NO_SIGNAL: i32 = SendFlags::NOSIGNAL.bits().cast_signed();

/// Accepts on the name that belongs to a port.
pub struct Listener(AsyncFd<Socket>);

impl Listener {
    /// Takes the name for `port`, which the caller has to hold for as long as this.
    pub fn bind(port: SocketAddr, backlog: i32) -> io::Result<Self> {
        let socket = open()?;
        socket.bind(&SockAddr::unix(name(port))?)?;
        socket.listen(backlog)?;
        register(socket, Interest::READABLE).map(Self)
    }

    /// The next stream. It is cancel-safe.
    pub async fn accept(&self) -> io::Result<Stream> {
        let (socket, _) = self.0.async_io(Interest::READABLE, Socket::accept).await?;
        socket.set_nonblocking(true)?;
        Stream::new(socket)
    }
}

/// A connected socket, for one task.
///
/// Linux wakes a process that watches for room each time its peer reads, so with every message.
/// Tokio's own stream always watches; this one does only while it is full.
pub struct Stream {
    /// `None` if it could not be registered anew.
    socket: Option<AsyncFd<Socket>>,
    is_full: bool,
}

impl Stream {
    /// Connects to the name for `port`, without waiting. Anyone can take a name that a bridge has not,
    /// and could pass the handshake on to the port, so this fails unless the listener is this user's.
    pub fn connect(port: SocketAddr) -> io::Result<Self> {
        let socket = open()?;
        socket.connect(&SockAddr::unix(name(port))?)?;
        // Unlike rustix, tokio allows for a peer whose process id is hidden, as from a container.
        let stream = UnixStream::from_std(socket.into())?;
        let owner = stream.peer_cred()?.uid();
        if owner != geteuid().as_raw() || owner == UNKNOWN_USER {
            return Err(io::Error::other("it may be another user's"));
        }
        Self::new(stream.into_std()?.into())
    }

    fn new(socket: Socket) -> io::Result<Self> {
        let _ = socket.set_send_buffer_size(SEND_BUFFER);
        Ok(Self { socket: Some(register(socket, Interest::READABLE)?), is_full: false })
    }

    pub(in crate::socket) fn read_now(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket()?.get_ref().read(buffer)
    }

    pub(in crate::socket) fn descriptor(&self) -> io::Result<BorrowedFd<'_>> {
        self.socket().map(AsFd::as_fd)
    }

    pub(in crate::socket) fn poll_write_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.is_full {
            self.socket()?.poll_write_ready(cx).map_ok(drop)
        } else {
            Poll::Ready(Ok(()))
        }
    }

    fn socket(&self) -> io::Result<&AsyncFd<Socket>> {
        self.socket.as_ref().ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    /// Offers `length` bytes through `send`.
    fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        length: usize,
        send: impl Fn(&Socket) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        if !self.is_full {
            match send(self.socket()?.get_ref()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.set_full(true, cx)?
                }
                sent => return Poll::Ready(sent),
            }
        }
        let count = loop {
            let mut guard = ready!(self.socket()?.poll_write_ready(cx))?;
            if let Ok(sent) = guard.try_io(|socket| send(socket.get_ref())) {
                break sent?;
            }
        };
        if count == length {
            // The bytes have gone, so they have to be reported. The next use meets the error.
            let _ = self.set_full(false, cx);
        }
        Poll::Ready(Ok(count))
    }

    #[cold]
    fn set_full(&mut self, is_full: bool, cx: &Context<'_>) -> io::Result<()> {
        let interest =
            if is_full { Interest::READABLE | Interest::WRITABLE } else { Interest::READABLE };
        self.is_full = is_full;
        // A read that was waiting has to wait anew.
        cx.waker().wake_by_ref();
        let socket = self.socket.take().map(AsyncFd::into_inner);
        self.socket = socket.map(|socket| register(socket, interest)).transpose()?;
        Ok(())
    }
}

impl AsyncRead for Stream {
    #[allow(unsafe_code)]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut guard = ready!(self.socket()?.poll_read_ready(cx))?;
            // SAFETY: `recv` only ever writes bytes to it.
            let room = unsafe { buffer.unfilled_mut() };
            let Ok(read) = guard.try_io(|socket| socket.get_ref().recv(room)) else { continue };
            let count = read?;
            // A short read has emptied the socket. Clearing the readiness saves a read that would fail.
            if count < room.len() {
                guard.clear_ready();
            }
            // SAFETY: `recv` has written that many.
            unsafe { buffer.assume_init(count) };
            buffer.advance(count);
            return Poll::Ready(Ok(()));
        }
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let send = |socket: &Socket| socket.send_with_flags(bytes, NO_SIGNAL);
        self.get_mut().poll_send(cx, bytes.len(), send)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        lines: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let send = |socket: &Socket| socket.send_vectored_with_flags(lines, NO_SIGNAL);
        self.get_mut().poll_send(cx, lines.iter().map(|line| line.len()).sum(), send)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket()?.get_ref().shutdown(Shutdown::Write))
    }
}

fn open() -> io::Result<Socket> {
    Socket::new(Domain::UNIX, Type::STREAM.nonblocking(), None)
}

#[allow(unsafe_code)]
fn register(socket: Socket, interest: Interest) -> io::Result<AsyncFd<Socket>> {
    // SAFETY: a `Socket` owns its descriptor, and nothing here replaces it while it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(socket, interest) }?)
}
