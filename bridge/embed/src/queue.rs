//! The queue of notices, which is the only way from the bridge to the app.
//!
//! The queue is bounded by its senders. New connections, prompts and batches of events wait for
//! room. Lines need a credit. Every other notice is the result of an earlier notice or write, so
//! their number is bounded too.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::notice::{Notice, NoticeKind, Wake};
use gangway_bridge::internal::Pass;
use gangway_protocol::locked;

/// How many new connections, prompts and batches of events may wait for a busy app.
const WINDOW: usize = 64;

/// The notices of one bridge that the app has not taken yet. Clones share them.
#[derive(Clone, Default)]
pub struct NoticeQueue(Arc<Mutex<VecDeque<Queued>>>);

struct Queued {
    notice: Notice,
    /// The notice's place in the window, which is free again once the app has taken it.
    _place: Option<OwnedSemaphorePermit>,
    /// For a line, its pass and the credit that it has used.
    line: Option<(Pass, OwnedSemaphorePermit)>,
}

impl NoticeQueue {
    /// Takes the oldest notice. It never waits.
    ///
    /// This is the moment at which the app takes a line, so the line's pass is checked here. If the
    /// check fails, the notice has no text and needs nothing from the app.
    pub fn pop(&self) -> Option<Notice> {
        let Queued { mut notice, line, .. } = locked(&self.0).pop_front()?;
        match line {
            Some((pass, credit)) if pass.take() => credit.forget(),
            Some(_) => notice.text = String::new(),
            None => {}
        }
        Some(notice)
    }
}

type Waker = Box<dyn Fn(Wake) + Send>;

pub(crate) struct NoticeSender {
    queue: NoticeQueue,
    /// The binding's `wake` function, or `None` once the bridge or the app has ended. It has a lock
    /// of its own, so that the thread which it wakes finds the queue unlocked.
    wake: Mutex<Option<Waker>>,
    window: Arc<Semaphore>,
}

impl NoticeSender {
    pub(crate) fn new(queue: NoticeQueue, wake: impl Fn(Wake) + Send + 'static) -> Self {
        let window = Arc::new(Semaphore::new(WINDOW));
        Self { queue, wake: Mutex::new(Some(Box::new(wake))), window }
    }

    /// Sends a notice at once. The caller bounds how many of these can wait.
    pub(crate) fn send(&self, kind: NoticeKind, id: u64, text: String) {
        self.push(Queued { notice: Notice::new(kind, id, text), _place: None, line: None });
    }

    /// Sends one line of a connection. The app returns the credit once it has dealt with the line.
    pub(crate) fn send_line(
        &self,
        id: u64,
        text: String,
        pass: Pass,
        credit: OwnedSemaphorePermit,
    ) {
        let notice = Notice::new(NoticeKind::Lines, id, text);
        self.push(Queued { notice, _place: None, line: Some((pass, credit)) });
    }

    /// Sends a notice once the window has room. If the future is dropped, nothing was sent.
    pub(crate) async fn send_paced(&self, kind: NoticeKind, id: u64, text: String) {
        let place = self.window.clone().acquire_owned().await.ok();
        self.push(Queued { notice: Notice::new(kind, id, text), _place: place, line: None });
    }

    /// Tells the binding that the bridge has opened or finished.
    pub(crate) fn wake(&self, why: Wake) {
        if let Some(wake) = &*locked(&self.wake) {
            wake(why);
        }
    }

    /// Drops the `wake` function and all later notices. Those already sent can still be taken.
    pub(crate) fn close(&self) {
        self.window.close();
        locked(&self.wake).take();
    }

    fn push(&self, queued: Queued) {
        if let Some(wake) = &*locked(&self.wake) {
            locked(&self.queue.0).push_back(queued);
            wake(Wake::Notice);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use super::*;

    #[test]
    fn a_paced_notice_waits_until_the_app_has_taken_one() {
        let queue = NoticeQueue::default();
        let sender = NoticeSender::new(queue.clone(), |_| {});
        let is_sent = |id| {
            let send = pin!(sender.send_paced(NoticeKind::Events, id, String::new()));
            send.poll(&mut Context::from_waker(Waker::noop())).is_ready()
        };
        assert!((0..WINDOW as u64).all(is_sent));
        assert!(!is_sent(100));
        assert_eq!(queue.pop().unwrap().id, 0);
        assert!(is_sent(101));
        let last = std::iter::from_fn(|| queue.pop()).map(|notice| notice.id).skip(WINDOW - 2);
        assert_eq!(last.collect::<Vec<_>>(), [WINDOW as u64 - 1, 101]);
    }
}
