//! Opens a socket to a bridge and runs the child's half of the handshake.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::limits::{HANDSHAKE_BYTES, HANDSHAKE_DEADLINE};
use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{self, Hello, Nonce, Role};
use gangway_protocol::wire::frame::{Frame, Framer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;

/// How many times the handshake is tried if the bridge rejects it. A bridge closes the socket
/// without an answer when the token is wrong. But it also does so when it is flooded, or when the
/// handshake timed out while this process was stopped.
const TRIES: usize = 3;

/// A socket whose peer has proved that it knows the token.
pub(crate) struct Socket {
    pub(crate) stream: TcpStream,
    /// Holds what the bridge sent after its welcome.
    pub(crate) framer: Framer,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error("nothing accepts connections at {0} ({1})")]
    Connect(SocketAddr, io::Error),
    #[error("the program at {0} did not answer the handshake within {HANDSHAKE_DEADLINE:?}")]
    Silent(SocketAddr),
    #[error("the program at {0} ended the handshake, so the token is wrong or out of date")]
    Rejected(SocketAddr),
    #[error("the handshake with the program at {0} failed: {1}")]
    Handshake(SocketAddr, handshake::Error),
}

impl DialError {
    /// Whether the system said that nothing listens at the address.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Connect(_, error) if error.kind() == io::ErrorKind::ConnectionRefused)
    }

    /// Whether the system keeps this process from the address, whatever listens there.
    pub(crate) fn is_barred(&self) -> bool {
        use io::ErrorKind::{
            AddrNotAvailable, HostUnreachable, NetworkUnreachable, PermissionDenied,
        };
        let bars = [AddrNotAvailable, HostUnreachable, NetworkUnreachable, PermissionDenied];
        matches!(self, Self::Connect(_, error) if bars.contains(&error.kind()))
    }
}

pub(crate) async fn dial(
    address: SocketAddr,
    token: &Token,
    role: Role,
) -> Result<Socket, DialError> {
    let attempts = async {
        for _ in 1..TRIES {
            match attempt(address, token, role).await {
                Err(DialError::Rejected(_)) => {}
                outcome => return outcome,
            }
        }
        attempt(address, token, role).await
    };
    // A managed child dials only once, so it waits for an app that is paused.
    let limit = if role == Role::Managed { Duration::MAX } else { HANDSHAKE_DEADLINE };
    timeout(limit, attempts).await.unwrap_or(Err(DialError::Silent(address)))
}

pub(super) async fn connect(address: SocketAddr) -> Result<TcpStream, DialError> {
    let connect = timeout(HANDSHAKE_DEADLINE, os::connect(address)).await;
    let connect = connect.map_err(|_| DialError::Silent(address))?;
    let stream = connect.map_err(|error| DialError::Connect(address, error))?;
    let _ = stream.set_nodelay(true);
    Ok(stream)
}

async fn attempt(address: SocketAddr, token: &Token, role: Role) -> Result<Socket, DialError> {
    let socket = Socket { stream: connect(address).await?, framer: Framer::new(HANDSHAKE_BYTES) };
    let mut exchange = Exchange { socket, address, received: 0 };
    let failed = |error| DialError::Handshake(address, error);
    let hello = Hello::new(token, role, Nonce::generate());
    let challenge = exchange.ask(&hello.to_line()).await?;
    let proof = hello.answer(token, address.port(), &challenge).map_err(failed)?;
    handshake::read_welcome(&exchange.ask(&proof).await?).map_err(failed)?;
    Ok(exchange.socket)
}

struct Exchange {
    socket: Socket,
    address: SocketAddr,
    received: usize,
}

impl Exchange {
    async fn ask(&mut self, line: &[u8]) -> Result<Bytes, DialError> {
        let Socket { stream, framer } = &mut self.socket;
        stream.write_all(line).await.map_err(|_| DialError::Rejected(self.address))?;
        loop {
            match framer.next_frame() {
                Some(Frame::Line(line)) => return Ok(line),
                None if self.received < HANDSHAKE_BYTES => {}
                _ => return Err(DialError::Handshake(self.address, handshake::Error::Unexpected)),
            }
            let mut limited = (&mut *stream).take((HANDSHAKE_BYTES - self.received) as u64);
            match limited.read_buf(framer.buffer()).await {
                Ok(0) | Err(_) => return Err(DialError::Rejected(self.address)),
                Ok(count) => self.received += count,
            }
        }
    }
}
