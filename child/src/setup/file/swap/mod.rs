//! Swapping a user's file for a new one, and back if another program has saved it meanwhile.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fs, io};

use tempfile::TempPath;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
use super::watch::{Access, Watch};
use super::{ASIDE, POLL, Replaced, is_aside, read, watch_if_unchanged};
use crate::setup::held::patiently;

/// How long the replaced file stays under watch. A program that looked the path up just before the
/// swap can still open the replaced file after it.
const LATE_OPEN: Duration = Duration::from_millis(25);

/// The change of one file from `old` to `new`.
pub(super) struct Swap<'a> {
    path: &'a Path,
    old: &'a [u8],
    new: &'a [u8],
    /// The path of whichever of the two files is not at `path`. That file is removed on drop, so
    /// this is set to `None` to keep it.
    spare: Option<PathBuf>,
}

impl<'a> Swap<'a> {
    /// Prepares a swap. The file `fresh` has to hold `new` already.
    pub(super) fn new(mut fresh: TempPath, path: &'a Path, old: &'a [u8], new: &'a [u8]) -> Self {
        fresh.disable_cleanup(true);
        Self { path, old, new, spare: Some(fresh.to_path_buf()) }
    }

    /// Swaps the two files, and swaps them back if another program has touched the old one. A plain
    /// rename would destroy a save that came after the last check.
    pub(super) fn run(mut self) -> io::Result<Replaced> {
        // Each attempt has its own watch, so that the client can save during the pauses.
        let Some(watch) = patiently(|| self.move_in())? else { return Ok(Replaced::Overtaken) };
        let end = Instant::now() + LATE_OPEN;
        loop {
            // A check takes time on macOS, so the last one has to begin after `end`.
            let is_last = Instant::now() >= end;
            if !watch.is_undisturbed(self.spare()) {
                return self.undo(watch);
            } else if is_last {
                return Ok(Replaced::Done);
            }
            sleep(POLL);
        }
    }

    /// Swaps the new file in, and returns the watch on the old one. Returns `None` if the old file
    /// has changed, and so was left in place.
    fn move_in(&mut self) -> io::Result<Option<Watch>> {
        let Some(watch) = watch_if_unchanged(self.path, Access::Read, self.old)? else {
            return Ok(None);
        };
        match self.exchange() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(|()| Some(watch)),
        }
    }

    fn undo(&mut self, watch: Watch) -> io::Result<Replaced> {
        // On Linux the watch holds the writer back until its file has its name again.
        let watch = os::CAN_MOVE_IN_A_WATCHED_FILE.then_some(watch);
        if patiently(|| self.exchange()).is_ok() {
            if matches!(watch_if_unchanged(self.spare(), Access::Read, self.new), Ok(Some(_))) {
                return Ok(Replaced::Overtaken);
            }
            // The new file has been saved over too, and that save is the later one. If it cannot
            // be put back, it is the one that goes to the backups.
            let _ = patiently(|| self.exchange());
        }
        drop(watch);
        let displaced = self.read_spare()?;
        let is_in_place = read(self.path).is_ok_and(|now| now.as_deref() == Some(self.new));
        Ok(match is_in_place {
            true if displaced == self.old => Replaced::Done,
            true => Replaced::DoneOver(displaced),
            false if displaced == self.new => Replaced::Overtaken,
            false => Replaced::SavedTwice(displaced),
        })
    }

    /// Reads the spare file. If it cannot be read it is kept, since it may hold another program's
    /// save.
    fn read_spare(&mut self) -> io::Result<Vec<u8>> {
        read(self.spare()).map(Option::unwrap_or_default).map_err(|error| {
            let kept = keep(&self.spare.take().unwrap_or_default());
            io::Error::other(format!("a save by another program is left in {kept}: {error}"))
        })
    }

    fn exchange(&mut self) -> io::Result<()> {
        self.spare = Some(os::exchange(self.spare(), self.path)?);
        Ok(())
    }

    fn spare(&self) -> &Path {
        self.spare.as_deref().unwrap_or(Path::new(""))
    }
}

impl Drop for Swap<'_> {
    fn drop(&mut self) {
        if let Some(spare) = &self.spare {
            let _ = patiently(|| fs::remove_file(spare));
        }
    }
}

/// Gives a file a name that no later install removes, and says where the file is.
fn keep(file: &Path) -> String {
    let aside = if is_aside(file) { file.to_owned() } else { file.with_extension(ASIDE) };
    match aside == file || fs::rename(file, &aside).is_ok() {
        true => aside.display().to_string(),
        false => format!("{}, which you have to copy before the next install", file.display()),
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// A folder with a config that holds `old`, the config's path, and a file that holds `new`.
    fn files() -> (TempDir, PathBuf, TempPath) {
        let folder = tempfile::tempdir().unwrap();
        let [path, fresh] = ["config", "fresh.tmp"].map(|name| folder.path().join(name));
        fs::write(&path, "old").and_then(|()| fs::write(&fresh, "new")).unwrap();
        (folder, path, TempPath::try_from_path(fresh).unwrap())
    }

    /// The content of each file in the folder.
    fn contents(folder: &TempDir) -> Vec<String> {
        let paths = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| fs::read_to_string(path).unwrap()).collect()
    }

    #[test]
    fn a_watched_file_can_be_swapped_back() {
        let (folder, path, fresh) = files();
        let mut swap = Swap::new(fresh, &path, b"old", b"new");
        let watch = swap.move_in().unwrap().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert!(matches!(swap.undo(watch), Ok(Replaced::Overtaken)));
        drop(swap);
        assert_eq!(contents(&folder), ["old"]);
    }

    #[test]
    fn a_save_is_handed_over_when_the_swap_back_fails() {
        let (_folder, path, fresh) = files();
        let mut swap = Swap::new(fresh, &path, b"old", b"new");
        drop(swap.move_in().unwrap().unwrap());
        fs::write(swap.spare(), "saved").unwrap();
        let watch = Watch::start(swap.spare(), Access::Read).unwrap().unwrap();
        fs::remove_file(&path).unwrap();
        assert!(matches!(swap.undo(watch), Ok(Replaced::SavedTwice(save)) if save == b"saved"));
    }

    #[test]
    fn a_file_that_an_error_names_outlives_the_next_install() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name: &str, content: &str| {
            let path = folder.path().join(name);
            fs::write(&path, content).map(|()| path).unwrap()
        };
        file(".gangway-a.tmp", "draft");
        let named = [".gangway-b.tmp", ".gangway-c.old.tmp"].map(|name| keep(&file(name, "save")));
        super::super::remove_leftovers(folder.path());
        assert_eq!(contents(&folder), ["save", "save"]);
        assert!(named.iter().all(|path| Path::new(path).exists()), "{named:?}");
    }

    #[cfg(windows)]
    #[test]
    fn a_swap_waits_until_a_scanner_lets_go() {
        for is_config_held in [true, false] {
            let (folder, path, fresh) = files();
            let held = if is_config_held { &*path } else { &*fresh };
            let scanner = crate::setup::held::hold_briefly(held);
            assert!(matches!(Swap::new(fresh, &path, b"old", b"new").run(), Ok(Replaced::Done)));
            scanner.join().unwrap();
            assert_eq!(contents(&folder), ["new"]);
        }
    }

    #[cfg(windows)]
    #[test]
    fn a_change_that_cannot_be_swapped_back_is_no_error() {
        use std::os::windows::fs::OpenOptionsExt;

        use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

        let (_folder, path, fresh) = files();
        let mut swap = Swap::new(fresh, &path, b"old", b"new");
        let watch = swap.move_in().unwrap().unwrap();
        let _held = fs::File::options().read(true).share_mode(FILE_SHARE_READ).open(&path).unwrap();
        assert!(matches!(swap.undo(watch), Ok(Replaced::Done)));
        assert_eq!(fs::read(&path).unwrap(), b"new");
    }
}
