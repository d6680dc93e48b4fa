//! The catalog on disk: one file for each entry, replaced in one step, so that children need no
//! lock. It is a cache, and no failure here reaches the client.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use gangway_protocol::discovery::{AppDir, files};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Catalog;
use super::entry::Entry;
use crate::owner;

const MAX_FILES: usize = 32;

/// The most bytes that a child reads from all of an app's catalog files at its start.
const MAX_BYTES: usize = 64 * 1024 * 1024;

/// The name of an empty file whose date says when a child last found the app blocked. That finding
/// counts for `BLOCKED_FOR`.
const BLOCKED: &str = "blocked";
const BLOCKED_FOR: Duration = Duration::from_secs(3);

/// The version of a file that is for one client alone. It differs from that of a shared file, so
/// that neither kind is ever read as the other.
const PER_CLIENT_VERSION: u32 = 2;

pub(crate) fn load(app: &AppDir) -> Catalog {
    let is_per_client = app.per_client().exists();
    Catalog::new(entries(app, is_per_client).collect(), is_per_client)
}

/// The entries of an app, newest first. Each file is read when its turn comes.
pub(super) fn entries(app: &AppDir, is_per_client: bool) -> impl Iterator<Item = Entry> + use<> {
    let version = if is_per_client { PER_CLIENT_VERSION } else { Entry::VERSION };
    let mut budget = MAX_BYTES;
    let mut read = move |path: &Path| {
        let content = files::read_trusted(path, budget).ok()?;
        budget -= content.len();
        let entry = Entry::read(content).filter(|entry| entry.version == version)?;
        Some(Entry { version: Entry::VERSION, ..entry })
    };
    newest_first(&app.catalog()).into_iter().take(MAX_FILES).filter_map(move |path| {
        let entry = read(&path);
        if entry.is_none() {
            tracing::info!("ignoring the catalog file {}", path.display());
        }
        entry
    })
}

/// The entry in the form in which it is stored. Only an app that gives each client rights of its
/// own has the client's name stored.
fn as_stored(app: &AppDir, entry: Entry) -> Entry {
    match app.per_client().exists() {
        true => Entry { version: PER_CLIENT_VERSION, ..entry },
        false => Entry { client: String::new(), ..entry },
    }
}

fn path_of(folder: &Path, entry: &Entry) -> PathBuf {
    let mut key = json!([entry.instance.to_string(), entry.asked, entry.capabilities]);
    if entry.version == PER_CLIENT_VERSION {
        key = json!([key, entry.client]);
    }
    key.sort_all_objects();
    let digest = hex::encode(&Sha256::digest(key.to_string())[..8]);
    folder.join(format!("{}-{digest}.json", entry.instance.name))
}

pub(crate) fn remove(app: &AppDir, entry: Entry) {
    let _ = fs::remove_file(path_of(&app.catalog(), &as_stored(app, entry)));
}

/// Saves an entry, and removes the oldest files beyond `MAX_FILES`. Every child of an app saves the
/// same lists, so most children find that the file needs no rewriting.
pub(crate) fn save(app: &AppDir, entry: Entry) {
    let (folder, entry) = (&app.catalog(), &as_stored(app, entry));
    let path = path_of(folder, entry);
    let content = serde_json::to_vec(entry).map_err(Into::into);
    if let Err(error) = content.and_then(|content| renew(&path, &content)) {
        return tracing::info!("cannot save the catalog to {}: {error}", path.display());
    }
    for old in newest_first(folder).iter().skip(MAX_FILES) {
        let _ = fs::remove_file(old);
    }
}

/// Notes that the app is blocked. Some clients ask one child for the app's revisions and start
/// another for the session. The note spares the second child the wait that the first has had.
pub(crate) fn note_blocked(app: &AppDir) {
    let _ = write(&app.catalog().join(BLOCKED), b"");
}

pub(crate) fn was_just_blocked(app: &AppDir) -> bool {
    let noted_at = fs::metadata(app.catalog().join(BLOCKED)).and_then(|file| file.modified());
    noted_at.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < BLOCKED_FOR))
}

/// Gives a file this content, and makes it the newest in its folder. A file that has the content
/// already is not rewritten.
fn renew(path: &Path, content: &[u8]) -> io::Result<()> {
    if !files::read_trusted(path, content.len()).is_ok_and(|present| present == content) {
        write(path, content)
    } else if path.parent().map(newest_first).is_some_and(|all| all.starts_with(&[path.into()])) {
        Ok(())
    } else {
        File::options().append(true).open(path)?.set_modified(SystemTime::now())
    }
}

fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    owner::check(path)?;
    files::write_atomic(path, content)
}

fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = all.filter(|path| path.extension() == Some("json".as_ref())).collect();
    paths.sort_by_cached_key(|path| Reverse(fs::metadata(path).and_then(|m| m.modified()).ok()));
    paths
}
