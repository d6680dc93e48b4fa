//! Reads an app's discovery files and says where to dial, or why not.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_protocol::Name;
use gangway_protocol::discovery::lock::{self, Liveness};
use gangway_protocol::discovery::{AppDir, ReadError, Record, lock_beside, resolve};
use sha2::{Digest, Sha256};

use super::client_workspace::ClientWorkspace;
use super::dial::DialError;
use super::instance::{Choice, Instance};
use super::unreachable::{Cause, Unreachable, UnreachableKind};

/// How long an app that is ending may hold its lock after its port has closed.
const LAST_MOMENT: Duration = Duration::from_millis(100);

/// Where an external child looks for its app.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub(crate) folder: AppDir,
    /// The one record to read, in place of those in the folder.
    pub(crate) file: Option<PathBuf>,
    pub(crate) client_workspace: ClientWorkspace,
}

/// All of an app's instances at one moment.
#[derive(Debug)]
pub(crate) struct Scan {
    instances: Vec<InstanceFiles>,
    /// Why the folder could not be listed.
    error: Option<Arc<io::Error>>,
}

/// What one instance's record and lock said at one moment.
#[derive(Debug)]
pub(crate) struct InstanceFiles {
    pub(crate) instance: Instance,
    pub(crate) record_path: PathBuf,
    pub(crate) record: RecordState,
    pub(crate) liveness: Liveness,
}

#[derive(Debug)]
pub(crate) enum RecordState {
    Missing,
    Unusable(Arc<ReadError>),
    Usable(Endpoint),
}

/// A valid record, and the address that it gives.
#[derive(Debug)]
pub(crate) struct Endpoint {
    pub(crate) record: Record,
    pub(crate) address: SocketAddr,
}

impl Source {
    /// The folder whose changes matter.
    pub(crate) fn watched_folder(&self) -> PathBuf {
        let beside_file = self.file.as_deref().and_then(Path::parent).map(Path::to_owned);
        beside_file.unwrap_or_else(|| self.folder.instances())
    }

    /// The instance name that is made up for `--discovery-file`. It keeps that file's catalog apart
    /// from the others.
    pub(crate) fn file_instance(&self) -> Option<Name> {
        let digest = Sha256::digest(self.file.as_ref()?.as_os_str().as_encoded_bytes());
        format!("file-{}", hex::encode(&digest[..4])).parse().ok()
    }

    pub(crate) fn scan(&self) -> Scan {
        match (&self.file, self.file_instance()) {
            (Some(path), Some(name)) => {
                Scan { instances: vec![InstanceFiles::read(name, path.clone())], error: None }
            }
            _ => Scan::of(&self.folder),
        }
    }
}

impl Scan {
    /// Reads every instance that has a record or a lock in an app's folder.
    pub(crate) fn of(app: &AppDir) -> Self {
        let read = |name: Name| InstanceFiles::read(name.clone(), app.record(&name));
        match app.instance_names() {
            Ok(names) => Self { instances: names.into_iter().map(read).collect(), error: None },
            Err(error) => Self { instances: Vec::new(), error: Some(Arc::new(error)) },
        }
    }

    /// The instances, in the order of their names.
    pub(crate) fn instances(&self) -> impl Iterator<Item = &InstanceFiles> {
        self.instances.iter()
    }

    /// The instances that may be running.
    pub(crate) fn live(&self) -> impl Iterator<Item = &InstanceFiles> {
        self.instances().filter(|files| files.may_be_live())
    }

    /// The names and workspaces of the instances that may be running.
    pub(crate) fn running(&self) -> Vec<Instance> {
        self.live().map(|files| files.instance.clone()).collect()
    }

    /// A hash of the files' state, which changes whenever another attempt could end differently.
    pub(crate) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.error.as_ref().map(ToString::to_string).hash(&mut hasher);
        for files in &self.instances {
            (&files.instance, files.may_be_live()).hash(&mut hasher);
            std::mem::discriminant(&files.record).hash(&mut hasher);
            match &files.record {
                RecordState::Missing => {}
                RecordState::Unusable(error) => error.to_string().hash(&mut hasher),
                RecordState::Usable(Endpoint { record, address }) => {
                    (address, record.token.expose()).hash(&mut hasher);
                }
            }
        }
        hasher.finish()
    }

    /// The instance to dial, and where it listens.
    pub(crate) fn choose(
        &self,
        source: &Source,
        choice: &Choice,
    ) -> Result<(&InstanceFiles, &Endpoint), Unreachable> {
        if let Some(error) = self.error.clone() {
            let folder = source.folder.instances();
            return Err(Cause::UnreadableFolder { folder, error }.into());
        }
        let Some(files) = self.find(&source.client_workspace, choice)? else {
            let name = choice.name().cloned().unwrap_or_else(Name::default_instance);
            let cause = Cause::NotRunning { record: source.folder.record(&name) };
            return Err(self.offer_others(&name, cause.into()));
        };
        let endpoint =
            files.endpoint().map_err(|failure| self.offer_others(&files.instance.name, failure))?;
        match choice {
            Choice::Pinned(before) if !choice.admits(&files.instance, &source.client_workspace) => {
                Err(self.ask_for_choice(Cause::Moved { before: before.clone() }))
            }
            _ => Ok((files, endpoint)),
        }
    }

    /// The instance that `choice` means, whether or not it can be dialled.
    fn find(
        &self,
        client_workspace: &ClientWorkspace,
        choice: &Choice,
    ) -> Result<Option<&InstanceFiles>, Unreachable> {
        if let Some(name) = choice.name() {
            return Ok(self.instances().find(|files| files.instance.name == *name));
        }
        if self.live().next().is_none() {
            return Ok(self
                .instances()
                .find(|files| !matches!(files.record, RecordState::Missing)));
        }
        let chosen = choice.choose(client_workspace, self.live().map(|files| &files.instance));
        let found = self.live().find(|files| Some(&files.instance) == chosen);
        // An instance whose record cannot be read may have a closer workspace.
        let all_known = self.live().count() == 1 || self.live().all(|one| one.usable().is_some());
        let has_it_open = |files: &InstanceFiles| {
            client_workspace.folders.iter().all(|folder| files.instance.workspaces.contains(folder))
        };
        match found.filter(|files| all_known || has_it_open(files)) {
            None => Err(self.ask_for_choice(Cause::Undecided {
                client_workspace: client_workspace.clone(),
                has_unpublished: self.live().any(|it| matches!(it.record, RecordState::Missing)),
            })),
            found => Ok(found),
        }
    }

    fn ask_for_choice(&self, cause: Cause) -> Unreachable {
        let title = self.live().find_map(InstanceFiles::usable).map(|record| &*record.title);
        Unreachable::from(cause).with_alternatives(self.running()).with_title(title)
    }

    /// Returns the `failure` of one instance. If that instance is closed while others run, it
    /// returns a failure that offers those instead.
    pub(crate) fn offer_others(&self, instance: &Name, failure: Unreachable) -> Unreachable {
        let others: Vec<_> = self.live().filter(|files| files.instance.name != *instance).collect();
        if failure.kind() != UnreachableKind::Absent || others.is_empty() {
            return failure;
        }
        let title = others.iter().find_map(|files| files.usable()).map(|record| &*record.title);
        Unreachable::from(Cause::InstanceClosed { instance: instance.clone() })
            .with_title(failure.title().or(title))
            .with_alternatives(others.iter().map(|files| files.instance.clone()).collect())
    }
}

impl InstanceFiles {
    fn read(name: Name, record_path: PathBuf) -> Self {
        // The record is read before the lock is probed. A bridge takes the lock before it publishes
        // its record, so in this order a new record is never mistaken for a stale one.
        let read = Record::read(&record_path);
        let liveness = lock::probe(&lock_beside(&record_path));
        let folders = read.iter().flat_map(|record| &record.workspaces);
        let instance = Instance { name, workspaces: folders.map(|path| resolve(path)).collect() };
        let record = match read.and_then(|record| Ok((record.address()?, record))) {
            Ok((address, record)) => RecordState::Usable(Endpoint { record, address }),
            Err(ReadError::Missing) => RecordState::Missing,
            Err(error) => RecordState::Unusable(Arc::new(error)),
        };
        Self { instance, record_path, record, liveness }
    }

    /// The record if it is valid, even if it is stale.
    pub(crate) fn usable(&self) -> Option<&Record> {
        match &self.record {
            RecordState::Usable(endpoint) => Some(&endpoint.record),
            RecordState::Missing | RecordState::Unusable(_) => None,
        }
    }

    /// Whether a bridge may be behind these files.
    pub(crate) fn may_be_live(&self) -> bool {
        match self.liveness {
            Liveness::Alive => true,
            Liveness::Dead => false,
            Liveness::Unknown => !matches!(self.record, RecordState::Missing),
        }
    }

    /// Explains why this instance could not be dialled.
    ///
    /// A refused connection normally means that the app is gone. But if the app still holds its
    /// lock a moment later, and has the same port, this process is cut off from it.
    pub(crate) async fn explain(&self, error: DialError) -> Cause {
        let (record, error) = (self.record_path.clone(), Arc::new(error));
        if self.liveness == Liveness::Alive && (error.is_refusal() || error.is_barred()) {
            tokio::time::sleep(LAST_MOMENT).await;
            let now = Self::read(self.instance.name.clone(), record.clone());
            let port = |files: &Self| files.usable().map(|record| record.port);
            if now.liveness == Liveness::Alive && port(&now) == port(self) {
                return Cause::CutOff(error);
            }
        }
        Cause::Dial { record, error }
    }

    /// Where to dial this instance, or why it cannot be dialled.
    pub(crate) fn endpoint(&self) -> Result<&Endpoint, Unreachable> {
        let (record, may_be_live) = (self.record_path.clone(), self.may_be_live());
        let cause = match &self.record {
            RecordState::Usable(endpoint) if may_be_live => return Ok(endpoint),
            RecordState::Usable(_) => Cause::StaleRecord { record },
            RecordState::Missing if may_be_live => Cause::Unpublished { record },
            RecordState::Missing => Cause::NotRunning { record },
            RecordState::Unusable(error) => {
                Cause::UnusableRecord { record, error: error.clone(), may_be_live }
            }
        };
        Err(Unreachable::from(cause).with_title(self.usable().map(|record| &*record.title)))
    }
}
