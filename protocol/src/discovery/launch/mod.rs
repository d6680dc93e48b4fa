//! The command by which `gangway connect --launch` starts an instance.

mod package;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::package::Package;
use super::path::resolve;
use super::record::{ReadError, read_versioned, write_json};

/// The variables that lead to a login session's screen and services. They change at each login.
pub const SESSION_VARIABLES: [&str; 7] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "SSH_AUTH_SOCK",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_TYPE",
];

/// The variables that decide which settings an app opens, and how it looks. None holds a secret.
pub const PROFILE_VARIABLES: &[&str] = &[
    "APPDATA",
    "DESKTOP_SESSION",
    "GDK_BACKEND",
    "GDK_SCALE",
    "GTK_IM_MODULE",
    "GTK_THEME",
    "KDE_FULL_SESSION",
    "KDE_SESSION_VERSION",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_NUMERIC",
    "LC_TIME",
    "LOCALAPPDATA",
    "PATH",
    "QT_IM_MODULE",
    "QT_QPA_PLATFORM",
    "QT_QPA_PLATFORMTHEME",
    "QT_SCALE_FACTOR",
    "TZ",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_DIRS",
    "XDG_CONFIG_HOME",
    "XDG_CURRENT_DESKTOP",
    "XDG_DATA_DIRS",
    "XDG_DATA_HOME",
    "XDG_SESSION_DESKTOP",
    "XDG_STATE_HOME",
    "XMODIFIERS",
];

/// A registered launch command. It stays after the app quits.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The format version.
    pub version: u64,
    /// The program.
    pub command: PathBuf,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// The folder to start it in.
    #[serde(default)]
    pub cwd: Option<PathBuf>,
    /// The environment variables to start the app with. For the variables of the login session, the
    /// child's own values win over these.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Whether `env` has all of the [`PROFILE_VARIABLES`] that the app had, so that one which it
    /// lacks has to stay unset.
    #[serde(default, rename = "hasProfile", skip_serializing_if = "std::ops::Not::not")]
    pub has_profile: bool,
    /// The folders that the instance had open.
    #[serde(default)]
    pub workspaces: Vec<PathBuf>,
}

impl Launch {
    /// A command that will run in this process's working folder, on its desktop and with its
    /// settings.
    ///
    /// In a package such as an AppImage or a Flatpak, the program's path exists only while the app
    /// runs. Such a program is replaced by the command that starts its package.
    pub fn new(command: PathBuf, args: Vec<String>, workspaces: Vec<PathBuf>) -> Self {
        let variable = |name: &str| std::env::var(name).ok();
        // Resolve a link such as `/proc/self/exe` now. When the child ran it, it would name the
        // child.
        let command = if command.starts_with("/proc") { resolve(&command) } else { command };
        let package = Package::of(&command, &variable);
        let has_profile = !package.as_ref().is_some_and(Package::sets_own_profile);
        let profile = PROFILE_VARIABLES.iter().filter(|_| has_profile);
        let names = SESSION_VARIABLES.iter().chain(profile);
        let env = names.filter_map(|name| Some((name.to_string(), variable(name)?))).collect();
        let cwd = std::env::current_dir().ok().filter(|path| path.to_str().is_some());
        let (command, args) = match package {
            Some(package) => package.command(&command, args),
            None => (command, args),
        };
        Self { version: 1, command, args, cwd, env, has_profile, workspaces }
    }

    /// Reads a launch command that no other user can have written.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        read_versioned(path)
    }

    /// Registers the command.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        write_json(path, self)
    }
}
