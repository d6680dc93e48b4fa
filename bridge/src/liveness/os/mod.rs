//! Asks the system about processes.

pub(crate) mod facts;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(windows)]
pub(crate) mod windows;

#[cfg(target_os = "linux")]
pub(crate) use linux::{ExitWatch, list_processes, probe, scope};
#[cfg(target_os = "macos")]
pub(crate) use macos::{ExitWatch, list_processes, probe, scope};
#[cfg(windows)]
pub(crate) use windows::{ExitWatch, probe};
