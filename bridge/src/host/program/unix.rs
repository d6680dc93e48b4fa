//! The search for a program on Unix.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// The command for `program`. The search is left to the system, which keeps the given name as
/// `argv[0]`.
pub(crate) fn command(program: &OsStr) -> Command {
    Command::new(program)
}

pub(crate) fn find(program: &OsStr) -> io::Result<PathBuf> {
    find_in(program, &env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into()))
}

fn find_in(program: &OsStr, path: &OsStr) -> io::Result<PathBuf> {
    // `which` gives the same error for a missing file and for one that is not executable, but their
    // remedies differ.
    which::which_in(program, Some(path), ".").map_err(|_| match exists(program.as_ref(), path) {
        true => io::Error::new(io::ErrorKind::PermissionDenied, "it is not executable"),
        false => io::Error::new(io::ErrorKind::NotFound, "no such program"),
    })
}

fn exists(program: &Path, path: &OsStr) -> bool {
    match program.components().count() {
        1 => env::split_paths(path).any(|folder| folder.join(program).is_file()),
        _ => program.is_file(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_file_that_cannot_run_is_passed_over_and_told_apart_from_a_missing_one() {
        let folders = [0o644, 0o755].map(|mode| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join("server"), "").unwrap();
            fs::set_permissions(folder.path().join("server"), Permissions::from_mode(mode))
                .unwrap();
            folder
        });
        let [plain, executable] = folders.each_ref().map(|folder| folder.path());
        let find = |program: &str, folders: &[&Path]| {
            find_in(program.as_ref(), &env::join_paths(folders).unwrap()).map_err(|e| e.kind())
        };
        assert_eq!(find("server", &[plain, executable]), Ok(executable.join("server")));
        assert_eq!(find("server", &[plain]), Err(io::ErrorKind::PermissionDenied));
        assert_eq!(find("other", &[plain, executable]), Err(io::ErrorKind::NotFound));
        assert_eq!(find("./server", &[executable]), Err(io::ErrorKind::NotFound));
    }
}
