//! Protects a bridge from the app's forks, and the app from signals on the bridge's threads.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use self::unix::{CloseOnFork, forks, without_signals};
#[cfg(windows)]
pub(crate) use self::windows::{CloseOnFork, forks, without_signals};
