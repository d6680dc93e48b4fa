//! What the machine does with each line from the app.

use std::time::{Duration, Instant};

use gangway_protocol::failure::{
    AppError, BadLine, Fault as LineFault, FromApp, RelayFailure, UnownedReply,
};
use gangway_protocol::lenient::{Anonymous, Repair};
use gangway_protocol::link::goodbye::{self, Goodbye, Reason};
use gangway_protocol::mcp::{self, List, method};
use gangway_protocol::wire::envelope::Envelope;
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::{Id, code, envelope, message};
use serde_json::json;

use super::Machine;
use super::failure::{Ending, RequestFailure};
use super::peer::Peer;
use super::request::{Kind, Message, Reply};
use super::requests::Progress;
use crate::logs::NoteKind;
use crate::reach::http::fault::Fault;

impl Machine {
    pub(super) fn on_app(&mut self, frame: &Frame, now: Instant) {
        let (envelope, line) = match BadLine::check(frame, self.max_from_app) {
            Ok(read) => read,
            Err(bad) => return self.on_odd_app_line(frame, bad, now),
        };
        if line.len() - 1 > self.max_message && !self.can_be_fitted(&envelope) {
            let bad = BadLine::new(line, LineFault::TooLarge(self.max_message));
            return self.on_bad_app_line(bad, now);
        }
        tracing::trace!("from the app: {:?}", envelope.kind);
        let message = Message { envelope: &envelope, line };
        match &envelope.kind {
            envelope::Kind::Response(Some(id)) => self.on_reply(id, message, now),
            envelope::Kind::Response(None) => {
                self.on_anonymous_reply(Anonymous::of_error(&envelope), now);
            }
            envelope::Kind::Request(id, method) if mcp::is_reserved(method) => {
                self.link.send(AppError::ReservedMethod.answer(id));
            }
            envelope::Kind::Request(id, _) => self.on_question(id, message),
            envelope::Kind::Notification(method) if method == goodbye::METHOD => {
                self.on_goodbye(Goodbye::from_params(envelope.fields.params), now);
            }
            envelope::Kind::Notification(method) if mcp::is_reserved(method) => {
                self.link.on_report(method, envelope.fields.params);
            }
            envelope::Kind::Notification(name) if name == method::PROGRESS => {
                self.on_progress(message, now);
            }
            envelope::Kind::Notification(method) => self.on_app_notification(method, message, now),
        }
    }

    /// Whether a message is the result of a call.
    fn can_be_fitted(&self, message: &Envelope<'_>) -> bool {
        let (envelope::Kind::Response(Some(id)), Some(all)) = (&message.kind, self.link.requests())
        else {
            return false;
        };
        let request = all.get(&all.meant_by(id));
        message.fields.result.is_some() && request.is_some_and(|it| it.kind == Kind::Call)
    }

    fn on_goodbye(&mut self, goodbye: Goodbye, now: Instant) {
        let text = match goodbye.reason {
            Reason::Refused => return self.close(Ending::Refused(goodbye.message), now),
            // This goodbye's message may quote the server's output, which must not be logged.
            Reason::ServerExited => "the app's MCP server ended".into(),
            _ => goodbye.message.clone(),
        };
        self.client.note(NoteKind::Goodbye, text);
        if let Some((standin, back_in_ms)) = self.standin.as_mut().zip(goodbye.back_in_ms) {
            let back_in = Duration::from_millis(back_in_ms);
            standin.reconnect.attempts.on_restart(back_in, &mut self.waiting, now);
        }
        self.begin_closing(goodbye.message, now);
    }

    pub(super) fn begin_closing(&mut self, why: String, now: Instant) {
        let held = self.take_held_calls();
        let unsent = self.link.on_goodbye(why, now);
        self.wait_again([unsent, held].concat(), now);
    }

    pub(super) fn on_request_failed(&mut self, wire_id: &Id, fault: Fault, now: Instant) {
        let request = self.link.peer_mut().and_then(|peer| peer.requests_mut().retire(wire_id));
        let Some(request) = request else {
            return self.fail_own(wire_id, fault.code(), &fault.to_string(), now);
        };
        self.forget_stream(&request.id);
        self.client.fail(&request, &RequestFailure::Http(fault));
    }

    /// Handles a line from the app that is not a valid message, and repairs it if possible.
    /// Gangway's own bridge passes on only valid messages, but a bridge in another language may
    /// not.
    fn on_odd_app_line(&mut self, frame: &Frame, bad: BadLine, now: Instant) {
        if let Frame::Line(line) = frame
            && let Some(reply) = Anonymous::of_line(line)
        {
            self.on_anonymous_reply(reply, now);
        } else if let Some(repair) = Repair::of(frame, self.max_from_app) {
            repair.frames.iter().for_each(|frame| self.on_app(frame, now));
        } else {
            self.on_bad_app_line(bad, now);
        }
    }

    fn on_anonymous_reply(&mut self, reply: Anonymous, now: Instant) {
        if let Some(lost) =
            self.link.peer_mut().and_then(|it| it.notices_mut().on_anonymous(reply, now))
        {
            self.on_bad_app_line(lost, now);
        }
    }

    fn on_reply(&mut self, id: &Id, message: Message<'_>, now: Instant) {
        let Some(peer) = self.link.peer_mut() else { return };
        let wire_id = &peer.requests().meant_by(id);
        peer.notices_mut().on_reply(wire_id, now);
        if let Some(server) = peer.server_mut() {
            server.set_blocked(false);
        }
        let fields = &message.envelope.fields;
        let reply = fields.result.ok_or(fields.error.unwrap_or_default());
        let answered = peer.requests_mut().on_reply(wire_id, message);
        if let Some(tools) = fields.tools.filter(|_| self.client.fit().is_on)
            && answered
                .as_ref()
                .is_none_or(|(it, _)| matches!(it.kind, Kind::List(List::Tools) | Kind::Page))
        {
            peer.schemas_mut().on_page(tools);
        }
        let Some((request, line)) = answered else { return self.on_own_reply(wire_id, reply, now) };
        self.link.expect_more(now);
        self.client.note_if_failure(&request, message.envelope);
        match self.standin.as_mut().zip(self.link.server_mut()) {
            Some((standin, server)) => {
                standin.on_reply(&request, reply, line, &mut self.client, server, now);
            }
            None => self.client.pass_reply(&request, reply.ok(), line),
        }
    }

    /// Handles a reply that the client does not wait for. It may answer one of the child's own
    /// requests, and is dropped otherwise.
    fn on_own_reply(&mut self, id: &Id, reply: Reply<'_>, now: Instant) {
        if self.link.take_schemas(id, reply) {
            return;
        }
        let own = self.link.server_mut().and_then(|server| server.take_own(id));
        let Some((standin, own)) = self.standin.as_mut().zip(own) else {
            return tracing::debug!("dropped a reply that nobody waits for");
        };
        if let Err(mismatch) = standin.on_own_reply(own, reply, &self.client, &mut self.link, now) {
            self.close(Ending::Mismatch(mismatch), now);
        }
    }

    /// Ends one of the child's own requests as if the app had answered it with this error.
    pub(super) fn fail_own(&mut self, id: &Id, code: i64, why: &str, now: Instant) {
        self.on_own_reply(id, Err(&json!({"code": code, "message": why}).to_string()), now);
    }

    fn on_progress(&mut self, progress: Message<'_>, now: Instant) {
        let Some(peer) = self.link.peer_mut() else { return };
        let timeout_at = self.call_timeout.map(|limit| now + limit);
        match (peer.requests_mut().on_progress(progress, timeout_at), &self.jobs) {
            (Some(Progress::Client(line)), _) => self.client.send(line),
            (Some(Progress::Job(call)), Some(jobs)) => {
                jobs.on_progress(&call, progress, &mut self.client);
            }
            _ => {}
        }
    }

    fn on_question(&mut self, app_id: &Id, question: Message<'_>) {
        let Some(peer) = self.link.peer_mut() else { return };
        let id =
            if self.standin.is_some() { self.client.next_question_id() } else { app_id.clone() };
        match peer.questions_mut().ask(app_id, id, question) {
            Ok(line) => self.client.send(line),
            Err(full) => self.link.send(message::error(app_id, code::REFUSED, &full.to_string())),
        }
    }

    fn on_app_notification<'a>(&mut self, method: &'a str, message: Message<'a>, now: Instant) {
        let Some(peer) = self.link.peer_mut() else { return };
        let Some(notification) = peer.on_notification(method, message) else { return };
        self.tool_lists.on_notification(&notification);
        match self.standin.as_mut().zip(peer.server_mut()) {
            Some((standin, server)) => {
                standin.on_notification(notification, &mut self.client, server, now);
            }
            None => self.client.send(notification.line),
        }
    }

    fn on_bad_app_line(&mut self, bad: BadLine, now: Instant) {
        tracing::info!("a message from the app was not delivered: {}", bad.fault);
        match bad.of_app() {
            FromApp::Question(id) => self.link.send(AppError::BadQuestion(&bad.fault).answer(&id)),
            FromApp::Reply(id) => {
                let Some(id) = self.link.requests().map(|all| all.meant_by(&id)) else { return };
                let Some(request) =
                    self.link.peer_mut().and_then(|it| it.requests_mut().remove(&id))
                else {
                    return self.fail_own(&id, code::BAD_MESSAGE, &bad.fault.to_string(), now);
                };
                self.forget_stream(&request.id);
                let title = self.client.title().to_owned();
                self.client.fail_in_relay(&request, &RelayFailure::BadReply(&title, &bad.fault));
            }
            FromApp::Unknown if self.link.peer().is_some_and(Peer::awaits_reply) => {
                self.close(Ending::UnownedReply(UnownedReply(bad.fault)), now);
            }
            FromApp::Unknown | FromApp::Notification => {}
        }
    }
}
