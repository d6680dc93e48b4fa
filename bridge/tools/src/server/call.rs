//! One request that needs the app, from the check of its arguments to its answer or its next round.

#![expect(deprecated, reason = "MCP has deprecated logging, and clients of each revision have it")]

use std::pin::pin;
use std::sync::Arc;

use gangway_bridge::internal::{Pass, Refusal};
use gangway_protocol::failure::{DELIVERY, Delivery};
use gangway_protocol::locked;
use gangway_protocol::mcp::Fingerprint;
use gangway_protocol::wire::code;
use rmcp::ErrorData;
use rmcp::model::{
    ErrorCode, InputRequiredResult, InputResponses, LoggingLevel, ProgressNotificationParam,
};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::rounds::{Paused, Rounds};
use super::{Context, Server, asking, is_modern, transport};
use crate::arguments::Arguments;
use crate::offer::Offer;
use crate::question::{self, Question, Response};
use crate::reply::Answer;
use crate::report::{Progress, Report};
use crate::requests::Ticket;
use crate::settings::Settings;

/// A call of a tool, a read of a resource, or a request for a prompt or a completion.
pub(super) struct Call<'a> {
    server: &'a Server,
    context: &'a Context,
    offer: Arc<Offer>,
    /// The client's capabilities.
    client: Value,
    /// The URI, for a read.
    uri: Option<&'a str>,
    /// The value of progress that was last sent.
    last_done: Option<f64>,
    /// The capability that the client lacked for the app's last question, if any.
    lack: Option<Value>,
}

/// What a request carries from its earlier round: the `requestState` and the client's responses.
#[derive(Default)]
pub(super) struct Round {
    pub(super) state: Option<String>,
    pub(super) responses: InputResponses,
}

/// How a request ends, unless it fails.
pub(super) enum End {
    Answered(Answer),
    Asks(InputRequiredResult),
    /// A failure that MCP wants as a JSON-RPC error, even for a tool call.
    Broken(ErrorData),
}

impl Round {
    pub(super) fn new(state: Option<String>, responses: Option<InputResponses>) -> Self {
        Self { state, responses: responses.unwrap_or_default() }
    }

    /// Takes out the responses to these questions, and leaves the questions that have none.
    fn answer(&mut self, questions: &mut Vec<Question>) -> Vec<(String, Response)> {
        let mut responses = Vec::new();
        questions.retain(|question| {
            let result = self.responses.remove(&question.key).filter(Value::is_object);
            result.map(|it| responses.push((question.key.clone(), question.check(it)))).is_none()
        });
        responses
    }
}

impl<'a> Call<'a> {
    pub(super) fn new(server: &'a Server, context: &'a Context, offer: Arc<Offer>) -> Self {
        let client = json!(context.client_capabilities().unwrap_or_default());
        Self { server, context, offer, client, uri: None, last_done: None, lack: None }
    }

    pub(super) fn for_uri(self, uri: &'a str) -> Self {
        Self { uri: Some(uri), ..self }
    }

    /// Checks the request and queues it for the app, or goes on with it if this is a further round.
    pub(super) async fn run(self, arguments: Arguments, round: Round) -> Result<End, ErrorData> {
        if round.state.is_some() {
            return self.resume(arguments, round).await;
        }
        let ticket = self.queue(&arguments)?;
        // Only a request that can have a further round needs its arguments again.
        let can_be_asked = ["elicitation", "sampling", "roots"].map(|it| &self.client[it]);
        let has_rounds = is_modern(self.context) && can_be_asked.iter().any(|it| it.is_object());
        self.follow(ticket, has_rounds.then_some(arguments), round).await
    }

    fn queue(&self, arguments: &Arguments) -> Result<Ticket, ErrorData> {
        let wrong = |faults| self.refuse(code::INVALID_PARAMS, &Refusal::wrong_arguments(faults));
        let arguments = match &self.offer.schema {
            Some(schema) => arguments.check(schema).map_err(wrong)?,
            None => "{}",
        };
        if self.context.ct.is_cancelled() {
            return Err(cancelled());
        }
        let mut rest = json!({
            "name": self.offer.name,
            "connection": self.server.caller.info(),
            "call": self.pass().call_number(),
            "requestId": self.context.id,
            "protocolVersion": self.context.protocol_version(),
            "capabilities": self.client,
        });
        if let Some(uri) = self.uri {
            rest["uri"] = uri.into();
        }
        let text = [r#"{"arguments":"#, arguments, ",", &rest.to_string()[1..]].concat();
        let pass = self.pass();
        let added =
            self.server.requests.add(self.offer.clone(), &self.server.backlog, text, move |tool| {
                pass.take_for(tool)
            });
        added.map_err(|refusal| self.refuse(code::REFUSED, &refusal))
    }

    /// Hands a round's responses to the request that waits for them. They stand in the app's queue
    /// with this round's pass, as a new call would.
    async fn resume(self, arguments: Arguments, mut round: Round) -> Result<End, ErrorData> {
        let state = round.state.take().unwrap_or_default();
        let paused = self.server.rounds.take(&state, self.fingerprint(&arguments));
        let Some(mut paused) = paused.filter(|it| Arc::ptr_eq(&it.offer, &self.offer)) else {
            return Ok(End::Broken(no_such_round(&self.offer.name)));
        };
        let mut unanswered = paused.questions.clone();
        let text = question::responses_to_json(round.answer(&mut unanswered));
        let (first, pass) = (paused.pass.clone(), self.pass());
        let take_pass = move |tool| !first.is_stopped() && pass.take_for(tool);
        let refusal = match self.server.requests.add_round(&paused.ticket, text, take_pass) {
            Ok(turn) => self.refusal_of(turn).await?,
            Err(refusal) => Some(refusal),
        };
        if let Some(refusal) = refusal {
            // The app has not had the responses, so the client may send this round again.
            self.server.rounds.keep(state, paused, self.server.settings.question_timeout());
            return Err(self.refuse(code::REFUSED, &refusal));
        }
        if unanswered.is_empty() {
            return self.follow(paused.ticket, Some(arguments), Round::default()).await;
        }
        (paused.questions, paused.pass) = (unanswered, self.pass());
        Ok(self.pause(paused))
    }

    /// Waits until the app takes a round's responses, or they are refused.
    async fn refusal_of(&self, mut turn: Ticket) -> Result<Option<Refusal>, ErrorData> {
        tokio::select! {
            biased;
            () = self.context.ct.cancelled() => return Err(cancelled()),
            outcome = &mut turn.outcome => return Ok(outcome.ok().and_then(Result::err)),
            () = tokio::time::sleep(self.server.settings.queue_timeout()) => turn.expire(),
        }
        Ok(turn.outcome.try_recv().ok().and_then(Result::err))
    }

    /// Passes on what the request reports and asks, until it ends or needs a further round.
    /// `arguments` is `Some` if the client takes questions by rounds.
    async fn follow(
        mut self,
        mut ticket: Ticket,
        arguments: Option<Arguments>,
        mut round: Round,
    ) -> Result<End, ErrorData> {
        let mut expiry = pin!(tokio::time::sleep(self.server.settings.queue_timeout()));
        let (mut has_expired, mut asked) = (false, JoinSet::new());
        loop {
            tokio::select! {
                biased;
                () = self.context.ct.cancelled() => return Err(cancelled()),
                Some(report) = ticket.reports.recv() => self.report(report).await,
                outcome = &mut ticket.outcome => {
                    // Send the reports that the app has made since the branch above last looked for
                    // them.
                    while let Ok(report) = ticket.reports.try_recv() {
                        self.report(report).await;
                    }
                    let outcome = outcome.map_err(|_| cancelled())?;
                    let answer = outcome.map_err(|refusal| self.refuse(code::REFUSED, &refusal))?;
                    return Ok(self.end(answer));
                }
                Some(questions) = ticket.questions.recv() => {
                    let questions = self.sift(questions, &mut round, &ticket);
                    match &arguments {
                        Some(arguments) if !questions.is_empty() => {
                            let (offer, pass) = (self.offer.clone(), self.pass());
                            let call = self.fingerprint(arguments);
                            return Ok(self.pause(Paused { ticket, offer, call, pass, questions }));
                        }
                        _ => self.ask(questions, &mut asked),
                    }
                }
                Some(Ok(response)) = asked.join_next() => {
                    ticket.respond(question::responses_to_json(vec![response]));
                }
                () = &mut expiry, if !has_expired => {
                    has_expired = true;
                    ticket.expire();
                }
            }
        }
    }

    /// Settles the questions that the client cannot take or has answered beforehand, and returns the
    /// others.
    fn sift(
        &mut self,
        mut all: Vec<Question>,
        round: &mut Round,
        ticket: &Ticket,
    ) -> Vec<Question> {
        let mut responses = round.answer(&mut all);
        self.lack = None;
        all.retain(|question| {
            let Some((needed, words)) = question.lack(&self.client) else { return true };
            self.lack = Some(needed);
            responses.push((question.key.clone(), Err(words)));
            false
        });
        if !responses.is_empty() {
            ticket.respond(question::responses_to_json(responses));
        }
        all
    }

    fn ask(&self, questions: Vec<Question>, asked: &mut JoinSet<(String, Response)>) {
        for question in questions {
            let (peer, limit) =
                (self.context.peer.clone(), self.server.settings.question_timeout());
            asked.spawn(async move {
                let response = asking::ask(peer, &question, limit).await;
                (question.key, response)
            });
        }
    }

    fn pause(&self, paused: Paused) -> End {
        let state = Rounds::new_state();
        let result = transport::input_required(&state, question::to_json(&paused.questions));
        self.server.rounds.keep(state, paused, self.server.settings.question_timeout());
        End::Asks(result)
    }

    fn end(self, answer: Answer) -> End {
        match (answer, self.lack) {
            (Answer::Failed(words), Some(needed)) if is_modern(self.context) => {
                let data = json!({"requiredCapabilities": needed});
                let code = ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY;
                End::Broken(ErrorData::new(code, words, Some(data)))
            }
            (answer, _) => End::Answered(answer),
        }
    }

    async fn report(&mut self, report: Report) {
        match report {
            Report::Progress(progress) => self.report_progress(progress).await,
            Report::Log(log) if self.log_level().is_some_and(|it| log.reaches(it)) => {
                let _ = self.context.peer.notify_logging_message(log.0).await;
            }
            Report::Log(_) => {}
        }
    }

    /// The lowest level that the client wants. A modern client gets logs only if it asks for them.
    fn log_level(&self) -> Option<LoggingLevel> {
        if is_modern(self.context) {
            self.context.meta.log_level()
        } else {
            Some(*locked(&self.server.log_level))
        }
    }

    /// Sends progress, if the client has asked for it.
    async fn report_progress(&mut self, Progress { done, total, message }: Progress) {
        let Some(token) = self.context.meta.get_progress_token() else { return };
        // MCP wants each value above the one before, also where only the message is new.
        let done = self.last_done.filter(|last| *last >= done).map_or(done, |last| last + 1e-6);
        self.last_done = Some(done);
        let mut report = ProgressNotificationParam::new(token, done);
        (report.total, report.message) = (total, message);
        let _ = self.context.peer.notify_progress(report).await;
    }

    fn fingerprint(&self, arguments: &Arguments) -> Fingerprint {
        arguments.fingerprint(self.uri.unwrap_or(&self.offer.name))
    }

    fn pass(&self) -> Pass {
        let pass = self.context.extensions.get::<Pass>();
        pass.expect("the transport gives each request a pass").clone()
    }

    fn refuse(&self, code: i64, refusal: &Refusal) -> ErrorData {
        refused(code, refusal, &self.offer.name, &self.server.settings)
    }
}

/// The error for a request for the item `name` that did not run.
pub(super) fn refused(code: i64, refusal: &Refusal, name: &str, settings: &Settings) -> ErrorData {
    let words = refusal.words(name, settings.title());
    ErrorData::new(ErrorCode(code as i32), words, Some(refusal.marks()))
}

fn no_such_round(name: &str) -> ErrorData {
    let words = format!(
        "No call of {name:?} with these arguments waits for this answer. The call that asked may have \
         been stopped, waited too long, or ended with a restart of the app. What it did before its \
         question has not been undone, so check that before you call it again."
    );
    ErrorData::invalid_params(words, Some(json!({DELIVERY: Delivery::Unknown.as_str()})))
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("The request was cancelled.", None)
}
