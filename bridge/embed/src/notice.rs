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
    /// A call of a declared tool. Give its id one `gangway_reply`, now or later. The text has
    /// `name`, `arguments` and `connection`, in JSON.
    Call = 1,
    /// The same for reading a declared resource, whose URI is the `name`.
    Read = 2,
    /// The same for getting a declared prompt.
    Prompt = 3,
    /// Nobody waits any longer for the reply with this id.
    Cancelled = 4,
    /// The text is a JSON array of events.
    Events = 5,
    /// A call waits for approval. Give its id to `gangway_answer`. The text describes it, in JSON.
    Ask = 6,
    /// The approval with this id no longer matters. The text has `why` and `message`, in JSON.
    Withdraw = 7,
    /// An external client needs its rights. Give the id to `gangway_admit`. The text has the
    /// client's `name` and `version`, in JSON.
    Client = 8,
    /// The raw connection with this id opened. The text describes it, in JSON.
    Opened = 9,
    /// The text is whole lines from this raw connection. They have one call at most, which counts as
    /// begun from now on. Call `gangway_consumed` after them.
    Lines = 10,
    /// The oldest write on this raw connection that had to wait is done.
    Written = 11,
    /// This raw connection ended, and none of its writes waits any longer.
    Ended = 12,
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
    /// Where the discovery record is while external access is on.
    pub discovery_path: PathBuf,
}

impl Notice {
    pub(crate) fn new(kind: NoticeKind, id: u64, text: String) -> Self {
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
        }
    }
}

impl Address {
    /// Its `port` and `discoveryPath`, in JSON.
    pub fn to_json(&self) -> String {
        let path = self.discovery_path.to_string_lossy();
        serde_json::json!({"port": self.port, "discoveryPath": path}).to_string()
    }
}
