//! A session that one child leaves open for the next. Some apps take only one `initialize` in their
//! life, and Gangway's own commands must not use that up.

use std::fs;
use std::path::Path;

use gangway_protocol::discovery::files;
use serde::{Deserialize, Serialize};

use crate::owner;

const MAX_FILE: usize = 1024 * 1024;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Spare {
    pub(super) id: Option<String>,
    /// The JSON text of the result of its `initialize`.
    pub(super) result: String,
}

impl Spare {
    /// Takes the session that is saved at `path`, and removes the file.
    ///
    /// Only the child that removes the file gets the session. Two clients in one session would use
    /// the same ids, and get each other's answers.
    pub(super) fn take(path: &Path) -> Option<Self> {
        let mine = path.with_extension(std::process::id().to_string());
        fs::rename(path, &mine).ok()?;
        let content = files::read_trusted(&mine, MAX_FILE);
        fs::remove_file(&mine).ok()?;
        serde_json::from_slice(&content.ok()?).ok()
    }

    pub(super) fn save(&self, path: &Path) -> std::io::Result<()> {
        owner::check(path)?;
        files::write_atomic(path, &serde_json::to_vec(self)?)
    }
}
