//! Tells when the content of a folder may have changed, even if it does not exist yet.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

/// How often to report a possible change when the system cannot watch the folder.
const POLL: Duration = Duration::from_millis(500);

/// How many levels above the folder are watched too, so that moving the home is noticed.
const PARENTS: usize = 3;

/// Whether the system can watch a file without reporting on its neighbours. Where it cannot, the
/// folder is watched, and the events are filtered by name.
const WATCHES_FILES: bool = cfg!(target_os = "linux");

/// Watches a folder until it is dropped.
#[derive(Debug)]
pub struct FolderWatch {
    stopped: Arc<AtomicBool>,
    wake: SyncSender<()>,
}

impl FolderWatch {
    /// Calls `changed` from another thread: once when the watch is in place, and after each
    /// change. Where watching fails, as with exhausted inotify limits, it is called twice a second.
    pub fn start(folder: PathBuf, changed: impl Fn() + Send + 'static) -> Self {
        Self::spawn(Watched { folder, only: None }, move || {
            changed();
            None
        })
    }

    /// Like [`Self::start`], but watches only for the loss of some `files` in the folder, so that a
    /// change to any other file costs nothing. `changed` may return how soon to call it again at
    /// the latest.
    ///
    /// A file that is missing cannot be watched. So after making one of the files, renew the watch,
    /// either by returning a time from `changed` or with [`Self::renew`].
    pub fn of_files(
        folder: PathBuf,
        files: Vec<PathBuf>,
        changed: impl FnMut() -> Option<Duration> + Send + 'static,
    ) -> Self {
        Self::spawn(Watched { folder, only: Some(files) }, changed)
    }

    /// Sets the watch up again, and makes it call `changed`.
    pub fn renew(&self) {
        let _ = self.wake.try_send(());
    }

    fn spawn(watched: Watched, changed: impl FnMut() -> Option<Duration> + Send + 'static) -> Self {
        let stopped = Arc::new(AtomicBool::new(false));
        let (wake, woken) = mpsc::sync_channel(1);
        let watch = Self { stopped: stopped.clone(), wake: wake.clone() };
        let run = move || run(&watched, &stopped, wake, &woken, changed);
        if let Err(error) = std::thread::Builder::new().name("gangway-watch".into()).spawn(run) {
            tracing::warn!("cannot watch for changes: {error}");
        }
        watch
    }
}

impl Drop for FolderWatch {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        self.renew();
    }
}

struct Watched {
    folder: PathBuf,
    /// The files in it that matter, unless all do.
    only: Option<Vec<PathBuf>>,
}

fn run(
    watched: &Watched,
    stopped: &AtomicBool,
    wake: SyncSender<()>,
    woken: &Receiver<()>,
    mut changed: impl FnMut() -> Option<Duration>,
) {
    let (mut watcher, mut paths) = (watched.watcher(wake), Vec::new());
    let mut was_armed = true;
    while !stopped.load(Ordering::SeqCst) {
        let armed = watcher.as_mut().is_ok_and(|watcher| watched.arm(watcher, &mut paths));
        if std::mem::replace(&mut was_armed, armed) && !armed {
            tracing::info!("cannot watch {}; polling it", watched.folder.display());
        }
        let limit = changed().into_iter().chain((!armed).then_some(POLL)).min();
        // `FolderWatch` holds a sender until it has set `stopped`, so an error here ends the loop.
        let _ = match limit {
            None => woken.recv().map_err(RecvTimeoutError::from),
            Some(limit) => woken.recv_timeout(limit),
        };
    }
}

impl Watched {
    fn watcher(&self, wake: SyncSender<()>) -> notify::Result<RecommendedWatcher> {
        // Paths are compared by name, since macOS may report them with symbolic links resolved.
        let files = self.only.iter().flatten().filter_map(|file| file.file_name());
        let names: Vec<OsString> = self.folder.iter().chain(files).map(Into::into).collect();
        let whole = self.folder.file_name().filter(|_| self.only.is_none()).map(OsString::from);
        let matters = move |path: &Path| {
            path.file_name().is_none_or(|name| names.iter().any(|known| known == name))
                || path.parent().and_then(Path::file_name) == whole.as_deref()
        };
        let handler = move |event: notify::Result<notify::Event>| {
            let paths = event.map(|event| event.paths).unwrap_or_default();
            if paths.is_empty() || paths.iter().any(|path| matters(path)) {
                let _ = wake.try_send(());
            }
        };
        // Leaving out access events keeps our own reads from waking us.
        RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE))
    }

    /// Watches the folder and its parents as far as they exist. Returns whether that worked.
    fn arm(&self, watcher: &mut RecommendedWatcher, paths: &mut Vec<PathBuf>) -> bool {
        // A folder may have been replaced since it was watched, so every watch is made anew.
        for path in paths.drain(..) {
            let _ = watcher.unwatch(&path);
        }
        let files = self.only.as_deref().filter(|_| WATCHES_FILES);
        let ancestors: Vec<_> = self.folder.ancestors().collect();
        let top = ancestors.iter().skip(PARENTS).position(|path| path.is_dir());
        let top = top.map_or(ancestors.len() - 1, |at| at + PARENTS);
        // From the top down, so that a folder that appears meanwhile is seen by its parent's watch.
        let folders = ancestors[usize::from(files.is_some())..=top].iter().rev().copied();
        let files = files.into_iter().flatten().map(PathBuf::as_path).filter(|path| path.is_file());
        for path in folders.take_while(|path| path.is_dir()).chain(files) {
            if watcher.watch(path, RecursiveMode::NonRecursive).is_err() {
                return false;
            }
            paths.push(path.to_path_buf());
        }
        !paths.is_empty()
    }
}
