//! A skill's folder on disk.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gangway_protocol::discovery::files;

use super::text::{self, Origin};
use crate::setup::held::patiently;

/// The most that is read of any skill. Gangway's own skills have about 2 kB.
const MAX_BYTES: u64 = 256 * 1024;

/// What a skill's folder holds.
pub(super) enum Stored {
    Nothing,
    /// A skill that Gangway did not write, or any other files.
    Foreign,
    /// Gangway's skill, as Gangway wrote it.
    Intact(Origin, String),
    /// Gangway's skill, which the user has edited or replaced by a link.
    Changed(Origin),
}

impl Stored {
    pub(super) fn read(folder: &Path) -> io::Result<Self> {
        let (path, mut bytes) = (file_in(folder), Vec::new());
        let is_link = match path.symlink_metadata() {
            Ok(metadata) => metadata.is_symlink(),
            Err(_) if folder.symlink_metadata().is_err() => return Ok(Self::Nothing),
            Err(_) => {
                let is_empty = fs::read_dir(folder).is_ok_and(|mut all| all.next().is_none());
                return Ok(if is_empty { Self::Nothing } else { Self::Foreign });
            }
        };
        files::open_regular(&path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(match Origin::read(&text) {
            None => Self::Foreign,
            Some(origin) if text::is_intact(&text) && !is_link => Self::Intact(origin, text),
            Some(origin) => Self::Changed(origin),
        })
    }

    pub(super) fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Intact(origin, _) | Self::Changed(origin) => Some(origin),
            Self::Nothing | Self::Foreign => None,
        }
    }
}

pub(super) fn file_in(folder: &Path) -> PathBuf {
    folder.join("SKILL.md")
}

/// The skills that Gangway has written into a client's folder of skills, sorted by their folders.
pub(super) fn all_in(skills: &Path) -> Vec<(PathBuf, Origin)> {
    let folders = fs::read_dir(skills).into_iter().flatten().flatten().map(|entry| entry.path());
    let read =
        |folder: PathBuf| Some((folder.clone(), Stored::read(&folder).ok()?.origin()?.clone()));
    let mut all: Vec<_> = folders.filter_map(read).collect();
    // A copy that the user has made under another name is the user's.
    all.retain(|(folder, origin)| folder.ends_with(text::skill_name(&origin.entry)));
    all.sort_by(|a, b| a.0.cmp(&b.0));
    all
}

pub(super) fn write(folder: &Path, text: &str) -> io::Result<()> {
    files::write_atomic(&file_in(folder), text.as_bytes())
}

/// Removes a skill. Its folder stays if the user has put other files there.
pub(super) fn remove(folder: &Path) -> io::Result<()> {
    patiently(|| fs::remove_file(file_in(folder)))?;
    let _ = fs::remove_dir(folder);
    Ok(())
}
