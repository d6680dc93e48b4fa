//! The files that `--config` has put an app in, so that `uninstall` and `--refresh` find them again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use gangway_protocol::Name;
use gangway_protocol::discovery::{Home, files};
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::clients::{self, OTHER};
use super::held::patiently;

/// Beyond this many files, the oldest is forgotten.
const MAX_FILES: usize = 1000;
const MAX_BYTES: usize = 8 * 1024 * 1024;

pub(super) struct Remembered {
    path: PathBuf,
    files: Vec<File>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct File {
    path: PathBuf,
    /// The client whose form the entry has.
    client: String,
}

impl Remembered {
    pub(super) fn load(home: &Home, app: &Name) -> anyhow::Result<Self> {
        let path = home.named_configs(app);
        let files = match files::read_trusted(&path, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            content => content.and_then(|content| Ok(serde_json::from_slice(&content)?)),
        };
        let remedy = || {
            format!("Correct or delete {}, the list of files that --config named", path.display())
        };
        Ok(Self { files: files.with_context(remedy)?, path })
    }

    pub(super) fn files(&self) -> Vec<(&'static Client, PathBuf)> {
        let form = |file: &File| clients::named(&file.client).unwrap_or(&OTHER);
        self.files.iter().map(|file| (form(file), file.path.clone())).collect()
    }

    /// Notes whether a file has an entry of the app in this client's form.
    pub(super) fn note(&mut self, client: &Client, path: &Path, has_entry: bool) -> io::Result<()> {
        let file = File { path: path.into(), client: client.name.into() };
        if self.files.contains(&file) == has_entry {
            return Ok(());
        }
        let others = self.files.iter().filter(|other| **other != file).cloned();
        let mut files: Vec<_> = others.chain(has_entry.then(|| file.clone())).collect();
        files.drain(..files.len().saturating_sub(MAX_FILES));
        match files.is_empty() {
            true => patiently(|| fs::remove_file(&self.path))?,
            false => files::write_atomic(&self.path, &serde_json::to_vec_pretty(&files)?)?,
        }
        self.files = files;
        Ok(())
    }
}
