//! On Unix, starting a program opens no window.

use std::process::Command;

pub(crate) fn hide_console(_: &mut Command) {}
