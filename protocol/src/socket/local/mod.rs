//! The local socket that a bridge keeps beside its port, since it carries a message sooner than TCP.
//!
//! Only Linux has one. Its abstract names need no file, end with their process, and are seen from
//! where the port is. Elsewhere none can be opened, and links use the port.

#[cfg(target_os = "linux")]
mod linux;
mod name;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub use self::linux::{Listener, Stream};
pub use self::name::name;
#[cfg(not(target_os = "linux"))]
pub use self::other::{Listener, Stream};
