//! Owner-only files on Windows: a protected ACL with one entry, from creation.

mod security;

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use same_file::Handle;
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, GENERIC_ALL, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, FILE_APPEND_DATA, FILE_WRITE_DATA, OPEN_ALWAYS, WRITE_DAC, WRITE_OWNER,
};

use self::security::{Access, Descriptor, current_user};

/// The rights that change a file's content, or that can be turned into such a right.
const WRITE: u32 =
    FILE_WRITE_DATA | FILE_APPEND_DATA | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

/// The SIDs that may own or write a trusted file, besides the user: SYSTEM and Administrators, who
/// are Windows' root, and the two aliases of a file's owner.
const TRUSTED: [&str; 4] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-0", "S-1-3-4"];

pub(super) fn create_dir(path: &Path) -> io::Result<()> {
    let descriptor = owner_only("OICI")?;
    let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
    let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
    for folder in missing.into_iter().rev() {
        // Another process may have made it meanwhile.
        descriptor
            .create_dir(folder)
            .or_else(|error| folder.is_dir().then_some(()).ok_or(error))?;
    }
    Ok(())
}

pub(super) fn create_new(path: &Path) -> io::Result<File> {
    owner_only("")?.create_file(path, CREATE_NEW)
}

pub(super) fn open_or_create(path: &Path) -> io::Result<File> {
    let descriptor = owner_only("")?;
    patiently(|| descriptor.create_file(path, OPEN_ALWAYS))
}

/// Does nothing on Windows, so a file that already existed keeps its ACL.
pub(super) fn make_private(_: &File) -> io::Result<()> {
    Ok(())
}

pub(super) fn open_read(path: &Path) -> io::Result<File> {
    patiently(|| File::open(path))
}

/// Renames `from` over `to`. Unlike tempfile's `persist`, this works while one of our readers has
/// the target open.
pub(super) fn replace(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| fs::rename(from, to))
}

pub(super) fn check_private(file: &File) -> io::Result<()> {
    match fault(&Access::of(file)?, &current_user()?) {
        Some(fault) => Err(io::Error::new(io::ErrorKind::PermissionDenied, fault)),
        None => Ok(()),
    }
}

pub(super) fn is_same_file(file: &File, path: &Path) -> io::Result<bool> {
    Ok(Handle::from_file(file.try_clone()?)? == Handle::from_file(open_read(path)?)?)
}

/// A security descriptor that gives only the current user access. It names the owner, since an
/// elevated process would otherwise make the Administrators group the owner.
fn owner_only(inheritance: &str) -> io::Result<Descriptor> {
    let user = current_user()?;
    Descriptor::parse(&format!("O:{user}D:P(A;{inheritance};FA;;;{user})"))
}

/// Why `user` must not trust a file, if there is a reason.
fn fault(access: &Access, user: &str) -> Option<String> {
    let is_stranger = |sid: &str| sid != user && !TRUSTED.contains(&sid);
    let (Some(owner), Some(grants)) = (&access.owner, &access.grants) else {
        return Some("other users can write to it (it has no owner or no ACL)".into());
    };
    if is_stranger(owner) {
        return Some(format!("it belongs to another user ({owner})"));
    }
    let (writer, _) =
        grants.iter().find(|(sid, rights)| rights & WRITE != 0 && is_stranger(sid))?;
    Some(format!("other users can write to it (its ACL lets {writer} do so)"))
}

/// Repeats `attempt` for about a quarter of a second while access is denied. Virus scanners and
/// indexers hold a new file without sharing it, and a file that is being replaced denies access for
/// an instant.
fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let may_pass = |error: &io::Error| {
        let code = error.raw_os_error().map(i32::cast_unsigned);
        matches!(code, Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
    };
    for step in 0..8 {
        match attempt() {
            Err(error) if may_pass(&error) => std::thread::sleep(Duration::from_millis(1 << step)),
            outcome => return outcome,
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::os::windows::fs::OpenOptionsExt;

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_ALL_ACCESS, FILE_FLAG_BACKUP_SEMANTICS, FILE_GENERIC_READ,
    };

    use super::super::{read_trusted, write_atomic};
    use super::*;

    const EVERYONE: &str = "S-1-1-0";

    #[test]
    fn new_files_and_folders_give_strangers_no_right_at_all() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("home/apps/record.json");
        write_atomic(&path, b"{}").unwrap();
        let user = current_user().unwrap();
        for path in path.ancestors().take(3) {
            let mut options = File::options();
            options.read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
            let access = Access::of(&options.open(path).unwrap()).unwrap();
            assert_eq!(access.owner.as_ref(), Some(&user));
            // Wine keeps a Unix mode in place of the ACL, and reports SYSTEM with any mode.
            let sids = access.grants.unwrap().into_iter().map(|(sid, _)| sid);
            assert_eq!(sids.filter(|sid| sid != TRUSTED[0]).collect::<Vec<_>>(), [user.as_str()]);
        }
    }

    #[test]
    fn a_file_that_everyone_can_write_is_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("record.json");
        let user = current_user().unwrap();
        let open = Descriptor::parse(&format!("O:{user}D:P(A;;FA;;;{user})(A;;FA;;;WD)")).unwrap();
        open.create_file(&path, CREATE_NEW).unwrap();
        let error = read_trusted(&path, 100).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::PermissionDenied);
        assert!(error.to_string().contains(EVERYONE), "{error}");
    }

    #[test]
    fn only_a_stranger_who_can_write_is_a_fault() {
        let check = |owner: &str, sid: &str, rights| {
            let grants = Some(vec![("me".into(), FILE_ALL_ACCESS), (sid.into(), rights)]);
            fault(&Access { owner: Some(owner.into()), grants }, "me")
        };
        assert_eq!(check("me", EVERYONE, FILE_GENERIC_READ), None);
        assert_eq!(check(TRUSTED[1], TRUSTED[0], FILE_ALL_ACCESS), None);
        assert!(check("you", "me", 0).unwrap().contains("belongs to another user"));
        for rights in [FILE_WRITE_DATA, FILE_APPEND_DATA, WRITE_DAC, WRITE_OWNER, GENERIC_ALL] {
            assert!(check("me", "you", rights).unwrap().contains("lets you"));
        }
        assert!(fault(&Access { owner: Some("me".into()), grants: None }, "me").is_some());
    }

    #[test]
    fn a_file_that_a_scanner_holds_is_replaced_once_it_lets_go() {
        let scratch = tempfile::tempdir().unwrap();
        let [old, new] = ["old", "new"].map(|name| scratch.path().join(name));
        write_atomic(&old, b"old").unwrap();
        write_atomic(&new, b"new").unwrap();
        let scanner = RefCell::new(File::options().read(true).share_mode(0).open(&old).ok());
        let attempt = || {
            let outcome = fs::rename(&new, &old);
            assert_eq!(outcome.is_err(), scanner.take().is_some());
            outcome
        };
        patiently(attempt).unwrap();
        assert_eq!(read_trusted(&old, 100).unwrap(), b"new");
    }

    #[test]
    fn a_path_may_be_longer_than_260_characters() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join(format!("{0}/{0}/{0}/{0}.json", "é".repeat(64)));
        write_atomic(&path, b"far").unwrap();
        assert_eq!(read_trusted(&path, 100).unwrap(), b"far");
    }
}
