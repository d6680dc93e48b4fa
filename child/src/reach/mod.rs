//! How a child gets to its app: it scans the discovery files, chooses an instance and dials it, or
//! launches the app.

pub(crate) mod client_workspace;
pub(crate) mod dial;
pub(crate) mod http;
pub(crate) mod instance;
pub(crate) mod launch;
pub(crate) mod sandbox;
pub(crate) mod scan;
pub(crate) mod unreachable;
mod vague;
