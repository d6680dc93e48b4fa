//! Starting a subprocess on Unix.

use std::process::Command;

/// A subprocess gets no window here, so there is none to hide.
pub(super) fn hide_window(_: &mut Command) {}
