//! What every binding to another language shares. It is not part of the documented API.
//!
//! An [`Embedded`] bridge has a thread of its own, so handshakes, refusals and time-outs go on
//! while the app is busy. The app calls its methods from any thread. All that goes the other way is
//! a [`Notice`] in one [`NoticeQueue`], in order. Structured values cross as JSON text.
//!
//! The bridge's thread runs none of the app's code. It calls the binding's `wake` function once for
//! each notice. A binding with an event loop schedules one [`NoticeQueue::pop`] there. A binding
//! whose app polls signals a handle, and the app pops until the queue is empty.

pub mod schema;

mod approvals;
mod backlog;
mod choices;
mod connections;
mod embedded;
mod error;
mod failure;
mod grant;
mod json;
mod lifecycle;
mod notice;
mod options;
mod queue;
mod rule;
#[cfg(test)]
mod tests;
mod worker;

pub use embedded::{Embedded, log_to_stderr};
pub use error::{Error, ErrorCode};
pub use failure::Failure;
pub use grant::Grant;
pub use notice::{Notice, NoticeKind};
pub use options::{CloseOptions, Workspaces};
pub use queue::NoticeQueue;
pub use rule::Rule;
pub use worker::Server;
