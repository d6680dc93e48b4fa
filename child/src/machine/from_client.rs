//! What the machine does with each line from the client.

use std::time::Instant;

use gangway_protocol::failure::{AppError, BadLine, FromClient, RelayFailure};
use gangway_protocol::lenient::{Anonymous, Habit, Repair};
use gangway_protocol::mcp::{self, List, method};
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::frame::Frame;

use super::Machine;
use super::failure::{Ending, PickError, RequestFailure};
use super::fit::lists::Next;
use super::link::Status;
use super::own_tools::Parts;
use super::request::{Kind, Message, Request};
use super::requests::Requests;
use super::waiting::Terms;
use crate::logs::NoteKind;
use crate::reach::unreachable::Unreachable;

impl Machine {
    pub(super) fn on_client(&mut self, frame: &Frame, now: Instant) {
        let (envelope, line) = match BadLine::check_client(frame, self.max_message) {
            Ok(read) => read,
            Err(bad) => return self.on_odd_client_line(frame, &bad),
        };
        let message = Message { envelope: &envelope, line };
        tracing::trace!("from the client: {:?}", envelope.kind);
        if let Some(standin) = &mut self.standin {
            if standin.locator.must_wait_for_roots(&envelope, !self.unread.is_empty(), &self.link) {
                return self.unread.push_back(frame.clone());
            } else if let Some(call) = standin.locator.locate_before(message, &self.link) {
                return self.unread.push_front(Frame::Line(call));
            }
        }
        match &envelope.kind {
            envelope::Kind::Request(id, method) => self.on_request(id, method, message, now),
            envelope::Kind::Notification(method) => {
                self.on_client_notification(method, message);
                if let Some(standin) = self.standin.as_mut().filter(|_| self.exit.is_none()) {
                    standin.locator.ask_for_roots_after(method, &mut self.client, now);
                }
            }
            envelope::Kind::Response(Some(id)) => {
                if let Some(standin) = &mut self.standin {
                    standin.locator.on_answer(id, envelope.fields.result);
                }
                self.link
                    .answer_question(id, |app_id| message.relabel(envelope.fields.id, id, app_id));
            }
            envelope::Kind::Response(None) => {}
        }
    }

    fn on_request(&mut self, id: &Id, method: &str, message: Message<'_>, now: Instant) {
        let has_empty_cursor = self.client.session().has_empty_cursor();
        let mut request =
            Request::new(id, method, message, has_empty_cursor, self.call_timeout, now);
        if self.is_open(id) {
            return self.client.send(RelayFailure::IdInUse.answer(id, request.form));
        } else if mcp::is_reserved(method) {
            return self.client.send(RelayFailure::ReservedMethod.answer(id, request.form));
        }
        self.client.on_request(&request, message.envelope);
        self.link.set_id_types(self.client.session().id_types());
        if let Some(standin) = &mut self.standin {
            standin.on_request(&mut request, &self.client);
        }
        let passed = match request.kind {
            Kind::Call => self.on_call(request, message.envelope, now),
            Kind::List(List::Tools) => self.tool_lists.list(request, &mut self.client),
            _ => Some(request),
        };
        if let Some(request) = passed {
            self.watch_and_route(request, now);
        }
    }

    fn watch_and_route(&mut self, request: Request, now: Instant) {
        if let Some(standin) = &mut self.standin {
            standin.patience.watch(&request, now);
        }
        self.route(request, now);
    }

    /// Hands each page of tools that has arrived to the reading that asked for it, and sends on any
    /// request that follows.
    pub(super) fn advance_readings(&mut self, now: Instant) {
        while let Some(reply) = self.client.next_page_reply() {
            match self.tool_lists.on_page(reply, &mut self.client, &self.link, now) {
                Some(Next::Route(request)) => self.watch_and_route(request, now),
                Some(Next::Send(call)) => self.send_on_link(call),
                None => {}
            }
        }
    }

    /// Handles a `tools/call`, and returns the request that goes on toward the link, if any.
    ///
    /// This is the one place at which a call can be answered or changed on its way in. Each call
    /// passes here before jobs or the link see it. A call that is repaired or unwrapped here passes
    /// again in its new form.
    fn on_call(&mut self, call: Request, envelope: &Envelope<'_>, now: Instant) -> Option<Request> {
        let Self { client, link, waiting, jobs, standin, tool_lists, .. } = self;
        let Some(tool) = client.own_tools().called_by(envelope, client.fit()) else {
            return self.on_app_call(call, envelope, now);
        };
        if let Some(line) = tool.repair(envelope, client.fit())
            && let Ok(repaired) = Envelope::read(&line)
        {
            return self.on_call(Request { line: line.clone(), ..call }, &repaired, now);
        }
        let jobs = jobs.as_deref_mut();
        let locator = standin.as_mut().map(|standin| &mut standin.locator);
        let parts = Parts { client, link, waiting, jobs, locator, tool_lists };
        let passed = tool.take_call(call, envelope, parts, now)?;
        if !tool.is_wrapper() {
            return Some(passed);
        }
        let plain = passed.line.clone();
        self.on_call(passed, &Envelope::read(&plain).ok()?, now)
    }

    /// Takes the outcome of looking up the instance that `gangway_connect` named. If that instance
    /// is running, the child leaves the present one for it. Otherwise the call fails.
    pub(super) fn on_found(&mut self, found: Result<(), Unreachable>, now: Instant) {
        let Some((call, instance)) = self.standin.as_mut().and_then(|it| it.locator.take_finding())
        else {
            return;
        };
        if let Err(failure) = found {
            let error = PickError::NotFound(instance, Box::new(failure));
            return self.client.fail(&call, &RequestFailure::Pick(error));
        }
        self.close(Ending::Picked(instance), now);
        self.route(call, now);
    }

    /// Sends a request if the link is up, and otherwise lets it wait if a link may yet come.
    fn route(&mut self, request: Request, now: Instant) {
        let must_wait = self.must_wait(&request);
        match (self.link.status(), &mut self.standin) {
            (Status::Up, _) if must_wait => self.waiting.push_back(request, Terms::default()),
            (Status::Up, _) => self.dispatch(request),
            (_, Some(standin)) => {
                standin.wait(request, (&mut self.client, &self.link, &mut self.waiting), now);
            }
            (Status::Dialing, None) => self.waiting.push_back(request, Terms::default()),
            (_, None) => self.client.fail(&request, &self.link.outage().into()),
        }
    }

    /// Deals with a request while the link is up.
    pub(super) fn dispatch(&mut self, request: Request) {
        let passed = match request.is_look {
            true => self.tool_lists.look(request, &mut self.client, &self.link),
            false => Some(request),
        };
        if let Some(request) = passed {
            self.send_on_link(request);
        }
    }

    fn send_on_link(&mut self, request: Request) {
        if request.kind != Kind::Connect && self.link.requests().is_some_and(Requests::is_full) {
            return self.client.fail_in_relay(&request, &RelayFailure::TooManyInFlight);
        }
        match &mut self.standin {
            Some(standin) => standin.dispatch(request, &mut self.client, &mut self.link),
            None => self.link.transmit(request),
        }
    }

    fn on_client_notification(&mut self, name: &str, message: Message<'_>) {
        match (name, &mut self.standin) {
            (method::CANCELLED, _) => {
                let Some(id) = message.envelope.fields.request_id.and_then(Id::from_json) else {
                    return;
                };
                self.waiting.remove(&id);
                self.client.results_mut().withdraw(|call| *call == id);
                if let Some(jobs) = &mut self.jobs {
                    jobs.cancel_wait(&id);
                }
                self.forget_stream(&id);
                self.link.cancel(&id, message);
            }
            (method::PROGRESS, _) => self.link.pass_progress(message),
            (method::INITIALIZED, Some(standin)) => {
                standin.reconnect.on_initialized(message.line, &mut self.link);
            }
            _ if mcp::is_reserved(name) => {}
            _ if self.link.takes_notifications() => self.link.send(message.line.clone()),
            _ => self.waiting.follow(message.line),
        }
    }

    fn on_odd_client_line(&mut self, frame: &Frame, bad: &BadLine) {
        if matches!(frame, Frame::Line(line) if Anonymous::of_line(line).is_some()) {
            return tracing::debug!("dropped the client's answer to a notification");
        }
        let may_batch = self.client.session().has_begun();
        match Repair::of(frame, self.max_message) {
            Some(Repair { habit, frames }) if habit != Habit::Batches || may_batch => {
                frames.into_iter().rev().for_each(|frame| self.unread.push_front(frame));
            }
            _ => self.on_bad_client_line(bad),
        }
    }

    fn on_bad_client_line(&mut self, bad: &BadLine) {
        let text = format!("a line from the client was refused: {}", bad.fault);
        self.client.note(NoteKind::Failed, text);
        let session = self.client.session();
        let failure = RelayFailure::BadRequest(self.client.title(), &bad.fault);
        match bad.of_client(!session.is_legacy(), |id| self.is_open(id)) {
            FromClient::Request(id, form) => self.client.send(failure.answer(&id, form)),
            FromClient::Unknown => self.client.send(failure.without_id(session.wants_null_id())),
            FromClient::Notification => tracing::warn!("dropped a notification: {}", bad.fault),
            FromClient::Answer(id) => {
                self.link.answer_question(&id, |id| AppError::BadAnswer(&bad.fault).answer(id));
            }
        }
    }

    /// Whether the client has an unanswered request with this id. Such a request is in one of five
    /// places: in flight, waiting for a link, kept as a subscription stream, waiting for a job, or
    /// waiting for its result to be fitted.
    fn is_open(&self, id: &Id) -> bool {
        self.link.wire_id(id).is_some()
            || self.waiting.contains(id)
            || self.client.results().contains(id)
            || self.standin.as_ref().is_some_and(|it| it.reconnect.streams.contains(id))
            || self.jobs.as_ref().is_some_and(|jobs| jobs.has_wait(id))
    }
}
