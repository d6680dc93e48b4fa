//! The part of Gangway that an app embeds, so that MCP clients can reach the app.
//!
//! An MCP client starts the small program `gangway`, which these pages call the *child*. The child
//! relays the client's messages to the app's [`Bridge`]. An *external* child is one that a client
//! starts from its own config, and that finds the app through a file, the *discovery record*. A
//! *managed* child is one that the app sets up for its own agent, with [`Bridge::grant`]. Each
//! child connects under a [`Grant`], which says what its client may do.
//!
//! A [`Bridge`] listens on a loopback port, publishes the discovery record, and hands the app one
//! [`Connection`] for each MCP client. A connection is a plain byte stream of newline-delimited
//! JSON-RPC, so any MCP SDK can serve it.
//!
//! ```no_run
//! # async fn serve(_: gangway_bridge::Connection) {}
//! # async fn run() -> Result<(), gangway_bridge::Error> {
//! let bridge = gangway_bridge::Bridge::builder("notes").title("Notes").bind().await?;
//! while let Some(connection) = bridge.accept().await {
//!     tokio::spawn(serve(connection)); // with rmcp: `NotesServer::new().serve(connection)`
//! }
//! # Ok(())
//! # }
//! ```

#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
pub mod host;
#[cfg(feature = "embed")]
#[doc(hidden)]
pub mod internal;
pub mod liveness;

mod api;
mod gate;
mod history;
mod model;
mod net;
mod pipeline;
mod registry;
mod stray;

pub use api::bridge::Bridge;
pub use api::builder::Builder;
pub use api::grant::{Grant, ManagedGrant};
pub use api::spawn::Spawn;
pub use gangway_protocol::link::handshake::Role;
pub use model::approval::{Approval, ApprovalRequest, ApproverError, Denial, Withdrawal};
pub use model::error::Error;
pub use model::event::{Call, Decision, Event, Events, Outcome};
pub use model::rights::{GrantOptions, Permission};
pub use model::status::{
    ApprovalInfo, CallInfo, CallState, ClientInfo, ConnectionInfo, GrantInfo, Status,
};
pub use net::connection::Connection;
#[cfg(feature = "harness")]
#[doc(hidden)]
pub use pipeline::harness;
