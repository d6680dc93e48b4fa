//! Why a call is not run, and how the client is told.

use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::failure::{self, DELIVERY, Delivery, Form};
use gangway_protocol::mcp::CAUSE;
use gangway_protocol::wire::{Id, code};
use serde_json::{Value, json};

use super::annotations::NoList;
use super::held::{Call, MAX_SHOWN_VALUES};
use crate::model::approval::Denial;
use crate::model::event::Decision;
use crate::registry::grant::GrantState;

const STOPPED: &str = "stopped";

/// Why a call is not run. `Display` gives a clause for a longer sentence.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("it does not name one tool clearly")]
    UnclearName,
    #[error("it is not among the tools that this client may use")]
    NotAllowed,
    #[error(
        "this client is in observe mode, which allows only read-only tools; the user can change \
         that in the app"
    )]
    ObserveOnly,
    #[error(
        "external clients may use only read-only tools, because the app has restricted its own \
         agent; the app's developer can widen that with the option externalGrant (external_grant \
         in Rust and Python)"
    )]
    Narrowed,
    #[error(
        "this client's rights or the tool changed while the call waited; call it again if it is \
         still needed"
    )]
    Outdated,
    #[error(
        "this client is in observe mode, which allows only read-only tools, and which those are \
         is not known: {0}"
    )]
    Unlisted(NoList),
    #[error("too many calls wait for a decision; try again when some are done")]
    TooManyHeld,
    #[error("its arguments cannot be shown for approval ({0})")]
    BadArguments(serde_json::Error),
    #[error(
        "its arguments have more than {MAX_SHOWN_VALUES} JSON values, which is too many to show \
         for approval; split them over several calls"
    )]
    TooLargeToShow,
    #[cfg(feature = "embed")]
    #[error("its arguments are wrong: {0}")]
    WrongArguments(String),
    #[error("the request for approval was denied")]
    Denied,
    #[error("the request for approval was denied, with this reason: {0}")]
    DeniedBecause(Denial),
    #[error("it has no such tool; list its tools to see their names")]
    NoSuchTool,
    #[error("the call was stopped in the app before it ran; do not repeat it unless the user asks")]
    Stopped,
    #[error(
        "the folder that this client works in is not open in this window; ask the user to open it \
         again, or call gangway_connect to choose an instance"
    )]
    WorkspaceClosed,
    #[error("the app failed to ask for approval")]
    ApproverFailed,
    #[error("its approval timed out after {0:?}; ask the user, then try again")]
    TimedOut(Duration),
    /// Holds the app's reason.
    #[error("{0}")]
    Busy(String),
    /// Holds the reason why the link ended.
    #[error("{0}")]
    LinkEnded(String),
}

impl Refusal {
    pub(super) fn of_write_in_observe(grant: &GrantState) -> Self {
        if grant.is_narrowed() { Self::Narrowed } else { Self::ObserveOnly }
    }

    pub(super) fn decision(&self) -> Decision {
        match self {
            Self::UnclearName
            | Self::NotAllowed
            | Self::ObserveOnly
            | Self::Narrowed
            | Self::Unlisted(_)
            | Self::TooManyHeld
            | Self::Busy(_)
            | Self::NoSuchTool
            | Self::WorkspaceClosed
            | Self::TooLargeToShow
            | Self::BadArguments(_) => Decision::Refused,
            Self::Denied | Self::DeniedBecause(_) | Self::ApproverFailed => Decision::Denied,
            #[cfg(feature = "embed")]
            Self::WrongArguments(_) => Decision::Refused,
            Self::TimedOut(_) => Decision::TimedOut,
            Self::LinkEnded(_) | Self::Stopped | Self::Outdated => Decision::Withdrawn,
        }
    }

    /// The cause as one fixed word, for logs and programs. It holds no text from the app or the
    /// client.
    fn cause(&self) -> &'static str {
        match self {
            Self::UnclearName | Self::BadArguments(_) => "bad_call",
            Self::TooLargeToShow => "too_large_to_show",
            #[cfg(feature = "embed")]
            Self::WrongArguments(_) => "wrong_arguments",
            Self::NotAllowed => "not_allowed",
            Self::ObserveOnly | Self::Narrowed | Self::Unlisted(_) => "observe_only",
            Self::Outdated => "outdated",
            Self::TooManyHeld => "too_many_held",
            Self::Denied | Self::DeniedBecause(_) => "denied",
            Self::NoSuchTool => "no_such_tool",
            Self::Stopped => STOPPED,
            Self::WorkspaceClosed => "workspace_closed",
            Self::ApproverFailed => "approver_failed",
            Self::TimedOut(_) => "approval_timed_out",
            Self::Busy(_) => "busy",
            Self::LinkEnded(_) => "link_ended",
        }
    }

    pub(super) fn answer(&self, call: &Call, title: &str) -> Bytes {
        let mut text = self.words(&call.tool, title);
        if call.is_further_round {
            text += " The earlier rounds of this call have run.";
        }
        failure::marked_answer(&call.id, call.form, code::REFUSED, self.marks(), &text)
    }

    pub(crate) fn marks(&self) -> Value {
        json!({DELIVERY: Delivery::NotSent.as_str(), CAUSE: self.cause()})
    }

    pub(crate) fn words(&self, tool: &str, title: &str) -> String {
        match self {
            Self::Busy(_) => format!(
                "{title} is busy: {self}. It did not run {tool:?}. Try again in a moment, or tell \
                 the user if it stays busy."
            ),
            Self::DeniedBecause(_) => format!("{title} did not run {tool:?}: {self}"),
            _ => format!("{title} did not run {tool:?}: {self}."),
        }
    }
}

/// The answer to a call that the app has stopped while it ran.
pub(super) fn stopped_while_running(id: &Id, form: Form, title: &str) -> Bytes {
    let text = format!(
        "The call was stopped in {title} while it ran, so it may have run in whole or in part. Do \
         not repeat it unless the user asks."
    );
    let marks = json!({DELIVERY: Delivery::Unknown.as_str(), CAUSE: STOPPED});
    failure::marked_answer(id, form, code::REFUSED, marks, &text)
}
