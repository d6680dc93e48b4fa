//! The requests whose answers may come on the session's stream, and whether that stream is open.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::locked;
use gangway_protocol::wire::Id;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{Instant, sleep_until};

use super::fault::Fault;
use super::session::is_same;
use super::transport::Running;

/// How long the next stream gets to bring an answer that was due on a stream that has ended. There
/// has to be a limit, since the app may have written the answer to the dead stream, and nothing
/// would show that.
const GRACE: Duration = Duration::from_secs(8);

#[derive(Default)]
pub(super) struct Replies {
    stream: watch::Sender<StreamState>,
    waiting: Mutex<HashMap<Id, Waiter>>,
    /// Whether the app has sent an answer outside the response to its request.
    come_late: AtomicBool,
    /// Ends the pause before the stream is opened again.
    stream_wanted: Notify,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum StreamState {
    #[default]
    Closed,
    Open,
    /// The stream has ended, and another will be opened. The answers that are due have to come by
    /// this time.
    Reopening(Instant),
}

struct Waiter {
    sender: oneshot::Sender<Result<Bytes, Fault>>,
    running: Option<Running>,
    /// The time by which the answer has to come. It is set only if the stream has been down while
    /// the request waited.
    deadline: watch::Sender<Option<Instant>>,
}

/// One request's place among the [`Replies`], until this is dropped.
pub(super) struct Awaited<'a> {
    replies: &'a Replies,
    id: &'a Id,
    receiver: oneshot::Receiver<Result<Bytes, Fault>>,
    deadline: watch::Receiver<Option<Instant>>,
}

impl Replies {
    /// Registers a request whose answer may come on the stream. Returns `None` if there is no
    /// stream.
    ///
    /// Call this before the request is sent, since its answer may overtake the response. If the app
    /// is known to answer on the stream, this waits while the stream is being opened again.
    pub(super) async fn expect<'a>(&'a self, id: &'a Id) -> Option<Awaited<'a>> {
        let is_reopening = |state: &StreamState| matches!(state, StreamState::Reopening(_));
        if self.come_late.load(Ordering::Relaxed) && is_reopening(&self.state()) {
            self.stream_wanted.notify_one();
            let _ = self.stream.subscribe().wait_for(|state| !is_reopening(state)).await;
        }
        let mut waiting = self.waiting();
        let (deadline, watched) = watch::channel(match self.state() {
            StreamState::Closed => return None,
            StreamState::Open => None,
            StreamState::Reopening(deadline) => Some(deadline),
        });
        let (sender, receiver) = oneshot::channel();
        waiting.insert(id.clone(), Waiter { sender, running: None, deadline });
        Some(Awaited { replies: self, id, receiver, deadline: watched })
    }

    pub(super) fn on_stream_open(&self) {
        self.stream.send_replace(StreamState::Open);
    }

    /// The stream has ended, and the next is opened after `pause` at the latest.
    pub(super) fn on_stream_cut(&self, pause: Duration) {
        let deadline = Instant::now() + pause + GRACE;
        self.stream.send_replace(StreamState::Reopening(deadline));
        for waiter in self.waiting().values_mut() {
            waiter.running = None;
            if waiter.deadline.borrow().is_none() {
                waiter.deadline.send_replace(Some(deadline));
                if self.come_late.load(Ordering::Relaxed) {
                    self.stream_wanted.notify_one();
                }
            }
        }
    }

    /// The stream has ended, and no other follows.
    pub(super) fn on_stream_end(&self) {
        self.stream.send_replace(StreamState::Closed);
        self.fail_all(&Fault::Broken);
    }

    /// Waits until a request needs the stream that has been cut.
    pub(super) async fn stream_wanted(&self) {
        self.stream_wanted.notified().await;
    }

    pub(super) fn fail_all(&self, fault: &Fault) {
        for (_, waiter) in self.waiting().drain() {
            let _ = waiter.sender.send(Err(fault.clone()));
        }
    }

    /// Hands an answer to the request that waits for it, if any does.
    pub(super) fn deliver(&self, given: &Id, line: &Bytes) {
        let mut waiting = self.waiting();
        let waiter = waiting.remove(given).or_else(|| {
            waiting.extract_if(|id, _| is_same(given, id)).next().map(|(_, waiter)| waiter)
        });
        if let Some(waiter) = waiter {
            self.come_late.store(true, Ordering::Relaxed);
            let _ = waiter.sender.send(Ok(line.clone()));
        }
    }

    fn state(&self) -> StreamState {
        *self.stream.borrow()
    }

    fn waiting(&self) -> MutexGuard<'_, HashMap<Id, Waiter>> {
        locked(&self.waiting)
    }
}

impl Awaited<'_> {
    /// Counts the request as running for as long as the stream that its answer needs is open.
    pub(super) fn count_as(&self, running: Running) {
        let mut waiting = self.replies.waiting();
        if self.replies.state() == StreamState::Open
            && let Some(waiter) = waiting.get_mut(self.id)
        {
            waiter.running = Some(running);
        }
    }

    /// Waits for the answer. Do not call this again once it has returned.
    pub(super) async fn reply(&mut self) -> Result<Bytes, Fault> {
        let overdue = async {
            let deadline = (*self.deadline.wait_for(Option::is_some).await.ok()?)?;
            sleep_until(deadline).await;
            Some(())
        };
        tokio::select! {
            biased;
            reply = &mut self.receiver => reply.unwrap_or(Err(Fault::NoAnswer)),
            Some(()) = overdue => Err(Fault::Broken),
        }
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        // An aborted exchange is dropped late, and another request may have taken its id by then.
        // So only an entry whose receiver is closed is removed.
        self.receiver.close();
        let mut waiting = self.replies.waiting();
        if waiting.get(self.id).is_some_and(|waiter| waiter.sender.is_closed()) {
            waiting.remove(self.id);
        }
    }
}
