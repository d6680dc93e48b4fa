//! A read that sees all that has arrived, and a close that loses nothing.

use std::io;
use std::time::Duration;

use gangway_protocol::limits::HANDSHAKE_BYTES;
use gangway_protocol::socket::Stream;
use gangway_protocol::wire::frame::Framer;
use tokio::io::AsyncWriteExt;

/// How long a child gets to close its end after ours is shut down.
const LINGER: Duration = Duration::from_secs(1);

/// Adds what the system holds for a socket right now to the framer.
pub(super) fn read_now(socket: &Stream, framer: &mut Framer) -> io::Result<usize> {
    let mut chunk = [0; HANDSHAKE_BYTES];
    let count = socket.read_now(&mut chunk)?;
    framer.buffer().extend_from_slice(&chunk[..count]);
    Ok(count)
}

/// Writes the last bytes and closes. Closing with unread input would reset the socket, and the child
/// could lose them, so it gets a moment to close its end first.
pub(super) async fn close_after(socket: &mut Stream, last: &[u8]) {
    let close = async {
        socket.write_all(last).await?;
        socket.shutdown().await?;
        tokio::io::copy(socket, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(LINGER, close).await;
}
