//! The loopback port, and one task for each socket: first the handshake, then the relay.

pub(crate) mod connection;
mod handshake;
pub(crate) mod inbox;
mod introduction;
pub(crate) mod listener;
pub(crate) mod port;
mod prompts;
pub(crate) mod relay;
mod socket;
