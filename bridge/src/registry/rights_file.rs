//! The file that keeps the user's decisions across restarts.
//!
//! Several instances may share it. So each change reads the file under a lock, and replaces it in one
//! step with only that change made. A change that cannot be saved counts all the same, and is saved
//! with the next one.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gangway_protocol::discovery::lock::Lock;
use gangway_protocol::discovery::{files, resolve};
use gangway_protocol::locked;

use super::decisions::Decisions;
use super::events::EventBus;
use crate::model::event::Event;

const MAX_BYTES: usize = 16 * 1024 * 1024;

/// How long a change waits for the lock while another instance is changing the file.
const LOCK_WAIT: Duration = Duration::from_secs(3);

/// The most unsaved changes that are kept one by one. Beyond that they are merged into one change,
/// which replaces all that the file holds.
const MAX_UNSAVED: usize = 4096;

type Change = Box<dyn Fn(&mut Decisions) + Send>;

pub(crate) struct RightsFile {
    path: PathBuf,
    events: Arc<EventBus>,
    unsaved: Mutex<Vec<Change>>,
    /// The error of the last attempt to use the file, if that attempt failed.
    error: Mutex<Option<String>>,
}

impl RightsFile {
    pub(super) fn new(path: &Path, events: Arc<EventBus>) -> Self {
        // The path is resolved because a change replaces the file, and must not replace a symbolic
        // link to it.
        Self { path: resolve(path), events, unsaved: Mutex::default(), error: Mutex::default() }
    }

    pub(super) fn error(&self) -> Option<String> {
        locked(&self.error).clone()
    }

    /// The decisions as they are now. If the file cannot be used, `Err` holds the unsaved decisions
    /// of this run.
    pub(super) fn read(&self) -> Result<Decisions, Decisions> {
        // The lock comes first. A save between the two would be in neither the content nor `unsaved`.
        let unsaved = locked(&self.unsaved);
        self.decisions(self.load(), &unsaved)
    }

    /// The decisions as they are now, or `None` if the file still has the content `seen`. This
    /// function updates `seen`. Comparing the content costs far less than parsing it, and misses no
    /// change, which comparing the file's date could.
    pub(super) fn read_if_changed(&self, seen: &mut Option<Vec<u8>>) -> Option<Decisions> {
        let unsaved = locked(&self.unsaved);
        let content = self.load();
        let is_plain = unsaved.is_empty() && self.error().is_none();
        let present = content.as_ref().ok().filter(|_| is_plain);
        if present.is_some() && present == seen.as_ref() {
            return None;
        }
        *seen = present.cloned();
        let (Ok(all) | Err(all)) = self.decisions(content, &unsaved);
        Some(all)
    }

    /// Puts one decision into effect, and leaves it to the next [`Self::save`] to write. This does
    /// no I/O.
    pub(super) fn note(&self, change: impl Fn(&mut Decisions) + Send + 'static) {
        locked(&self.unsaved).push(Box::new(change));
    }

    /// Saves one decision.
    pub(super) fn change(&self, change: impl Fn(&mut Decisions) + Send + 'static) {
        self.note(change);
        self.save();
    }

    /// Saves the decisions that are not saved yet. A file that cannot be used is left as it is.
    pub(super) fn save(&self) {
        let mut unsaved = locked(&self.unsaved);
        if unsaved.is_empty() {
            return;
        }
        match self.write(&unsaved) {
            Ok(()) => (*unsaved, *locked(&self.error)) = (Vec::new(), None),
            Err(cause) => self.report(&cause),
        }
        if unsaved.len() > MAX_UNSAVED {
            let (Ok(all) | Err(all)) = self.decisions(self.load(), &unsaved);
            *unsaved = vec![Box::new(move |saved| saved.clone_from(&all))];
        }
    }

    fn decisions(
        &self,
        content: io::Result<Vec<u8>>,
        unsaved: &[Change],
    ) -> Result<Decisions, Decisions> {
        let loaded = content.and_then(parse).inspect_err(|cause| self.report(cause));
        if loaded.is_ok() && unsaved.is_empty() {
            *locked(&self.error) = None;
        }
        loaded.map(|saved| apply(unsaved, saved)).map_err(|_| apply(unsaved, Decisions::default()))
    }

    fn write(&self, changes: &[Change]) -> io::Result<()> {
        let _turn = self.lock()?;
        let content = apply(changes, parse(self.load()?)?).into_content();
        if content.len() > MAX_BYTES {
            return Err(io::Error::other(format!("it would have over {MAX_BYTES} bytes")));
        }
        files::write_durable(&self.path, &content)
    }

    fn load(&self) -> io::Result<Vec<u8>> {
        match files::read_trusted(&self.path, MAX_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Decisions::default().into_content())
            }
            content => content,
        }
    }

    fn lock(&self) -> io::Result<Lock> {
        Lock::acquire_within(&self.path.with_added_extension("lock"), LOCK_WAIT)?
            .ok_or_else(|| io::Error::other("another program keeps it locked"))
    }

    /// Reports to the app that the file cannot be used, unless the last report said the same.
    fn report(&self, cause: &io::Error) {
        let message = format!(
            "cannot use the rights file {}: {cause}; decisions are not kept until the file is mended \
             or removed",
            self.path.display()
        );
        if locked(&self.error).replace(message.clone()).as_ref() != Some(&message) {
            tracing::warn!("{message}");
            self.events.emit(|| Event::FileFailed { message });
        }
    }
}

fn parse(content: Vec<u8>) -> io::Result<Decisions> {
    Decisions::parse(&content).map_err(io::Error::other)
}

fn apply(changes: &[Change], mut decisions: Decisions) -> Decisions {
    changes.iter().for_each(|change| change(&mut decisions));
    decisions
}
