//! What the app is told.

use std::ffi::CStr;

use gangway_bridge::embed::{self, NoticeKind};
use gangway_tools::{List, Request};

/// What a notice is about.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(clippy::enum_variant_names)]
pub enum GangwayNoticeKind {
    /// A call of a declared tool. Give its id one `gangway_reply`, now or later. The text has
    /// `name`, `arguments` and `connection`, in JSON.
    GangwayNoticeCall = 1,
    /// The same for reading a declared resource, whose URI is the `name`.
    GangwayNoticeRead = 2,
    /// The same for getting a declared prompt.
    GangwayNoticePrompt = 3,
    /// Nobody waits any longer for the reply with this id.
    GangwayNoticeCancelled = 4,
    /// The text is a JSON array of events.
    GangwayNoticeEvents = 5,
    /// A call waits for approval. Give its id to `gangway_answer`. The text describes it, in JSON.
    GangwayNoticeAsk = 6,
    /// The approval with this id no longer matters. The text has `why` and `message`, in JSON.
    GangwayNoticeWithdraw = 7,
    /// An external client needs its rights. Give the id to `gangway_admit`. The text has the
    /// client's `name` and `version`, in JSON.
    GangwayNoticeClient = 8,
    /// The raw connection with this id opened. The text describes it, in JSON.
    GangwayNoticeOpened = 9,
    /// The text is whole lines from this raw connection. They have one call at most, which counts as
    /// begun from now on. Call `gangway_consumed` after them.
    GangwayNoticeLines = 10,
    /// The oldest write on this raw connection that had to wait is done.
    GangwayNoticeWritten = 11,
    /// This raw connection ended.
    GangwayNoticeEnded = 12,
}

impl GangwayNoticeKind {
    pub(crate) fn name(self) -> &'static CStr {
        match self {
            Self::GangwayNoticeCall => c"call",
            Self::GangwayNoticeRead => c"read",
            Self::GangwayNoticePrompt => c"prompt",
            Self::GangwayNoticeCancelled => c"cancelled",
            Self::GangwayNoticeEvents => c"events",
            Self::GangwayNoticeAsk => c"ask",
            Self::GangwayNoticeWithdraw => c"withdraw",
            Self::GangwayNoticeClient => c"client",
            Self::GangwayNoticeOpened => c"opened",
            Self::GangwayNoticeLines => c"lines",
            Self::GangwayNoticeWritten => c"written",
            Self::GangwayNoticeEnded => c"ended",
        }
    }
}

pub(crate) struct Notice {
    pub(crate) kind: GangwayNoticeKind,
    pub(crate) id: u64,
    pub(crate) subject: String,
    pub(crate) text: String,
}

impl Notice {
    pub(crate) fn of_request(Request { id, list, name, text }: Request) -> Self {
        let kind = match list {
            List::Tools => GangwayNoticeKind::GangwayNoticeCall,
            List::Resources => GangwayNoticeKind::GangwayNoticeRead,
            List::Prompts => GangwayNoticeKind::GangwayNoticePrompt,
        };
        Self { kind, id, subject: name, text }
    }

    pub(crate) fn cancelled(id: u64) -> Self {
        let kind = GangwayNoticeKind::GangwayNoticeCancelled;
        Self { kind, id, subject: String::new(), text: String::new() }
    }

    /// `None` for those about opening and closing, which the app learns from its own calls.
    pub(crate) fn of_bridge(embed::Notice { kind, id, text }: embed::Notice) -> Option<Self> {
        let kind = match kind {
            NoticeKind::Ready | NoticeKind::Failed | NoticeKind::Closed => return None,
            NoticeKind::Lines if text.is_empty() => return None,
            NoticeKind::Events => GangwayNoticeKind::GangwayNoticeEvents,
            NoticeKind::Ask => GangwayNoticeKind::GangwayNoticeAsk,
            NoticeKind::Withdraw => GangwayNoticeKind::GangwayNoticeWithdraw,
            NoticeKind::Client => GangwayNoticeKind::GangwayNoticeClient,
            NoticeKind::Opened => GangwayNoticeKind::GangwayNoticeOpened,
            NoticeKind::Lines => GangwayNoticeKind::GangwayNoticeLines,
            NoticeKind::Written => GangwayNoticeKind::GangwayNoticeWritten,
            NoticeKind::Ended => GangwayNoticeKind::GangwayNoticeEnded,
        };
        Some(Self { kind, id, subject: String::new(), text })
    }
}
