//! A response whose status is no success, and what it says of the session.

use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::{Id, code, text};

use super::body::{Response, as_line};
use super::endpoint::Endpoint;
use super::fault::Fault;
use super::outgoing::Role;
use super::session::Session;

/// How many bytes of a rejection's body are read, and for how long.
const MAX_BODY: usize = 64 * 1024;
const READ_TIME: Duration = Duration::from_secs(2);

/// How many characters of the app's own words a fault quotes.
const MAX_QUOTED: usize = 300;

pub(super) struct Rejection {
    status: u16,
    /// The response's body as a line, if that is a JSON-RPC error.
    reply: Option<Bytes>,
    /// The app's own words: the error's message, or else any body that is not a web page. The
    /// user's secrets are taken out.
    words: String,
    /// The JSON-RPC error, or else the whole body, if it could be read. It is only compared, never
    /// shown.
    content: Option<Bytes>,
}

/// What a rejection means, once the session's probe has been rejected too.
#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    /// Neither rejection has anything to do with the session.
    Alive,
    /// The app has forgotten the session. The message may have run before that.
    Forgotten,
    /// The app has forgotten the session, and has rejected the message for that reason without
    /// running it.
    Unseen,
}

impl Rejection {
    pub(super) async fn read(mut response: Response, endpoint: &Endpoint) -> Self {
        let body = tokio::time::timeout(READ_TIME, response.collect(MAX_BODY)).await;
        let content = body.ok().and_then(Result::ok).map(as_line);
        let line = content.clone().unwrap_or_default();
        let status = response.status();
        if Envelope::read(&line).is_ok_and(|reply| reply.fields.error.is_some()) {
            return Self::of_error(status, endpoint.hide_in_error(line));
        }
        // Any other JSON is written anew, so that no escape sequence keeps a secret from being
        // found.
        let body = String::from_utf8_lossy(&line);
        let words = match serde_json::from_str(&text::with_whole_characters(&body)) {
            Ok(value) => endpoint.hide_in_json(value),
            Err(_) if line.trim_ascii_start().starts_with(b"<") => String::new(),
            Err(_) => endpoint.hide(body.trim()),
        };
        Self { status, reply: None, words, content }
    }

    /// Makes a rejection from `line`, which is a JSON-RPC error whose secrets have been taken out.
    pub(super) fn of_error(status: u16, line: Bytes) -> Self {
        let error = Envelope::read(&line).ok().and_then(|reply| reply.fields.error);
        let words =
            error.and_then(|error| text::string_member(error, "message")).unwrap_or_default();
        let content = error.map(|error| Bytes::copy_from_slice(error.as_bytes()));
        Self { status, reply: Some(line), words, content }
    }

    /// Whether this rejection could mean that the app has forgotten the session.
    ///
    /// MCP wants 404 for a session that the app does not know. Real servers also say 400, 401, 410,
    /// 500 or 503, or give an error with the status 200. They use each of those for a request that
    /// has failed, too.
    pub(super) fn may_be_of_session(&self, session: &Session) -> bool {
        // Some servers give every 404 this code. A forgotten session can then be told from a
        // missing method only if the probe has passed before.
        if self.code() == Some(code::METHOD_NOT_FOUND) {
            return self.status == 404 && session.has_passed_probe();
        }
        !matches!(self.status, 405 | 429)
    }

    /// Whether the status is one of the two that most servers give for a forgotten session.
    pub(super) fn is_usual_for_session(&self) -> bool {
        matches!(self.status, 400 | 404)
    }

    /// Decides what this rejection means, given that the session's probe was rejected with `probe`.
    /// `role` is that of the rejected message, or `None` for the session's stream.
    pub(super) fn judge(&self, probe: &Self, role: Option<&Role>, session: &Session) -> Verdict {
        let is_alike = (self.status, self.code()) == (probe.status, probe.code());
        let is_usual = is_alike && session.has_id() && self.is_usual_for_session();
        // A probe that has never passed may fail for reasons of its own. A new session is then worth
        // trying for a call, but the child's own requests would open one after another without end.
        let is_proven = session.has_passed_probe();
        if !probe.may_be_of_session(session)
            || !(is_proven || is_usual || role == Some(&Role::Call))
        {
            return Verdict::Alive;
        }
        let is_conclusive = is_proven || (is_usual && self.status == 404);
        // The call itself may be what has broken the app. Its rejection then differs from the
        // probe's, or has the status 200 or 5xx.
        let is_same = is_alike && self.content.is_some() && self.content == probe.content;
        let is_unseen = is_conclusive
            && (role == Some(&Role::ListTools) || (is_same && (400..500).contains(&self.status)));
        if is_unseen { Verdict::Unseen } else { Verdict::Forgotten }
    }

    /// Whether the app refuses `initialize` because it has had one already. MCP has no code for
    /// that. The test is narrow, since an app that refuses a client for any other reason must not
    /// be got round by taking over an earlier session.
    pub(super) fn refuses_second_opening(&self) -> bool {
        self.status == 409 || self.words.to_lowercase().contains("already")
    }

    /// The app's own error for the request `id`, or else what the status means.
    pub(super) fn answer_to(&self, id: &Id) -> Result<Bytes, Fault> {
        let is_answer =
            self.envelope().is_some_and(|it| it.kind == Kind::Response(Some(id.clone())));
        let answer = self.reply.clone().filter(|_| is_answer && !matches!(self.status, 401 | 403));
        answer.ok_or_else(|| self.fault())
    }

    pub(super) fn status(&self) -> u16 {
        self.status
    }

    fn fault(&self) -> Fault {
        let words = self.words.chars().filter(|it| !it.is_control()).take(MAX_QUOTED);
        let words: String = words.collect();
        let quote = if words.is_empty() { words } else { format!(" ({words})") };
        match self.status {
            403 if !quote.is_empty() => Fault::Forbidden(quote),
            401 | 403 => Fault::Denied(self.status, quote),
            404 | 405 => Fault::NoEndpoint(self.status, quote),
            _ => Fault::Status(self.status, quote),
        }
    }

    fn envelope(&self) -> Option<Envelope<'_>> {
        Envelope::read(self.reply.as_ref()?).ok()
    }

    fn code(&self) -> Option<i64> {
        code::of(self.envelope()?.fields.error?)
    }
}

#[cfg(test)]
mod tests {
    use gangway_protocol::wire::message;

    use super::*;

    #[test]
    fn a_call_is_unseen_only_if_its_rejection_cannot_come_from_running_it() {
        let error =
            |status, words| Rejection::of_error(status, message::error(&Id::Int(1), -32000, words));
        let judge = |session: &Session, status, words| {
            error(status, words).judge(&error(status, "No session"), Some(&Role::Call), session)
        };
        let session = Session::default();
        assert_eq!(judge(&session, 400, "No session"), Verdict::Forgotten);
        session.on_probe_passed();
        assert_eq!(judge(&session, 400, "No session"), Verdict::Unseen);
        assert_eq!(judge(&session, 400, "The tool raised"), Verdict::Forgotten);
        assert_eq!(judge(&session, 404, "The tool raised"), Verdict::Forgotten);
        assert_eq!(judge(&session, 200, "No session"), Verdict::Forgotten);
        assert_eq!(judge(&session, 503, "No session"), Verdict::Forgotten);
        assert_eq!(judge(&session, 429, "No session"), Verdict::Alive);
    }
}
