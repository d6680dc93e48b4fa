//! Putting a program in place on Windows.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::setup::held::replacement::Replacement;
use crate::setup::held::{Patience, patiently};

/// Does nothing, since on Windows the extension alone makes a file executable.
pub(super) fn make_executable(_: &File) -> io::Result<()> {
    Ok(())
}

/// Gives `fresh` the name `copy`. A program that is running can be renamed but not replaced, so it
/// is first moved to a name that starts with `aside_prefix`.
pub(super) fn replace(fresh: &Path, copy: &Path, aside_prefix: &str) -> io::Result<()> {
    patiently(|| {
        let Err(error) = fs::rename(fresh, copy) else { return Ok(()) };
        if !copy.exists() {
            return Err(error);
        }
        let mut names =
            (0..u16::MAX).map(|n| copy.with_file_name(format!("{aside_prefix}old-{n}")));
        let aside = &names.find(|name| !name.exists()).ok_or(io::ErrorKind::AlreadyExists)?;
        fs::rename(copy, aside)?;
        Replacement { fresh, path: copy, aside }.recover(&mut Patience::new(), error)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setup::held::hold_briefly;

    #[test]
    fn a_copy_is_replaced_once_a_scanner_lets_go() {
        for held in ["fresh", "copy"] {
            let folder = tempfile::tempdir().unwrap();
            let [fresh, copy] = ["fresh", "copy"].map(|name| folder.path().join(name));
            fs::write(&fresh, "new").and_then(|()| fs::write(&copy, "old")).unwrap();
            let scanner = hold_briefly(&folder.path().join(held));
            replace(&fresh, &copy, "aside-").unwrap();
            scanner.join().unwrap();
            assert_eq!(fs::read_to_string(&copy).unwrap(), "new");
        }
    }
}
