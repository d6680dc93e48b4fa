//! Starting a subprocess on Windows.

use std::os::windows::process::CommandExt;
use std::process::Command;

use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// Starts the subprocess without a window. Under a program that has no console, Windows would
/// otherwise open one for each subprocess.
pub(super) fn hide_window(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}
