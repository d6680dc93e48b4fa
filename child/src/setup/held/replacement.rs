//! Recovers from a replacement that has stopped between its two renames. The disk is a parameter,
//! so that tests on any system can cover each way in which Windows may refuse.

use std::io;
use std::path::Path;

/// The file at `path` moves to `aside`, and then `fresh` moves to `path`.
pub(crate) struct Replacement<'a> {
    pub(crate) fresh: &'a Path,
    pub(crate) path: &'a Path,
    /// Where the old file goes. No file may have this name beforehand.
    pub(crate) aside: &'a Path,
}

pub(crate) trait Disk {
    fn exists(&self, path: &Path) -> bool;

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()>;

    /// Pauses and returns true if another attempt is worth making after this error.
    fn wait_out(&mut self, error: &io::Error) -> bool;
}

impl Replacement<'_> {
    /// Finishes or undoes a replacement that has failed with `error`. On success, the fresh file is
    /// at `path`. After an error the old file is at `path`, unless the error says where else it is.
    ///
    /// The files tell how far the replacement has come, whichever error the system gave.
    pub(crate) fn recover(&self, disk: &mut impl Disk, mut error: io::Error) -> io::Result<()> {
        if !disk.exists(self.aside) {
            return Err(error);
        }
        // A file that another program has made meanwhile is not renamed over.
        while !disk.exists(self.path) {
            error = match disk.rename(self.fresh, self.path) {
                Ok(()) => return Ok(()),
                Err(error) => error,
            };
            if disk.rename(self.aside, self.path).is_ok() {
                return Err(error);
            }
            if !disk.wait_out(&error) {
                break;
            }
        }
        Err(super::stranded(&error, self.aside))
    }
}

/// The real disk.
#[cfg(windows)]
impl Disk for super::Patience {
    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        std::fs::rename(from, to)
    }

    fn wait_out(&mut self, error: &io::Error) -> bool {
        Self::wait_out(self, error)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::PathBuf;

    use super::super::is_held_on_windows;
    use super::*;

    const PAUSES: u32 = 10;

    /// A disk in memory. Each file has its content, and the number of pauses for which it is held.
    struct Fake {
        files: BTreeMap<PathBuf, (&'static str, u32)>,
        pauses: u32,
    }

    impl Disk for Fake {
        fn exists(&self, path: &Path) -> bool {
            self.files.contains_key(path)
        }

        fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
            if self.files[from].1 > self.pauses {
                return Err(io::Error::from_raw_os_error(32));
            }
            let file = self.files.remove(from).unwrap();
            self.files.insert(to.into(), file);
            Ok(())
        }

        fn wait_out(&mut self, error: &io::Error) -> bool {
            self.pauses += 1;
            is_held_on_windows(error) && self.pauses < PAUSES
        }
    }

    /// The outcome, and what is at the path afterwards.
    fn recover(code: i32, files: &[(&str, &'static str, u32)]) -> (&'static str, &'static str) {
        let files = files.iter().map(|&(name, content, held)| (name.into(), (content, held)));
        let mut disk = Fake { files: files.collect(), pauses: 0 };
        let [fresh, path, aside] = ["fresh", "path", "aside"].map(Path::new);
        let error = io::Error::from_raw_os_error(code);
        let outcome = match (Replacement { fresh, path, aside }).recover(&mut disk, error) {
            Ok(()) => "done",
            Err(error) if is_held_on_windows(&error) => "try again",
            Err(error) if error.to_string().contains("the old file is now aside") => "stranded",
            Err(_) => "failed",
        };
        assert!(disk.files.values().any(|(content, _)| *content == "old"));
        (outcome, disk.files.get(path).map_or("nothing", |(content, _)| content))
    }

    #[test]
    fn a_replacement_that_has_moved_nothing_keeps_its_error() {
        let files = [("fresh", "new", 0), ("path", "old", 0)];
        for code in [5, 32, 1175, 1176] {
            assert_eq!(recover(code, &files), ("try again", "old"));
        }
        assert_eq!(recover(112, &files), ("failed", "old"));
    }

    #[test]
    fn the_first_file_that_is_free_takes_the_empty_name() {
        let after = |new, old| recover(1177, &[("fresh", "new", new), ("aside", "old", old)]);
        assert_eq!(after(0, 0), ("done", "new"));
        assert_eq!(after(3, PAUSES), ("done", "new"));
        assert_eq!(after(3, 0), ("try again", "old"));
        assert_eq!(after(PAUSES, 3), ("try again", "old"));
        assert_eq!(after(PAUSES, PAUSES), ("stranded", "nothing"));
    }

    #[test]
    fn a_file_that_was_saved_meanwhile_stays() {
        let files = [("fresh", "new", 0), ("aside", "old", 0), ("path", "saved", 0)];
        assert_eq!(recover(1177, &files), ("stranded", "saved"));
    }
}
