//! The environment variables of a launched app. The child has the client's variables, which may
//! point at that client's libraries, interpreter and keys. So the app inherits only those that are
//! named here.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use gangway_protocol::discovery::{Launch, PROFILE_VARIABLES, SESSION_VARIABLES, files};

/// The variables that the app inherits from the child, which describe the account and the system.
/// Proxies are among them because their addresses may hold a password, and so are never saved with
/// a launch command.
const FROM_THE_CHILD: &[&str] = &[
    "ALL_PROXY",
    "ComSpec",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LOGNAME",
    "NO_PROXY",
    "PATH",
    "SHELL",
    "SystemRoot",
    "TMPDIR",
    "USER",
    "__CF_USER_TEXT_ENCODING",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// The variables that decide where the app publishes its record. The app gets the child's values,
/// so that it publishes where this child looks.
const HOMES: [&str; 3] = ["GANGWAY_HOME", "HOME", "USERPROFILE"];

/// How many random characters end the name of a file that `mkstemp` made.
const RANDOM_ENDING: usize = 6;
const MAX_COOKIE_FILE: usize = 64 * 1024;

/// The app's variables, in an order in which a later one replaces an earlier one of the same name.
/// `desktop` has the variables that the system would give a program.
pub(super) fn of(launch: &Launch, desktop: &[(OsString, OsString)]) -> Vec<(OsString, OsString)> {
    let own = |name: &&str| Some((OsString::from(name), std::env::var_os(name)?));
    let saved = |name: &str| launch.env.get(name).map(OsString::from);
    let mut env: Vec<_> = FROM_THE_CHILD.iter().filter_map(own).collect();
    env.extend_from_slice(desktop);
    if !launch.has_profile {
        env.extend(PROFILE_VARIABLES.iter().filter_map(own));
    }
    let others = launch.env.iter().filter(|(name, _)| !SESSION_VARIABLES.contains(&name.as_str()));
    env.extend(others.map(|(name, value)| (name.into(), value.into())));
    env.extend(HOMES.iter().filter_map(own));
    for name in SESSION_VARIABLES {
        // The user may have logged in again since the app last ran.
        let values = || std::env::var_os(name).into_iter().chain(saved(name));
        let mut value = values().find(|value| file_of(value).is_none_or(Path::exists));
        if name == "XAUTHORITY" && value.is_none() {
            value = values().find_map(|gone| successor(gone.as_ref())).map(Into::into);
        }
        env.extend(value.map(|value| (name.into(), value)));
    }
    env
}

/// The file or socket that a session variable names, if it names one.
fn file_of(value: &OsStr) -> Option<&Path> {
    let bus = value.to_str().and_then(|address| address.strip_prefix("unix:path="));
    let path =
        bus.and_then(|rest| rest.split([',', ';']).next()).map_or(Path::new(value), Path::new);
    // macOS gives `DISPLAY` as a socket's path and a screen, and a bus address may have escapes.
    Some(path).filter(|path| path.is_absolute() && !path.to_string_lossy().contains([':', '%']))
}

/// The file that has taken the place of one that is gone. GNOME and KDE make the X cookie's file
/// anew at each login, with another random ending.
fn successor(gone: &Path) -> Option<PathBuf> {
    let name = gone.file_name()?.to_str()?;
    let stem = name.get(..name.len().checked_sub(RANDOM_ENDING)?)?;
    let is_like = |other: &str| other.len() == name.len() && other.starts_with(stem);
    let entries = fs::read_dir(gone.parent()?).ok().filter(|_| stem.ends_with(['.', '_', '-']))?;
    let alike = entries.flatten().filter(|entry| entry.file_name().to_str().is_some_and(is_like));
    // In a shared folder, another user's file cannot be read, or is not to be trusted.
    let own = alike.filter(|it| files::read_trusted(&it.path(), MAX_COOKIE_FILE).is_ok());
    own.max_by_key(|entry| entry.metadata().and_then(|it| it.modified()).ok()).map(|it| it.path())
}
