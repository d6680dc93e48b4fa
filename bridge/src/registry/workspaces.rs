//! The folders that the app has open.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gangway_protocol::discovery::resolve;
use gangway_protocol::locked;

#[derive(Default)]
pub(crate) struct Workspaces(Mutex<Arc<[PathBuf]>>);

impl Workspaces {
    /// Replaces the open folders. Each is kept in two spellings: as it is given, and with its
    /// symbolic links resolved. A child that cannot see the folder uses the first, and any other
    /// child the second.
    pub(crate) fn set(&self, folders: &[PathBuf]) {
        let spellings = folders.iter().flat_map(|folder| [folder.clone(), resolve(folder)]);
        let mut open: Vec<_> = spellings.collect();
        open.sort();
        open.dedup();
        *locked(&self.0) = open.into();
    }

    pub(crate) fn open(&self) -> Arc<[PathBuf]> {
        locked(&self.0).clone()
    }
}
