//! Clears the files of instances that have ended. An app that names each instance anew leaves a
//! lock file behind every time, and each child would have to probe them all.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{fs, io};

use super::files;
use super::home::AppDir;
use super::lock::{self, Lock};

/// A folder with no more entries than this is left as it is.
const FEW: usize = 64;

/// How long the record of a crashed instance stays, so that a child can name the crash.
const KEEP_RECORD: Duration = Duration::from_secs(24 * 60 * 60);

/// Whether an app has enough instance files to be worth a [`clear`].
pub fn may_be_many(app: &AppDir) -> bool {
    fs::read_dir(app.instances()).is_ok_and(|mut entries| entries.nth(FEW).is_some())
}

/// Removes each lock file that nobody holds, and its record, unless that record is recent. Returns
/// how many instances were cleared.
///
/// This does nothing while another process is clearing the same folder.
pub fn clear(app: &AppDir) -> io::Result<usize> {
    let Some(_turn) = Lock::try_acquire(&app.clearing_lock())? else { return Ok(0) };
    let recorded = BTreeSet::from_iter(files::names_in(&app.instances(), ".json")?);
    let mut removed = 0;
    for instance in files::names_in(&app.instances(), ".lock")? {
        let (record, lock) = (app.record(&instance), app.lock(&instance));
        let age = || fs::symlink_metadata(&record).ok()?.modified().ok()?.elapsed().ok();
        if recorded.contains(&instance) && age().is_none_or(|age| age < KEEP_RECORD) {
            continue;
        }
        // Remove the record first, since a child would take a record without a lock file for a live
        // one.
        let remove = || match fs::remove_file(&record) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => fs::remove_file(&lock),
        };
        removed += usize::from(matches!(lock::while_free(&lock, remove), Some(Ok(()))));
    }
    Ok(removed)
}
