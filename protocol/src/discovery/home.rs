//! Where each file lives.

use std::io;
use std::path::{Path, PathBuf};

use super::files;
use crate::name::Name;

/// The Gangway home, the folder that apps and children share.
///
/// Its path depends on neither `TMPDIR` nor `XDG_*`, because clients remove those variables from a
/// child's environment. Nor does it lie in AppData, of which MSIX packages see a private copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home(PathBuf);

/// The error for an account that has no home folder, when `GANGWAY_HOME` is not set either.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("this account has no home folder; set GANGWAY_HOME to a folder that it owns")]
pub struct NoHome;

impl Home {
    /// `$GANGWAY_HOME`, else [`Home::standard`].
    pub fn from_env() -> Result<Self, NoHome> {
        match std::env::var_os("GANGWAY_HOME") {
            Some(path) if !path.is_empty() => Ok(Self::at(path)),
            _ => Self::standard(),
        }
    }

    /// `.gangway` in the user's home folder, taken from the account database when `HOME` is unset.
    pub fn standard() -> Result<Self, NoHome> {
        let home = std::env::home_dir().filter(|path| !path.as_os_str().is_empty());
        Ok(Self::at(home.ok_or(NoHome)?.join(".gangway")))
    }

    /// A home at `path`, made absolute so that it survives a change of working folder.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self(std::path::absolute(&path).unwrap_or(path))
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The stable copy of the child that client configs point to.
    pub fn child_binary(&self) -> PathBuf {
        self.bin().join(format!("gangway{}", std::env::consts::EXE_SUFFIX))
    }

    /// The folder of that copy.
    pub fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }

    /// The folder with backups of the client configs that `install` has changed.
    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    /// The list of the files that `install --config` has put an app in.
    pub fn named_configs(&self, app: &Name) -> PathBuf {
        self.0.join("configs").join(format!("{app}.json"))
    }

    /// The log that an app's external children write, and the one before it.
    pub fn logs(&self, app: &Name) -> [PathBuf; 2] {
        ["jsonl", "old"].map(|ending| self.0.join("logs").join(format!("{app}.{ending}")))
    }

    /// The file that a running `install` keeps locked.
    pub fn install_lock(&self) -> PathBuf {
        self.0.join("install.lock")
    }

    /// The apps that have a folder, sorted.
    pub fn app_names(&self) -> io::Result<Vec<Name>> {
        let mut names = files::names_in(&self.apps(), "")?;
        names.retain(|name| self.app(name).path().is_dir());
        Ok(names)
    }

    /// The folder that holds one folder for each app.
    pub fn apps(&self) -> PathBuf {
        self.0.join("apps")
    }

    /// One app's folder.
    pub fn app(&self, app: &Name) -> AppDir {
        AppDir(self.apps().join(app.as_str()))
    }
}

/// One app's folder in the [`Home`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AppDir(PathBuf);

impl AppDir {
    /// The folder itself.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder of discovery records and their locks.
    pub fn instances(&self) -> PathBuf {
        self.0.join("instances")
    }

    /// An instance's discovery record.
    pub fn record(&self, instance: &Name) -> PathBuf {
        self.instances().join(format!("{instance}.json"))
    }

    /// The file that an instance's bridge keeps locked while it lives.
    pub fn lock(&self, instance: &Name) -> PathBuf {
        lock_beside(&self.record(instance))
    }

    /// The file that a bridge keeps locked while it clears what ended instances have left.
    pub(super) fn clearing_lock(&self) -> PathBuf {
        self.0.join("clearing.lock")
    }

    /// The instances that have a record or a lock file, sorted.
    pub fn instance_names(&self) -> io::Result<Vec<Name>> {
        let mut names = files::names_in(&self.instances(), ".json")?;
        names.extend(files::names_in(&self.instances(), ".lock")?);
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The folder that is used in place of this one when the app is reached at a URL.
    pub fn of_url(&self, url: &Name) -> Self {
        Self(self.urls().join(url.as_str()))
    }

    /// The folder that holds the folder of each URL at which the app has been reached.
    pub fn urls(&self) -> PathBuf {
        self.0.join("urls")
    }

    /// In a URL's folder, the certificate that `install` got from that URL.
    pub fn certificate(&self) -> PathBuf {
        self.0.join("certificate.pem")
    }

    /// In a URL's folder, the session that one child has left open for the next.
    pub fn spare_session(&self) -> PathBuf {
        self.0.join("session.json")
    }

    /// The folder of the ledgers of hosted servers.
    pub fn servers(&self) -> PathBuf {
        self.0.join("servers")
    }

    /// The folder of catalogs, from which children answer while the app is closed.
    pub fn catalog(&self) -> PathBuf {
        self.0.join("catalog")
    }

    /// The file whose presence says that each external client has rights of its own.
    pub fn per_client(&self) -> PathBuf {
        self.0.join("per-client")
    }

    /// The folder of launch commands.
    pub fn launches(&self) -> PathBuf {
        self.0.join("launch")
    }

    /// The file with the command that starts an instance.
    pub fn launch(&self, instance: &Name) -> PathBuf {
        self.launches().join(format!("{instance}.json"))
    }

    /// The file that exists from a child's launch of an instance until its bridge is up.
    pub fn launch_stamp(&self, instance: &Name) -> PathBuf {
        self.launches().join(format!("{instance}.starting"))
    }

    /// The file that a child keeps locked while it launches an instance.
    pub fn launch_lock(&self, instance: &Name) -> PathBuf {
        lock_beside(&self.launch(instance))
    }

    /// The instances that have a launch command, sorted.
    pub fn launch_names(&self) -> io::Result<Vec<Name>> {
        files::names_in(&self.launches(), ".json")
    }
}

/// The lock file that goes with a record. This takes a path, since `--discovery-file` may name a
/// record outside any home.
pub fn lock_beside(record: &Path) -> PathBuf {
    record.with_extension("lock")
}
