//! Reads and replaces a file that belongs to the user, and that its client may save at any moment.

mod access;
pub(super) mod backup;
mod signals;
mod swap;
mod turn;
mod watch;

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use gangway_protocol::discovery::files;
use tempfile::{NamedTempFile, TempPath};

use self::backup::Backup;
pub(super) use self::signals::DeferredSignals;
use self::swap::Swap;
pub(super) use self::turn::Turn;
use self::watch::{Access, Watch};
use super::held::{Patience, is_held};

/// How long to wait for a file that another program is writing.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);

const POLL: Duration = Duration::from_millis(1);
const MAX_LINKS: usize = 40;

/// How the name of a temporary file beside a config begins and ends.
const TEMPORARY: [&str; 2] = [".gangway-", ".tmp"];

/// The extension of a user's file that was moved aside. Such a file may be the only one with its
/// content, so no later install removes it.
const ASIDE: &str = "old.tmp";

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("another program has it open for writing")]
    InUse,
}

/// What came of an attempt to replace a file.
pub(super) enum Replaced {
    Done,
    /// The file has the new content, but that has displaced a save by another program. This holds
    /// the content of that save.
    DoneOver(Vec<u8>),
    /// Another program has saved the file or is saving it, so it was left to that program.
    Overtaken,
    /// Another program keeps the file open, and lets nobody change it.
    Held,
    /// Another program saved the file twice during the swap. The file holds one save, and this
    /// holds the content of the other.
    SavedTwice(Vec<u8>),
}

/// Reads a file, or returns `None` if there is no such file. This waits for a save in progress, so
/// the content is never half written.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>, ReadError> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match Watch::start(path, Access::Read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error.into()),
            Ok(None) => {}
            Ok(Some(watch)) => {
                let content = watch.content()?;
                if watch.is_undisturbed(path) {
                    return Ok(Some(content));
                }
            }
        }
        if Instant::now() >= deadline {
            return Err(ReadError::InUse);
        }
        sleep(POLL);
    }
}

/// Fails for a file that is read-only. A rename would replace it all the same, against its
/// owner's wish.
pub(super) fn check_writable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(old) if old.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(_) => access::check_writing(path),
        Err(_) => Ok(()),
    }
}

/// The file that a path leads to. Unlike `canonicalize`, this follows a link whose target does not
/// exist yet.
pub(super) fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Writes `new` to the file that `turn` is for, provided that the file still holds `old` and nobody
/// is writing it.
///
/// Swapping in a new file is the first choice, since neither a reader nor a crash can then meet a
/// half-written file. The file is written in place wherever a swap would change more than its
/// content.
pub(super) fn replace(
    turn: &Turn,
    old: Option<(&[u8], &Backup)>,
    new: &[u8],
) -> io::Result<Replaced> {
    use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, ResourceBusy};

    let path = turn.path();
    if turn.is_exclusive() {
        remove_leftovers(turn.folder());
    }
    let Some((old, backup)) = old else {
        return create(fill(create_beside(turn, files::create_new)?, new)?, path);
    };
    let overwrite = || backup.sync().and_then(|()| overwrite(path, old, new));
    match create_beside(turn, access::create_replacement) {
        // No file can be made in the folder, as is usual when the config is mounted on its own.
        Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => overwrite(),
        Ok(fresh) if !access::make_alike(fresh.as_file(), path) => overwrite(),
        fresh => match Swap::new(fill(fresh?, new)?, path, old, new).run() {
            // A mount point cannot be renamed.
            Err(error) if error.kind() == ResourceBusy => overwrite(),
            // On Windows most programs that keep a file open let others write it, but not rename it.
            Err(error) if is_held(&error) => overwrite().map(|outcome| match outcome {
                Replaced::Overtaken => Replaced::Held,
                other => other,
            }),
            outcome => outcome,
        },
    }
}

/// Gives `fresh` the name `path`, unless another program has made that file meanwhile.
fn create(mut fresh: TempPath, path: &Path) -> io::Result<Replaced> {
    let patience = Patience::new();
    loop {
        let Err(refusal) = fresh.persist_noclobber(path) else { return Ok(Replaced::Done) };
        if refusal.error.kind() == io::ErrorKind::AlreadyExists {
            return Ok(Replaced::Overtaken);
        } else if !patience.wait_out(&refusal.error) {
            return Err(refusal.error);
        }
        fresh = refusal.path;
    }
}

fn create_beside(turn: &Turn, create: fn(&Path) -> io::Result<File>) -> io::Result<NamedTempFile> {
    let [prefix, suffix] = TEMPORARY;
    tempfile::Builder::new().prefix(prefix).suffix(suffix).make_in(turn.folder(), create)
}

fn fill(mut file: NamedTempFile, content: &[u8]) -> io::Result<TempPath> {
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

fn is_aside(path: &Path) -> bool {
    path.to_string_lossy().ends_with(&format!(".{ASIDE}"))
}

/// Removes the drafts of an install that was killed.
fn remove_leftovers(folder: &Path) {
    let [prefix, suffix] = TEMPORARY;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_ours =
            name.to_str().is_some_and(|it| it.starts_with(prefix) && it.ends_with(suffix));
        if is_ours && !is_aside(name.as_ref()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Writes into the file itself, while other programs are kept from opening it. Between any two
/// steps the file holds the old or the new config, at most with blank lines after it.
fn overwrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<Replaced> {
    let Some(watch) = watch_if_unchanged(path, Access::Write, old)? else {
        return Ok(Replaced::Overtaken);
    };
    let mut file: &File = watch.file();
    // The room is taken first, as blank lines, so that a full disk leaves the old content whole.
    file.seek(SeekFrom::End(0))?;
    if let Err(error) = file.write_all(&vec![b'\n'; new.len().saturating_sub(old.len())]) {
        file.set_len(old.len() as u64)?;
        return Err(error);
    }
    let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    file.seek(SeekFrom::Start(same as u64))?;
    let mut rest = new[same..].to_vec();
    rest.resize(old.len().max(new.len()) - same, b'\n');
    file.write_all(&rest)?;
    file.set_len(new.len() as u64)?;
    file.sync_all()?;
    Ok(Replaced::Done)
}

fn watch_if_unchanged(path: &Path, access: Access, content: &[u8]) -> io::Result<Option<Watch>> {
    Ok(match Watch::start(path, access) {
        Ok(Some(watch)) if watch.content()? == content && watch.is_undisturbed(path) => Some(watch),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => None,
    })
}
