//! The ids of calls that the app has stopped. Its server may still answer one, so no new request
//! may have that id meanwhile.

use std::collections::VecDeque;

use gangway_protocol::wire::Id;

/// The official SDKs never answer a cancelled call, so the oldest are forgotten.
const MAX_STOPPED: usize = 1024;

#[derive(Default)]
pub(super) struct Stopped {
    ids: VecDeque<Id>,
    /// Each call with a lower number has been dealt with.
    before: u64,
}

impl Stopped {
    /// Returns whether the app has stopped further calls: those with a number below `before`.
    pub(super) fn advance(&mut self, before: u64) -> bool {
        std::mem::replace(&mut self.before, before) != before
    }

    pub(super) fn add(&mut self, id: Id) {
        self.ids.truncate(MAX_STOPPED - 1);
        self.ids.push_front(id);
    }

    pub(super) fn contains(&self, id: &Id) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn on_reply(&mut self, id: &Id) {
        self.ids.retain(|stopped| stopped != id);
    }
}
