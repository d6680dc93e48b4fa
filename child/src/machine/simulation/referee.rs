//! Records which calls ran where, and checks that against what the client was told.

use std::collections::{BTreeMap, BTreeSet};

use gangway_protocol::failure::DELIVERY;
use serde_json::Value;

/// Added to a call's serial to name its further round.
pub(super) const ROUND: u64 = 1 << 40;

/// What has to happen in a simulation for its checks to mean something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Seen {
    Result,
    NotSent,
    Unknown,
    Cancel,
    Link,
    Question,
    Approval,
    Denial,
    Goodbye,
    DamagedLine,
    Pick,
    ListFromCatalog,
    ListChange,
    EndOfStdin,
    Recovery,
    Job,
    JobResult,
    JobFailure,
    JobRound,
    Repeat,
    Busy,
    Stop,
    Folded,
    Found,
    Look,
    WrappedCall,
    Repair,
    /// A call went unrepaired, since the list did not come in time.
    LateSchema,
}

impl Seen {
    const ALL: [Self; 28] = [
        Self::Result,
        Self::NotSent,
        Self::Unknown,
        Self::Cancel,
        Self::Link,
        Self::Question,
        Self::Approval,
        Self::Denial,
        Self::Goodbye,
        Self::DamagedLine,
        Self::Pick,
        Self::ListFromCatalog,
        Self::ListChange,
        Self::EndOfStdin,
        Self::Recovery,
        Self::Job,
        Self::JobResult,
        Self::JobFailure,
        Self::JobRound,
        Self::Repeat,
        Self::Busy,
        Self::Stop,
        Self::Folded,
        Self::Found,
        Self::Look,
        Self::WrappedCall,
        Self::Repair,
        Self::LateSchema,
    ];
}

#[derive(Debug, Default)]
pub(super) struct Tally(BTreeMap<Seen, u64>);

impl Tally {
    pub(super) fn missing(&self) -> Vec<Seen> {
        Seen::ALL.into_iter().filter(|seen| !self.0.contains_key(seen)).collect()
    }
}

/// The checker of one run. It knows each request by the serial in its `params`, which stays unique
/// although ids are used again.
pub(super) struct Referee<'a> {
    seed: u64,
    serials: u64,
    /// The instances in which each call may run, if the client has reason to expect any.
    meant_for: BTreeMap<u64, Vec<String>>,
    /// The instance that each call has reached.
    ran: BTreeMap<u64, String>,
    declared_unsent: BTreeSet<u64>,
    /// The calls whose results the child has read.
    answered: BTreeSet<u64>,
    tally: &'a mut Tally,
}

impl<'a> Referee<'a> {
    pub(super) fn new(seed: u64, tally: &'a mut Tally) -> Self {
        let (meant_for, ran, declared_unsent, answered) = Default::default();
        Self { seed, serials: 0, meant_for, ran, declared_unsent, answered, tally }
    }

    #[track_caller]
    pub(super) fn check(&self, holds: bool, fault: &str) {
        assert!(holds, "seed {}: {fault}", self.seed);
    }

    pub(super) fn count(&mut self, seen: Seen) {
        *self.tally.0.entry(seen).or_default() += 1;
    }

    pub(super) fn next_serial(&mut self) -> u64 {
        self.serials += 1;
        self.serials
    }

    pub(super) fn expect_in(&mut self, serial: u64, instances: Vec<String>) {
        self.meant_for.insert(serial, instances);
    }

    pub(super) fn on_run(&mut self, serial: u64, instance: &str) {
        let is_new = self.ran.insert(serial, instance.into()).is_none();
        self.check(is_new, "a call reached an app twice");
        self.check(!self.declared_unsent.contains(&serial), "a call ran after its not_sent");
        let meant = self.meant_for.get(&serial);
        let is_meant = meant.is_none_or(|all| all.iter().any(|one| one == instance));
        self.check(is_meant, "a call ran in another instance than the client meant");
    }

    /// Whether both calls have reached the same instance.
    pub(super) fn ran_together(&self, one: u64, other: u64) -> bool {
        self.ran.get(&one).is_some_and(|instance| self.ran.get(&other) == Some(instance))
    }

    pub(super) fn on_result_read(&mut self, serial: u64) {
        self.answered.insert(serial);
    }

    /// Checks the result that the client has got for a job. `is_cut` is true if the result says
    /// that the link ended while the call was in flight.
    pub(super) fn on_job_end(&mut self, serial: u64, result: &Value, is_cut: bool) {
        self.check(!(is_cut && self.answered.contains(&serial)), "a job's result was lost");
        match result["_meta"][DELIVERY].as_str() {
            Some("not_sent") => self.on_not_sent(serial),
            Some(_) => self.count(Seen::JobFailure),
            None => self.count(Seen::JobResult),
        }
    }

    pub(super) fn on_not_sent(&mut self, serial: u64) {
        self.check(!self.ran.contains_key(&serial), "not_sent is false");
        self.declared_unsent.insert(serial);
        self.count(Seen::NotSent);
    }
}
