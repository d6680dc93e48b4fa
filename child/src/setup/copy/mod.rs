//! The copy of this program in the Gangway home, which client entries run.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use gangway_protocol::discovery::files;
use semver::Version;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
use crate::probe::process::Process;

const VERSION_DEADLINE: Duration = Duration::from_secs(30);

/// How the names of half-written and replaced copies begin.
const LEFTOVER: &str = ".gangway-";

/// How the copy compares with this program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Age {
    /// There is no copy, or the copy does not run.
    Missing,
    Older,
    Same,
    Newer,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum CopyError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the copy does not run there. Set GANGWAY_HOME to a folder where programs may run")]
    DoesNotRun,
}

pub(crate) fn age(copy: &Path) -> Age {
    let own = Version::parse(env!("CARGO_PKG_VERSION")).ok();
    match version(copy) {
        None => Age::Missing,
        other if other < own => Age::Older,
        other if other == own => Age::Same,
        _ => Age::Newer,
    }
}

/// Copies this program to `copy`, unless the copy there is newer. Returns whether that changes the
/// copy.
pub(super) fn refresh(copy: &Path, age: Age, dry_run: bool) -> Result<bool, CopyError> {
    if age == Age::Newer {
        return Ok(false);
    }
    let own = fs::read(std::env::current_exe()?)?;
    let differs = age != Age::Same || fs::read(copy).ok().as_ref() != Some(&own);
    if differs && !dry_run {
        write(copy, &own)?;
        if version(copy).is_none() {
            return Err(CopyError::DoesNotRun);
        }
    }
    Ok(differs)
}

fn version(program: &Path) -> Option<Version> {
    let mut process = Process::start(Command::new(program).arg("--version")).ok()?;
    let line = process.read(VERSION_DEADLINE).ok()??;
    str::from_utf8(&line).ok()?.trim().strip_prefix("gangway ")?.parse().ok()
}

/// Writes a new file and renames it to `copy`, so that running children keep the old file.
fn write(copy: &Path, program: &[u8]) -> io::Result<()> {
    let folder = copy.parent().unwrap_or(Path::new("."));
    files::create_dir(folder)?;
    remove_leftovers(folder);
    let fresh = folder.join(format!("{LEFTOVER}new-{}", std::process::id()));
    let mut file = files::open_or_create(&fresh)?;
    file.write_all(program)?;
    os::make_executable(&file)?;
    file.sync_all()?;
    drop(file);
    let outcome = os::replace(&fresh, copy, LEFTOVER);
    // If no copy is in place, the old one that was moved aside is still needed.
    if copy.exists() {
        remove_leftovers(folder);
    }
    outcome
}

/// Removes half-written and replaced copies. On Windows, a replaced copy that still runs cannot be
/// removed, and stays until a later update.
fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(LEFTOVER) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
