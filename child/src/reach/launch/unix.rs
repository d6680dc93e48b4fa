//! Starts a program in a session of its own, with none of this process's descriptors.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::error::LaunchError;

/// The signals that a client may have set to be ignored, which a program inherits.
const IGNORABLE: [libc::c_int; 5] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGCHLD];

/// Returns no variables, since Unix keeps no record of what the desktop gives a program.
pub(super) fn desktop_variables() -> Vec<(OsString, OsString)> {
    Vec::new()
}

/// A path that runs this program. On Linux that is `/proc/self/exe`, which still works after an
/// upgrade has replaced the program's file.
pub(super) fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Never fails, since any process may leave its group and its session.
pub(super) fn check_surroundings() -> Result<(), LaunchError> {
    Ok(())
}

pub(super) fn spawn_detached(
    program: &Path,
    command: impl Fn(&Path) -> Command,
) -> io::Result<Child> {
    stop_inheritance();
    let spawn = |program: &Path| {
        let mut command = command(program);
        // SAFETY: `signal` and `setsid` are async-signal-safe, and the closure allocates nothing.
        unsafe {
            command.pre_exec(|| {
                for signal in IGNORABLE {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(rustix::process::setsid().map(drop)?)
            })
        };
        command.spawn()
    };
    // A bare name is looked for on the app's `PATH`, and then on the child's.
    spawn(program).or_else(|error| {
        let own = std::env::var_os("PATH").filter(|_| program.is_relative()).unwrap_or_default();
        let folders = std::env::split_paths(&own).filter(|folder| folder.is_absolute());
        let found = folders.map(|folder| folder.join(program)).find(|path| path.is_file());
        found.map_or(Err(error), |path| spawn(&path))
    })
}

/// Marks every descriptor above 2 to close on exec. The child's own have that flag already, but
/// those that it inherited from the client do not.
fn stop_inheritance() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok());
    for fd in open.filter(|fd| *fd > 2) {
        // SAFETY: this only sets a flag, and fails if the descriptor has been closed since.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
