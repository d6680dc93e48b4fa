//! The one check between the gate and the app: whether a call may still begin.
//!
//! A call that the gate has let through may wait for a long time before the app takes it, and the
//! app may withdraw a right meanwhile. So each line for the app carries a [`Pass`], and whoever
//! hands the line to the app asks the pass at that moment, on the app's own thread. A call that
//! fails the check goes back to the gate, which answers it or judges it again.
//!
//! One lock decides between the app taking a call and the gate ending it, so a call that was
//! answered as `not_sent` never runs.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::locked;
use gangway_protocol::wire::Id;
use tokio::sync::Notify;

use super::held::Call;
use super::refusal::Refusal;
use crate::model::rights::Permission;
use crate::registry::client_workspace::ClientWorkspace;
use crate::registry::grant::GrantState;

/// The end of the method by which a server reports that its tools have changed. Some JSON writers
/// escape each slash.
const TOOLS_CHANGED: [&[u8]; 2] = [b"tools/list_changed", br"tools\/list_changed"];

/// The right of one line to reach the app.
#[derive(Clone)]
pub struct Pass {
    passes: Arc<Passes>,
    /// The id and the number of the call on this line. A line that is not a call passes as long as
    /// the grant lasts.
    call: Option<(Id, u64)>,
    arguments: Option<Range<usize>>,
}

/// The present state of a tool, given by a server that knows it better than the gate's last listing
/// does.
#[derive(Clone, Copy)]
pub struct CurrentTool {
    /// Whether the tool only reads.
    pub is_read_only: bool,
    /// When the tool got its present definition.
    pub defined_at: Instant,
}

/// The passes of one link's calls, from when the gate lets each through until it ends.
pub(crate) struct Passes {
    grant: Arc<GrantState>,
    workspace: Arc<ClientWorkspace>,
    table: Mutex<Table>,
    has_kept_back: Notify,
}

#[derive(Default)]
struct Table {
    /// The calls that have a pass. They are requests in flight, so the gate bounds their number.
    by_id: HashMap<Id, Passed>,
    /// The calls that have failed the check, and that the gate has not dealt with yet.
    kept_back: Vec<Id>,
    /// When the app's server last wrote that its tools have changed.
    tools_changed_at: Option<Instant>,
}

/// A call that the gate has let through.
pub(super) struct Passed {
    pub(super) call: Call,
    basis: Basis,
    pub(super) stage: Stage,
    /// Why the call has failed the check, if it has.
    pub(super) lapse: Option<Lapse>,
}

/// Why the gate let a call through.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// The mode lets every tool run.
    Auto,
    ReadOnly,
    /// The approver allowed this call.
    Approved,
    /// The approver allowed this tool for this client, at an earlier call.
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// The app's server has not seen the line.
    Queued,
    /// The server has read the line, and keeps the call in a queue of its own.
    Read,
    /// The app has the call, which counts as begun unless the binding checks it once more.
    Taken,
    /// The binding has checked it once more, and no later check can take it back.
    Begun,
}

pub(super) enum Lapse {
    Refused(Refusal),
    /// The mode or the tool is no longer what the call was judged by.
    Outdated,
}

impl Pass {
    /// Checks whether the app may have the line now, and marks its call as taken if so. If the app
    /// may not, drop the line, and the gate will answer the client.
    pub fn take(&self) -> bool {
        self.advance(Stage::Taken, None)
    }

    /// Like [`Self::take`], but judges the call by the tool's present state.
    #[cfg_attr(not(feature = "embed"), allow(dead_code))]
    pub fn take_for(&self, tool: CurrentTool) -> bool {
        self.advance(Stage::Taken, Some(tool))
    }

    /// Whether a server that queues calls for the app may read the line. The server has to take
    /// the pass later, as it hands the call to the app.
    #[cfg_attr(not(feature = "embed"), allow(dead_code))]
    pub fn read(&self) -> bool {
        self.advance(Stage::Read, None)
    }

    /// Where the arguments lie in the line, if it is a call that has any. The gate has found them
    /// already, so a server need not scan the line for them.
    #[cfg_attr(not(feature = "embed"), allow(dead_code))]
    pub fn arguments(&self) -> Option<Range<usize>> {
        self.arguments.clone()
    }

    /// Whether the app has stopped the grant's calls since this call arrived. A server needs to ask
    /// this about a call that waits for a further round, since the gate no longer counts such a
    /// call as open.
    #[cfg(feature = "embed")]
    pub fn is_stopped(&self) -> bool {
        self.call.as_ref().is_some_and(|(_, number)| *number < self.passes.grant.stopped_before())
    }

    /// Resolves once [`is_stopped`](Self::is_stopped) holds.
    #[cfg(feature = "embed")]
    pub async fn stopped(&self) {
        loop {
            let stop = self.passes.grant.next_stop();
            if self.is_stopped() {
                return;
            }
            stop.await;
        }
    }

    /// The id that the call has in events and in the history, if the line is a call.
    #[cfg(feature = "embed")]
    pub fn call_number(&self) -> Option<u64> {
        self.call.as_ref().map(|(_, number)| *number)
    }

    /// Whether the line is anything other than a call.
    #[cfg(feature = "embed")]
    pub fn is_for_other_line(&self) -> bool {
        self.call.is_none()
    }

    fn advance(&self, stage: Stage, tool: Option<CurrentTool>) -> bool {
        match &self.call {
            Some((id, number)) => self.passes.advance(id, Some(*number), stage, tool),
            None => !self.passes.grant.has_ended(),
        }
    }
}

impl Passed {
    pub(super) fn has_begun(&self) -> bool {
        matches!(self.stage, Stage::Taken | Stage::Begun) && self.lapse.is_none()
    }
}

/// The methods that the app's side uses.
impl Passes {
    pub(crate) fn new(grant: Arc<GrantState>, workspace: Arc<ClientWorkspace>) -> Self {
        Self { grant, workspace, table: Mutex::default(), has_kept_back: Notify::new() }
    }

    /// Checks a call once more, for a binding in which time passes between taking and beginning.
    #[cfg(feature = "embed")]
    pub(crate) fn take_again(&self, id: &Id) -> bool {
        self.advance(id, None, Stage::Begun, None)
    }

    /// The id that an open call has in events and in the history.
    #[cfg(feature = "embed")]
    pub(crate) fn call_number(&self, id: &Id) -> Option<u64> {
        locked(&self.table).by_id.get(id).map(|passed| passed.call.number)
    }

    /// Searches the first `count` bytes of the server's output for a report of changed tools. Such
    /// a report has to count from the moment when it is written, and not only once the gate has
    /// read it.
    pub(crate) fn note_output(&self, output: &[u8], count: usize) {
        let has = |method: &&[u8]| {
            memchr::memmem::find(&output[..output.len().min(count + method.len())], method)
                .is_some()
        };
        if TOOLS_CHANGED.iter().any(has) {
            self.outdate_tools();
        }
    }

    /// Makes each call that was judged by an earlier tool list come back to the gate.
    pub(crate) fn outdate_tools(&self) {
        locked(&self.table).tools_changed_at = Some(Instant::now());
    }

    /// Resolves when a call has failed its check, so that the gate has to deal with it.
    pub(crate) async fn kept_back(&self) {
        self.has_kept_back.notified().await;
    }

    fn advance(
        &self,
        id: &Id,
        number: Option<u64>,
        stage: Stage,
        tool: Option<CurrentTool>,
    ) -> bool {
        let table = &mut *locked(&self.table);
        let is_open = |it: &&mut Passed| {
            it.lapse.is_none() && number.is_none_or(|number| number == it.call.number)
        };
        let Some(passed) = table.by_id.get_mut(id).filter(is_open) else { return false };
        if passed.stage == Stage::Begun {
            return true;
        }
        passed.lapse = self.check(passed, tool, table.tools_changed_at);
        if passed.lapse.is_some() {
            table.kept_back.push(id.clone());
            self.has_kept_back.notify_one();
            return false;
        }
        // Free the line. It was kept so that the call could be judged again, which is possible only
        // while the server has not seen it.
        (passed.stage, passed.call.line) = (stage, Bytes::new());
        true
    }

    fn check(
        &self,
        Passed { call, basis, .. }: &Passed,
        tool: Option<CurrentTool>,
        tools_changed_at: Option<Instant>,
    ) -> Option<Lapse> {
        if let Some(refusal) = self.refusal(call) {
            return Some(Lapse::Refused(refusal));
        }
        let changed_at = tool.map(|tool| tool.defined_at).or(tools_changed_at);
        let is_as_judged = changed_at.zip(call.listed_at).is_none_or(|(at, listed)| at < listed);
        let was_read_only = *basis == Basis::ReadOnly && is_as_judged;
        let is_approved = || match basis {
            Basis::Approved => true,
            Basis::Always => self.grant.approvals().allow(&call.always()),
            Basis::Auto | Basis::ReadOnly => false,
        };
        match self.grant.permission() {
            Permission::Auto => None,
            _ if tool.map_or(was_read_only, |tool| tool.is_read_only) => None,
            Permission::Confirm if is_as_judged && is_approved() => None,
            Permission::Observe if tool.is_some() => {
                Some(Lapse::Refused(Refusal::of_write_in_observe(&self.grant)))
            }
            _ => Some(Lapse::Outdated),
        }
    }
}

/// The methods that the gate uses.
impl Passes {
    /// Why a call must not begin, whatever the mode and the tool are.
    pub(super) fn refusal(&self, call: &Call) -> Option<Refusal> {
        if let Some(goodbye) = self.grant.goodbye() {
            Some(Refusal::LinkEnded(goodbye.message))
        } else if call.number < self.grant.stopped_before() {
            Some(Refusal::Stopped)
        } else {
            (!self.workspace.is_open()).then_some(Refusal::WorkspaceClosed)
        }
    }

    pub(super) fn issue(self: &Arc<Self>, call: Call, basis: Basis) -> Pass {
        let pass = Pass {
            passes: self.clone(),
            call: Some((call.id.clone(), call.number)),
            arguments: call.arguments.clone(),
        };
        let passed = Passed { call, basis, stage: Stage::Queued, lapse: None };
        locked(&self.table).by_id.insert(passed.call.id.clone(), passed);
        pass
    }

    /// The pass of a line that is not a call.
    pub(super) fn for_other_line(self: &Arc<Self>) -> Pass {
        Pass { passes: self.clone(), call: None, arguments: None }
    }

    /// Ends a call's pass. If the call has not begun, it never will.
    pub(super) fn end(&self, id: &Id) -> Option<Passed> {
        locked(&self.table).by_id.remove(id)
    }

    /// Ends the pass of each call that has not begun, and returns those, oldest first.
    pub(super) fn end_waiting(&self) -> Vec<Passed> {
        let mut table = locked(&self.table);
        let mut waiting: Vec<_> =
            table.by_id.extract_if(|_, it| !it.has_begun()).map(|(_, it)| it).collect();
        waiting.sort_by_key(|it| it.call.number);
        waiting
    }

    /// Ends the pass of each call that has failed the check, and returns those.
    pub(super) fn end_kept_back(&self) -> Vec<Passed> {
        let Table { by_id, kept_back, .. } = &mut *locked(&self.table);
        // The gate may have ended one of these calls meanwhile, and a new call may have the same
        // id.
        kept_back.retain(|id| by_id.get(id).is_some_and(|it| it.lapse.is_some()));
        kept_back.drain(..).filter_map(|id| by_id.remove(&id)).collect()
    }
}
