//! A server's stdin, stdout and stderr.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use unix::{Reader, Writer, holds_plenty, spawn, stdin_abandoned, widen_if_filled};
#[cfg(windows)]
pub(super) use windows::{Reader, Writer, holds_plenty, spawn, stdin_abandoned, widen_if_filled};
