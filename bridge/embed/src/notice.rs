//! What the bridge tells the app.

use std::ffi::CStr;
use std::path::PathBuf;

use crate::error::Error;

/// One message to the app. Its kind says what the id and the text are.
#[derive(Debug)]
pub struct Notice {
    /// What the notice is about.
    pub kind: NoticeKind,
    /// The id of the request, approval, question or connection that the notice is about, or 0.
    pub id: u64,
    /// For a request and for the responses to its questions, the name of its tool or prompt, or the
    /// URI or template of its resource. For any other notice this is empty.
    pub subject: String,
    /// JSON, lines, or nothing.
    pub text: String,
}

/// What a notice is about.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    /// A client has called a declared tool. Answer it with one `gangway_reply` for the notice's id,
    /// now or later. In the text, `call` is the id that the call has in events and in the history,
    /// `capabilities` are the client's, and `connection` is as in `GANGWAY_NOTICE_OPENED`:
    ///
    /// `{"name": "find", "arguments": {"name": "Cube"}, "connection": {...}, "requestId": 4,
    /// "call": 9, "protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}`
    Call = 1,
    /// A client wants to read a declared resource. Answer it with `gangway_reply`. The text is like
    /// that of a call, and its `name` is the resource's URI, or the template that the URI fits:
    ///
    /// `{"name": "scene://objects/{id}", "uri": "scene://objects/7", "arguments": {"id": "7"}, ...}`
    Read = 2,
    /// A client wants a declared prompt. Answer it with `gangway_reply`. The text is like that of a
    /// call:
    ///
    /// `{"name": "review", "arguments": {"style": "brief"}, ...}`
    Prompt = 3,
    /// The request with this id was cancelled, so no client waits for its reply. There is no text.
    Cancelled = 4,
    /// The bridge reports events. The text is an array of them, in which `connection` is as in
    /// `GANGWAY_NOTICE_OPENED`:
    ///
    /// `[{"event": "connected", "connection": {...}}, {"event": "identified", "connection": {...}}]`
    Events = 5,
    /// A call waits for the user's approval. Answer with `gangway_answer` for the notice's id.
    ///
    /// `{"call": 1, "tool": "delete", "arguments": {"name": "Cube"}, "since": 1798761600000,
    /// "connection": 1, "client": {"name": "claude-code", "version": "2.1.0"}, "grant": {...}}`
    Ask = 6,
    /// The approval with this id no longer needs an answer, so close its dialog.
    ///
    /// `{"why": "timed_out", "message": "the approval timed out"}`
    Withdraw = 7,
    /// The app has to choose an external client's rights. Answer with `gangway_admit` for the
    /// notice's id.
    ///
    /// `{"name": "claude-code", "version": "2.1.0"}`
    Client = 8,
    /// The raw connection with this id has opened. Its `client` is null until the client has sent
    /// its name.
    ///
    /// `{"id": 1, "client": null, "since": 1798761600000, "grant": {"id": 1, "kind": "external",
    /// "permission": "auto", "allowTools": null, "context": null}}`
    Opened = 9,
    /// The text is whole lines of JSON-RPC from the raw connection with this id. The lines hold at
    /// most one tool call, which counts as begun from now on. Call `gangway_consumed` when you have
    /// dealt with them.
    ///
    /// `{"jsonrpc": "2.0", "id": 4, "method": "tools/list"}` and a line feed
    Lines = 10,
    /// The oldest `gangway_write` on this raw connection that set `must_wait` is done. There is no
    /// text.
    Written = 11,
    /// The raw connection with this id has ended, so stop waiting for its writes. There is no text.
    Ended = 12,
    /// A client asks for the values that an argument of a prompt or a template could take. Answer
    /// it with `gangway_reply`.
    ///
    /// `{"name": "*", "arguments": {"ref": {"type": "ref/prompt", "name": "review"},
    /// "argument": {"name": "style", "value": "br"}, "context": null}, ...}`
    Complete = 13,
    /// The responses to questions that `gangway_ask` has asked for the request with this id. Each
    /// response is under its question's key:
    ///
    /// `{"sure": {"result": {"action": "accept", "content": {"value": true}}},
    /// "folders": {"error": "This client cannot list its roots."}}`
    Responses = 14,
    /// A socket that `gangway_watch` waited for is ready, or its time has passed. There is no text.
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
    /// The kind's name, by which a binding passes a notice on.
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
