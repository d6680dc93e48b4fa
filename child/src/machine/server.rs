//! What an external child has learned of the server behind one link. This is dropped when the link
//! ends.

use std::collections::{BTreeSet, HashMap};
use std::time::Instant;

use gangway_protocol::lenient::Habit;
use gangway_protocol::mcp::List;
use gangway_protocol::wire::Id;
use serde_json::Value;

use super::failure::Mismatch;
use super::lists::Refresh;
use crate::reach::instance::Instance;

pub(super) struct Server {
    instance: Instance,
    /// Whether the bridge wants to be told of the client's workspace.
    takes_claim: bool,
    /// The server's capabilities, once it has given them. From then on, the catalog's current entry
    /// is this server's.
    capabilities: Option<Value>,
    /// Why the server cannot take requests of 2026-07-28 or later. The link stays up in spite of
    /// this, since the client may yet fall back to `initialize`.
    mismatch: Option<Mismatch>,
    opening: Opening,
    own: HashMap<Id, Own>,
    refresh: Refresh,
    habits: BTreeSet<Habit>,
    /// Whether the server has left a request unanswered for so long that the catalog answered it,
    /// and has sent no reply since.
    is_blocked: bool,
    /// Whether the child has taken its `initialize` or `server/discover` over from the client,
    /// after answering the client from the catalog.
    has_clients_opening: bool,
    check: DiscoverCheck,
}

/// The state of the check on a server that leaves `server/discover` unanswered.
///
/// Such a server is either blocked or does not know the method. To tell which, the child sends a
/// second request. Only a server that is not blocked answers it.
#[derive(Clone, Copy, PartialEq)]
enum DiscoverCheck {
    NotMade,
    Asked,
    /// The server has answered the second request, so `server/discover` is given up at this time.
    Due(Instant),
}

/// How far the opening of a legacy session (up to 2025-11-25) has got with this server.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    None,
    Initialize,
    Initialized,
}

/// A request of the child's own. Its reply never reaches the client.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Own {
    Initialize,
    Discover,
    /// A request that restores the log level or a resource subscription.
    Setting,
    Page(List),
    /// A request that only tests whether a server that has not answered `server/discover` answers
    /// anything else.
    Check,
}

impl Server {
    pub(super) fn new(instance: Instance, takes_claim: bool) -> Self {
        let (own, refresh, habits) = Default::default();
        Self {
            instance,
            takes_claim,
            capabilities: None,
            mismatch: None,
            opening: Opening::None,
            own,
            refresh,
            habits,
            is_blocked: false,
            has_clients_opening: false,
            check: DiscoverCheck::NotMade,
        }
    }

    pub(super) fn on_asked(&mut self, id: Id, own: Own) {
        self.own.insert(id, own);
    }

    pub(super) fn take_own(&mut self, id: &Id) -> Option<Own> {
        self.own.remove(id)
    }

    /// Whether a request of the child's own is open.
    pub(super) fn is_asked(&self) -> bool {
        !self.own.is_empty()
    }

    /// Whether the server has been sent `notifications/initialized`.
    pub(super) fn is_initialized(&self) -> bool {
        self.opening == Opening::Initialized
    }

    /// Whether the child's own `initialize` or `server/discover` is open.
    pub(super) fn is_opening(&self) -> bool {
        self.own.values().any(|own| matches!(own, Own::Initialize | Own::Discover))
    }

    /// Whether the child's own `server/discover` is open.
    pub(super) fn is_discovering(&self) -> bool {
        self.own.values().any(|own| *own == Own::Discover)
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.is_blocked
    }

    pub(super) fn set_blocked(&mut self, is_blocked: bool) {
        self.is_blocked = is_blocked;
    }

    /// Makes the client's opening, which is in flight under `id`, a request of the child's own.
    pub(super) fn take_over_opening(&mut self, id: Id, own: Own) {
        if !self.is_discovering() {
            self.check = DiscoverCheck::NotMade;
        }
        self.own.insert(id, own);
        self.has_clients_opening = true;
        if self.opening == Opening::Initialize {
            self.opening = Opening::None;
        }
    }

    pub(super) fn has_clients_opening(&self) -> bool {
        self.has_clients_opening
    }

    /// Returns whether [`Own::Check`] is due, and then counts it as asked.
    pub(super) fn take_check(&mut self) -> bool {
        let is_due =
            self.is_blocked && self.check == DiscoverCheck::NotMade && self.is_discovering();
        if is_due {
            self.check = DiscoverCheck::Asked;
        }
        is_due
    }

    pub(super) fn on_check_answered(&mut self, give_up_at: Instant) {
        self.check = DiscoverCheck::Due(give_up_at);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.refresh.deadline().into_iter().chain(self.discover_deadline()).min()
    }

    /// The id of the child's own `server/discover`, once the server is known to ignore that method.
    pub(super) fn ignored_discover(&self, now: Instant) -> Option<Id> {
        self.discover_deadline().filter(|at| now >= *at)?;
        self.own.iter().find(|(_, own)| **own == Own::Discover).map(|(id, _)| id.clone())
    }

    fn discover_deadline(&self) -> Option<Instant> {
        let DiscoverCheck::Due(at) = self.check else { return None };
        self.is_discovering().then_some(at)
    }

    pub(super) fn on_habit(&mut self, habit: Habit) {
        self.habits.insert(habit);
    }

    pub(super) fn habits(&self) -> &BTreeSet<Habit> {
        &self.habits
    }

    pub(super) fn instance(&self) -> &Instance {
        &self.instance
    }

    pub(super) fn takes_claim(&self) -> bool {
        self.takes_claim
    }

    pub(super) fn on_initialize(&mut self) {
        if self.opening == Opening::None {
            self.opening = Opening::Initialize;
        }
    }

    /// Returns whether `notifications/initialized` is due, and then counts it as sent.
    pub(super) fn take_initialized(&mut self) -> bool {
        let is_due = self.opening == Opening::Initialize;
        if is_due {
            self.opening = Opening::Initialized;
        }
        is_due
    }

    pub(super) fn has_capabilities(&self) -> bool {
        self.capabilities.is_some()
    }

    pub(super) fn offers(&self, list: List) -> bool {
        self.capabilities.as_ref().is_some_and(|all| all[list.capability()].is_object())
    }

    pub(super) fn set_capabilities(&mut self, capabilities: Value) {
        self.capabilities = Some(capabilities);
    }

    pub(super) fn mismatch(&self) -> Option<&Mismatch> {
        self.mismatch.as_ref()
    }

    pub(super) fn set_mismatch(&mut self, mismatch: Mismatch) {
        self.mismatch = Some(mismatch);
    }

    pub(super) fn refresh(&self) -> &Refresh {
        &self.refresh
    }

    pub(super) fn refresh_mut(&mut self) -> &mut Refresh {
        &mut self.refresh
    }
}
