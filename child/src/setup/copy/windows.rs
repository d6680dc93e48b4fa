//! Putting a program in place on Windows.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// The extension alone makes a file executable here.
pub(super) fn make_executable(_: &File) -> io::Result<()> {
    Ok(())
}

/// Gives `fresh` the name `copy`. A program that is running can be renamed but not replaced, so it
/// is first moved to a name that starts with `aside_prefix`.
pub(super) fn replace(fresh: &Path, copy: &Path, aside_prefix: &str) -> io::Result<()> {
    if fs::rename(fresh, copy).is_ok() {
        return Ok(());
    }
    let mut names = (0..u16::MAX).map(|n| copy.with_file_name(format!("{aside_prefix}old-{n}")));
    let aside = names.find(|name| !name.exists()).ok_or(io::ErrorKind::AlreadyExists)?;
    fs::rename(copy, &aside)?;
    fs::rename(fresh, copy).inspect_err(|_| drop(fs::rename(&aside, copy)))
}
