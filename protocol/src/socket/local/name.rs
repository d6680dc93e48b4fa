//! What a local socket is called.

use std::net::SocketAddr;

/// The name that belongs to a port. Its first byte, a zero, makes it an abstract one.
pub fn name(port: SocketAddr) -> String {
    format!("\0gangway/{port}")
}
