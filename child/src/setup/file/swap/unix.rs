//! Swapping two files on Unix.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::setup::file::ASIDE;
use crate::setup::held::stranded;

pub(super) const CAN_MOVE_IN_A_WATCHED_FILE: bool = true;

/// Gives `fresh` the name `path`, in one step where the file system can, and returns where the file
/// that had it is now.
pub(super) fn exchange(fresh: &Path, path: &Path) -> io::Result<PathBuf> {
    match renameat_with(CWD, fresh, CWD, path, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => exchange_in_steps(fresh, path),
        outcome => Ok(outcome.map(|()| fresh.to_owned())?),
    }
}

/// Exchanges the files on a file system that cannot do so in one step. A hard link keeps a file at
/// `path` throughout. FAT has no hard links, so there the old file is renamed.
fn exchange_in_steps(fresh: &Path, path: &Path) -> io::Result<PathBuf> {
    let aside = fresh.with_extension(ASIDE);
    fs::hard_link(path, &aside).or_else(|_| fs::rename(path, &aside))?;
    if let Err(error) = fs::rename(fresh, path) {
        if path.exists() {
            let _ = fs::remove_file(&aside);
        } else if fs::rename(&aside, path).is_err() {
            return Err(stranded(&error, &aside));
        }
        return Err(error);
    }
    Ok(aside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_without_a_swap_gets_the_same_result() {
        let folder = tempfile::tempdir().unwrap();
        let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
        fs::write(&a, "a").and_then(|()| fs::write(&b, "b")).unwrap();
        let aside = exchange_in_steps(&a, &b).unwrap();
        assert_eq!([aside, b].map(|path| fs::read_to_string(path).unwrap()), ["b", "a"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
