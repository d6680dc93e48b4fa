//! Wakes the driver at the machine's next deadline.

use std::pin::Pin;
use std::task::Context;
use std::time::Instant;

use tokio::time::{Sleep, sleep_until};

#[derive(Default)]
pub(super) struct Clock {
    /// The timer for the present deadline. It is dropped when there is no deadline, since it would
    /// still wake an idle process.
    timer: Option<Pin<Box<Sleep>>>,
}

impl Clock {
    /// Whether `deadline` has come. If it has not, the task is woken when it does.
    pub(super) fn poll_due(&mut self, cx: &mut Context<'_>, deadline: Option<Instant>) -> bool {
        let deadline = deadline.map(Into::into);
        if self.timer.as_ref().map(|timer| timer.deadline()) != deadline {
            self.timer = deadline.map(|deadline| Box::pin(sleep_until(deadline)));
        }
        self.timer.as_mut().is_some_and(|timer| timer.as_mut().poll(cx).is_ready())
    }
}
