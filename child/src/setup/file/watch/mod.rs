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

/// The size limit of a config. It is high because Claude Code has kept whole chat histories in its
/// config.
const MAX_BYTES: u64 = 128 * 1024 * 1024;

/// An open file that is watched for other writers. Trust its content only after `is_undisturbed`
/// has found none.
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
    /// Returns `None` if the system refuses because another program has the file open for writing.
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

    /// Whether `path` still names this file, and nobody has written the file or opened it for
    /// writing since the watch began.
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

#[cfg(all(test, unix))]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_writer_disturbs_a_watch_and_a_reader_does_not() {
        for (redirect, is_quiet) in [(">>", false), ("<", true)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("config");
            let script = format!(": >\"$0\"; exec 3{redirect}\"$0\"; echo; read line");
            let mut shell = Command::new("sh");
            shell.args(["-c", &script]).arg(&path).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut holder = shell.spawn().unwrap();
            holder.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
            let watch = Watch::start(&path, Access::Read).unwrap();
            assert_eq!(watch.is_some_and(|watch| watch.is_undisturbed(&path)), is_quiet);
            holder.wait().unwrap();
        }
    }
}
