//! Writes down what a host has spawned, in case the host is killed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use std::{fs, io};

use gangway_protocol::discovery::files;
use gangway_protocol::link::handshake::Nonce;
use gangway_protocol::locked;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::file::{LedgerFile, VERSION};
use super::reap;
use crate::liveness::group::Group;
use crate::liveness::members::Members;
use crate::liveness::process::Process;
use crate::liveness::{Tree, os};

#[derive(Debug)]
pub(crate) struct Ledger {
    folder: PathBuf,
    file: PathBuf,
    opened: Instant,
    groups: Mutex<Vec<Weak<Group>>>,
    saved: Arc<tokio::sync::Mutex<Saved>>,
}

#[derive(Debug, Default)]
struct Saved {
    /// When the last write began. `listed` is the same for the last write that took a new listing
    /// of the processes.
    began: Option<Instant>,
    listed: Option<Instant>,
    servers: Vec<Members>,
    failed: bool,
}

impl Ledger {
    pub(crate) fn new(folder: PathBuf) -> Self {
        let name = format!("{}-{}.json", std::process::id(), &Nonce::generate().as_str()[..16]);
        let (groups, saved) = Default::default();
        Self { file: folder.join(name), folder, opened: Instant::now(), groups, saved }
    }

    /// Adds a tree, and returns an endless future that keeps its entry up to date.
    ///
    /// The system does not report forks, so the tree's processes are listed again after each sign
    /// of `activity`.
    pub(crate) fn keep<'a>(
        self: &'a Arc<Self>,
        tree: &Tree,
        activity: &'a Notify,
    ) -> impl Future<Output = ()> + use<'a> {
        locked(&self.groups).push(Arc::downgrade(tree.group()));
        async move {
            self.save().await;
            loop {
                // All servers use the same ticks, and so share one listing.
                let tick = self.opened + Duration::from_secs(self.opened.elapsed().as_secs() + 1);
                sleep_until(tick).await;
                self.save_since(tick, true).await;
                activity.notified().await;
            }
        }
    }

    /// Writes down which trees there are. This does not list the machine's processes again, since
    /// the cost of that grows with their number.
    pub(crate) async fn save(self: &Arc<Self>) {
        self.save_since(Instant::now(), false).await;
    }

    pub(crate) async fn reap(&self) -> usize {
        reap::all(&self.folder).await
    }

    async fn save_since(self: &Arc<Self>, time: Instant, list: bool) {
        // The thread holds the lock, so that writes stay in order even if this future is dropped.
        let (mut saved, ledger) = (self.saved.clone().lock_owned().await, self.clone());
        if (if list { saved.listed } else { saved.began }) > Some(time) {
            return;
        }
        let write = tokio::task::spawn_blocking(move || {
            saved.began = Some(Instant::now());
            if list {
                saved.listed = saved.began;
            }
            let written = ledger.write(&mut saved.servers, list);
            if let (Err(error), false) = (&written, saved.failed) {
                tracing::warn!(
                    "cannot write {}: {error}; if this process is killed, its servers may stay",
                    ledger.file.display()
                );
            }
            saved.failed = written.is_err();
        });
        let _ = write.await;
    }

    fn write(&self, on_disk: &mut Vec<Members>, list: bool) -> io::Result<()> {
        let groups = {
            let mut groups = locked(&self.groups);
            groups.retain(|group| group.strong_count() > 0);
            groups.clone()
        };
        if list {
            let listing = os::list_processes()?;
            groups.iter().filter_map(Weak::upgrade).for_each(|group| group.update(&listing));
        }
        let servers: Vec<_> =
            groups.iter().filter_map(Weak::upgrade).map(|group| group.last_listed()).collect();
        if servers.is_empty() {
            let _ = fs::remove_file(&self.file);
            *on_disk = servers;
        } else if servers != *on_disk || !self.file.exists() {
            let owner = Process::find(std::process::id())?;
            let file = LedgerFile { version: VERSION, scope: os::scope()?, owner, servers };
            files::write_atomic(&self.file, &serde_json::to_vec(&file)?)?;
            *on_disk = file.servers;
        }
        Ok(())
    }
}
