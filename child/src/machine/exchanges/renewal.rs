//! Opens a new session on a link while calls still run in the session that the app has forgotten.
//! The exchanges of the forgotten session are called *stale*.

use std::time::{Duration, Instant};

use gangway_protocol::wire::envelope::{Envelope, Kind};

use super::{Barrier, Exchanges, Open};
use crate::machine::interface::Event;
use crate::machine::link::Unsent;
use crate::reach::http::exchange::Outcome;
use crate::reach::http::fault::{Fault, Lapse};
use crate::reach::http::session::Session;

/// The least time between two new sessions on one link.
const RENEW_PAUSE: Duration = Duration::from_millis(250);

impl Exchanges {
    /// Handles the end of a stale exchange. Only its own request is affected, since the outcome
    /// says nothing about the present session.
    pub(super) fn on_stale_ended(&mut self, open: Open, outcome: Outcome) {
        match (outcome, open.message.and_then(|message| message.id)) {
            (Outcome::Unsent(_), _) => self.give_back(open.unsent),
            (Outcome::Rejected, _) => self.give_back(open.unsent.map(Unsent::into_rejected)),
            (Outcome::Failed(fault), Some(id)) => self.tell(Event::RequestFailed(id, fault)),
            (Outcome::Lost(_) | Outcome::Interrupted, Some(id)) => {
                self.tell(Event::RequestFailed(id, Fault::Broken));
            }
            _ => {}
        }
        self.stop_stale_streams();
    }

    /// Handles an app that has gone, or that has forgotten the session.
    ///
    /// The link closes, unless the app has only forgotten the session and calls are still running.
    /// The link then stays and gets a new session. The old session's stream stays open too, since
    /// the answers to those calls may come on it.
    pub(super) fn on_lapse(&mut self, lapse: Lapse, now: Instant) {
        let has_work = self.open.values().any(Open::is_work);
        if lapse == Lapse::Gone || self.lapse.is_some() || !self.session.is_open() || !has_work {
            return self.begin_closing(lapse);
        }
        (self.session, self.last_stale_key) = (Session::default(), self.last_key);
        self.paused.clear();
        let at = self.renewed_at.map_or(now, |last| now.max(last + RENEW_PAUSE));
        self.barrier = (at > now).then_some(Barrier { key: 0, until: Some(at) });
        self.renewed_at = Some(at);
        self.tell(Event::SessionLost);
    }

    pub(super) fn has_stale_work(&self) -> bool {
        self.open.iter().any(|(key, open)| *key <= self.last_stale_key && open.is_work())
    }

    pub(super) fn stop_stale_streams(&mut self) {
        let stale = self.last_stale_key;
        if stale > 0 && !self.has_stale_work() {
            self.stop(|key, open| key <= stale && open.message.is_none());
        }
    }
}

pub(super) fn is_question(line: &[u8]) -> bool {
    Envelope::read(line).is_ok_and(|message| matches!(message.kind, Kind::Request(..)))
}
