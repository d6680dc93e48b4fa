//! What the HTTP link has to know of a line that the machine sends.

use bytes::Bytes;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{Envelope, Kind};

#[derive(Clone)]
pub(crate) struct Outgoing {
    /// The message, without its line break.
    pub(super) body: Bytes,
    pub(crate) role: Role,
    /// Its id, if it is a request.
    pub(crate) id: Option<Id>,
    pub(crate) is_modern: bool,
    /// Whether the app has rejected this request before, in a session that it had forgotten.
    pub(crate) is_repeat: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    Initialize,
    Discover,
    Listen,
    ListTools,
    Call,
    OtherRequest,
    Initialized,
    /// It cancels the request with this id.
    Cancel(Id),
    /// Any other notification, or an answer to the app's question.
    OtherMessage,
}

impl Outgoing {
    /// Reads a line from the machine. `None` does not occur, since the machine sends only valid
    /// messages.
    pub(crate) fn read(line: &Bytes) -> Option<Self> {
        let message = Envelope::read(line).ok()?;
        let cancelled = || message.fields.request_id.and_then(Id::from_json);
        let (role, id) = match &message.kind {
            Kind::Request(id, name) => (Role::of_request(name), Some(id.clone())),
            Kind::Notification(name) if name == method::INITIALIZED => (Role::Initialized, None),
            Kind::Notification(name) if name == method::CANCELLED => {
                (cancelled().map_or(Role::OtherMessage, Role::Cancel), None)
            }
            _ => (Role::OtherMessage, None),
        };
        let body = line.slice(..line.trim_ascii_end().len());
        Some(Self { body, role, id, is_modern: message.is_modern(), is_repeat: false })
    }
}

impl Role {
    /// Whether this is a request that does work in the app: it may take long, and cannot safely be
    /// made again.
    pub(crate) fn is_work(&self) -> bool {
        matches!(self, Self::Call | Self::OtherRequest)
    }

    fn of_request(name: &str) -> Self {
        match name {
            method::INITIALIZE => Self::Initialize,
            method::DISCOVER => Self::Discover,
            method::LISTEN => Self::Listen,
            method::LIST_TOOLS => Self::ListTools,
            method::CALL_TOOL => Self::Call,
            _ => Self::OtherRequest,
        }
    }
}
