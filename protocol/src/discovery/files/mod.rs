//! Files and folders that only their owner can use.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
use super::lock::Lock;
use crate::name::Name;

/// Creates a folder and its missing parents, each for the owner only.
pub fn create_dir(path: &Path) -> io::Result<()> {
    os::create_dir(path)
}

/// Creates a file for the owner only, and fails if the name is taken.
pub fn create_new(path: &Path) -> io::Result<File> {
    os::create_new(path)
}

/// Opens a file for reading and writing, creating it for the owner only. It is not truncated.
pub fn open_or_create(path: &Path) -> io::Result<File> {
    create_dir(parent(path))?;
    os::open_or_create(path)
}

/// Opens a file for the owner only, to add to its end. Several processes may do so at once.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    let created = open_or_create(path)?;
    os::make_private(&created)?;
    fs::OpenOptions::new().append(true).open(path)
}

/// Replaces a file in one step, so that a reader sees the old content or the new.
pub fn write_atomic(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, |_| Ok(()))
}

/// Like [`write_atomic`], for a file that must also survive a power cut undamaged.
pub fn write_durable(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, File::sync_all)
}

/// Adds text to a log in one write, so that several processes' lines do not mix. If the log has
/// reached `limit` bytes, it is first renamed to `old`, while the lock file `lock` is held.
pub fn append_rolling(
    path: &Path,
    text: &str,
    limit: u64,
    old: &Path,
    lock: &Path,
) -> io::Result<()> {
    let mut file = open_to_append(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() >= limit
        && let Some(_turn) = Lock::try_acquire(lock)?
        && is_same_file(&file, path)
        // On Windows a reader can keep the file from being renamed. The next write tries again.
        && fs::rename(path, old).is_ok()
    {
        file = open_to_append(path)?;
    }
    file.write_all(text.as_bytes())
}

fn replace(path: &Path, content: &[u8], finish: fn(&File) -> io::Result<()>) -> io::Result<()> {
    create_dir(parent(path))?;
    let mut file = tempfile::Builder::new().make_in(parent(path), os::create_new)?;
    file.write_all(content)?;
    finish(file.as_file())?;
    let mut temporary = file.into_temp_path();
    os::replace(&temporary, path)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Reads a regular file of at most `limit` bytes that no other user can write.
///
/// A file that another user can write gives [`io::ErrorKind::PermissionDenied`].
pub fn read_trusted(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    os::check_private(&file)?;
    let mut content = Vec::with_capacity(file.metadata()?.len().min(limit as u64) as usize);
    file.take(limit as u64 + 1).read_to_end(&mut content)?;
    if content.len() > limit {
        return Err(io::Error::other(format!("it is larger than {limit} bytes")));
    }
    Ok(content)
}

/// Opens a regular file for reading. A FIFO in its place is an error, not a hang.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = os::open_read(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok(file)
}

/// Whether `path` still names the file that `file` has open.
pub fn is_same_file(file: &File, path: &Path) -> bool {
    os::is_same_file(file, path).unwrap_or(false)
}

/// The names of the entries `<name><suffix>` in a folder, sorted. A missing folder has none.
pub fn names_in(folder: &Path, suffix: &str) -> io::Result<Vec<Name>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other?,
    };
    let name = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(suffix)?.parse().ok();
    let mut names: Vec<Name> = entries.flatten().filter_map(name).collect();
    names.sort_unstable();
    Ok(names)
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}
