//! Putting a program in place on Unix.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(super) fn make_executable(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o700))
}

/// Gives `fresh` the name `copy`. A program that is running can be replaced here.
pub(super) fn replace(fresh: &Path, copy: &Path, _aside_prefix: &str) -> io::Result<()> {
    fs::rename(fresh, copy)
}
