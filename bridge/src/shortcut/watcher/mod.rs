//! Many sockets behind one descriptor that an event loop can watch.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub(super) use self::linux::Watcher;
#[cfg(not(target_os = "linux"))]
pub(super) use self::other::Watcher;
