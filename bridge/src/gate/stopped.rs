//! The ids of calls that the app has stopped. The app's server may still answer such a call, so no
//! new request may use its id until then.

use std::collections::VecDeque;

use gangway_protocol::wire::Id;

/// How many ids are remembered. The official SDKs never answer a cancelled call, so the oldest ids
/// have to be forgotten.
const MAX_STOPPED: usize = 1024;

#[derive(Default)]
pub(super) struct Stopped {
    ids: VecDeque<Id>,
    /// Each call with a lower number has been dealt with.
    before: u64,
}

impl Stopped {
    /// Notes that the calls with a number below `before` are stopped. Returns whether that is news.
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
