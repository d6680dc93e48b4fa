//! Holds an instance's lock and keeps its discovery record in place.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gangway_protocol::discovery::lock::Lock;
use gangway_protocol::discovery::{AppDir, FolderWatch, Home, Launch, Record, files, leftovers};
use gangway_protocol::{Name, locked};

use super::retry::Retry;
use crate::model::error::Error;

/// How long a relaunched app waits for the earlier process to release the name.
const RELAUNCH_WAIT: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(10);

/// How long `auto` waits for each name. It has to wait at all because a child's probe holds the
/// lock for an instant.
const PROBE_WAIT: Duration = Duration::from_millis(50);

/// The last number that `auto` tries.
const MAX_AUTO: u32 = 256;

pub(crate) struct Publisher(Arc<Files>);

struct Files {
    app: Name,
    instance: Name,
    folder: AppDir,
    /// `None` once the name is released.
    claim: Mutex<Option<Claim>>,
}

struct Claim {
    /// The instance's lock, or `None` where the file system cannot lock.
    lock: Option<Lock>,
    record: Option<Record>,
    launch: Option<Launch>,
    watch: Option<FolderWatch>,
}

impl Publisher {
    /// Takes the instance's name, and removes the record that a crashed bridge left under that
    /// name. For the name `auto`, this takes the first free name out of `default`, `2`, `3` and so
    /// on.
    pub(crate) async fn claim(home: &Home, app: &Name, instance: &Name) -> Result<Self, Error> {
        if instance.as_str() != "auto" {
            return Self::claim_within(home, app, instance, RELAUNCH_WAIT).await;
        }
        let mut claimed =
            Self::claim_within(home, app, &Name::default_instance(), PROBE_WAIT).await;
        for number in 2..=MAX_AUTO {
            if !matches!(claimed, Err(Error::AlreadyRunning { .. })) {
                break;
            }
            claimed = Self::claim_within(home, app, &number.to_string().parse()?, PROBE_WAIT).await;
        }
        claimed
    }

    async fn claim_within(
        home: &Home,
        app: &Name,
        instance: &Name,
        patience: Duration,
    ) -> Result<Self, Error> {
        let (app, instance, folder) = (app.clone(), instance.clone(), home.app(app));
        let files = Files { app, instance, folder, claim: Mutex::default() };
        let lock = files.wait_for_lock(patience).await?;
        let _ = fs::remove_file(files.folder.record(&files.instance));
        let _ = fs::remove_file(files.folder.launch_stamp(&files.instance));
        *locked(&files.claim) = Some(Claim { lock, record: None, launch: None, watch: None });
        clear_leftovers(files.folder.clone());
        Ok(Self(Arc::new(files)))
    }

    pub(crate) fn instance(&self) -> &Name {
        &self.0.instance
    }

    /// Writes the record again with this mode. The record's mode is only for display, so a failure
    /// is just logged.
    pub(crate) fn set_mode(&self, mode: &str) {
        let record = locked(&self.0.claim).as_ref().and_then(|claim| claim.record.clone());
        if let Some(mut record) = record.filter(|record| record.mode.as_deref() != Some(mode)) {
            record.mode = Some(mode.into());
            let _ = self.publish(record).inspect_err(|error| tracing::warn!("{error}"));
        }
    }

    pub(crate) fn app_dir(&self) -> &AppDir {
        &self.0.folder
    }

    pub(crate) fn record_path(&self) -> PathBuf {
        self.0.folder.record(&self.0.instance)
    }

    pub(crate) fn register(&self, launch: Launch) -> Result<(), Error> {
        let mut claim = locked(&self.0.claim);
        let launch = claim.as_mut().ok_or(Error::Closed)?.launch.insert(launch);
        let path = self.0.folder.launch(&self.0.instance);
        launch.write(&path).map_err(|cause| Error::Publish { path, cause })
    }

    /// Creates or removes the file that tells children to keep a separate catalog for each client.
    pub(crate) fn mark_per_client(&self, is_per_client: bool) -> Result<(), Error> {
        let path = self.0.folder.per_client();
        if !is_per_client {
            let _ = fs::remove_file(path);
            return Ok(());
        }
        files::write_atomic(&path, b"").map_err(|cause| Error::Publish { path, cause })
    }

    /// Writes the record and the launch command again, with these workspaces.
    pub(crate) fn set_workspaces(&self, workspaces: &[PathBuf]) -> Result<(), Error> {
        let (record, launch) = {
            let mut claim = locked(&self.0.claim);
            let claim = claim.as_mut().ok_or(Error::Closed)?;
            claim.record.iter_mut().for_each(|it| it.workspaces = workspaces.into());
            claim.launch.iter_mut().for_each(|it| it.workspaces = workspaces.into());
            (claim.record.clone(), claim.launch.clone())
        };
        record.map_or(Ok(()), |record| self.publish(record))?;
        launch.map_or(Ok(()), |launch| self.register(launch))
    }

    /// Writes the record, and writes it again whenever someone deletes it.
    pub(crate) fn publish(&self, record: Record) -> Result<(), Error> {
        let mut claim = locked(&self.0.claim);
        let claim = claim.as_mut().ok_or(Error::Closed)?;
        // An error in making the lock file is ignored here, since writing the record then fails
        // too, with an error of its own.
        if matches!(self.0.keep_lock(claim), Ok(false)) {
            return Err(self.0.already_running());
        }
        let path = self.record_path();
        record.write(&path).map_err(|cause| Error::Publish { path, cause })?;
        claim.record = Some(record);
        match &claim.watch {
            Some(watch) => watch.renew(),
            None => claim.watch = Some(self.0.clone().watch()),
        }
        Ok(())
    }

    /// Removes the record and keeps the name.
    pub(crate) fn withdraw(&self) {
        if let Some(claim) = &mut *locked(&self.0.claim) {
            self.remove_record(claim);
        }
    }

    /// Removes the record and lets go of the name.
    pub(crate) fn release(&self) {
        if let Some(mut claim) = locked(&self.0.claim).take() {
            self.remove_record(&mut claim);
        }
    }

    fn remove_record(&self, claim: &mut Claim) {
        let Some(ours) = claim.record.take() else { return };
        // If the lock file was deleted, another bridge may have taken the name. Its record must not
        // be removed.
        let path = self.record_path();
        let holds_lock = self.0.holds_lock(claim);
        if holds_lock || Record::read(&path).is_ok_and(|record| record.port == ours.port) {
            let _ = fs::remove_file(path);
        }
    }
}

impl Files {
    async fn wait_for_lock(&self, patience: Duration) -> Result<Option<Lock>, Error> {
        let path = self.folder.lock(&self.instance);
        let deadline = Instant::now() + patience;
        loop {
            match Lock::try_acquire(&path) {
                Ok(Some(lock)) if lock.is_at(&path) => return Ok(Some(lock)),
                Ok(_) if Instant::now() < deadline => tokio::time::sleep(RETRY).await,
                Ok(Some(lock)) => return Ok(Some(lock)),
                Ok(None) => return Err(self.already_running()),
                // Go on without a lock. Managed children need no files, and publishing a record
                // reports its own error.
                Err(error) => {
                    tracing::warn!("cannot lock {}: {error}", path.display());
                    return Ok(None);
                }
            }
        }
    }

    fn holds_lock(&self, claim: &Claim) -> bool {
        claim.lock.as_ref().is_some_and(|lock| lock.is_at(&self.folder.lock(&self.instance)))
    }

    /// Takes the lock again if the lock file was deleted. Returns false if another bridge has the
    /// lock now.
    fn keep_lock(&self, claim: &mut Claim) -> io::Result<bool> {
        if claim.lock.is_none() || self.holds_lock(claim) {
            return Ok(true);
        }
        // A child's probe holds the lock for an instant, so one refusal proves nothing.
        for _ in 0..5 {
            if let Some(lock) = Lock::try_acquire(&self.folder.lock(&self.instance))? {
                claim.lock = Some(lock);
                return Ok(true);
            }
            std::thread::sleep(RETRY);
        }
        Ok(false)
    }

    fn watch(self: Arc<Self>) -> FolderWatch {
        let files = vec![self.folder.record(&self.instance), self.folder.lock(&self.instance)];
        let mut retry = Retry::default();
        FolderWatch::of_files(self.folder.instances(), files, move || self.on_change(&mut retry))
    }

    /// Repairs the instance's files after the watch has reported a change. Returns how soon to
    /// check again even if nothing changes.
    fn on_change(&self, retry: &mut Retry) -> Option<Duration> {
        if let Some(left) = retry.wait(Instant::now()) {
            return Some(left);
        }
        let path = self.folder.record(&self.instance);
        let path = path.display();
        match self.repair() {
            Ok(has_repaired) => {
                retry.on_success();
                // A file that was made again needs a new watch, so ask for another call at once.
                has_repaired.then_some(Duration::ZERO)
            }
            Err(error) => {
                if !retry.is_failing() {
                    tracing::warn!("cannot restore {path}: {error}; this is tried until it works");
                }
                let pause = retry.on_failure(Instant::now());
                tracing::debug!("the next try at {path} is in {pause:?}");
                Some(pause)
            }
        }
    }

    /// Makes the lock file and the record again if they are gone. Returns whether either was gone.
    fn repair(&self) -> io::Result<bool> {
        let mut claim = locked(&self.claim);
        let Some(claim) = claim.as_mut() else { return Ok(false) };
        let has_lost_lock = claim.lock.is_some() && !self.holds_lock(claim);
        if has_lost_lock && !(self.keep_lock(claim)? && self.holds_lock(claim)) {
            return Err(io::Error::other("another bridge has taken the instance's name"));
        }
        let path = self.folder.record(&self.instance);
        let is_gone =
            fs::symlink_metadata(&path).is_err_and(|e| e.kind() == io::ErrorKind::NotFound);
        let Some(record) = claim.record.as_ref().filter(|_| is_gone) else {
            return Ok(has_lost_lock);
        };
        record.write(&path)?;
        tracing::info!("{} was deleted; wrote it again", path.display());
        Ok(true)
    }

    fn already_running(&self) -> Error {
        Error::AlreadyRunning { app: self.app.to_string(), instance: self.instance.to_string() }
    }
}

/// Clears the files of instances that have ended. A thread of its own does that, so that the app's
/// start does not wait.
fn clear_leftovers(folder: AppDir) {
    if !leftovers::may_be_many(&folder) {
        return;
    }
    let clear = move || match leftovers::clear(&folder) {
        Ok(0) => {}
        Ok(count) => tracing::info!("cleared the files of {count} instances that have ended"),
        Err(error) => tracing::debug!("cannot clear the files of ended instances: {error}"),
    };
    let _ = std::thread::Builder::new().name("gangway-clear".into()).spawn(clear);
}
