//! Swapping two files on Unix.

use std::fs;
use std::io;
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

/// Gives each file the other's name, in one step where the file system can.
pub(crate) fn exchange(fresh: &Path, path: &Path) -> io::Result<()> {
    match renameat_with(CWD, fresh, CWD, path, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => exchange_in_steps(fresh, path),
        outcome => Ok(outcome?),
    }
}

/// With a hard link, `path` never lacks a file. FAT has none.
fn exchange_in_steps(fresh: &Path, path: &Path) -> io::Result<()> {
    let aside = fresh.with_extension("old.tmp");
    fs::hard_link(path, &aside).or_else(|_| fs::rename(path, &aside))?;
    if let Err(error) = fs::rename(fresh, path) {
        let _ = if path.exists() { fs::remove_file(&aside) } else { fs::rename(&aside, path) };
        return Err(error);
    }
    fs::rename(&aside, fresh)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_without_a_swap_gets_the_same_result() {
        let folder = tempfile::tempdir().unwrap();
        let [a, b] = ["a", "b"].map(|name| folder.path().join(name));
        fs::write(&a, "a").and_then(|()| fs::write(&b, "b")).unwrap();
        exchange_in_steps(&a, &b).unwrap();
        assert_eq!([a, b].map(|path| fs::read_to_string(path).unwrap()), ["b", "a"]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
