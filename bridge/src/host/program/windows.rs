//! The search for a program on Windows.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// The kinds of file that can be started. `PATHEXT` also names scripts, which only a shell runs.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// The command for `program`, with its full path if that can be found. The standard library's own
/// search tries only `.exe`, and so would miss `npx.cmd`.
pub(crate) fn command(program: &OsStr) -> Command {
    Command::new(find(program).unwrap_or_else(|_| program.into()))
}

pub(crate) fn find(program: &OsStr) -> io::Result<PathBuf> {
    // An app ships its server beside itself, and Windows looks there first.
    let own = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    let path = env::var_os("PATH").unwrap_or_default();
    let system = env::var_os("SystemRoot").map(|root| Path::new(&root).join("System32"));
    let folders = own.into_iter().chain(env::split_paths(&path)).chain(system);
    find_in(program.as_ref(), &env::join_paths(folders).map_err(io::Error::other)?)
}

fn find_in(program: &Path, folders: &OsStr) -> io::Result<PathBuf> {
    // `which` adds the extensions in `PATHEXT`, but a process may have been started without it.
    let with_extensions = EXTENSIONS.iter().map(|end| program.with_added_extension(end));
    std::iter::once(program.to_owned())
        .chain(with_extensions)
        .find_map(|name| which::which_in_all(name, Some(folders), ".").ok()?.find(|it| starts(it)))
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such program"))
}

/// Whether Windows can start this file. It cannot start the shell script named `npx` that lies
/// beside `npx.cmd`.
fn starts(file: &Path) -> bool {
    file.extension().is_some_and(|end| EXTENSIONS.iter().any(|it| end.eq_ignore_ascii_case(it)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_name_finds_the_batch_file_and_never_a_script() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["npx", "npx.cmd", "server", "server.js"] {
            std::fs::write(folder.path().join(name), "#!/bin/sh\n").unwrap();
        }
        let find = |name: &str| find_in(name.as_ref(), folder.path().as_os_str()).ok();
        assert_eq!(find("npx"), Some(folder.path().join("npx.cmd")));
        assert_eq!(find("npx.cmd"), Some(folder.path().join("npx.cmd")));
        assert_eq!([find("server"), find("server.js")], [None, None]);
    }
}
