//! Applies the grant to each `tools/call`. Events go in, and [`Ruling`]s come out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::failure::Form;
use gangway_protocol::lenient::IdTypes;
use gangway_protocol::mcp::{self, Fingerprint};
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::{Id, TreeSize};
use serde_json::Value;

use super::action::Answer;
use super::annotations::{Annotations, Definition, NoList, Step};
use super::client::Client;
use super::config::{ApprovalTimeout, Config};
use super::held::{Call, Held, MAX_SHOWN_VALUES};
use super::passes::{Basis, Passes};
use super::refusal::Refusal;
use super::rounds::{Rounds, parse_arguments};
use crate::history::line::Arguments;
use crate::model::approval::{Approval, Withdrawal};
use crate::model::rights::Permission;
use crate::registry::grant::GrantState;

const MAX_TOOL_NAME: usize = 1024;

/// How often one call may come back to be judged again after a reported change. Beyond that, the
/// app's reports that its tools have changed are taken to be needless.
const MAX_RETURNS: u8 = 8;

/// What the gate has to do about a call.
pub(super) enum Ruling {
    /// Report that the call with this number and tool has arrived.
    Start(u64, String, Option<Arguments>),
    /// Let the call through to the app.
    Run(Call, Basis),
    Refuse(Call, Refusal),
    /// Drop the call without an answer, since the client has cancelled it.
    Forget(Call),
    Ask {
        call: Id,
        number: u64,
        tool: String,
        definition: Option<Definition>,
        arguments: Value,
        /// The call's progress token.
        token: Option<Id>,
    },
    /// The prompt is answered, and the call will run.
    Approve(Id),
    WithdrawPrompt(Id, Withdrawal),
    /// Save the answers of "always", which have changed.
    SaveApprovals,
    /// Send the app a request of the gate's own.
    Send(Bytes),
}

pub(super) struct Judge {
    grant: Arc<GrantState>,
    passes: Arc<Passes>,
    next_call: Arc<AtomicU64>,
    approval_timeout: ApprovalTimeout,
    keeps_arguments: bool,
    held: Held,
    annotations: Annotations,
    rounds: Rounds,
    /// Why the app takes no new calls, while it does not.
    busy: Option<String>,
    /// The rulings that the gate has yet to take. It takes them all after each event.
    rulings: VecDeque<Ruling>,
}

impl Judge {
    pub(super) fn new(config: &Config, grant: Arc<GrantState>, passes: Arc<Passes>) -> Self {
        Self {
            grant,
            passes,
            next_call: config.next_call.clone(),
            approval_timeout: config.approval_timeout,
            keeps_arguments: config.keeps_arguments,
            held: Held::new(config.max_message),
            annotations: Annotations::new(config.id_prefix.clone()),
            rounds: Rounds::default(),
            busy: None,
            rulings: VecDeque::new(),
        }
    }

    pub(super) fn next_ruling(&mut self) -> Option<Ruling> {
        self.rulings.pop_front()
    }

    pub(super) fn held(&self) -> &Held {
        &self.held
    }

    /// Whether this is the id of one of the gate's own requests.
    pub(super) fn owns(&self, id: &Id) -> bool {
        self.annotations.owns(id)
    }

    /// Notes the id of a child's request. Returns false if it is one of the gate's own.
    pub(super) fn admit_id(&mut self, id: &Id, types: IdTypes) -> bool {
        self.annotations.admit_id(id, types)
    }

    /// Takes a new call.
    pub(super) fn on_call(
        &mut self,
        id: &Id,
        request: &Envelope<'_>,
        line: Bytes,
        client: &Client,
        now: Instant,
    ) {
        let is_plain = |name: &str| name.len() <= MAX_TOOL_NAME && !name.contains('\0');
        let name = request.fields.name.and_then(envelope::string).filter(|name| is_plain(name));
        let is_clear = name.is_some() && !request.fields.has_lookalike;
        let (form, tool) = (request.form(mcp::method::CALL_TOOL), name.unwrap_or_default());
        let number = self.next_call.fetch_add(1, Ordering::SeqCst);
        let call = Call {
            id: id.clone(),
            number,
            form,
            line,
            arguments: request.fields.arguments.map(|arguments| request.range_of(arguments)),
            tool: tool.into_owned(),
            is_clear,
            is_further_round: request.fields.params.is_some_and(mcp::is_further_round),
            owner: client.owner().clone(),
            since: now,
            definition: None,
            listed_at: None,
            approved: None,
            returns: 0,
        };
        let arguments = self.keeps_arguments.then(|| Arguments::of(request.fields.arguments));
        self.rulings.push_back(Ruling::Start(number, call.tool.clone(), arguments));
        let is_free = self.grant.permission() == Permission::Auto && !self.grant.has_allow_list();
        if !is_free && !is_clear {
            self.refuse(call, Refusal::UnclearName);
        } else if !self.grant.allows(&call.tool) {
            self.refuse(call, Refusal::NotAllowed);
        } else if let Some(reason) = self.busy.as_ref().filter(|_| !call.is_further_round) {
            // A call with an unclear name may not wait for a busy app. The mode may change
            // meanwhile to one that needs a clear name.
            match self.held.has_room() && is_clear {
                true => self.held.wait_for_app(call),
                false => self.refuse(call, Refusal::Busy(reason.clone())),
            }
        } else if is_free {
            self.run(call, Basis::Auto);
        } else {
            self.judge(call, request.fields.meta, client.is_opened(), now);
        }
    }

    /// Takes back a call that the app's server has not seen, because the mode or the tools changed
    /// after it was let through.
    pub(super) fn on_outdated(&mut self, mut call: Call, is_opened: bool, now: Instant) {
        if !call.is_clear {
            return self.refuse(call, Refusal::UnclearName);
        } else if call.listed_at.is_some() && call.listed_at == self.annotations.listed_at() {
            self.annotations.invalidate();
        }
        call.returns = call.returns.saturating_add(1);
        self.judge_waiting(call, is_opened, now);
    }

    fn judge_waiting(&mut self, call: Call, is_opened: bool, now: Instant) {
        let line = call.line.clone();
        let meta = Envelope::read(&line).ok().and_then(|request| request.fields.meta);
        self.judge(call, meta, is_opened, now);
    }

    /// Applies the mode to a call with this `_meta`, first asking for the app's tools if it has to.
    fn judge(&mut self, call: Call, meta: Option<&str>, is_opened: bool, now: Instant) {
        if self.grant.permission() == Permission::Auto || self.annotations.is_fresh(now) {
            return self.decide_by_list(call, now);
        }
        // A request of the gate's own before `initialize` could fix the server in the wrong era.
        let meta = meta.filter(|_| call.form == Form::ModernToolResult);
        if meta.is_none() && !is_opened {
            return self.decide(call, Err(NoList::NotOpened), now);
        } else if !self.held.has_room() {
            return self.refuse(call, Refusal::TooManyHeld);
        }
        let requests = self.annotations.ask(|| meta.map(mcp::protocol_meta), now);
        self.rulings.extend(requests.into_iter().map(Ruling::Send));
        self.held.wait_for_list(call);
    }

    /// Takes the reply to one of the gate's own requests.
    pub(super) fn on_own_reply(&mut self, id: &Id, result: Result<&str, NoList>, now: Instant) {
        match self.annotations.on_reply(id, result, now) {
            Step::Send(line) => self.rulings.push_back(Ruling::Send(line)),
            Step::Done => {
                while let Some(call) = self.held.pop_unlisted() {
                    self.decide_by_list(call, now);
                }
            }
            Step::Nothing => {}
        }
    }

    /// Notes a notification from the app. Returns whether it is for the gate alone.
    pub(super) fn on_app_notification(&mut self, method: &str, message: &Envelope<'_>) -> bool {
        self.annotations.observe(method, message)
    }

    pub(super) fn on_initialize_result(&mut self, result: &str) {
        self.annotations.on_initialize(result);
    }

    /// Notes a sign that the tools may have changed, such as a list that the client has got.
    pub(super) fn doubt_list(&mut self) {
        self.annotations.invalidate();
    }

    /// Notes that an approved call asked the client for input, so its next round needs no prompt.
    pub(super) fn on_input_required(&mut self, call: Fingerprint, result: &str, now: Instant) {
        self.rounds.expect(call, result, now);
    }

    pub(super) fn on_approval(&mut self, id: &Id, answer: Answer) {
        let Some((mut call, fingerprint)) = self.held.take_prompted(id) else { return };
        match answer {
            Answer::Failed => self.refuse(call, Refusal::ApproverFailed),
            Answer::Denied(why) if !why.to_string().trim().is_empty() => {
                self.refuse(call, Refusal::DeniedBecause(why));
            }
            Answer::Denied(_) | Answer::Given(Approval::Deny) => self.refuse(call, Refusal::Denied),
            Answer::Given(_) if self.grant.permission() == Permission::Observe => {
                self.refuse(call, Refusal::of_write_in_observe(&self.grant));
            }
            Answer::Given(approval) => {
                self.rulings.push_back(Ruling::Approve(id.clone()));
                if approval == Approval::Always {
                    self.grant.approvals().remember(call.always());
                    self.rulings.push_back(Ruling::SaveApprovals);
                }
                call.approved = Some(fingerprint);
                self.run(call, Basis::Approved);
            }
        }
    }

    /// Drops the answers of "always" that held only for this client's link.
    pub(super) fn on_link_end(&self, client: &Client) {
        self.grant.approvals().forget_link(client.link());
    }

    /// Notes that the app is busy for this reason. With `None` it is no longer busy, and the calls
    /// that waited for it go on.
    pub(super) fn on_busy(&mut self, reason: Option<String>, is_opened: bool, now: Instant) {
        self.on_time(now);
        self.busy = reason;
        while self.busy.is_none()
            && let Some(call) = self.held.pop_deferred()
        {
            self.judge_waiting(call, is_opened, now);
        }
    }

    /// Refuses the calls that have waited too long for an approval or for a busy app.
    pub(super) fn on_time(&mut self, now: Instant) {
        while self.held.busy_deadline().is_some_and(|deadline| now >= deadline)
            && let Some(call) = self.held.pop_deferred()
        {
            self.refuse(call, Refusal::Busy(self.busy.clone().unwrap_or_default()));
        }
        while let Some((call, timeout)) = self.held.pop_unanswered(now) {
            self.rulings.push_back(Ruling::WithdrawPrompt(call.id.clone(), Withdrawal::TimedOut));
            self.refuse(call, Refusal::TimedOut(timeout));
        }
    }

    /// The child has made a job of this call, so its prompt may stay open for longer.
    pub(super) fn on_detached(&mut self, id: &Id) {
        self.held.set_prompt_timeout(id, self.approval_timeout.job);
    }

    pub(super) fn on_cancel(&mut self, id: &Id) {
        let call = self.withdraw(id, Withdrawal::Cancelled);
        self.rulings.extend(call.map(Ruling::Forget));
    }

    /// Refuses the held calls that the app has stopped: those with a number below `before`.
    pub(super) fn on_stop(&mut self, before: u64) {
        self.rounds.clear();
        for id in self.held.ids_before(before) {
            let call = self.withdraw(&id, Withdrawal::Stopped);
            self.rulings.extend(call.map(|call| Ruling::Refuse(call, Refusal::Stopped)));
        }
    }

    pub(super) fn on_workspace_closed(&mut self) {
        for id in self.held.ids_before(u64::MAX) {
            let call = self.withdraw(&id, Withdrawal::WorkspaceClosed);
            self.rulings.extend(call.map(|call| Ruling::Refuse(call, Refusal::WorkspaceClosed)));
        }
    }

    /// Takes a call from wherever it is held.
    fn withdraw(&mut self, id: &Id, why: Withdrawal) -> Option<Call> {
        if !self.held.contains(id) {
            return None;
        } else if let Some((call, _)) = self.held.take_prompted(id) {
            self.rulings.push_back(Ruling::WithdrawPrompt(id.clone(), why));
            return Some(call);
        } else if let Some(call) = self.held.take_unlisted(id) {
            let request = self.annotations.abandon(self.held.any_waits_for_list());
            self.rulings.extend(request.map(Ruling::Send));
            return Some(call);
        }
        self.held.take_deferred(id)
    }

    /// Refuses every held call, because the link has ended for this reason.
    pub(super) fn refuse_all(&mut self, why: &str, withdrawal: Withdrawal) {
        while let Some(call) = self.held.pop_prompted() {
            self.rulings.push_back(Ruling::WithdrawPrompt(call.id.clone(), withdrawal));
            self.refuse(call, Refusal::LinkEnded(why.into()));
        }
        while let Some(call) = self.held.pop_unlisted().or_else(|| self.held.pop_deferred()) {
            self.refuse(call, Refusal::LinkEnded(why.into()));
        }
    }

    fn decide_by_list(&mut self, call: Call, now: Instant) {
        let listed = self.annotations.definition(&call.tool);
        self.decide(call, listed, now);
    }

    /// Runs a call, refuses it or asks for approval, by the grant's mode and by what the app lists
    /// for the tool.
    fn decide(&mut self, mut call: Call, listed: Result<Option<Definition>, NoList>, now: Instant) {
        let definition = listed.as_ref().ok().cloned().flatten();
        if call.definition != definition {
            (call.definition, call.approved) = (definition, None);
        }
        if self.grant.permission() == Permission::Confirm
            && self.grant.approvals().drop_lapsed(&call.always())
        {
            self.rulings.push_back(Ruling::SaveApprovals);
        }
        if call.returns >= MAX_RETURNS {
            self.annotations.distrust_reports();
        }
        call.listed_at = self.annotations.listed_at();
        match (self.grant.permission(), listed) {
            (Permission::Auto, _) => self.run(call, Basis::Auto),
            (_, Ok(Some(tool))) if tool.is_read_only => self.run(call, Basis::ReadOnly),
            (Permission::Observe, Ok(_)) => {
                self.refuse(call, Refusal::of_write_in_observe(&self.grant));
            }
            (Permission::Observe, Err(why)) => self.refuse(call, Refusal::Unlisted(why)),
            (Permission::Confirm, Ok(None)) => self.refuse(call, Refusal::NoSuchTool),
            (Permission::Confirm, _) if call.approved.is_some() => self.run(call, Basis::Approved),
            (Permission::Confirm, _) if self.grant.approvals().allow(&call.always()) => {
                self.run(call, Basis::Always);
            }
            (Permission::Confirm, _) => self.confirm(call, now),
        }
    }

    fn confirm(&mut self, mut call: Call, now: Instant) {
        let line = call.line.clone();
        let fields = Envelope::read(&line).map(|envelope| envelope.fields).unwrap_or_default();
        let values = fields.arguments.map_or(0, |arguments| TreeSize::of(arguments).values);
        if values > MAX_SHOWN_VALUES {
            return self.refuse(call, Refusal::TooLargeToShow);
        }
        let arguments = match parse_arguments(fields.arguments) {
            Ok(arguments) => arguments,
            Err(error) => return self.refuse(call, Refusal::BadArguments(error)),
        };
        // An approval covers a further round only while the tool's definition stays the same.
        let tool = format!("{:?} {}", call.definition.as_ref().map(|tool| tool.whole), call.tool);
        let fingerprint = Fingerprint::of_call(&tool, fields.arguments);
        if self.rounds.take(fingerprint, fields.params.unwrap_or_default(), now) {
            call.approved = Some(fingerprint);
            return self.run(call, Basis::Approved);
        } else if let Some(refusal) = self.passes.refusal(&call) {
            return self.refuse(call, refusal);
        } else if !self.held.has_room_for_prompt() {
            return self.refuse(call, Refusal::TooManyHeld);
        }
        let (id, tool) = (call.id.clone(), call.tool.clone());
        let token = fields.progress_token.and_then(Id::from_json);
        self.rulings.push_back(Ruling::Ask {
            call: id,
            number: call.number,
            tool,
            definition: call.definition.clone(),
            arguments,
            token,
        });
        self.held.wait_for_approval(call, fingerprint, values, self.approval_timeout.call, now);
    }

    /// Lets a call through, unless `passes` now refuses it. Every call that runs comes through
    /// here, after whatever it has waited for.
    fn run(&mut self, call: Call, basis: Basis) {
        self.rulings.push_back(match self.passes.refusal(&call) {
            None => Ruling::Run(call, basis),
            Some(refusal) => Ruling::Refuse(call, refusal),
        });
    }

    fn refuse(&mut self, call: Call, refusal: Refusal) {
        self.rulings.push_back(Ruling::Refuse(call, refusal));
    }
}

/// The name to report for the tool of this message, if it is a call.
pub(crate) fn tool_of(message: &Envelope<'_>) -> Option<String> {
    let is_call = matches!(&message.kind, Kind::Request(_, name) if name == mcp::method::CALL_TOOL);
    let name = message.fields.name.and_then(envelope::string).unwrap_or_default();
    is_call.then(|| name.chars().take(MAX_TOOL_NAME).collect())
}
