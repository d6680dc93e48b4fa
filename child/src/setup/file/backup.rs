//! A config's old content, saved in the Gangway home. A backup beside the config could carry its
//! API keys into a repository.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use gangway_protocol::discovery::{Home, files};
use sha2::{Digest, Sha256};
use tempfile::TempPath;

use super::access;

const KEPT: usize = 10;

/// One backup file. It is removed on drop unless `keep` is called, so that an attempt that changes
/// nothing pushes out no older backup.
pub(crate) struct Backup(TempPath);

impl Backup {
    pub(crate) fn save(home: &Home, config: &Path, content: &[u8]) -> io::Result<Self> {
        let digest = hex::encode(&Sha256::digest(config.as_os_str().as_encoded_bytes())[..4]);
        let name = config.file_name().unwrap_or_default().to_string_lossy();
        let folder = home.backups().join(format!("{}-{digest}", name.trim_matches('.')));
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros();
        let path = folder.join(format!("{time}.bak"));
        files::create_dir(&folder)?;
        access::stop_inheritance(&folder)?;
        files::write_atomic(&path, content)?;
        TempPath::try_from_path(path).map(Self)
    }

    /// Waits until the backup is on the disk.
    pub(super) fn sync(&self) -> io::Result<()> {
        File::options().write(true).open(&self.0)?.sync_all()
    }

    /// Removes the oldest backups of the same config, and returns the path of this one.
    pub(crate) fn keep(mut self) -> PathBuf {
        self.0.disable_cleanup(true);
        let path = self.0.to_path_buf();
        let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok());
        let mut others: Vec<_> =
            entries.into_iter().flatten().flatten().map(|it| it.path()).collect();
        others.retain(|other| *other != path);
        others.sort();
        for old in others.iter().rev().skip(KEPT - 1) {
            let _ = fs::remove_file(old);
        }
        path
    }
}
