//! Recognises a server's log of its input, where the logged message stands within other text.
//!
//! A server logs a message as its own library serialises it, so the bytes differ from those that it
//! was sent. Client and server count their ids alike, so the log of the client's answer could pass
//! for the reply to a call.

use std::collections::VecDeque;

use gangway_protocol::mcp::method::{PING, is_client_only};
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::{Id, code, text};

/// How many messages are remembered, and how many keys of each.
const MAX_MESSAGES: usize = 64;
const MAX_KEYS: usize = 8;
const MAX_NAME: usize = 128;

/// Keys that a call's result may have too, so that they do not show who wrote a result.
const COMMON_KEYS: [&str; 2] = ["content", "_meta"];

#[derive(Default)]
pub(super) struct Echoes {
    /// The last messages to the server that it could also have written itself, newest first.
    input: VecDeque<Shape>,
}

/// The parts of a message that stay the same however it is serialised.
#[derive(PartialEq)]
enum Shape {
    /// The id, and the keys of the result whose values are not null.
    Result(Id, Vec<String>),
    Error(Id, Option<i64>),
    Ping(Id),
    /// The method, and the request or token that it is about.
    Notification(String, Option<Id>),
}

impl Echoes {
    pub(super) fn on_input(&mut self, message: &Envelope<'_>) {
        let Some(mut shape) = Shape::of(message) else { return };
        if let Shape::Result(_, keys) = &mut shape {
            keys.truncate(MAX_KEYS);
            keys.shrink_to_fit();
        }
        self.input.truncate(MAX_MESSAGES - 1);
        self.input.push_front(shape);
    }

    /// Whether a message that stood in other text is the server's log of its input. If the server's
    /// own message could have the same shape, the input is forgotten after one match, unless the
    /// message stood behind a label.
    pub(super) fn is_echo(&mut self, message: &Envelope<'_>, has_label: bool) -> bool {
        let shape = Shape::of(message).filter(|_| !self.input.is_empty());
        let found = shape.and_then(|shape| self.input.iter().position(|it| it.is_within(&shape)));
        if let Some(at) = found.filter(|at| !has_label && !self.input[*at].is_distinct()) {
            self.input.remove(at);
        }
        found.is_some()
    }

    /// Whether text that is no whole message may be the log of the client's answer `id`.
    pub(super) fn may_be_answer(&self, id: &Id, text: &[u8]) -> bool {
        let has = |key: &str| memchr::memmem::find(text, format!("\"{key}\"").as_bytes()).is_some();
        self.input.iter().any(|shape| match shape {
            Shape::Result(known, keys) if known == id && shape.is_distinct() => {
                keys.iter().any(|key| !COMMON_KEYS.contains(&key.as_str()) && has(key))
            }
            Shape::Result(known, _) => known == id && !has(COMMON_KEYS[0]),
            Shape::Error(known, _) => known == id && has("error"),
            _ => false,
        })
    }
}

impl Shape {
    /// The shape of a message. A request other than a ping has none, since its method shows who
    /// wrote it.
    fn of(message: &Envelope<'_>) -> Option<Self> {
        let fields = &message.fields;
        Some(match (&message.kind, fields.result) {
            (Kind::Response(Some(id)), Some(result)) => {
                let members = text::members(result)?.into_iter();
                let present = members.filter(|it| it.value != "null" && it.key.len() <= MAX_NAME);
                Self::Result(id.clone(), present.map(|member| member.key).collect())
            }
            (Kind::Response(Some(id)), None) => Self::Error(id.clone(), code::of(fields.error?)),
            (Kind::Request(id, method), _) if method == PING => Self::Ping(id.clone()),
            (Kind::Notification(method), _)
                if method.len() <= MAX_NAME && !is_client_only(method) =>
            {
                let about = fields.request_id.or(fields.progress_of).and_then(Id::from_json);
                Self::Notification(method.to_string(), about)
            }
            _ => return None,
        })
    }

    fn is_distinct(&self) -> bool {
        let is_telling = |key: &String| !COMMON_KEYS.contains(&key.as_str());
        matches!(self, Self::Result(_, keys) if keys.iter().any(is_telling))
    }

    /// Whether `logged` may be this message. A library may add members that have defaults.
    fn is_within(&self, logged: &Self) -> bool {
        match (self, logged) {
            (Self::Result(id, keys), Self::Result(other, all)) if self.is_distinct() => {
                id == other && keys.iter().all(|key| all.contains(key))
            }
            _ => self == logged,
        }
    }
}
