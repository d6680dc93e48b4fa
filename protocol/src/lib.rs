//! What both ends of a Gangway link agree on.
//!
//! Apps use `gangway-bridge` and clients start `gangway`; this crate is the part that the two
//! share. Its API opens no socket and starts no process. `docs/protocol.md` in the repository describes
//! the same formats for other languages.

#[doc(hidden)]
pub mod allocator;
pub mod discovery;
#[doc(hidden)]
pub mod failure;
#[doc(hidden)]
pub mod lenient;
pub mod limits;
pub mod mcp;
#[cfg(unix)]
#[doc(hidden)]
pub mod pipe;
#[cfg(feature = "socket")]
#[doc(hidden)]
pub mod socket;
#[doc(hidden)]
pub mod stderr;

mod link;
mod lock;
mod name;
mod wire;

pub use link::token::Token;
#[doc(hidden)]
pub use link::{binding, state};
pub use link::{goodbye, handshake};
#[doc(hidden)]
pub use lock::locked;
pub use name::{Name, NameError};
pub use wire::id::Id;
pub use wire::json::{Hazard, JsonError};
#[doc(hidden)]
pub use wire::{block::keep_spare_block, size::TreeSize, text};
pub use wire::{envelope, frame, outbox, skim};

/// Writes the messages that Gangway itself originates. Each is one line, ending in LF.
///
/// `params` and `result` are anything that displays as a JSON object on one line.
pub mod message {
    pub use crate::failure::form::{
        DELIVERY, Delivery, Form, anonymous_error, failure, marked_failure, too_large, tool_result,
    };
    #[doc(hidden)]
    pub use crate::failure::marks::is_not_sent;
    #[doc(hidden)]
    pub use crate::mcp::meta::{BUSY, CAUSE, CONNECTED, HABITS, JOB};
    pub use crate::wire::code;
    pub use crate::wire::message::{cancelled, error, error_with, notification, request, result};
}
