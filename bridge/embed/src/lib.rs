//! All that Gangway's bindings to other languages share. A binding converts values and holds no rule.
//!
//! An [`Opening`] is a bridge on a thread of its own, so handshakes, refusals and time-outs go on
//! while the app is busy. The app calls its methods from any thread. All that goes the other way is a
//! [`Notice`], and structured values cross as JSON text. The bridge's thread runs none of the app's
//! code: it only calls the binding's `wake` function.
//!
//! A binding with an event loop, such as Node's, uses an [`Opening`] directly. A binding whose app
//! polls uses a [`Polled`] bridge, which also serves declared tools, can be opened again, and stays
//! open while the app reloads its code.

mod approvals;
mod backlog;
mod choices;
mod connections;
mod error;
mod lifecycle;
mod notice;
mod opening;
mod options;
mod polled;
mod questions;
mod queue;
mod reading;
mod reload;
mod server_fault;
mod setup;
#[cfg(test)]
mod tests;
mod worker;

use gangway_bridge::{ApprovalRequest, Event, Spawn, Status};
use gangway_protocol::stderr;

pub use error::{Error, ErrorCode};
pub use notice::{Address, Notice, NoticeKind, Wake};
pub use opening::Opening;
pub use options::BridgeOptions;
pub use polled::{Polled, Serving};
pub use queue::NoticeQueue;
pub use server_fault::ServerFault;
pub use setup::{Setup, SetupCommand};

/// Prints the log of every bridge in this process on stderr, if `level` names a level such as
/// `debug`. Only the first call with a valid level has an effect.
pub fn log_to_stderr(level: &str) {
    if let Ok(level) = level.parse::<tracing::Level>() {
        let log = tracing_subscriber::fmt().with_max_level(level).with_writer(|| stderr::Log);
        let _ = log.try_init();
    }
}

/// The JSON schemas, by name, of what the app gives and of what it gets. The bindings' types are
/// generated from them.
pub fn schemas() -> serde_json::Value {
    let settings = schemars::generate::SchemaSettings::default;
    let mut given = settings().for_deserialize().into_generator();
    given.subschema_for::<BridgeOptions>();
    given.subschema_for::<options::CloseOptions>();
    given.subschema_for::<setup::SetupOptions>();
    given.subschema_for::<gangway_bridge::Approval>();
    given.subschema_for::<approvals::Denial>();
    let mut got = settings().for_serialize().into_generator();
    got.subschema_for::<Status>();
    got.subschema_for::<Event>();
    got.subschema_for::<gangway_bridge::Call>();
    got.subschema_for::<Spawn>();
    got.subschema_for::<ApprovalRequest>();
    got.subschema_for::<approvals::Withdrawal>();
    got.subschema_for::<setup::SetupResult>();
    got.subschema_for::<setup::ClientState>();
    serde_json::json!({"given": given.definitions(), "got": got.definitions()})
}

/// Writes a value as JSON. The bridge's types have only string keys, so this cannot fail.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
