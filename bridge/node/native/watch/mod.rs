//! Has Node's event loop watch a bridge's [`Shortcut`](gangway_bridge::embed::Shortcut).

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other;

#[cfg(target_os = "linux")]
pub(crate) use self::linux::Watch;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::other::Watch;
