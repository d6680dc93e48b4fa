//! A call that the gate has let through.

use std::time::Instant;

use gangway_protocol::mcp::Fingerprint;

use super::action::Action;
use crate::model::event::{Decision, Outcome};

pub(super) struct Running {
    pub(super) number: u64,
    pub(super) since: Instant,
    pub(super) decision: Decision,
    /// The approval that covers its further rounds.
    pub(super) approved: Option<Fingerprint>,
}

impl Running {
    /// The action that reports its end.
    pub(super) fn finish(self, outcome: Outcome, now: Instant) -> Action {
        let Self { number, since, decision, .. } = self;
        Action::Finished { number, decision, outcome, duration: now - since }
    }
}
