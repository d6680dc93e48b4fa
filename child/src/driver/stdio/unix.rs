//! Stdio on Unix. Pipes and sockets are polled on the runtime's own thread.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::BytesMut;
use gangway_protocol::wire::outbox::Outbox;
use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
use tokio::io::unix::AsyncFd;
use tokio::io::{Interest, Stdin};
use tokio::net::unix::pipe;
use tokio_util::io::poll_read_buf;

use super::threaded::ThreadedOutput;

pub(crate) enum Input {
    Polled(PolledInput),
    Threaded(Stdin),
}

pub(crate) enum Output {
    Polled(PolledOutput),
    Threaded(ThreadedOutput),
}

pub(crate) fn open(output: File) -> io::Result<(Input, Output)> {
    let input = match can_poll(io::stdin()) {
        true => Input::Polled(PolledInput::open()?),
        false => Input::Threaded(tokio::io::stdin()),
    };
    let output = match can_poll(&output) {
        true => Output::Polled(PolledOutput::open(output)?),
        false => Output::Threaded(ThreadedOutput::new(output)),
    };
    Ok((input, output))
}

impl Input {
    pub(crate) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut BytesMut,
    ) -> Poll<io::Result<usize>> {
        match self {
            Self::Polled(input) => input.poll_read(cx, buffer),
            Self::Threaded(input) => poll_read_buf(Pin::new(input), cx, buffer),
        }
    }

    /// Returns true once, when the client has closed its end of stdin. This is for a child whose
    /// queues are too full to read on and find the end that way.
    pub(crate) fn poll_hang_up(&mut self, cx: &mut Context<'_>) -> bool {
        match self {
            Self::Polled(input) => input.poll_hang_up(cx),
            Self::Threaded(_) => false,
        }
    }
}

impl Output {
    /// Writes one batch. Returns whether anything was written; an error means a broken stream.
    pub(crate) fn poll_write(
        &mut self,
        cx: &mut Context<'_>,
        outbox: &mut Outbox,
    ) -> io::Result<bool> {
        match self {
            Self::Polled(output) => output.poll_write(cx, outbox),
            Self::Threaded(output) => output.poll_write(cx, outbox),
        }
    }

    /// Writes the rest of a line without waiting for the client, as far as the system allows.
    pub(crate) fn end_line(&mut self, rest: &[u8]) {
        match self {
            Self::Polled(output) => output.end_line(rest),
            Self::Threaded(output) => output.end_line(rest),
        }
    }

    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self {
            Self::Polled(_) => Poll::Ready(Ok(())),
            Self::Threaded(output) => output.poll_flush(cx),
        }
    }
}

/// Whether the stream is a pipe or a socket. A terminal could be polled too, but making it
/// non-blocking would upset the shell that shares it.
fn can_poll(fd: impl AsFd) -> bool {
    let kind = fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}

/// Enlarges the buffer of a socket or, on Linux, of a pipe, so that a child that is about to exit can
/// finish its last line without waiting for the client.
fn make_room(file: &File) {
    // The most that Linux gives a pipe without privileges.
    const ROOM: usize = 1024 * 1024;
    let _ = rustix::net::sockopt::set_socket_send_buffer_size(file, ROOM);
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, ROOM);
}

#[allow(unsafe_code)]
fn register(file: File, interest: Interest) -> io::Result<AsyncFd<File>> {
    // SAFETY: a `File` owns its descriptor, and nothing here replaces it while it is registered.
    Ok(unsafe { AsyncFd::register_with_interest(file, interest) }?)
}

/// Makes a stream non-blocking, and restores its flags on drop, since other processes may share it.
struct NonBlocking(Option<(OwnedFd, OFlags)>);

impl NonBlocking {
    fn set(fd: impl AsFd) -> io::Result<Self> {
        let flags = fcntl_getfl(&fd)?;
        if flags.contains(OFlags::NONBLOCK) {
            return Ok(Self(None));
        }
        let fd = fd.as_fd().try_clone_to_owned()?;
        fcntl_setfl(&fd, flags | OFlags::NONBLOCK)?;
        Ok(Self(Some((fd, flags))))
    }
}

impl Drop for NonBlocking {
    fn drop(&mut self) {
        if let Some((fd, flags)) = &self.0 {
            let _ = fcntl_setfl(fd, *flags);
        }
    }
}

pub(crate) struct PolledInput {
    receiver: pipe::Receiver,
    /// A second registration of stdin, which only watches for its end. Its readiness can be cleared
    /// without losing input.
    hang_up: Option<AsyncFd<File>>,
    ended: bool,
    _non_blocking: NonBlocking,
}

impl PolledInput {
    fn open() -> io::Result<Self> {
        let _non_blocking = NonBlocking::set(io::stdin())?;
        let receiver =
            pipe::Receiver::from_owned_fd_unchecked(io::stdin().as_fd().try_clone_to_owned()?)?;
        Ok(Self { receiver, hang_up: None, ended: false, _non_blocking })
    }

    fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut BytesMut,
    ) -> Poll<io::Result<usize>> {
        self.hang_up = None;
        poll_read_buf(Pin::new(&mut self.receiver), cx, buffer)
    }

    fn poll_hang_up(&mut self, cx: &mut Context<'_>) -> bool {
        if self.ended {
            return false;
        }
        if self.hang_up.is_none() {
            let fd = self.receiver.as_fd().try_clone_to_owned();
            self.hang_up = fd.and_then(|fd| register(fd.into(), Interest::READABLE)).ok();
        }
        let Some(watched) = &self.hang_up else { return false };
        while !self.ended
            && let Poll::Ready(Ok(mut guard)) = watched.poll_read_ready(cx)
        {
            self.ended = guard.ready().is_read_closed();
            guard.clear_ready();
        }
        self.ended
    }
}

pub(crate) struct PolledOutput {
    file: AsyncFd<File>,
    /// Whether the last write found the stream full.
    blocked: bool,
    _non_blocking: NonBlocking,
}

impl PolledOutput {
    fn open(file: File) -> io::Result<Self> {
        let _non_blocking = NonBlocking::set(&file)?;
        Ok(Self { file: register(file, Interest::WRITABLE)?, blocked: false, _non_blocking })
    }

    fn end_line(&self, rest: &[u8]) {
        if !rest.is_empty() {
            make_room(self.file.get_ref());
            let _ = self.file.get_ref().write_all(rest);
        }
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, outbox: &mut Outbox) -> io::Result<bool> {
        // Readiness is always cleared, so that an idle child still hears when the reader leaves.
        while let Poll::Ready(mut guard) = self.file.poll_write_ready(cx)? {
            if guard.ready().is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            guard.clear_ready();
            self.blocked = false;
        }
        if self.blocked || outbox.is_empty() {
            return Ok(false);
        }
        match outbox.with_batch(|batch| self.file.get_ref().write_vectored(batch)) {
            Ok(count) => outbox.advance(count),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.blocked = true,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}
