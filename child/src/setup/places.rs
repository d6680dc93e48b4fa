//! The folders in which programs keep their settings. The operating system is a value here, so that
//! tests on one system cover all three.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::flatpak::{Flatpak, NotShared};
use crate::owner::{self, NotRoots};

const XDG_CONFIG_HOME: &str = "XDG_CONFIG_HOME";

#[derive(Clone)]
pub(crate) struct Places {
    pub(super) os: Os,
    pub(crate) home: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    flatpak: Option<Flatpak>,
}

/// Why what this process writes to a place would be of no use to the user.
#[derive(Debug, thiserror::Error)]
pub(super) enum PlaceError {
    #[error(transparent)]
    Root(#[from] NotRoots),
    #[error(transparent)]
    Flatpak(#[from] NotShared),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Os {
    Linux,
    Mac,
    Windows,
}

impl Places {
    pub(crate) fn from_env() -> anyhow::Result<Self> {
        let os = match std::env::consts::OS {
            "windows" => Os::Windows,
            "macos" => Os::Mac,
            _ => Os::Linux,
        };
        let home = std::env::home_dir().filter(|path| !path.as_os_str().is_empty());
        let home = home.context("This account has no home folder to find clients in. Set HOME.")?;
        // Windows ignores the case of a variable's name.
        let fold =
            |name: OsString| if os == Os::Windows { name.to_ascii_uppercase() } else { name };
        let variables = std::env::vars_os().map(|(name, value)| (fold(name), value)).collect();
        let places = Self::new(os, home, variables);
        let config = places.outside_flatpak().as_ref().unwrap_or(&places).xdg_config();
        Ok(Self { flatpak: Flatpak::current(&places.home, &config), ..places })
    }

    pub(super) fn new(os: Os, home: PathBuf, variables: BTreeMap<OsString, OsString>) -> Self {
        Self { os, home, variables, flatpak: None }
    }

    /// The places as programs outside this Flatpak see them, or `None` if this process is in no
    /// Flatpak. A Flatpak moves its own folders to `~/.var/app`.
    pub(super) fn outside_flatpak(&self) -> Option<Self> {
        self.variables.get(OsStr::new("FLATPAK_ID"))?;
        let mut outside = self.clone();
        match self.folder("HOST_XDG_CONFIG_HOME") {
            Some(folder) => outside.variables.insert(XDG_CONFIG_HOME.into(), folder.into()),
            None => outside.variables.remove(OsStr::new(XDG_CONFIG_HOME)),
        };
        Some(outside)
    }

    /// Fails if a new file at `path` would be of no use to the user, because root would own it or
    /// it would exist only inside a Flatpak. A file that exists passes, since it keeps its owner.
    pub(super) fn check_writing(&self, path: &Path) -> Result<(), PlaceError> {
        if !path.is_file() {
            owner::check(path)?;
            self.flatpak.iter().try_for_each(|flatpak| flatpak.check(path))?;
        }
        Ok(())
    }

    /// The folder that a variable names.
    pub(super) fn folder(&self, variable: &str) -> Option<PathBuf> {
        std::path::absolute(self.variables.get(OsStr::new(variable))?).ok()
    }

    /// Where an Electron app keeps its data.
    pub(super) fn app_data(&self) -> PathBuf {
        match self.os {
            Os::Linux => self.xdg_config(),
            Os::Mac => self.home.join("Library").join("Application Support"),
            Os::Windows => {
                self.folder("APPDATA").unwrap_or(self.home.join("AppData").join("Roaming"))
            }
        }
    }

    /// Like [`Self::app_data`], for programs that use `~/.config` on macOS too.
    pub(super) fn dot_config(&self) -> PathBuf {
        if self.os == Os::Mac { self.home.join(".config") } else { self.app_data() }
    }

    pub(super) fn xdg_config(&self) -> PathBuf {
        self.folder(XDG_CONFIG_HOME).unwrap_or(self.home.join(".config"))
    }

    /// The data folder of the MSIX package whose name starts with `prefix`.
    pub(super) fn msix_package(&self, prefix: &str) -> Option<PathBuf> {
        if self.os != Os::Windows {
            return None;
        }
        let local = self.folder("LOCALAPPDATA").unwrap_or(self.home.join("AppData").join("Local"));
        let packages = std::fs::read_dir(local.join("Packages")).ok()?.flatten();
        let ours = packages.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        ours.map(|entry| entry.path()).min()
    }
}
