//! What the bridge tells the app.

use std::ffi::CStr;
use std::path::PathBuf;

use crate::error::Error;

/// One message to the app. Its kind says what the id and the text are.
#[derive(Debug)]
pub struct Notice {
    /// What it is about.
    pub kind: NoticeKind,
    /// The request, approval, question or connection that it is about, or 0.
    pub id: u64,
    /// For a request, the name of its tool or prompt or the URI of its resource; else empty.
    pub subject: String,
    /// JSON, lines, or nothing.
    pub text: String,
}

/// What a notice is about.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    /// A call of a declared tool. Give its id one `gangway_reply`, now or later. The text is like
    /// this, with the client's capabilities, the `call` id of events and the history, and
    /// `connection` as in `GANGWAY_NOTICE_OPENED`:
    ///
    /// `{"name": "find", "arguments": {"name": "Cube"}, "connection": {...}, "requestId": 4,
    /// "call": 9, "protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}`
    Call = 1,
    /// The same for reading a resource. The `name` is its URI, or the template that the URI fits:
    ///
    /// `{"name": "scene://objects/{id}", "uri": "scene://objects/7", "arguments": {"id": "7"}, ...}`
    Read = 2,
    /// The same for getting a declared prompt:
    ///
    /// `{"name": "review", "arguments": {"style": "brief"}, ...}`
    Prompt = 3,
    /// Nobody waits any longer for the reply with this id. There is no text.
    Cancelled = 4,
    /// Events, in an array, with `connection` as in `GANGWAY_NOTICE_OPENED`:
    ///
    /// `[{"event": "connected", "connection": {...}}, {"event": "identified", "connection": {...}}]`
    Events = 5,
    /// A call waits for approval. Give its id to `gangway_answer`.
    ///
    /// `{"call": 1, "tool": "delete", "arguments": {"name": "Cube"}, "since": 1798761600000,
    /// "connection": 1, "client": {"name": "claude-code", "version": "2.1.0"}, "grant": {...}}`
    Ask = 6,
    /// The approval with this id no longer matters.
    ///
    /// `{"why": "timed_out", "message": "the approval timed out"}`
    Withdraw = 7,
    /// An external client needs its rights. Give the id to `gangway_admit`.
    ///
    /// `{"name": "claude-code", "version": "2.1.0"}`
    Client = 8,
    /// The raw connection with this id opened. Its `client` is null until that has named itself.
    ///
    /// `{"id": 1, "client": null, "since": 1798761600000, "grant": {"id": 1, "kind": "external",
    /// "permission": "auto", "allowTools": null, "context": null}}`
    Opened = 9,
    /// The text is whole lines from this raw connection. They have one call at most, which counts as
    /// begun from now on. Call `gangway_consumed` after them.
    ///
    /// `{"jsonrpc": "2.0", "id": 4, "method": "tools/list"}` and a line feed
    Lines = 10,
    /// The oldest write on this raw connection that had to wait is done. There is no text.
    Written = 11,
    /// This raw connection ended, and none of its writes waits any longer. There is no text.
    Ended = 12,
    /// A request for the values that an argument could take. It needs a reply as a call does.
    ///
    /// `{"name": "*", "arguments": {"ref": {"type": "ref/prompt", "name": "review"},
    /// "argument": {"name": "style", "value": "br"}, "context": null}, ...}`
    Complete = 13,
    /// Responses to what `gangway_ask` asked for the request with this id, under the questions' keys:
    ///
    /// `{"sure": {"result": {"action": "accept", "content": {"value": true}}},
    /// "folders": {"error": "This client cannot list its roots."}}`
    Responses = 14,
    /// What `gangway_watch` waited for has come. There is no text.
    Ready = 15,
}

/// Why the bridge's thread calls the binding.
#[derive(Debug)]
pub enum Wake {
    /// The bridge has opened, or could not. This comes before any notice.
    Opened(Result<Address, Error>),
    /// One more notice is in the queue.
    Notice,
    /// The bridge has closed. Nothing follows.
    Finished,
}

/// Where an open bridge can be found.
#[derive(Clone, Debug)]
pub struct Address {
    /// The loopback port.
    pub port: u16,
    /// The instance's name.
    pub instance: String,
    /// Where the discovery record is while external access is on.
    pub discovery_path: PathBuf,
}

impl Notice {
    /// Makes a notice that has no subject.
    pub fn new(kind: NoticeKind, id: u64, text: String) -> Self {
        Self { kind, id, subject: String::new(), text }
    }
}

impl NoticeKind {
    /// The name by which a binding passes it on.
    pub fn name(self) -> &'static CStr {
        match self {
            Self::Call => c"call",
            Self::Read => c"read",
            Self::Prompt => c"prompt",
            Self::Cancelled => c"cancelled",
            Self::Events => c"events",
            Self::Ask => c"ask",
            Self::Withdraw => c"withdraw",
            Self::Client => c"client",
            Self::Opened => c"opened",
            Self::Lines => c"lines",
            Self::Written => c"written",
            Self::Ended => c"ended",
            Self::Complete => c"complete",
            Self::Responses => c"responses",
            Self::Ready => c"ready",
        }
    }
}

impl Address {
    /// Its `port`, `instance` and `discoveryPath`, in JSON.
    pub fn to_json(&self) -> String {
        let path = self.discovery_path.to_string_lossy();
        serde_json::json!({"port": self.port, "instance": self.instance, "discoveryPath": path})
            .to_string()
    }
}
