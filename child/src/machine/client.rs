//! The client's side of the child. Every line for the client is queued here, and this is where a
//! typed failure is turned into text.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::failure::{self, DELIVERY, Fault, RelayFailure};
use gangway_protocol::link::handshake::Role;
use gangway_protocol::mcp::{self, CAUSE, List};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::outbox::Outbox;
use gangway_protocol::wire::{Id, code, message};

use super::failure::RequestFailure;
use super::fit::lists::{self, PageReply};
use super::fit::parts::Room;
use super::fit::result::{self, Fitted, Rules, StructuredUse};
use super::fit::{Fit, Settings, Tools};
use super::notes::Notes;
use super::own_tools::{AppTools, OwnTools};
use super::request::{Kind, Request};
use super::results::{Outcome, Results};
use super::session::{Hello, Session};
use crate::logs::{Note, NoteKind};

const MAX_TITLE: usize = 200;

pub(super) struct Client {
    queue: Outbox,
    session: Session,
    /// The app's name, as it appears in messages to the client.
    title: String,
    role: Role,
    own_tools: OwnTools,
    fit_settings: Settings,
    /// How calls and results are fitted to this client. This changes once, when the client gives
    /// its name.
    fit: Fit,
    tools: Tools,
    results: Results,
    /// The size limit of a message to the client.
    max_message: usize,
    /// The replies to calls that have become jobs, each with its call's id. The settle step hands
    /// them to the jobs.
    job_replies: VecDeque<(Id, Bytes)>,
    /// The pages that the child has asked for in order to read the whole tool list. The settle step
    /// hands them to `ToolLists`.
    page_replies: VecDeque<PageReply>,
    /// What the client calls itself, from its first request that says so.
    name: Option<String>,
    version: String,
    notes: Notes,
    questions_asked: i64,
}

impl Client {
    pub(super) fn new(
        title: String,
        role: Role,
        has_jobs: bool,
        fit_settings: Settings,
        max_message: usize,
    ) -> Self {
        let (queue, session, job_replies, name, version, notes) = Default::default();
        Self {
            queue,
            session,
            title,
            role,
            own_tools: OwnTools::new(role, has_jobs),
            fit: fit_settings.for_client(None),
            fit_settings,
            tools: Tools::default(),
            results: Results::default(),
            max_message,
            job_replies,
            page_replies: VecDeque::new(),
            name,
            version,
            notes,
            questions_asked: 0,
        }
    }

    pub(super) fn queue(&self) -> &Outbox {
        &self.queue
    }

    pub(super) fn queue_mut(&mut self) -> &mut Outbox {
        &mut self.queue
    }

    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    pub(super) fn title(&self) -> &str {
        &self.title
    }

    pub(super) fn own_tools(&self) -> &OwnTools {
        &self.own_tools
    }

    pub(super) fn fit(&self) -> &Fit {
        &self.fit
    }

    /// The app's tools.
    pub(super) fn tools(&self) -> &Tools {
        &self.tools
    }

    pub(super) fn results(&self) -> &Results {
        &self.results
    }

    pub(super) fn results_mut(&mut self) -> &mut Results {
        &mut self.results
    }

    /// How much text fits into one part of a long result.
    pub(super) fn part_room(&self) -> Room {
        Rules::new(&self.fit, self.max_message, StructuredUse::None).part_room()
    }

    /// Forgets the kept long texts that have expired. Returns whether `gangway_read` has just been
    /// added to the tool list.
    pub(super) fn settle_texts(&mut self, now: Instant) -> bool {
        self.results.kept_mut().settle(now);
        !self.results.kept().is_empty() && self.own_tools.list_read()
    }

    pub(super) fn learn_title(&mut self, title: Option<&str>) {
        if let Some(title) = title.filter(|title| !title.is_empty()) {
            self.title = title.chars().take(MAX_TITLE).collect();
        }
    }

    pub(super) fn on_request(&mut self, request: &Request, envelope: &Envelope<'_>) {
        if self.name.is_none()
            && (request.modern || request.kind == Kind::Initialize)
            && let Some(hello) = Hello::read(request)
        {
            let said = |key| hello.client_says(key).chars().take(MAX_TITLE).collect();
            (self.name, self.version) = (Some(said("name")), said("version"));
            self.fit = self.fit_settings.for_client(self.name.as_deref());
        }
        if self.fit.may_cut_text() {
            self.own_tools.list_read();
        }
        self.session.on_request(request, envelope);
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The name and version that the client first gave, as a JSON object.
    pub(super) fn info(&self) -> Option<serde_json::Value> {
        let name = self.name().filter(|name| !name.is_empty())?;
        Some(serde_json::json!({"name": name, "version": self.version}))
    }

    /// Notes a change of the link for the log.
    pub(super) fn note(&mut self, event: NoteKind, text: String) {
        let client = self.name.clone();
        self.notes.add(Note { event, client, request: None, delivery: None, text });
    }

    /// Notes for the log what has become of a request. `name` is the request's tool, or else its
    /// method.
    pub(super) fn note_request(
        &mut self,
        event: NoteKind,
        name: &str,
        delivery: &str,
        text: String,
    ) {
        let (client, request, delivery) =
            (self.name.clone(), Some(name.into()), Some(delivery.into()));
        self.notes.add(Note { event, client, request, delivery, text });
    }

    pub(super) fn take_notes(&mut self) -> Vec<Note> {
        self.notes.take()
    }

    /// Queues a line for the client as it is. The line is not fitted, and the session learns
    /// nothing from it.
    pub(super) fn send(&mut self, line: Bytes) {
        self.queue.push(line);
    }

    pub(super) fn next_job_reply(&mut self) -> Option<(Id, Bytes)> {
        self.job_replies.pop_front()
    }

    pub(super) fn next_page_reply(&mut self) -> Option<PageReply> {
        self.page_replies.pop_front()
    }

    /// Passes on the answer to a request. `result` is the `result` member of `line`, or `None` if
    /// the line reports a failure.
    pub(super) fn pass_reply(&mut self, request: &Request, result: Option<&str>, line: Bytes) {
        self.deliver(request, result, line, None);
    }

    /// Answers a request for a list with a result from the catalog.
    pub(super) fn answer_list(&mut self, request: &Request, result: &str, app_tools: AppTools) {
        self.deliver(request, Some(result), message::result(&request.id, result), Some(app_tools));
    }

    /// Answers a request for the first page of tools, once the child has read the whole list. If
    /// there is an `overview` of the tools, the page gets `gangway_find`, `gangway_look` and
    /// `gangway_call`.
    pub(super) fn show_tools(
        &mut self,
        request: &Request,
        result: Option<&str>,
        line: Bytes,
        saved: Option<AppTools>,
        overview: Option<String>,
    ) {
        self.own_tools.set_overview(overview);
        self.deliver(request, result, line, saved);
    }

    /// Replaces the known tools with those in `array`, which is the app's whole list as a JSON
    /// array.
    pub(super) fn learn_all_tools(&mut self, array: &str) {
        self.tools.replace(array);
    }

    /// Delivers the answer to a request. This is the one place at which a list or a call's result
    /// can be changed on its way to the client.
    ///
    /// Each answer passes here once, whether it comes from the app or from the catalog. A job's
    /// result passes when the app gives it, before the job keeps it. `saved` is set for a list from
    /// the catalog.
    fn deliver(
        &mut self,
        request: &Request,
        result: Option<&str>,
        line: Bytes,
        saved: Option<AppTools>,
    ) {
        if let Some(reading) = request.reading.clone() {
            let is_result = result.is_some();
            return self.page_replies.push_back(PageReply { reading, line, is_result, saved });
        }
        if let Some(result) = result {
            self.session.on_result(request, result);
            self.learn_tools(request.kind, result);
        }
        let changed = match request.kind {
            Kind::List(_) | Kind::Page => {
                let chosen = self.fit.tools.as_ref().and_then(|it| lists::select(&line, it));
                let page = chosen.as_ref().unwrap_or(&line);
                let app_tools = saved.unwrap_or(AppTools::Known);
                self.own_tools.amend_list(request.kind, page, app_tools, &self.title).or(chosen)
            }
            Kind::Call if result.is_some() => return self.fit_result(request, line),
            _ => None,
        };
        let mut line = changed.unwrap_or(line);
        if matches!(request.kind, Kind::List(List::Tools) | Kind::Page)
            && self.fit.may_move_structured()
        {
            line = result::without_output_schemas(&line).unwrap_or(line);
        }
        self.hand_over(request, line);
    }

    fn fit_result(&mut self, call: &Request, line: Bytes) {
        let rules = |used| Rules::new(&self.fit, self.max_message, used);
        if !self.fit.is_on || !rules(StructuredUse::None).may_change(line.len()) {
            return self.hand_over(call, line);
        }
        let rules = rules(self.structured_use(&call.name));
        if let Some(outcome) = self.results.take(call, line, rules) {
            self.pass_fitted(call, outcome);
        }
    }

    /// What this client does with the structured content of a tool. An unknown tool is assumed to
    /// have an output schema, since the client may have that schema from a list that this child
    /// never served.
    fn structured_use(&self, tool: &str) -> StructuredUse {
        let tool = self.tools.get(tool);
        let has_apps = self.session.hello().is_some_and(|it| mcp::has_apps(&it.capabilities));
        if has_apps && tool.is_some_and(|tool| mcp::has_page(tool.definition())) {
            StructuredUse::Page
        } else if !self.fit.may_move_structured() && tool.is_none_or(|it| it.has_output_schema()) {
            StructuredUse::Checked
        } else {
            StructuredUse::None
        }
    }

    /// Passes on the result that the driver has fitted.
    pub(super) fn on_fitted(&mut self, fitted: Fitted) {
        if let Some((call, outcome)) = self.results.on_fitted(fitted) {
            self.pass_fitted(&call, outcome);
        }
    }

    fn pass_fitted(&mut self, call: &Request, outcome: Outcome) {
        match outcome {
            Some(line) => self.hand_over(call, line),
            None => {
                let (title, fault) = (self.title.clone(), Fault::TooLarge(self.max_message));
                self.fail_in_relay(call, &RelayFailure::BadReply(&title, &fault));
            }
        }
    }

    fn hand_over(&mut self, request: &Request, line: Bytes) {
        if request.is_job {
            self.job_replies.push_back((request.id.clone(), line));
        } else {
            self.send(line);
        }
    }

    /// Records the app's tools from a result, if that result is a page of the tool list.
    fn learn_tools(&mut self, kind: Kind, result: &str) {
        if self.fit.is_on
            && matches!(kind, Kind::List(List::Tools) | Kind::Page)
            && let Some(array) = envelope::member(result, List::Tools.key())
        {
            if kind == Kind::Page { self.tools.add(array) } else { self.tools.replace(array) }
        }
    }

    /// Answers with a result of the child's making.
    pub(super) fn answer(&mut self, request: &Request, result: &str) {
        self.pass_reply(request, Some(result), message::result(&request.id, result));
    }

    /// Notes that a subscription stream was acknowledged, which counts as its success.
    pub(super) fn confirm(&mut self, stream: &Request) {
        self.session.confirm(stream);
    }

    pub(super) fn fail(&mut self, request: &Request, failure: &RequestFailure) {
        let (code, delivery, text) = (failure.code(), failure.delivery(), self.words(failure));
        self.note_request(
            NoteKind::Failed,
            &request.name,
            delivery.as_str(),
            failure.summary().into(),
        );
        let line = failure::answer(&request.id, request.form, code, delivery, &text);
        self.pass_reply(request, None, line);
    }

    pub(super) fn fail_all(&mut self, requests: &[Request], failure: &RequestFailure) {
        requests.iter().for_each(|request| self.fail(request, failure));
    }

    /// Fails a request with a [`RelayFailure`], which is a failure that the bridge's gate reports
    /// in the same way.
    pub(super) fn fail_in_relay(&mut self, request: &Request, failure: &RelayFailure<'_>) {
        let line = failure.answer(&request.id, request.form);
        if let Ok(reply) = Envelope::read(&line) {
            self.note_if_failure(request, &reply);
        }
        self.pass_reply(request, None, line);
    }

    /// Notes a reply for the log if it is a failure that Gangway itself wrote. The reply's text may
    /// quote the call, so only its delivery and its cause are logged.
    pub(super) fn note_if_failure(&mut self, request: &Request, reply: &Envelope<'_>) {
        let marks = match reply.fields.error {
            Some(error) => envelope::member(error, "data"),
            None => reply.fields.meta.filter(|_| reply.fields.is_error == Some("true")),
        };
        let mark =
            |key| envelope::string(envelope::member(marks?, key)?).filter(|it| it.len() < 40);
        if let Some(delivery) = mark(DELIVERY) {
            let text = match mark(CAUSE) {
                Some(cause) => format!("the bridge's cause is {cause}"),
                None => "it or its reply could not be passed on".into(),
            };
            self.note_request(NoteKind::Failed, &request.name, &delivery, text);
        }
    }

    /// Answers a request with the error "Method not found", followed by the reason.
    pub(super) fn deny_method(&mut self, request: &Request, why: &RequestFailure) {
        let text = format!("Method not found: {}", self.words(why));
        self.send(message::error(&request.id, code::METHOD_NOT_FOUND, &text));
    }

    /// Returns a new id under which an external child's client is asked a question.
    ///
    /// The server's own ids cannot be used. Each new server counts them from the start, so the
    /// answer to an old server's question could pass for the answer to a new one's.
    pub(super) fn next_question_id(&mut self) -> Id {
        self.questions_asked += 1;
        Id::Int(self.questions_asked)
    }

    /// Cancels a question whose link has ended.
    pub(super) fn cancel_question(&mut self, id: &Id) {
        let reason = format!("The connection to {} ended.", self.title);
        self.send(message::cancelled(id, &reason));
    }

    pub(super) fn words(&self, failure: &RequestFailure) -> String {
        failure.words(&self.title, self.role)
    }
}
