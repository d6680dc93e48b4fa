//! The lines between one link's relay and the app, each with its pass.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use gangway_protocol::wire::outbox::Outbox;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::PollSemaphore;

use crate::gate::passes::Pass;

/// How many bytes may wait for the app. A line that is longer than this enters only an empty inbox.
const ROOM: usize = 64 * 1024;

type Waiting = (Bytes, Pass, Option<OwnedSemaphorePermit>);

/// The app's end.
pub struct Inbox(mpsc::UnboundedReceiver<Waiting>);

/// The relay's end. Dropping it ends the inbox after the lines that wait.
pub(super) struct InboxWriter {
    lines: mpsc::UnboundedSender<Waiting>,
    room: PollSemaphore,
}

pub(super) fn inbox() -> (InboxWriter, Inbox) {
    let (lines, receiver) = mpsc::unbounded_channel();
    let room = PollSemaphore::new(Arc::new(Semaphore::new(ROOM)));
    (InboxWriter { lines, room }, Inbox(receiver))
}

impl Inbox {
    /// The next line with its LF, or `None` once the link has ended. Check the line's pass before
    /// handing the line to the app.
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<(Bytes, Pass)>> {
        self.0.poll_recv(cx).map(|waiting| waiting.map(|(line, pass, _room)| (line, pass)))
    }

    /// [`Self::poll_next`] as a future, which is cancel-safe.
    #[cfg(feature = "embed")]
    pub async fn next(&mut self) -> Option<(Bytes, Pass)> {
        std::future::poll_fn(|cx| self.poll_next(cx)).await
    }
}

impl InboxWriter {
    /// Moves lines out of `queue` while there is room. Returns whether it has moved any.
    pub(super) fn fill(&mut self, queue: &mut Outbox<Pass>, cx: &mut Context<'_>) -> bool {
        let mut has_moved = false;
        while let Some(length) = queue.first_len()
            && let Poll::Ready(Some(room)) =
                self.room.poll_acquire_many(cx, length.min(ROOM) as u32)
            && let Some((line, pass)) = queue.pop()
        {
            // Sending fails if the app has dropped its end. The link goes on, since the app's last
            // output still has to be read.
            let _ = self.lines.send((line, pass, Some(room)));
            has_moved = true;
        }
        has_moved
    }

    /// Moves all that is left in `queue` into the inbox, and ends the inbox. This need not wait for
    /// room, since `queue` has a bound of its own.
    pub(super) fn end_with(self, queue: &mut Outbox<Pass>) {
        while let Some((line, pass)) = queue.pop() {
            let _ = self.lines.send((line, pass, None));
        }
    }
}
