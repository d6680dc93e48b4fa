//! What the bridge tells the app.

/// One message to the app. Its kind says what the id and the text are.
#[derive(Debug)]
pub struct Notice {
    /// What happened.
    pub kind: NoticeKind,
    /// The prompt or connection that it is about, or 0.
    pub id: u64,
    /// JSON, lines, or nothing.
    pub text: String,
}

/// What a [`Notice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    /// The bridge is open. The text is its `port` and `discoveryPath`, in JSON.
    Ready,
    /// The bridge did not open. The text is a `code` and a `message`, in JSON.
    Failed,
    /// The last notice.
    Closed,
    /// The text is a JSON array of events.
    Events,
    /// A call waits for approval. The id is the prompt's, and the text its request, in JSON.
    Ask,
    /// The answer to this prompt no longer matters. The text has `why` and a `message`, in JSON.
    Withdraw,
    /// An external client needs its rights. The id is the question's, and the text has the client's
    /// `name` and `version`, in JSON.
    Client,
    /// A connection opened. The id is the connection's, and the text describes it, in JSON.
    Opened,
    /// The text is whole lines from this connection, with at most one call. Ignore it if it is empty.
    Lines,
    /// The bridge has taken the oldest write on this connection that had to wait.
    Written,
    /// This connection ended, and none of its writes waits any longer.
    Ended,
}

impl NoticeKind {
    /// The name by which a binding passes it on, so that no list of numbers has to be kept alike.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Failed => "failed",
            Self::Closed => "closed",
            Self::Events => "events",
            Self::Ask => "ask",
            Self::Withdraw => "withdraw",
            Self::Client => "client",
            Self::Opened => "opened",
            Self::Lines => "lines",
            Self::Written => "written",
            Self::Ended => "ended",
        }
    }
}
