//! Two helpers for a child's socket: a read that sees all that has arrived, and a close that loses
//! nothing.

use std::io::{self, Read};
use std::time::Duration;

use gangway_protocol::limits::HANDSHAKE_BYTES;
use gangway_protocol::wire::frame::Framer;
use socket2::SockRef;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

/// How long a child gets to close its end after ours is shut down.
const LINGER: Duration = Duration::from_secs(1);

/// Adds what the system holds for a socket right now to the framer. Tokio's `try_read` would not
/// do: it answers from cached readiness, which is stale after this process was stopped.
pub(super) fn read_now(socket: &TcpStream, framer: &mut Framer) -> io::Result<usize> {
    let mut chunk = [0; HANDSHAKE_BYTES];
    let count = (&*SockRef::from(socket)).read(&mut chunk)?;
    framer.buffer().extend_from_slice(&chunk[..count]);
    Ok(count)
}

/// Writes the last bytes and closes the socket. Closing with unread input would reset the socket,
/// and the child could lose those bytes. So the child gets a moment to close its end first.
pub(super) async fn close_after(socket: &mut TcpStream, last: &[u8]) {
    let close = async {
        socket.write_all(last).await?;
        socket.shutdown().await?;
        tokio::io::copy(socket, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, close).await;
}
