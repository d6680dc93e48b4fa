//! An app's log on disk, which all of its external children add to. No failure here reaches a client.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use gangway_protocol::Name;
use gangway_protocol::discovery::{Home, files, lock_beside};

use super::entry::Entry;
use crate::owner;

/// When the log reaches this size, it replaces the old log, and a new one is begun.
const MAX_BYTES: u64 = 1024 * 1024;

pub(crate) struct LogFiles {
    home: PathBuf,
    present: PathBuf,
    old: PathBuf,
}

impl LogFiles {
    pub(crate) fn of(home: &Home, app: &Name) -> Self {
        let [present, old] = home.logs(app);
        Self { home: home.path().into(), present, old }
    }

    /// Adds entries in one write, so that those of several children do not mix.
    pub(crate) fn append(&self, entries: &[Entry]) {
        // A child never creates the home. If the home is missing, no app has used it, and its path
        // may be a mistake.
        if !self.home.is_dir() {
            return;
        }
        let lines = entries.iter().filter_map(|entry| serde_json::to_string(entry).ok());
        // The first line break ends a line that a full disk has cut short.
        let text: String =
            lines.flat_map(|line| ["\n".into(), line]).chain(["\n".into()]).collect();
        if let Err(error) = self.write(&text) {
            tracing::debug!("cannot write {}: {error}", self.present.display());
        }
    }

    fn write(&self, text: &str) -> io::Result<()> {
        let Self { present, old, .. } = self;
        owner::check(present)?;
        files::append_rolling(present, text, MAX_BYTES, old, &lock_beside(present))
    }
}

/// Reads a log, and what is added to it later.
pub(crate) struct Reader {
    files: LogFiles,
    open: Option<BufReader<File>>,
    /// The start of a line whose end has not been written yet.
    line: Vec<u8>,
    has_read_old: bool,
}

impl Reader {
    pub(crate) fn new(files: LogFiles) -> Self {
        Self { files, open: None, line: Vec::new(), has_read_old: false }
    }

    /// The entries since the last call, in the order of their times.
    pub(crate) fn read(&mut self) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if !std::mem::replace(&mut self.has_read_old, true) {
            self.open = open(&self.files.old)?;
        }
        self.read_open(&mut entries)?;
        let present = &self.files.present;
        if !self.open.as_ref().is_some_and(|open| files::is_same_file(open.get_ref(), present)) {
            // Something may have been added just before the file became the old one.
            self.read_open(&mut entries)?;
            self.open = open(&self.files.present)?;
            self.line.clear();
            self.read_open(&mut entries)?;
        }
        entries.sort_by(|a, b| a.time.cmp(&b.time));
        Ok(entries)
    }

    fn read_open(&mut self, entries: &mut Vec<Entry>) -> io::Result<()> {
        let Some(file) = &mut self.open else { return Ok(()) };
        while file.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            entries.extend(serde_json::from_slice(&std::mem::take(&mut self.line)).ok());
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<Option<BufReader<File>>> {
    match files::open_regular(path) {
        Ok(file) => Ok(Some(BufReader::new(file))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(io::Error::other(format!("{}: {error}", path.display()))),
    }
}
