//! Streamable HTTP or HTTP+SSE to an app that serves MCP on a loopback URL.

pub(crate) mod dialer;
pub(crate) mod endpoint;
pub(crate) mod exchange;
pub(crate) mod fault;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod outgoing;
pub(crate) mod session;
pub(crate) mod tls;
pub(crate) mod transport;

mod body;
mod connection;
mod encoding;
mod listener;
mod mirrors;
mod pool;
mod rejection;
mod replies;
mod spare;
