//! Tells whether another program is writing a file.
//!
//! A program that saves in place empties the file first, so the content alone cannot show that.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(windows)]
mod windows;

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use gangway_protocol::discovery::files;

#[cfg(target_os = "linux")]
use self::linux as os;
#[cfg(target_os = "macos")]
use self::macos as os;
#[cfg(windows)]
use self::windows as os;

/// The limit is high because Claude Code has kept whole chat histories in its config.
const MAX_BYTES: u64 = 128 * 1024 * 1024;

/// An open file that nobody else was writing when the watch began.
pub(super) struct Watch {
    file: File,
    writers: os::Writers,
    stamp: Stamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

/// A file's size and date.
type Stamp = (u64, SystemTime);

impl Watch {
    /// Returns `None` if another program has the file open for writing.
    pub(super) fn start(path: &Path, access: Access) -> io::Result<Option<Self>> {
        let (mut options, will_write) = (OpenOptions::new(), access == Access::Write);
        let Some(file) = os::open(options.read(true).write(will_write), path)? else {
            return Ok(None);
        };
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let Some(writers) = os::Writers::watch(&file, path, will_write) else { return Ok(None) };
        Ok(Some(Self { stamp: stamp(&file)?, file, writers }))
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// Reads the file. Call it once.
    pub(super) fn content(&self) -> io::Result<Vec<u8>> {
        let mut content = Vec::with_capacity(self.stamp.0.min(MAX_BYTES) as usize + 1);
        if (&self.file).take(MAX_BYTES + 1).read_to_end(&mut content)? as u64 > MAX_BYTES {
            return Err(io::Error::other(format!("it is larger than {MAX_BYTES} bytes")));
        }
        Ok(content)
    }

    /// Whether `path` names this file, which nobody has written or opened for writing since.
    pub(super) fn is_undisturbed(&self, path: &Path) -> bool {
        files::is_same_file(&self.file, path)
            && !self.writers.has_any(&self.file, path)
            && stamp(&self.file).is_ok_and(|now| now == self.stamp)
    }
}

fn stamp(file: &File) -> io::Result<Stamp> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}
