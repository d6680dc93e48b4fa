//! A server's stdin, stdout and stderr.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use unix::{Reader, Writer, spawn, stdin_abandoned};
#[cfg(windows)]
pub(super) use windows::{Reader, Writer, spawn, stdin_abandoned};
