//! A folder's owner on Unix.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The nearest existing folder at or above `path`, and its owner's uid. Returns `None` unless this
/// process runs as root and that folder belongs to another user.
pub(super) fn folder_of_another_user(path: &Path) -> Option<(&Path, u32)> {
    if !rustix::process::geteuid().is_root() {
        return None;
    }
    let folder = path.ancestors().find(|folder| folder.is_dir())?;
    Some((folder, folder.metadata().ok()?.uid())).filter(|(_, owner)| *owner != 0)
}
