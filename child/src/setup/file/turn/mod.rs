//! Lets installs change a file one after the other, whichever Gangway home each has.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;

const DEADLINE: Duration = Duration::from_secs(30);

/// The right to change one file. It is a lock on the folder, since the file itself is replaced.
pub(crate) struct Turn {
    path: PathBuf,
    /// `None` where the folder cannot be locked.
    lock: Option<File>,
}

impl Turn {
    /// Makes the file's folder if it is missing, and waits for other installs. `path` must not be a
    /// symbolic link.
    pub(crate) fn take(path: PathBuf) -> io::Result<Self> {
        let (mut turn, deadline) = (Self { path, lock: None }, Instant::now() + DEADLINE);
        fs::create_dir_all(turn.folder())?;
        while Instant::now() < deadline {
            match os::lock(turn.folder()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                outcome => {
                    turn.lock = outcome.ok();
                    return Ok(turn);
                }
            }
        }
        Err(io::Error::other("another program keeps its folder locked"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// Whether no other install can be at work in the folder.
    pub(crate) fn is_exclusive(&self) -> bool {
        self.lock.is_some()
    }
}
