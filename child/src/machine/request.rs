//! One request of the client, and what it means to the child.

use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::Form;
use gangway_protocol::mcp::{Fingerprint, List, method};
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{self, Envelope};

use super::fit::lists::SharedReading;

const MAX_NAME: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `tools/call`.
    Call,
    /// A call of `gangway_connect`, which waits for a link and is never sent on it.
    Connect,
    Initialize,
    Discover,
    /// The first page of a list.
    List(List),
    /// A later page of a list. Its cursor comes from the app, so the catalog cannot answer it.
    Page,
    Listen,
    Ping,
    Subscribe,
    Unsubscribe,
    SetLevel,
    Other,
}

impl Kind {
    /// Whether only the app can answer such a request, and an external child cannot answer in its
    /// place.
    pub(super) fn needs_app(self) -> bool {
        matches!(self, Self::Call | Self::Connect | Self::Page | Self::Other)
    }

    fn of(name: &str, modern: bool, envelope: &Envelope<'_>, has_empty_cursor: bool) -> Self {
        // Some clients ask for the first page with `""`, which some servers give as a real cursor.
        let is_first_page = match envelope.fields.cursor {
            None | Some("null") => true,
            Some(cursor) => cursor == r#""""# && !has_empty_cursor,
        };
        match name {
            method::CALL_TOOL => Self::Call,
            method::INITIALIZE => Self::Initialize,
            method::DISCOVER => Self::Discover,
            method::PING => Self::Ping,
            method::LISTEN if modern => Self::Listen,
            method::SUBSCRIBE if !modern => Self::Subscribe,
            method::UNSUBSCRIBE if !modern => Self::Unsubscribe,
            method::SET_LEVEL if !modern => Self::SetLevel,
            _ => match List::of_method(name) {
                Some(list) if is_first_page => Self::List(list),
                Some(_) => Self::Page,
                None => Self::Other,
            },
        }
    }
}

#[derive(Clone)]
pub(super) struct Request {
    pub(super) id: Id,
    pub(super) kind: Kind,
    /// The tool that the request calls, or else its method. It is used in the log.
    pub(super) name: Box<str>,
    pub(super) form: Form,
    pub(super) modern: bool,
    /// The request's line. This is emptied once the request is in flight, unless the child may need
    /// to read it again.
    pub(super) line: Bytes,
    /// The fingerprint of a call that may become a job. It is stored only if there was no room to
    /// keep the call's line.
    pub(super) fingerprint: Option<Box<Fingerprint>>,
    /// A second fingerprint by which a repeat of this call is recognised. For a repaired call, it
    /// is that of the call as the client wrote it. If the app was too slow to give its schema, it
    /// is that of the call as the tool's former schema would have repaired it.
    pub(super) other_spelling: Option<Box<Fingerprint>>,
    pub(super) token: Option<Id>,
    /// Whether the id and the progress token can travel as they are spelled.
    pub(super) portable: bool,
    pub(super) timeout_at: Option<Instant>,
    /// When the request stops waiting for a link. A failed link does not restart this time.
    pub(super) expires_at: Option<Instant>,
    /// When a call becomes a job, or fails if it has not been sent.
    pub(super) detach_at: Option<Instant>,
    /// Whether the call has become a job, which gets its answer. `id` is then the child's own, and
    /// not the client's.
    pub(super) is_job: bool,
    /// Whether an app on HTTP has already rejected the request once, because the app had forgotten
    /// the session.
    pub(super) was_rejected: bool,
    /// Whether the client gave its roots in a round of this call.
    pub(super) has_roots: bool,
    /// Whether this is a call whose arguments have still to be checked against its tool's schema.
    pub(super) needs_schema: bool,
    /// Whether it is a call that came through `gangway_look`, and so may only reach a read-only tool.
    pub(super) is_look: bool,
    /// The reading of the whole tool list that has sent this request, if any. That reading gets the
    /// answer, in place of the client.
    pub(super) reading: Option<SharedReading>,
}

/// A line that has been read, with the bytes that its envelope points into.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub(super) envelope: &'a Envelope<'a>,
    pub(super) line: &'a Bytes,
}

impl Request {
    pub(super) fn new(
        id: &Id,
        method: &str,
        Message { envelope, line }: Message<'_>,
        has_empty_cursor: bool,
        timeout: Option<Duration>,
        now: Instant,
    ) -> Self {
        let (fields, modern) = (&envelope.fields, envelope.is_modern());
        let kind = Kind::of(method, modern, envelope, has_empty_cursor);
        let tool = fields.name.filter(|_| kind == Kind::Call).and_then(envelope::string);
        let name = tool.as_deref().unwrap_or(method);
        let token = fields.progress_token.and_then(Id::from_json);
        let is_portable =
            |id: Option<&Id>, raw| id.zip(raw).is_none_or(|(id, raw)| id.is_portable(raw));
        Self {
            id: id.clone(),
            kind,
            name: name[..name.floor_char_boundary(MAX_NAME)].into(),
            form: envelope.form(method),
            modern,
            line: line.clone(),
            fingerprint: None,
            other_spelling: None,
            portable: is_portable(Some(id), fields.id)
                && is_portable(token.as_ref(), fields.progress_token),
            token,
            timeout_at: timeout.filter(|_| kind != Kind::Listen).map(|timeout| now + timeout),
            expires_at: None,
            detach_at: None,
            is_job: false,
            was_rejected: false,
            has_roots: false,
            needs_schema: false,
            is_look: false,
            reading: None,
        }
    }

    /// Turns a wrapped call into the plain call of `tool`, whose line is `line`.
    pub(super) fn into_call_of(self, tool: &str, line: Bytes) -> Self {
        Self { name: tool[..tool.floor_char_boundary(MAX_NAME)].into(), line, ..self }
    }

    /// Whether the request reads the tool list for `gangway_find` or `gangway_look`, so that the
    /// client will not see the answer.
    pub(super) fn is_unseen(&self) -> bool {
        self.reading.as_ref().is_some_and(|reading| !reading.borrow().is_for_list())
    }

    /// Turns the call into a job's call, which is known by `id` from now on.
    pub(super) fn into_job(self, id: Id) -> Self {
        Self { id, portable: false, detach_at: None, is_job: true, ..self }
    }

    /// Whether the call has become a job, or may become one.
    pub(super) fn is_detachable(&self) -> bool {
        self.is_job || self.detach_at.is_some()
    }

    /// A digest of the call's tool and arguments, by which a repeat of the call is recognised.
    pub(super) fn fingerprint(&self) -> Fingerprint {
        self.fingerprint.as_deref().copied().unwrap_or_else(|| {
            let fields = Envelope::read(&self.line).map(|call| call.fields).unwrap_or_default();
            let tool = fields.name.and_then(envelope::string).unwrap_or_default();
            Fingerprint::of_call(&tool, fields.arguments)
        })
    }

    /// The JSON text of a member of `params`, while the request has its line.
    pub(super) fn param(&self, key: &str) -> Option<&str> {
        envelope::member(Envelope::read(&self.line).ok()?.fields.params?, key)
    }
}

impl Message<'_> {
    /// The line with the id in `field` changed from `old` to `new`; the same bytes if they agree.
    pub(super) fn relabel(&self, field: Option<&str>, old: &Id, new: &Id) -> Bytes {
        match field {
            Some(field) if old != new => self.envelope.with_ids(&[(field, new)]),
            _ => self.line.clone(),
        }
    }
}

/// The `result` of a reply, or its `error`, as JSON text.
pub(super) type Reply<'a> = Result<&'a str, &'a str>;
