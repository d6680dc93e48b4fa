//! Runs the fitting of images on another thread, so that it holds up no other message.

use std::panic;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::task::JoinHandle;

use crate::machine::{Event, Task};

#[derive(Default)]
pub(super) struct Fitter(Option<JoinHandle<Event>>);

impl Fitter {
    /// Starts a task. None may be running, which holds because the machine gives one task at a
    /// time.
    pub(super) fn start(&mut self, task: Task) {
        self.0 = Some(tokio::task::spawn_blocking(move || Event::Fitted(task.run())));
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Event> {
        let Some(running) = &mut self.0 else { return Poll::Pending };
        let ended = ready!(Pin::new(running).poll(cx));
        self.0 = None;
        Poll::Ready(ended.unwrap_or_else(|error| panic::resume_unwind(error.into_panic())))
    }
}
