//! How long a connected app may leave a request unanswered before the catalog answers it.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_protocol::wire::Id;

/// Some clients give a server only 10 s to start and to list its tools.
pub(super) const PATIENCE: Duration = Duration::from_secs(4);

/// Further requests wait for the app as they would without a catalog.
const MAX_WATCHED: usize = 256;

/// The requests that the stand-in may have to answer, in the order of their deadlines.
#[derive(Default)]
pub(super) struct Watched(VecDeque<(Instant, Id)>);

impl Watched {
    pub(super) fn add(&mut self, id: &Id, now: Instant) {
        self.0.retain(|(_, known)| known != id);
        if self.0.len() < MAX_WATCHED {
            self.0.push_back((now + PATIENCE, id.clone()));
        }
    }

    /// A new link gets the whole time for the requests that have waited for it.
    pub(super) fn begin_anew(&mut self, now: Instant) {
        self.0.iter_mut().for_each(|(at, _)| *at = now + PATIENCE);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.0.front().map(|(at, _)| *at)
    }

    /// Forgets the oldest ones for as long as they have been answered.
    pub(super) fn forget_answered(&mut self, is_open: impl Fn(&Id) -> bool) {
        while self.0.front().is_some_and(|(_, id)| !is_open(id)) {
            self.0.pop_front();
        }
    }

    /// Takes the oldest if its time is up, or if the app is known to be blocked.
    pub(super) fn take_due(&mut self, is_blocked: bool, now: Instant) -> Option<Id> {
        self.deadline().filter(|at| is_blocked || now >= *at)?;
        self.0.pop_front().map(|(_, id)| id)
    }
}
