//! The deadlines of a link that has said goodbye and is still delivering its last replies.

use std::time::{Duration, Instant};

use gangway_protocol::link::goodbye::Goodbye;

/// How long the app may be silent before its running calls are given up.
const QUIET: Duration = Duration::from_millis(250);

/// How long a slow child may take to read the last replies.
const LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Closing {
    goodbye: Goodbye,
    /// When to stop waiting for the app. `None` once that has happened.
    quiet_at: Option<Instant>,
    give_up_at: Instant,
}

impl Closing {
    pub(super) fn new(goodbye: Goodbye, now: Instant) -> Self {
        Self { goodbye, quiet_at: Some(now + QUIET), give_up_at: now + LIMIT }
    }

    pub(super) fn goodbye(&self) -> &Goodbye {
        &self.goodbye
    }

    pub(super) fn deadline(&self) -> Instant {
        self.quiet_at.unwrap_or(self.give_up_at)
    }

    pub(super) fn waits_for_app(&self) -> bool {
        self.quiet_at.is_some()
    }

    pub(super) fn stop_waiting_for_app(&mut self) {
        self.quiet_at = None;
    }

    /// Notes a sign that finished replies are still coming.
    pub(super) fn extend(&mut self, now: Instant) {
        if let Some(quiet_at) = &mut self.quiet_at {
            *quiet_at = (now + QUIET).min(self.give_up_at);
        }
    }

    /// Updates the deadlines. Returns whether the child's time is up, so that its unread replies
    /// are to be dropped. While the app's output is not being read, the app does not count as
    /// silent.
    pub(super) fn on_time(&mut self, app_is_read: bool, now: Instant) -> bool {
        let is_over = now >= self.give_up_at;
        if is_over {
            self.quiet_at = None;
        } else if app_is_read {
            self.quiet_at.take_if(|quiet_at| now >= *quiet_at);
        } else {
            self.extend(now);
        }
        is_over
    }
}
