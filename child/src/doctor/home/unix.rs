//! Checks a folder's owner and mode.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::doctor::report::{Report, Status};

/// Reports a folder that this user cannot write or that others can. Returns whether all is well.
pub(super) fn check_access(report: &mut Report<'_>, folder: &Path, metadata: &Metadata) -> bool {
    let (path, owner, mode) = (folder.display(), metadata.uid(), metadata.mode() & 0o777);
    if owner != rustix::process::geteuid().as_raw() {
        let detail = format!("{path} belongs to another user (uid {owner})");
        let remedy = format!(
            "Run the app, the client and gangway as one user, without sudo. To take the folder \
             back: sudo chown -R \"$USER\" {folder:?}"
        );
        report.problem(Status::Fail, "home", detail, remedy);
        return false;
    }
    let (status, cause) = match mode {
        _ if mode & 0o700 != 0o700 => (Status::Fail, "cannot be written"),
        _ if mode & 0o022 != 0 => (Status::Warn, "can be written by other users"),
        _ => return true,
    };
    let detail = format!("{path} {cause} (mode {mode:03o})");
    report.problem(status, "home", detail, format_args!("Run: chmod 700 {folder:?}"));
    false
}
