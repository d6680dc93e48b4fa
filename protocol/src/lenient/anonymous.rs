//! Tells a server's answer to a notification from a reply that has lost its id.

use std::time::{Duration, Instant};

use crate::failure::{BadLine, Fault};
use crate::wire::envelope::Envelope;
use crate::wire::id::Id;
use crate::wire::{code, text};

/// How long a server with several threads may still answer a notification, after it has answered a
/// later request.
const LATE: Duration = Duration::from_secs(1);

/// Counts the notices that a server has been sent and might yet answer. A notice is a notification,
/// or the answer to a question of the server's.
///
/// A server should not answer a notice, but some do, with a reply that has no id. Such a reply is
/// harmless, whereas a real reply that has lost its id leaves a request waiting.
#[derive(Debug, Default)]
pub struct Notices {
    count: usize,
    /// The first request after the notices. Once that is answered, the server has dealt with them.
    next_request: Option<Id>,
    passed_at: Option<Instant>,
}

impl Notices {
    /// The server gets a notification, or the answer to a question of its own.
    pub fn on_notice(&mut self) {
        let earlier = if self.passed_at.is_some() { 0 } else { self.count };
        *self = Self { count: earlier.saturating_add(1), ..Self::default() };
    }

    /// The server gets a request.
    pub fn on_request(&mut self, id: &Id) {
        if self.count > 0 {
            self.next_request.get_or_insert_with(|| id.clone());
        }
    }

    /// The server has answered a request.
    pub fn on_reply(&mut self, id: &Id, now: Instant) {
        if self.next_request.as_ref() == Some(id) {
            self.passed_at.get_or_insert(now);
        }
    }

    /// Takes a reply without an id. Returns it as a lost reply, unless it is harmless or may answer
    /// a notice.
    pub fn on_anonymous(&mut self, reply: Anonymous, now: Instant) -> Option<BadLine> {
        let had_notice = self.count > 0 && self.passed_at.is_none_or(|at| now < at + LATE);
        self.count = self.count.saturating_sub(1);
        match reply {
            Anonymous::Result if !had_notice => Some(BadLine::unknown(Fault::NoId)),
            Anonymous::Unreadable if !had_notice => Some(BadLine::unknown(Fault::UnreadByApp)),
            _ => None,
        }
    }
}

/// A reply whose id is null or missing.
#[derive(Clone, Copy, Debug)]
pub enum Anonymous {
    /// An empty result, or any error other than `Unreadable`.
    Harmless,
    /// A result that holds something.
    Result,
    /// The error for a message whose id could not be read.
    Unreadable,
}

impl Anonymous {
    /// Classifies a valid error that has no id.
    pub fn of_error(reply: &Envelope<'_>) -> Self {
        match reply.fields.error.and_then(code::of) {
            Some(code::INVALID_REQUEST | code::PARSE_ERROR) => Self::Unreadable,
            _ => Self::Harmless,
        }
    }

    /// Classifies a line that is not a valid message, if it is a whole reply except for its id.
    pub fn of_line(line: &[u8]) -> Option<Self> {
        let (mut has_jsonrpc, mut is_empty) = (false, true);
        for member in text::members(str::from_utf8(line).ok()?)? {
            match (member.key.as_str(), member.value) {
                ("jsonrpc", _) => has_jsonrpc = true,
                (_, "null") | ("error", _) => {}
                ("result", value) => is_empty = text::members(value).is_none_or(|it| it.is_empty()),
                _ => return None,
            }
        }
        has_jsonrpc.then_some(if is_empty { Self::Harmless } else { Self::Result })
    }
}
