//! Removes an app's files from the Gangway home.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail};
use gangway_protocol::Name;
use gangway_protocol::discovery::lock::Liveness;
use gangway_protocol::discovery::{Home, lock_beside};

use super::held::patiently;
use crate::reach::scan::Scan;

/// Fails while the app runs, since its bridge would write its files again.
pub(super) fn check_closed(home: &Home, app: &Name) -> anyhow::Result<()> {
    if Scan::of(&home.app(app)).instances().any(|files| files.liveness == Liveness::Alive) {
        bail!("{app} is running, so --purge has changed nothing. Quit it, then try again.");
    }
    Ok(())
}

/// Removes the app's folder and logs, and returns the paths that were removed, or would be. The
/// copy of gangway and the backups stay, since they serve other apps too.
pub(super) fn run(home: &Home, app: &Name, dry_run: bool) -> anyhow::Result<Vec<String>> {
    let [log, old_log] = home.logs(app);
    let all = [home.app(app).path().into(), lock_beside(&log), log, old_log];
    let present = all.into_iter().filter(|path: &PathBuf| path.symlink_metadata().is_ok());
    let remove = |path: PathBuf| {
        let removal = match path.is_dir() {
            _ if dry_run => Ok(()),
            true => patiently(|| fs::remove_dir_all(&path)),
            false => patiently(|| fs::remove_file(&path)),
        };
        removal.with_context(|| format!("--purge cannot remove {}", path.display()))?;
        Ok(path.display().to_string())
    };
    present.map(remove).collect()
}
