//! The gate, which decides what passes between one child and the app. It does no I/O: it takes
//! whole messages, reports of lost messages and the time, and it gives lines and actions.
//!
//! The gate trusts no message from the child, since any program may hold a token.

pub(crate) mod action;
mod annotations;
pub(crate) mod client;
mod client_lists;
mod closing;
pub(crate) mod config;
mod held;
mod in_flight;
pub(crate) mod judge;
mod own_ids;
pub(crate) mod passes;
mod progress;
mod queues;
pub(crate) mod refusal;
mod reply;
mod rounds;
mod running;
mod stopped;
mod tasks;

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::{
    AppError, BadLine, Form, FromApp, FromClient, RelayFailure, UnownedReply,
};
use gangway_protocol::lenient::{Anonymous, Habit, IdTypes, Notices};
use gangway_protocol::link::goodbye::{Goodbye, Reason};
use gangway_protocol::link::state;
use gangway_protocol::link::workspace::{self, WorkspaceClaim};
use gangway_protocol::mcp;
use gangway_protocol::mcp::method::{
    CALL_TOOL, CANCELLED, INITIALIZE, INITIALIZED, LIST_TOOLS, LISTEN, PING, PROGRESS,
    TOOLS_CHANGED,
};
use gangway_protocol::wire::envelope::{Envelope, Kind, resembles};
use gangway_protocol::wire::outbox::Outbox;
use gangway_protocol::wire::{Hazard, Id, message};

use self::action::{Action, Answer};
use self::annotations::{Definition, NoList};
use self::client::Client;
use self::client_lists::ClientLists;
use self::closing::Closing;
use self::config::Config;
use self::held::Call;
use self::in_flight::{InFlight, Purpose, Request};
use self::judge::{Judge, Ruling};
use self::passes::{Basis, Lapse, Pass, Passed, Passes, Stage};
use self::progress::ApprovalProgress;
use self::queues::Queues;
use self::refusal::Refusal;
use self::running::Running;
use self::stopped::Stopped;
use self::tasks::{TaskRequest, Tasks};
use crate::history::line::Arguments;
use crate::model::approval::Withdrawal;
use crate::model::event::{Decision, Outcome};
use crate::model::status::CallState;
use crate::registry::grant::GrantState;

pub(crate) struct Gate {
    config: Config,
    grant: Arc<GrantState>,
    queues: Queues,
    /// What the driver has to do. The driver empties this queue after each batch of events.
    actions: VecDeque<Action>,
    client: Client,
    in_flight: InFlight,
    id_types: IdTypes,
    notices: Notices,
    /// The answers and notifications that were queued for the app, and that the pipeline has not
    /// shown to the sifter yet.
    new_notices: Vec<Bytes>,
    lists: ClientLists,
    tasks: Tasks,
    judge: Judge,
    passes: Arc<Passes>,
    progress: ApprovalProgress,
    stopped: Stopped,
    /// The `told_` fields hold what the child was last told: why the app is busy, and whether the
    /// child's workspace is open.
    told_busy: Option<String>,
    told_open: bool,
    told_workspaces: Arc<[PathBuf]>,
    was_workspace_closed: bool,
    /// The app's habits that the child has been told of.
    habits: BTreeSet<Habit>,
    /// Whether the grant's activity counts this link as in use.
    has_work: bool,
    closing: Option<Closing>,
}

/// The gate's output and state, as the driver reads them.
impl Gate {
    pub(crate) fn new(config: Config, grant: Arc<GrantState>) -> Self {
        let passes = Arc::new(Passes::new(grant.clone(), config.workspace.clone()));
        Self {
            queues: Queues::new(config.max_message, config.max_from_app),
            actions: VecDeque::new(),
            client: Client::new(&grant, &config.id_prefix),
            in_flight: InFlight::default(),
            judge: Judge::new(&config, grant.clone(), passes.clone()),
            passes,
            progress: ApprovalProgress::default(),
            stopped: Stopped::default(),
            told_busy: None,
            told_open: true,
            told_workspaces: config.workspace.workspaces(),
            was_workspace_closed: false,
            id_types: IdTypes::default(),
            notices: Notices::default(),
            new_notices: Vec::new(),
            lists: ClientLists::default(),
            tasks: Tasks::default(),
            habits: BTreeSet::new(),
            has_work: false,
            closing: None,
            config,
            grant,
        }
    }

    pub(crate) fn passes(&self) -> &Arc<Passes> {
        &self.passes
    }

    pub(crate) fn app_queue(&mut self) -> &mut Outbox<Pass> {
        self.queues.app()
    }

    pub(crate) fn child_queue(&mut self) -> &mut Outbox {
        self.queues.child()
    }

    pub(crate) fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The answers and notifications that were queued for the app since the last call of this.
    pub(crate) fn take_notices(&mut self) -> Vec<Bytes> {
        std::mem::take(&mut self.new_notices)
    }

    /// Whether there is room for more from the child.
    pub(crate) fn wants_child(&self) -> bool {
        self.closing.is_some() || self.queues.has_room_for_child(self.in_flight.len())
    }

    /// Whether there is room for more from the app.
    pub(crate) fn wants_app(&self) -> bool {
        self.closing.as_ref().is_none_or(Closing::waits_for_app) && self.queues.has_room_for_app()
    }

    /// Whether any call waits for a decision.
    fn holds_calls(&self) -> bool {
        !self.judge.held().is_empty()
    }

    /// Whether the app's next message may be the tool list that lets a held call go.
    pub(crate) fn awaits_list(&self) -> bool {
        self.judge.held().any_waits_for_list()
    }

    /// When [`Self::on_time`] is due.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        match &self.closing {
            Some(closing) => Some(closing.deadline()),
            None => {
                let (held, progress) = (self.judge.held().deadline(), self.progress.deadline());
                [held, progress, self.queues.deadline()].into_iter().flatten().min()
            }
        }
    }

    /// Whether a reply with this id would answer an open request.
    pub(crate) fn awaits_reply(&self, id: &Id) -> bool {
        let original = self.id_types.original_of(id);
        self.judge.owns(id) || self.in_flight.contains(original.as_ref().unwrap_or(id))
    }

    pub(crate) fn goodbye(&self) -> Option<&Goodbye> {
        self.closing.as_ref().map(Closing::goodbye)
    }

    /// Whether the goodbye and every reply worth waiting for are written.
    pub(crate) fn is_finished(&self) -> bool {
        self.closing.as_ref().is_some_and(|closing| {
            self.queues.child_has_all()
                && !(closing.waits_for_app() && self.in_flight.expects_reply())
        })
    }
}

/// The events that the driver reports. Each event that can move a request ends in [`Gate::settle`].
impl Gate {
    pub(crate) fn on_child_message(&mut self, message: &Envelope<'_>, line: &Bytes, now: Instant) {
        if self.close_if_revoked(now) {
            return;
        }
        // Python and Node end a line at a bare CR, and would see a second message inside this one.
        let line: Bytes = match message.has_cr {
            true => message.text.replace('\r', " ").into(),
            false => line.clone(),
        };
        match (message.hazard.filter(|_| self.config.strict_json), &message.kind) {
            (Some(hazard), _) => self.on_hazard(hazard, message, &line, now),
            (None, Kind::Request(id, method)) => self.on_request(id, method, message, line, now),
            (None, Kind::Notification(method)) => self.on_notification(method, message, line, now),
            (None, Kind::Response(_)) => self.notify_app(line),
        }
        self.settle(now);
    }

    /// A message from the child cannot be passed on.
    pub(crate) fn on_child_lost(&mut self, bad: &BadLine, now: Instant) {
        if !self.close_if_revoked(now) {
            self.reject(bad);
        }
    }

    pub(crate) fn on_app_message(&mut self, message: &Envelope<'_>, line: &Bytes, now: Instant) {
        // Deal first with the calls that failed their pass check. A server may answer such a call
        // although the app never got it, and that answer must not count.
        self.take_back(now);
        match &message.kind {
            Kind::Response(Some(id)) if self.judge.owns(id) => {
                let refusal = || NoList::refused(message.fields.error.unwrap_or_default());
                self.on_own_reply(id, message.fields.result.ok_or_else(refusal), now);
            }
            Kind::Response(Some(id)) => self.on_reply(id, message, line, now),
            Kind::Response(None) => self.on_anonymous_reply(Anonymous::of_error(message), now),
            Kind::Request(id, method) if mcp::is_reserved(method) => {
                self.notify_app(AppError::ReservedMethod.answer(id));
            }
            Kind::Notification(method) if mcp::is_reserved(method) => {}
            Kind::Notification(method) if self.judge.on_app_notification(method, message) => {}
            Kind::Notification(method) if method == PROGRESS => {
                let raised = self.progress.raised(message);
                self.queues.child().push(raised.unwrap_or_else(|| line.clone()));
            }
            Kind::Notification(method) => {
                let ended = self.tasks.on_notification(method, message);
                self.report_end(ended, now);
                self.queues.child().push(line.clone());
            }
            Kind::Request(_, method) => {
                if method == TOOLS_CHANGED {
                    self.judge.doubt_list();
                }
                self.queues.child().push(line.clone());
            }
        }
        self.settle(now);
    }

    /// The app wrote a reply without an id.
    pub(crate) fn on_anonymous_reply(&mut self, reply: Anonymous, now: Instant) {
        match self.notices.on_anonymous(reply, now) {
            Some(lost) => self.on_app_lost(lost, now),
            None => self.report(Habit::AnswersNotifications),
        }
    }

    /// Tells the child of a habit of the app's, the first time that it shows.
    pub(crate) fn report(&mut self, habit: Habit) {
        if self.closing.is_none() && self.habits.insert(habit) {
            self.queues.child().push(habit.to_line());
        }
    }

    /// A message from the app cannot be passed on. The one request that it belongs to fails.
    pub(crate) fn on_app_lost(&mut self, bad: BadLine, now: Instant) {
        tracing::warn!("a message from the server was not delivered: {}", bad.fault);
        match bad.of_app() {
            FromApp::Question(id) => {
                self.judge.doubt_list();
                self.notify_app(AppError::BadQuestion(&bad.fault).answer(&id));
            }
            FromApp::Reply(id) if self.judge.owns(&id) => {
                self.on_own_reply(&id, Err(NoList::Lost(bad.fault)), now);
            }
            FromApp::Reply(id) => {
                let id = self.id_types.original_of(&id).unwrap_or(id);
                if let Some(form) = self.finish(&id, Outcome::Error, now) {
                    let failure = RelayFailure::BadReply(&self.config.title, &bad.fault);
                    self.queues.child().push(failure.answer(&id, form));
                }
            }
            // The lost notification may have reported a change of the tools.
            FromApp::Notification => self.judge.doubt_list(),
            FromApp::Unknown if self.in_flight.is_empty() && !self.holds_calls() => {}
            // Nobody can tell which request has lost its reply. Closing the link fails them all, so
            // that none hangs.
            FromApp::Unknown => {
                let why = UnownedReply(bad.fault).to_string();
                self.close(Goodbye::new(Reason::ProtocolError, why), now);
            }
        }
        self.settle(now);
    }

    /// Part of a message has come from the app, so a closing link waits for the rest.
    pub(crate) fn on_app_progress(&mut self, now: Instant) {
        if let Some(closing) = &mut self.closing {
            closing.extend(now);
        }
    }

    /// The app closed its end.
    pub(crate) fn on_app_end(&mut self, goodbye: Goodbye, now: Instant) {
        self.close(goodbye, now);
        if let Some(closing) = &mut self.closing {
            closing.stop_waiting_for_app();
        }
    }

    pub(crate) fn on_approval(&mut self, call: &Id, answer: Answer, now: Instant) {
        self.judge.on_time(now);
        self.settle(now);
        if !self.close_if_revoked(now) {
            self.judge.on_approval(call, answer);
            self.settle(now);
        }
    }

    /// The app has become busy for this reason, or is no longer.
    pub(crate) fn on_busy(&mut self, reason: Option<String>, now: Instant) {
        if !self.close_if_revoked(now) && reason != self.told_busy {
            self.queues.child().push(state::busy(reason.as_deref()));
            self.told_busy.clone_from(&reason);
            self.judge.on_busy(reason, self.client.is_opened(), now);
            self.settle(now);
        }
    }

    /// The app may have stopped calls or changed its workspaces.
    pub(crate) fn on_change(&mut self, now: Instant) {
        if !self.close_if_revoked(now) {
            self.report_workspace();
            if self.was_workspace_closed {
                self.judge.on_workspace_closed();
            }
            self.settle(now);
        }
    }

    /// The child is not being read, for want of room.
    pub(crate) fn on_stall(&mut self, now: Instant) {
        self.queues.on_stall(now);
    }

    pub(crate) fn on_time(&mut self, now: Instant) {
        self.judge.on_time(now);
        self.settle(now);
        self.report_progress(now);
        self.queues.on_time(!self.wants_child(), now);
        if let Some(closing) = &mut self.closing
            && closing.on_time(!self.queues.child_is_behind(), now)
        {
            *self.queues.child() = Outbox::default();
        }
    }

    /// Says goodbye. From here on, nothing reaches the app.
    pub(crate) fn close(&mut self, goodbye: Goodbye, now: Instant) {
        if self.closing.is_some() {
            return;
        }
        self.queues.child().push(goodbye.to_line());
        let withdrawal = match goodbye.reason {
            Reason::Quit => Withdrawal::Closed,
            Reason::Revoked => Withdrawal::Revoked,
            _ => Withdrawal::Disconnected,
        };
        self.judge.refuse_all(&goodbye.message, withdrawal);
        self.refuse_waiting(&goodbye.message, now);
        *self.queues.app() = Outbox::default();
        self.closing = Some(Closing::new(goodbye, now));
        self.settle(now);
    }

    /// Closes the link if the grant has ended, and deals with the calls that failed their pass
    /// check as the app was about to take them. Returns whether there were any such calls.
    pub(crate) fn take_back(&mut self, now: Instant) -> bool {
        self.close_if_grant_ended(now);
        let kept_back = self.passes.end_kept_back();
        let has_any = !kept_back.is_empty();
        for Passed { call, stage, lapse, .. } in kept_back {
            match lapse {
                Some(Lapse::Outdated) if stage == Stage::Queued => {
                    self.in_flight.remove(&call.id);
                    self.actions.push_back(Action::Moved(call.number, CallState::Waiting));
                    self.judge.on_outdated(call, self.client.is_opened(), now);
                }
                Some(Lapse::Refused(refusal)) => self.refuse_passed(call, stage, refusal, now),
                _ => self.refuse_passed(call, stage, Refusal::Outdated, now),
            }
        }
        self.settle(now);
        has_any
    }

    /// Closes the link with the grant's goodbye, if the grant has ended.
    fn close_if_grant_ended(&mut self, now: Instant) {
        if let Some(goodbye) = self.grant.goodbye() {
            self.close(goodbye, now);
        }
    }

    /// The socket has ended.
    pub(crate) fn on_link_end(&mut self, now: Instant) {
        let why = "the client disconnected";
        self.judge.refuse_all(why, Withdrawal::Disconnected);
        self.judge.on_link_end(&self.client);
        self.refuse_waiting(why, now);
        self.settle(now);
        for id in self.in_flight.ids() {
            self.finish(&id, Outcome::Interrupted, now);
        }
        while let Some(ended) = self.tasks.interrupt_oldest() {
            self.report_end(Some(ended), now);
        }
        self.settle(now);
    }
}

/// The steps from which the events are built.
impl Gate {
    /// Closes the link if the grant has ended, and ends the calls that the app has stopped. Returns
    /// whether the link is closing. The app may have done either on another thread since the driver
    /// last looked, so call this before anything is let through.
    fn close_if_revoked(&mut self, now: Instant) -> bool {
        self.close_if_grant_ended(now);
        let before = self.grant.stopped_before();
        if self.closing.is_none() && self.stopped.advance(before) {
            self.stop_calls(before, now);
        }
        self.closing.is_some()
    }

    /// Ends each call whose number is below `before`.
    fn stop_calls(&mut self, before: u64, now: Instant) {
        self.judge.on_stop(before);
        for id in self.in_flight.calls_before(before) {
            if let Some(passed) = self.passes.end(&id).filter(|it| !it.has_begun()) {
                self.refuse_passed(passed.call, passed.stage, Refusal::Stopped, now);
            } else if let Some(form) = self.finish(&id, Outcome::Cancelled, now) {
                let answer = refusal::stopped_while_running(&id, form, &self.config.title);
                self.cancel_at_server(id);
                self.queues.child().push(answer);
            }
        }
        self.settle(now);
    }

    /// Refuses each call that was let through and has not begun, because the link ends.
    fn refuse_waiting(&mut self, why: &str, now: Instant) {
        for Passed { call, stage, .. } in self.passes.end_waiting() {
            self.refuse_passed(call, stage, Refusal::LinkEnded(why.into()), now);
        }
    }

    /// Refuses a call whose pass has ended before the call began.
    fn refuse_passed(&mut self, call: Call, stage: Stage, refusal: Refusal, now: Instant) {
        self.in_flight.remove(&call.id);
        if stage != Stage::Queued {
            self.cancel_at_server(call.id.clone());
        }
        self.carry_out(Ruling::Refuse(call, refusal), now);
    }

    /// Tells the server to drop a call that the gate answers in its place. The server may still
    /// answer too, so the id stays taken.
    fn cancel_at_server(&mut self, id: Id) {
        self.notify_app(message::cancelled(&id, "stopped in the app"));
        self.queues.child().push(state::stopped(&id));
        self.stopped.add(id);
    }

    /// Tells the child whether its workspace is open, if that or the app's list of workspaces has
    /// changed. Only a child that has named its workspace is told.
    fn report_workspace(&mut self) {
        let workspace = &self.config.workspace;
        self.was_workspace_closed = !workspace.is_open();
        let before = std::mem::replace(&mut self.told_workspaces, workspace.workspaces());
        let is_news = before != self.told_workspaces || self.told_open == self.was_workspace_closed;
        if workspace.is_given() && is_news {
            self.told_open = !self.was_workspace_closed;
            self.queues.child().push(workspace::holds(self.told_open));
        }
    }

    /// Deals with a message that the app's parser would leave unanswered.
    fn on_hazard(&mut self, hazard: Hazard, message: &Envelope<'_>, line: &Bytes, now: Instant) {
        // A cancel has to count even if its reason cannot be parsed, since the child has already
        // forgotten the call. So a clean cancel is passed on in its place.
        if message.kind == Kind::Notification(CANCELLED.into())
            && let Some(id) = message.fields.request_id.and_then(Id::from_json)
        {
            self.on_notification(CANCELLED, message, message::cancelled(&id, ""), now);
        } else {
            self.reject(&BadLine::new(line, hazard));
            self.report_rejected(message);
        }
    }

    fn on_request(
        &mut self,
        id: &Id,
        method: &str,
        request: &Envelope<'_>,
        line: Bytes,
        now: Instant,
    ) {
        let form = request.form(method);
        self.id_types.note(id);
        if let Some(failure) = self.check_request(id, method) {
            self.report_rejected(request);
            return self.queues.child().push(failure.answer(id, form));
        }
        if let Some(client) = self.client.identify(method, request) {
            self.actions.push_back(Action::Identified(client));
        }
        let purpose = match method {
            CALL_TOOL => {
                return self.judge.on_call(id, request, line, &self.client, now);
            }
            LISTEN => Purpose::Listen,
            PING => Purpose::Ping,
            INITIALIZE => {
                self.client.set_opened();
                Purpose::Initialize
            }
            _ if resembles(method, LIST_TOOLS) => {
                self.lists.on_request(id);
                Purpose::ListTools
            }
            _ => TaskRequest::read(method, request).map_or(Purpose::Other, Purpose::Task),
        };
        self.put_in_flight(id.clone(), Request { form, purpose });
        self.send_app(line);
    }

    fn put_in_flight(&mut self, id: Id, request: Request) {
        self.notices.on_request(&id);
        self.in_flight.insert(id, request);
    }

    fn pass_call(&mut self, call: Call, basis: Basis) {
        let Call { number, form, since, approved, .. } = call;
        let decision = match basis {
            Basis::Auto | Basis::ReadOnly => Decision::Allowed,
            Basis::Approved | Basis::Always => Decision::Approved,
        };
        self.actions.push_back(Action::Moved(number, CallState::Running));
        let purpose = Purpose::Call(Running { number, since, decision, approved });
        self.put_in_flight(call.id.clone(), Request { form, purpose });
        self.queues.app().push_tagged(call.line.clone(), self.passes.issue(call, basis));
    }

    /// Queues a line for the app that is not a call.
    fn send_app(&mut self, line: Bytes) {
        self.queues.app().push_tagged(line, self.passes.for_other_line());
    }

    /// Why a request cannot be taken, whatever the grant allows.
    fn check_request(&mut self, id: &Id, method: &str) -> Option<RelayFailure<'static>> {
        if !self.judge.admit_id(id, self.id_types) || self.is_open(id) || self.stopped.contains(id)
        {
            Some(RelayFailure::IdInUse)
        } else if mcp::is_reserved(method) || (method != CALL_TOOL && resembles(method, CALL_TOOL))
        {
            Some(RelayFailure::ReservedMethod)
        } else {
            self.in_flight.is_full().then_some(RelayFailure::TooManyInFlight)
        }
    }

    fn on_notification(&mut self, method: &str, message: &Envelope<'_>, line: Bytes, now: Instant) {
        if method == workspace::METHOD
            && let Some(claim) = WorkspaceClaim::from_params(message.fields.params)
        {
            self.config.workspace.set_claim(claim);
            return self.report_workspace();
        } else if method == state::DETACHED
            && let Some(call) = state::read_call(message.fields.params)
        {
            return self.judge.on_detached(&call);
        } else if mcp::is_reserved(method) || resembles(method, CALL_TOOL) {
            return tracing::debug!("dropped a notification that is a call or one of our own");
        } else if method == INITIALIZED {
            self.client.set_opened();
        } else if method == CANCELLED {
            let Some(id) = message.fields.request_id.and_then(Id::from_json) else { return };
            if self.finish(&id, Outcome::Cancelled, now).is_none() {
                return self.judge.on_cancel(&id);
            }
        }
        self.notify_app(line);
    }

    /// Fails the one request that a bad line from the child belongs to.
    fn reject(&mut self, bad: &BadLine) {
        let failure = RelayFailure::BadRequest(&self.config.title, &bad.fault);
        match bad.of_client(!self.client.is_opened(), |id| self.is_open(id)) {
            FromClient::Request(id, form) => self.queues.child().push(failure.answer(&id, form)),
            FromClient::Answer(id) => self.notify_app(AppError::BadAnswer(&bad.fault).answer(&id)),
            FromClient::Notification => tracing::warn!("dropped a notification: {}", bad.fault),
            FromClient::Unknown => self.queues.child().push(failure.without_id(false)),
        }
    }

    /// Reports a rejected request to the status and the history, if it is a call.
    fn report_rejected(&mut self, message: &Envelope<'_>) {
        let Some(tool) = judge::tool_of(message) else { return };
        let number = self.config.next_call.fetch_add(1, Ordering::SeqCst);
        let arguments =
            self.config.keeps_arguments.then(|| Arguments::of(message.fields.arguments));
        let (decision, outcome, duration) = (Decision::Refused, Outcome::NotRun, Duration::ZERO);
        self.actions.push_back(Action::Started { number, tool, arguments });
        self.actions.push_back(Action::Finished { number, decision, outcome, duration });
    }

    pub(crate) fn is_open(&self, id: &Id) -> bool {
        self.in_flight.contains(id) || self.judge.held().contains(id)
    }

    fn on_own_reply(&mut self, id: &Id, result: Result<&str, NoList>, now: Instant) {
        if !self.close_if_revoked(now) {
            self.judge.on_own_reply(id, result, now);
        }
    }

    fn on_reply(&mut self, id: &Id, reply: &Envelope<'_>, line: &Bytes, now: Instant) {
        if let Some((field, original)) = reply.fields.id.zip(self.id_types.original_of(id))
            && let line = reply.with_ids(&[(field, &original)])
            && let Ok(reply) = Envelope::read(&line)
        {
            self.report(Habit::ChangesIdType);
            return self.on_reply(&original, &reply, &line, now);
        }
        self.notices.on_reply(id, now);
        let Some(Request { form, purpose }) = self.in_flight.remove(id) else {
            self.stopped.on_reply(id);
            return tracing::debug!("dropped a reply that nobody waits for");
        };
        self.passes.end(id);
        self.on_app_progress(now);
        self.progress.on_end(id);
        let tools = self.lists.on_reply(id, reply, matches!(purpose, Purpose::ListTools));
        self.note_result(purpose, form, reply, now);
        let Some((tools, result)) = tools.zip(reply.fields.result) else {
            return self.queues.child().push(line.clone());
        };
        self.judge.doubt_list();
        if self.lists.is_useless(result, tools, &self.grant) {
            self.report(Habit::NothingCallable);
        }
        self.queues.child().push(match self.grant.has_allow_list() {
            true => client_lists::filtered(reply, tools, &self.grant),
            false => line.clone(),
        });
    }

    /// Takes what the gate needs from a reply: the end of a call or a task, a question that leads
    /// to a further round, or the app's capabilities.
    fn note_result(&mut self, purpose: Purpose, form: Form, reply: &Envelope<'_>, now: Instant) {
        let result = reply.fields.result.unwrap_or_default();
        let ended = match purpose {
            Purpose::Call(call) => {
                if let (Some(approved), Outcome::InputRequired) =
                    (call.approved, reply::outcome(reply))
                {
                    self.judge.on_input_required(approved, result, now);
                }
                self.tasks.on_call_reply(call, form, reply)
            }
            Purpose::Task(request) => self.tasks.on_task_reply(&request, reply),
            Purpose::Initialize => return self.judge.on_initialize_result(result),
            _ => return,
        };
        self.report_end(ended, now);
    }

    fn report_end(&mut self, ended: Option<(Running, Outcome)>, now: Instant) {
        if let Some((call, outcome)) = ended {
            self.actions.push_back(call.finish(outcome, now));
        }
    }

    /// Queues an answer or a notification for the app.
    fn notify_app(&mut self, line: Bytes) {
        if self.closing.is_none() {
            self.notices.on_notice();
            self.new_notices.push(line.clone());
            self.send_app(line);
        }
    }

    /// Ends a request without a reply from the app, and reports its end if it is a call. Returns
    /// the form in which the request expects a failure, or `None` if it was not in flight.
    fn finish(&mut self, id: &Id, outcome: Outcome, now: Instant) -> Option<Form> {
        let request = self.in_flight.remove(id)?;
        self.on_app_progress(now);
        self.progress.on_end(id);
        if let Some(passed) = self.passes.end(id).filter(|it| !it.has_begun()) {
            self.report_not_run(passed.call, Decision::Withdrawn, now);
        } else if let Purpose::Call(call) = request.purpose {
            self.actions.push_back(call.finish(outcome, now));
        }
        Some(request.form)
    }

    /// Carries out the judge's rulings, and tells the grant whether this link is in use.
    fn settle(&mut self, now: Instant) {
        while let Some(ruling) = self.judge.next_ruling() {
            self.carry_out(ruling, now);
        }
        let has_work = self.in_flight.has_work() || self.holds_calls();
        if std::mem::replace(&mut self.has_work, has_work) != has_work {
            self.grant.activity().mark(has_work, now);
        }
        // A child that names no workspace checks the app's workspaces itself, but only when it
        // connects. So the link is closed once it is idle, to make the child check again.
        if self.was_workspace_closed && !has_work && !self.config.workspace.is_given() {
            self.close(Goodbye::new(Reason::Other, "the app's workspaces have changed"), now);
        }
    }

    fn carry_out(&mut self, ruling: Ruling, now: Instant) {
        match ruling {
            Ruling::Start(number, tool, arguments) => {
                self.actions.push_back(Action::Started { number, tool, arguments });
            }
            Ruling::Run(call, basis) => self.pass_call(call, basis),
            Ruling::Refuse(call, refusal) => {
                self.queues.child().push(refusal.answer(&call, &self.config.title));
                self.report_not_run(call, refusal.decision(), now);
            }
            Ruling::Forget(call) => self.report_not_run(call, Decision::Withdrawn, now),
            Ruling::Ask { call, number, tool, definition, arguments, token } => {
                self.queues.child().push(state::approval(&call, true));
                if let Some(token) = token {
                    self.progress.on_prompt(&call, token, now);
                    self.report_progress(now);
                }
                let title = definition.as_ref().and_then(Definition::title);
                let annotations =
                    definition.as_ref().map(Definition::annotations).unwrap_or_default();
                self.actions.push_back(Action::Ask {
                    call,
                    number,
                    tool,
                    title,
                    annotations,
                    arguments,
                });
            }
            Ruling::Approve(call) => {
                self.progress.on_approved(&call);
                self.queues.child().push(state::approval(&call, false));
            }
            Ruling::WithdrawPrompt(call, why) => {
                self.actions.push_back(Action::Withdraw { call, why })
            }
            Ruling::SaveApprovals => self.actions.push_back(Action::SaveApprovals),
            Ruling::Send(line) => self.send_app(line),
        }
    }

    fn report_progress(&mut self, now: Instant) {
        let due = self.progress.take_due(&self.config.title, now);
        if !self.queues.child_is_behind() {
            due.into_iter().for_each(|line| self.queues.child().push(line));
        }
    }

    fn report_not_run(&mut self, call: Call, decision: Decision, now: Instant) {
        self.progress.on_end(&call.id);
        let (number, outcome, duration) = (call.number, Outcome::NotRun, now - call.since);
        self.actions.push_back(Action::Finished { number, decision, outcome, duration });
    }
}
