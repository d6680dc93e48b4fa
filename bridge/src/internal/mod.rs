//! What Gangway's own crates above the bridge need of it. It is no part of the documented API, and
//! may change in any release.

mod caller;
mod refusal;

pub use self::caller::Caller;
pub use self::refusal::{Refusal, bad_reply_words};
pub use crate::gate::passes::{CurrentTool, Pass};
pub use crate::net::inbox::Inbox;
