//! The calls that wait for a decision. The app's server has seen none of them.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::Form;
use gangway_protocol::mcp::Fingerprint;
use gangway_protocol::wire::Id;

use super::annotations::Definition;
use crate::registry::approvals::{Always, Owner};

/// How long a call waits for an app that is busy.
const BUSY_WAIT: Duration = Duration::from_secs(3);

/// How many prompts one connection can put before the app at once.
const MAX_PROMPTS: usize = 64;

/// How many JSON values the arguments in one prompt may have. The approver gets them as a tree,
/// which can be a hundred times the size of their text. A connection also gets no further prompt
/// while its open prompts have this many values in total.
pub(super) const MAX_SHOWN_VALUES: usize = 100_000;

/// How many bytes may be held, beyond one message of the largest size.
const MAX_BYTES: usize = 16 * 1024 * 1024;

/// The least number of bytes that a held call counts for. This makes the bound on bytes a bound on
/// the number of calls too.
const MIN_SIZE: usize = 512;

/// A `tools/call` that the app has not taken yet.
pub(super) struct Call {
    pub(super) id: Id,
    /// Its id within the bridge.
    pub(super) number: u64,
    pub(super) form: Form,
    pub(super) line: Bytes,
    /// Where in the line the JSON of `params.arguments` lies.
    pub(super) arguments: Option<Range<usize>>,
    pub(super) tool: String,
    /// Whether any parser would read the same tool's name from the line.
    pub(super) is_clear: bool,
    /// Whether this call is a further round, which answers a question from a round that has already
    /// run.
    pub(super) is_further_round: bool,
    /// The client whose answers of "always" apply to this call.
    pub(super) owner: Owner,
    pub(super) since: Instant,
    /// The definition of the tool by which the call was last judged. `listed_at` is when the
    /// listing that gave this definition began.
    pub(super) definition: Option<Definition>,
    pub(super) listed_at: Option<Instant>,
    /// The approval that the call has got under that definition. It covers further rounds too.
    pub(super) approved: Option<Fingerprint>,
    /// How often the call has come back to be judged again.
    pub(super) returns: u8,
}

impl Call {
    /// The entry that is remembered if the approver answers this call with "always".
    pub(super) fn always(&self) -> Always {
        let annotations = self.definition.as_ref().map(Definition::annotations).into();
        Always { owner: self.owner.clone(), tool: self.tool.clone(), annotations }
    }
}

pub(super) struct Held {
    /// The calls that came while the app was busy, oldest first.
    for_app: VecDeque<Call>,
    for_list: VecDeque<Call>,
    /// The calls that wait for the approver, oldest first.
    for_approval: VecDeque<Prompted>,
    ids: HashSet<Id>,
    bytes: usize,
    max_bytes: usize,
}

struct Prompted {
    call: Call,
    fingerprint: Fingerprint,
    /// How many JSON values its arguments have.
    values: usize,
    asked_at: Instant,
    timeout: Duration,
}

impl Held {
    pub(super) fn new(max_message: usize) -> Self {
        let (for_app, for_list, for_approval, ids) = Default::default();
        let max_bytes = max_message.saturating_add(MAX_BYTES);
        Self { for_app, for_list, for_approval, ids, bytes: 0, max_bytes }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub(super) fn contains(&self, id: &Id) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn has_room(&self) -> bool {
        self.bytes <= self.max_bytes
    }

    pub(super) fn has_room_for_prompt(&self) -> bool {
        let values: usize = self.for_approval.iter().map(|prompted| prompted.values).sum();
        self.has_room() && self.for_approval.len() < MAX_PROMPTS && values < MAX_SHOWN_VALUES
    }

    pub(super) fn any_waits_for_list(&self) -> bool {
        !self.for_list.is_empty()
    }

    /// The earliest time at which a held call has waited too long, for an approval or for a busy
    /// app.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.prompt_deadline().into_iter().chain(self.busy_deadline()).min()
    }

    fn prompt_deadline(&self) -> Option<Instant> {
        self.for_approval.iter().map(|prompted| prompted.asked_at + prompted.timeout).min()
    }

    pub(super) fn busy_deadline(&self) -> Option<Instant> {
        self.for_app.front().map(|call| call.since + BUSY_WAIT)
    }

    /// Holds a call until the app is no longer busy.
    pub(super) fn wait_for_app(&mut self, call: Call) {
        let call = self.admit(call);
        self.for_app.push_back(call);
    }

    /// Holds a call until the app's tool list has come.
    pub(super) fn wait_for_list(&mut self, call: Call) {
        let call = self.admit(call);
        self.for_list.push_back(call);
    }

    pub(super) fn wait_for_approval(
        &mut self,
        call: Call,
        fingerprint: Fingerprint,
        values: usize,
        timeout: Duration,
        now: Instant,
    ) {
        let call = self.admit(call);
        self.for_approval.push_back(Prompted { call, fingerprint, values, asked_at: now, timeout });
    }

    /// Changes how long a call's prompt stays open, counted from when the user was asked.
    pub(super) fn set_prompt_timeout(&mut self, id: &Id, timeout: Duration) {
        if let Some(prompted) = self.for_approval.iter_mut().find(|it| it.call.id == *id) {
            prompted.timeout = timeout;
        }
    }

    /// Takes the oldest call whose prompt has timed out, and returns it with its timeout.
    pub(super) fn pop_unanswered(&mut self, now: Instant) -> Option<(Call, Duration)> {
        let at = self.for_approval.iter().position(|it| now >= it.asked_at + it.timeout)?;
        let prompted = self.for_approval.remove(at)?;
        Some((self.release(prompted.call), prompted.timeout))
    }

    /// The ids of the held calls whose number is lower than `number`.
    pub(super) fn ids_before(&self, number: u64) -> Vec<Id> {
        let prompted = self.for_approval.iter().map(|prompted| &prompted.call);
        let all = prompted.chain(&self.for_list).chain(&self.for_app);
        all.filter(|call| call.number < number).map(|call| call.id.clone()).collect()
    }

    /// Takes the oldest call that waits for a busy app.
    pub(super) fn pop_deferred(&mut self) -> Option<Call> {
        let call = self.for_app.pop_front()?;
        Some(self.release(call))
    }

    /// Takes the oldest call that waits for the list.
    pub(super) fn pop_unlisted(&mut self) -> Option<Call> {
        let call = self.for_list.pop_front()?;
        Some(self.release(call))
    }

    /// Takes the oldest call that waits for approval.
    pub(super) fn pop_prompted(&mut self) -> Option<Call> {
        let prompted = self.for_approval.pop_front()?;
        Some(self.release(prompted.call))
    }

    pub(super) fn take_deferred(&mut self, id: &Id) -> Option<Call> {
        let at = self.for_app.iter().position(|call| call.id == *id)?;
        let call = self.for_app.remove(at)?;
        Some(self.release(call))
    }

    pub(super) fn take_unlisted(&mut self, id: &Id) -> Option<Call> {
        let at = self.for_list.iter().position(|call| call.id == *id)?;
        let call = self.for_list.remove(at)?;
        Some(self.release(call))
    }

    pub(super) fn take_prompted(&mut self, id: &Id) -> Option<(Call, Fingerprint)> {
        let at = self.for_approval.iter().position(|prompted| prompted.call.id == *id)?;
        let prompted = self.for_approval.remove(at)?;
        Some((self.release(prompted.call), prompted.fingerprint))
    }

    fn admit(&mut self, call: Call) -> Call {
        self.bytes += call.line.len().max(MIN_SIZE);
        self.ids.insert(call.id.clone());
        // Copy the line, since a slice of the read buffer would keep all of that buffer alive.
        Call { line: Bytes::copy_from_slice(&call.line), ..call }
    }

    fn release(&mut self, call: Call) -> Call {
        self.bytes -= call.line.len().max(MIN_SIZE);
        self.ids.remove(&call.id);
        call
    }
}
