//! The file in which each call gets one line. A thread of its own writes it, so that a slow or full
//! disk holds up no call.

#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod line;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use gangway_protocol::discovery::files;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::line::{Arguments, Line};
use crate::model::event::{Call, Event};
use crate::registry::events::EventBus;

/// A history file that reaches this size is renamed to end in `.old`, and replaces the earlier file
/// of that name.
const MAX_FILE: u64 = 16 * 1024 * 1024;

/// How many bytes of lines may wait for the disk. Further lines are dropped and counted.
const MAX_WAITING: u32 = 32 * 1024 * 1024;

/// How many lines one write takes, which bounds how far a file passes its limit.
const BATCH: usize = 128;

/// How long a closing bridge waits for the disk.
const LAST_WAIT: Duration = Duration::from_millis(400);

pub(crate) struct History {
    instance: String,
    lines: mpsc::Sender<(String, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
    /// How many calls have been left out of the history since its last line.
    missed: Arc<AtomicU64>,
}

struct Writer {
    path: PathBuf,
    missed: Arc<AtomicU64>,
    events: Arc<EventBus>,
    has_failed: bool,
}

impl History {
    pub(crate) fn start(
        path: PathBuf,
        instance: String,
        events: Arc<EventBus>,
    ) -> io::Result<Self> {
        let ((lines, waiting), missed) = (mpsc::channel(), Arc::<AtomicU64>::default());
        let writer = Writer { path, missed: missed.clone(), events, has_failed: false };
        std::thread::Builder::new().name("gangway-history".into()).spawn(|| writer.run(waiting))?;
        Ok(Self { instance, lines, room: Arc::new(Semaphore::new(MAX_WAITING as usize)), missed })
    }

    pub(crate) fn add(&self, call: &Call, arguments: &Arguments) {
        let missed = self.missed.swap(0, Ordering::Relaxed);
        let line = Line::new(call, arguments, &self.instance, missed).to_text();
        match self.room.clone().try_acquire_many_owned(line.len() as u32) {
            Ok(room) => _ = self.lines.send((line, room)),
            Err(_) => _ = self.missed.fetch_add(missed + 1, Ordering::Relaxed),
        }
    }

    /// Gives the lines that wait a moment to be written.
    pub(crate) async fn finish(&self) {
        let _ = tokio::time::timeout(LAST_WAIT, self.room.acquire_many(MAX_WAITING)).await;
    }
}

impl Writer {
    fn run(mut self, waiting: mpsc::Receiver<(String, OwnedSemaphorePermit)>) {
        while let Ok(first) = waiting.recv() {
            let batch: Vec<_> = [first].into_iter().chain(waiting.try_iter()).take(BATCH).collect();
            // A full disk may have cut the last line short, so start on a new line after a failure.
            let start = if self.has_failed { "\n" } else { "" };
            let text: String = [start].into_iter().chain(batch.iter().map(|it| &*it.0)).collect();
            match append(&self.path, &text) {
                Ok(()) => self.has_failed = false,
                Err(cause) => {
                    let lost = batch.iter().map(|(line, _)| 1 + line::missed_before(line)).sum();
                    self.missed.fetch_add(lost, Ordering::Relaxed);
                    self.report(&cause);
                }
            }
        }
    }

    fn report(&mut self, cause: &io::Error) {
        if !std::mem::replace(&mut self.has_failed, true) {
            let message = format!(
                "cannot write the history {}: {cause}; calls are left out of it until it can be \
                 written, so check that the disk has room, and that the path names a file which \
                 this user may write, in a folder which this user may write",
                self.path.display()
            );
            tracing::warn!("{message}");
            self.events.emit(|| Event::FileFailed { message });
        }
    }
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    let [old, lock] = ["old", "lock"].map(|ending| path.with_added_extension(ending));
    files::append_rolling(path, text, MAX_FILE, &old, &lock)
}
