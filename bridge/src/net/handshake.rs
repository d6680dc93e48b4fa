//! The bridge's side of the handshake. A peer that does not know a token gets no byte.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use gangway_protocol::limits::{HANDSHAKE_BYTES, HANDSHAKE_DEADLINE};
use gangway_protocol::link::handshake::{Hello, Nonce};
use gangway_protocol::wire::frame::{Frame, Framer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::socket::read_now;
use crate::registry::grant::GrantState;
use crate::registry::grants::Grants;

/// A child that has proved its token.
pub(super) struct Admitted {
    pub(super) socket: TcpStream,
    /// The framer, which holds whatever was read after the handshake.
    pub(super) framer: Framer,
    pub(super) grant: Arc<GrantState>,
}

pub(super) struct Handshake {
    socket: TcpStream,
    framer: Framer,
    received: usize,
}

impl Handshake {
    pub(super) fn new(socket: TcpStream) -> Self {
        Self { socket, framer: Framer::new(HANDSHAKE_BYTES), received: 0 }
    }

    /// Runs the handshake. A peer that names a known key takes one of the `slots`. Until its hello
    /// has arrived, the peer is turned away if `evicted` resolves.
    pub(super) async fn run(
        mut self,
        port: u16,
        grants: &Grants,
        slots: Arc<Semaphore>,
        evicted: impl Future,
    ) -> io::Result<(Admitted, OwnedSemaphorePermit)> {
        let hello = Hello::read(&self.line(evicted).await?).map_err(io::Error::other)?;
        let grant = grants.find(&hello.key).filter(|grant| grant.kind() == hello.role);
        let grant = grant.ok_or_else(|| io::Error::other("its token is unknown"))?;
        let slot = slots.try_acquire_owned().map_err(io::Error::other)?;
        let (reply, check) = hello.challenge(grant.token(), port, Nonce::generate());
        self.socket.write_all(&reply).await?;
        let check = check.map_err(io::Error::other)?;
        let proof = self.line(std::future::pending::<()>()).await?;
        let welcome = check.verify(&proof).map_err(io::Error::other)?;
        if grant.has_ended() {
            return Err(io::Error::other("its grant has ended"));
        }
        self.socket.write_all(&welcome).await?;
        Ok((Admitted { socket: self.socket, framer: self.framer, grant }, slot))
    }

    /// The next line, unless the deadline or `give_up` comes first.
    async fn line(&mut self, give_up: impl Future) -> io::Result<Bytes> {
        tokio::select! {
            biased;
            line = self.wait_for_line() => return line,
            () = tokio::time::sleep(HANDSHAKE_DEADLINE) => {}
            _ = give_up => {}
        }
        // This process may have been slow or stopped, so look once more before blaming the peer.
        let late = || io::Error::from(io::ErrorKind::TimedOut);
        self.received += read_now(&self.socket, &mut self.framer).map_err(|_| late())?;
        self.take_line()?.ok_or_else(late)
    }

    async fn wait_for_line(&mut self) -> io::Result<Bytes> {
        loop {
            if let Some(line) = self.take_line()? {
                return Ok(line);
            }
            match self.socket.read_buf(self.framer.buffer()).await? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => self.received += count,
            }
        }
    }

    fn take_line(&mut self) -> io::Result<Option<Bytes>> {
        match self.framer.next_frame() {
            Some(Frame::Line(line)) if self.received <= HANDSHAKE_BYTES => Ok(Some(line)),
            None if self.received < HANDSHAKE_BYTES => Ok(None),
            _ => Err(io::Error::other("it sent too much before the handshake")),
        }
    }
}
