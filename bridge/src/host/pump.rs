//! Copies bytes between a connection and a server's pipes. An idle stream holds no buffer.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tokio_util::io::poll_read_buf;

use super::pipes;

const CHUNK: usize = 64 * 1024;

/// Once the server is gone, how long in all to wait for output that is still on its way, and how
/// much of it to take. A leftover helper may hold stdout open, and write to it for ever.
const LAST_WAIT: Duration = Duration::from_millis(100);
const LAST_BYTES: usize = 16 * 1024 * 1024;

/// The next bytes, or `None` at the end or on an error. It is cancel-safe.
pub(super) async fn read(from: &mut (impl AsyncRead + Unpin)) -> Option<Vec<u8>> {
    poll_fn(|cx| {
        let mut chunk = Vec::with_capacity(CHUNK);
        let read = poll_read_buf(Pin::new(&mut *from), cx, &mut chunk);
        read.map(|read| matches!(read, Ok(1..)).then_some(chunk))
    })
    .await
}

/// Feeds the server until the client has left.
pub(super) async fn requests(
    mut from: impl AsyncRead + Unpin,
    stdin: &pipes::Writer,
    activity: &Notify,
) {
    while let Some(chunk) = read(&mut from).await {
        activity.notify_one();
        // A failed write is ignored, since a server that no longer reads may still answer what it
        // has read.
        let _ = write_all(stdin, &chunk).await;
    }
}

/// Passes on the server's output until stdout ends. If `gone` resolves first, this still delivers
/// what the server wrote before it went, and then stops.
pub(super) async fn replies(
    stdout: &mut pipes::Reader,
    mut to: impl AsyncWrite + Unpin,
    gone: impl Future<Output = ()>,
    activity: &Notify,
) {
    let mut gone = pin!(gone);
    loop {
        let chunk = tokio::select! {
            chunk = read(stdout) => chunk,
            () = &mut gone => break,
        };
        let Some(chunk) = chunk else { return };
        activity.notify_one();
        let _ = to.write_all(&chunk).await;
    }
    let (mut time_left, mut taken) = (LAST_WAIT, 0);
    while taken < LAST_BYTES {
        // Only the time spent waiting for the server is counted, so that a slow client does not
        // lose a reply.
        let began = Instant::now();
        let Ok(Some(chunk)) = timeout(time_left, read(stdout)).await else { return };
        time_left = time_left.saturating_sub(began.elapsed());
        taken += chunk.len();
        let _ = to.write_all(&chunk).await;
    }
}

/// Writes through a shared reference, since the pipe is also watched for the loss of its reader.
async fn write_all(pipe: &pipes::Writer, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match pipe.try_write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => pipe.writable().await?,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
