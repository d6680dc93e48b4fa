//! The Gangway home and its folders.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::path::Path;
use std::{fs, io};

use gangway_protocol::discovery::Home;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
use super::report::{Report, Status};
use crate::setup::copy::{self, Age};

pub(super) fn check(report: &mut Report<'_>, home: &Home) {
    if !check_folder(report, home.path()) {
        return;
    }
    let (path, binary) = (home.path().display(), home.child_binary());
    match home.path().exists() {
        true => report.ok("home", path),
        false => report.ok("home", format_args!("{path} (no app has made it yet)")),
    }
    for folder in [home.apps(), home.bin()] {
        check_folder(report, &folder);
    }
    // A copy that is missing or does not run is reported by the check of each entry.
    if copy::age(&binary) == Age::Older {
        let detail = format!("{} is older than this gangway", binary.display());
        report.problem(Status::Warn, "home", detail, "Run `gangway install <app>`.");
    }
}

/// Reports what is wrong with a folder that need not exist. Returns whether all is well.
pub(super) fn check_folder(report: &mut Report<'_>, folder: &Path) -> bool {
    match fs::read_dir(folder).and_then(|_| fs::metadata(folder)) {
        Ok(metadata) => os::check_access(report, folder, &metadata),
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        Err(error) => {
            let detail = format!("{} cannot be read ({error})", folder.display());
            let remedy = "Make it a folder that you own and can read, or delete it.";
            report.problem(Status::Fail, "home", detail, remedy);
            false
        }
    }
}
