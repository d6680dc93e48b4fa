//! Locking a folder on Unix.

use std::fs::File;
use std::io;
use std::path::Path;

/// Fails with `WouldBlock` if another process has the lock.
pub(super) fn lock(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    folder.try_lock()?;
    Ok(folder)
}
