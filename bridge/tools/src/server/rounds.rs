//! The requests that wait for their next round, in MCP from 2026-07-28.
//!
//! In those revisions, a question ends the client's request with `input_required`, and the client
//! sends the request again with the answers. The app's function is still running meanwhile. So its
//! ticket is kept here under a random `requestState`, and the next round goes on with that ticket
//! and does not start the function again.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gangway_bridge::internal::Pass;
use gangway_protocol::link::handshake::Nonce;
use gangway_protocol::locked;
use gangway_protocol::mcp::Fingerprint;
use tokio::task::JoinSet;

use crate::offer::Offer;
use crate::question::Question;
use crate::requests::Ticket;

/// How many requests of one link may wait for a round. A further one ends the oldest.
const MAX_PAUSED: usize = 64;

/// One link's paused requests, oldest first.
#[derive(Default)]
pub(super) struct Rounds(Mutex<VecDeque<Kept>>);

/// A request that the app has taken, and whose client has been asked. Dropping it cancels it.
pub(super) struct Paused {
    pub(super) ticket: Ticket,
    pub(super) offer: Arc<Offer>,
    /// The fingerprint of the call's name and arguments. The gate and the approver judge each round
    /// by the name and arguments in that round, so those have to be the ones that the app is
    /// running.
    pub(super) call: Fingerprint,
    /// The pass of the round that asked.
    pub(super) pass: Pass,
    pub(super) questions: Vec<Question>,
}

struct Kept {
    state: String,
    paused: Paused,
    /// The task that ends the wait. Dropping this ends that task.
    _timer: JoinSet<()>,
}

impl Rounds {
    pub(super) fn new_state() -> String {
        Nonce::generate().as_str().into()
    }

    /// Keeps a request until its round comes, `limit` has passed or the app stops its grant's calls.
    pub(super) fn keep(self: &Arc<Self>, state: String, paused: Paused, limit: Duration) {
        let (rounds, pass, key) = (Arc::downgrade(self), paused.pass.clone(), state.clone());
        let mut all = locked(&self.0);
        let mut timer = JoinSet::new();
        timer.spawn(async move {
            let _ = tokio::time::timeout(limit, pass.stopped()).await;
            if let Some(rounds) = rounds.upgrade() {
                locked(&rounds.0).retain(|kept| kept.state != key);
            }
        });
        if all.len() == MAX_PAUSED {
            all.pop_front();
        }
        all.push_back(Kept { state, paused, _timer: timer });
    }

    /// Takes the request that was given this state, if it is the same call. Each state works only
    /// once.
    pub(super) fn take(&self, state: &str, call: Fingerprint) -> Option<Paused> {
        let mut all = locked(&self.0);
        let place = all.iter().position(|it| it.state == state && it.paused.call == call)?;
        all.remove(place).map(|kept| kept.paused)
    }
}
