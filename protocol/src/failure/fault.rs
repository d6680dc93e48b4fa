//! Why a line cannot be passed on.

use super::form::too_large;
use crate::wire::code;
use crate::wire::envelope::Unreadable;
use crate::wire::json::Hazard;

/// What is wrong with a line. `Display` gives a clause for a longer sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// It is longer than this limit.
    #[error("{}", too_large(*.0))]
    TooLarge(usize),
    /// It is not a JSON-RPC message.
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    /// It is valid, but the app's parser would leave it unanswered.
    #[error(transparent)]
    Hazard(#[from] Hazard),
    /// The line is the app's error for a request whose id it could not read.
    #[error("the app could not read a request")]
    UnreadByApp,
    /// It is a whole result, except that it has no id.
    #[error("its result has no id")]
    NoId,
    /// A line break has cut the message in two.
    #[error("a line break cuts it in two, as when other output lands in the middle of it")]
    Cut,
    /// It is spread over lines on purpose.
    #[error("the server pretty-prints it, and MCP needs each message on one line")]
    PrettyPrinted,
}

impl Fault {
    /// The code of the error that a request with this fault gets.
    pub fn code(&self) -> i64 {
        match self {
            Self::Unreadable(Unreadable::Json(_)) => code::PARSE_ERROR,
            Self::Unreadable(Unreadable::Shape(_)) => code::INVALID_REQUEST,
            _ => code::BAD_MESSAGE,
        }
    }
}
