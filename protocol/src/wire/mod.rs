//! Lines of JSON-RPC: cutting them out of a stream, reading them, writing them and queueing them.

pub mod code;
pub mod envelope;
pub mod frame;
pub(crate) mod id;
mod input;
pub(crate) mod json;
pub mod message;
pub mod outbox;
mod plain;
pub(crate) mod size;
pub mod skim;
pub mod text;

pub use id::Id;
pub use json::{Hazard, JsonError};
pub use size::TreeSize;
