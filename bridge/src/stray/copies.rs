//! Recognises the input that a server prints again on a line of its own.
//!
//! Such a copy is a valid message, so only its content shows who wrote it. The hard case is the
//! client's answer to a question, when a request of the client has the same id. The server may be
//! logging that answer, or may be passing it on as its own reply, as many do with an error. The
//! line is then held, to see whether another reply follows. It is dropped at once if it cannot be
//! the reply, or if the server is known to print its input.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::mcp::Fingerprint;
use gangway_protocol::mcp::method::{self, CALL_TOOL, PING, SET_LEVEL, SUBSCRIBE, UNSUBSCRIBE};
use gangway_protocol::wire::envelope::{Envelope, Kind, member};
use gangway_protocol::wire::{Id, text};
use serde_json::Value;

use super::labelled::{LONG_PATIENCE, MAX_BYTES};
use super::shown::{Logs, Shown};

/// How many answers are remembered, how many requests, and how many notifications.
const MAX_REMEMBERED: usize = 256;

/// The methods of MCP that no server sends. A method that is not known here may go either way.
const CLIENT_METHODS: [&str; 16] = [
    CALL_TOOL,
    SET_LEVEL,
    SUBSCRIBE,
    UNSUBSCRIBE,
    method::DISCOVER,
    method::INITIALIZE,
    method::INITIALIZED,
    method::LISTEN,
    method::LIST_PROMPTS,
    method::LIST_RESOURCES,
    method::LIST_TEMPLATES,
    method::LIST_TOOLS,
    method::ROOTS_CHANGED,
    "completion/complete",
    "prompts/get",
    "resources/read",
];

/// The keys that mark an answer about roots, to an elicitation and to a request for sampling.
const ANSWER_KEYS: [&str; 3] = ["roots", "action", "model"];

/// Who wrote a message that appears in the server's output.
#[derive(PartialEq)]
pub(super) enum Author {
    Server,
    Client,
    /// Either may have written it, so the message is held.
    Unknown,
}

/// What the server has been sent lately, and the lines that may be copies of that. Each list has
/// the oldest entry first.
pub(super) struct Copies {
    shown: Shown,
    answers: VecDeque<Answer>,
    /// The last requests, apart from calls.
    requests: VecDeque<Request>,
    notifications: VecDeque<Fingerprint>,
    /// The copies of answers that may be the server's replies.
    held: VecDeque<Held>,
    /// The ids of the held lines that were passed on in the end.
    passed: VecDeque<Id>,
}

struct Answer {
    id: Id,
    content: Fingerprint,
    key: Option<&'static str>,
    rival: Rival,
}

/// Whether a request of the client has an answer's id too.
#[derive(Clone, Copy, PartialEq)]
enum Rival {
    None,
    /// Such a request was open when the answer was sent.
    Earlier,
    Later,
}

struct Request {
    id: Id,
    expects: Expects,
    /// The request's content, until the server has printed it. It is not kept for a method of
    /// [`CLIENT_METHODS`], since the method alone shows a copy.
    content: Option<Fingerprint>,
}

/// What the result of a request can be.
#[derive(Clone, Copy, PartialEq)]
enum Expects {
    Empty,
    /// A result that MCP defines, which has none of [`ANSWER_KEYS`].
    Standard,
    Anything,
}

struct Held {
    id: Id,
    line: Bytes,
    deadline: Instant,
}

impl Copies {
    pub(super) fn new(shown: Shown) -> Self {
        let (answers, requests, notifications, held, passed) = Default::default();
        Self { shown, answers, requests, notifications, held, passed }
    }

    /// Notes a message for the server. `is_open` tells whether an id belongs to an open request of
    /// the client.
    pub(super) fn on_input(&mut self, message: &Envelope<'_>, is_open: impl Fn(&Id) -> bool) {
        match &message.kind {
            Kind::Request(id, method) => self.on_request(id, method, message),
            Kind::Notification(method) if !is_clients(method) => {
                remember(&mut self.notifications, content(message));
            }
            Kind::Response(Some(id)) => {
                let rival = if is_open(id) { Rival::Earlier } else { Rival::None };
                let (content, key) = (content(message), answer_key(message));
                remember(&mut self.answers, Answer { id: id.clone(), content, key, rival });
            }
            _ => {}
        }
    }

    /// Decides who wrote a message that had its line to itself.
    pub(super) fn on_line(&mut self, message: &Envelope<'_>, line: &Bytes, now: Instant) -> Author {
        let is_copy = match &message.kind {
            Kind::Response(Some(id)) => return self.on_reply(id, message, line, now),
            Kind::Request(_, method) if is_clients(method) => {
                self.shown.add(Logs::Requests);
                true
            }
            Kind::Notification(method) if is_clients(method) => true,
            // A server may well send the same ping or notification as its client. So these count as
            // copies only once the server is known to print its requests.
            _ if !self.shown.has(Logs::Requests) => false,
            Kind::Request(id, _) => {
                let request = self.requests.iter_mut().find(|request| request.id == *id);
                request.and_then(|it| it.content.take_if(|it| *it == content(message))).is_some()
            }
            Kind::Notification(_) if !self.notifications.is_empty() => {
                let content = content(message);
                take_first(&mut self.notifications, |sent| *sent == content).is_some()
            }
            _ => false,
        };
        if is_copy { Author::Client } else { Author::Server }
    }

    /// Notes that the server has logged the answer `id` within other text, so that no copy on a
    /// line of its own is expected any more.
    pub(super) fn on_logged_answer(&mut self, id: &Id) {
        take_first(&mut self.answers, |answer| answer.id == *id);
    }

    /// Notes a reply that is the server's own. It proves that an earlier line with the same id was
    /// a copy.
    pub(super) fn on_own_reply(&mut self, id: &Id) {
        let was_held = take_first(&mut self.held, |held| held.id == *id).is_some();
        if was_held || take_first(&mut self.passed, |passed| passed == id).is_some() {
            self.shown.add(Logs::Answers);
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.held.front().map(|held| held.deadline)
    }

    pub(super) fn postpone(&mut self, until: Instant) {
        self.held.iter_mut().for_each(|held| held.deadline = held.deadline.max(until));
    }

    /// The next held line to pass on, because no other reply has followed it in time or there is no
    /// room to hold it.
    pub(super) fn next_due(&mut self, now: Instant) -> Option<Bytes> {
        if self.shown.has(Logs::Answers) {
            self.held.clear();
        }
        let bytes = || self.held.iter().map(|held| held.line.len()).sum::<usize>();
        let is_due =
            now >= self.deadline()? || self.held.len() > MAX_REMEMBERED || bytes() > MAX_BYTES;
        let Held { id, line, .. } = is_due.then(|| self.held.pop_front())??;
        remember(&mut self.passed, id);
        Some(line)
    }

    fn on_request(&mut self, id: &Id, method: &str, request: &Envelope<'_>) {
        for answer in self.answers.iter_mut().filter(|answer| answer.id == *id) {
            answer.rival = Rival::Later;
        }
        // What belongs to an earlier request with this id must not count for the new one.
        self.requests.retain(|request| request.id != *id);
        self.held.retain(|held| held.id != *id);
        self.passed.retain(|passed| passed != id);
        let expects = match method {
            CALL_TOOL => return,
            PING | SET_LEVEL | SUBSCRIBE | UNSUBSCRIBE => Expects::Empty,
            _ if is_clients(method) => Expects::Standard,
            _ => Expects::Anything,
        };
        let content = (!is_clients(method)).then(|| content(request));
        remember(&mut self.requests, Request { id: id.clone(), expects, content });
    }

    fn on_reply(&mut self, id: &Id, reply: &Envelope<'_>, line: &Bytes, now: Instant) -> Author {
        let author = self.author_of_reply(id, reply);
        match author {
            Author::Server => self.on_own_reply(id),
            Author::Client => {}
            Author::Unknown => {
                let deadline = now + LONG_PATIENCE;
                self.held.push_back(Held { id: id.clone(), line: line.clone(), deadline });
            }
        }
        author
    }

    /// Decides who wrote a reply. Each of the client's answers accounts for one copy only, so a
    /// second line that looks the same is the server's reply.
    fn author_of_reply(&mut self, id: &Id, reply: &Envelope<'_>) -> Author {
        if !self.answers.iter().any(|answer| answer.id == *id) {
            return Author::Server;
        }
        let request = self.requests.iter().find(|request| request.id == *id);
        let expects = request.map_or(Expects::Standard, |request| request.expects);
        // A key of `ANSWER_KEYS` is proof enough of a copy. The content may differ, since the
        // server's library may add defaults or drop members that it does not know.
        let key = answer_key(reply).filter(|_| expects != Expects::Anything);
        let content = content(reply);
        let has_key = |answer: &Answer| key.is_some() && answer.key == key;
        let is_copied = |it: &Answer| it.id == *id && (it.content == content || has_key(it));
        let Some(answer) = take_first(&mut self.answers, is_copied) else { return Author::Server };
        if answer.rival == Rival::None || has_key(&answer) || self.shown.has(Logs::Answers) {
            self.shown.add(Logs::Answers);
            Author::Client
        } else if answer.rival == Rival::Earlier && self.shown.has(Logs::Requests) {
            Author::Client
        } else if expects == Expects::Empty && reply.fields.result.is_some() {
            Author::Server
        } else {
            Author::Unknown
        }
    }
}

fn is_clients(method: &str) -> bool {
    CLIENT_METHODS.contains(&method)
}

/// The key that marks a result as a client's answer. A tool's result may have such a key as well.
fn answer_key(reply: &Envelope<'_>) -> Option<&'static str> {
    let result = reply.fields.result?;
    let is_tools = member(result, "content").is_some_and(|content| content.starts_with('['))
        || member(result, "structuredContent").is_some();
    ANSWER_KEYS.into_iter().find(|key| !is_tools && member(result, key).is_some())
}

/// A digest of all but a message's id, which stays the same however a library serialises it.
fn content(message: &Envelope<'_>) -> Fingerprint {
    let fields = &message.fields;
    let (name, body) = match &message.kind {
        Kind::Request(_, method) | Kind::Notification(method) => (&**method, fields.params),
        Kind::Response(_) if fields.result.is_some() => ("result", fields.result),
        Kind::Response(_) => ("error", fields.error),
    };
    // A body that is too large for a tree is not tidied, since `to_value` would leave out its
    // largest parts.
    let tidied = body.filter(|body| text::fits_tree(body)).map(|body| {
        let mut value = text::to_value(body);
        drop_nulls(&mut value);
        value.to_string()
    });
    Fingerprint::of_call(name, tidied.as_deref().or(body))
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

fn remember<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MAX_REMEMBERED {
        list.pop_front();
    }
    list.push_back(item);
}

fn take_first<T>(list: &mut VecDeque<T>, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
    list.remove(list.iter().position(is_wanted)?)
}
