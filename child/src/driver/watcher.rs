//! Notices when an app's discovery files have changed since the last attempt to reach it.

use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use gangway_protocol::discovery::FolderWatch;
use tokio::sync::mpsc::{self, Receiver};

use super::clock::Clock;
use crate::reach::scan::{Scan, Source};

/// How long changes are left alone after a scan: `PAUSE_EACH` for each instance beyond `FEW`, and
/// `MAX_PAUSE` at most. A scan reads the files of every instance, so many instances that start
/// together must not each cause one.
const PAUSE_EACH: Duration = Duration::from_millis(10);
const FEW: usize = 8;
const MAX_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Watcher {
    watch: Option<(FolderWatch, Receiver<()>)>,
    /// The fingerprint of the files as the last attempt read them. The system also reports events
    /// that change nothing, and those must not cut a back-off short.
    attempted: u64,
    paused_until: Option<Instant>,
    clock: Clock,
}

impl Watcher {
    /// Starts to watch, unless it does so already.
    pub(super) fn start(&mut self, source: &Source, cx: &Context<'_>) {
        if self.watch.is_none() {
            let (sender, receiver) = mpsc::channel(1);
            let changed = move || _ = sender.try_send(());
            self.watch = Some((FolderWatch::start(source.watched_folder(), changed), receiver));
            // The new channel has to be polled once before it can wake the task.
            cx.waker().wake_by_ref();
        }
    }

    /// Stops watching and frees the system's watch, since a user gets only so many for all programs
    /// together.
    pub(super) fn stop(&mut self) {
        self.watch = None;
        self.clock = Clock::default();
    }

    pub(super) fn is_running(&self) -> bool {
        self.watch.is_some()
    }

    /// Records the files that an attempt is about to use.
    pub(super) fn note_attempt(&mut self, scan: &Scan) {
        self.attempted = scan.fingerprint();
        self.paused_until = end_of_pause(scan);
    }

    /// Whether an event has come after which the files differ from those of the last attempt.
    pub(super) fn poll_changed(&mut self, source: &Source, cx: &mut Context<'_>) -> bool {
        let Some((_, events)) = &mut self.watch else { return false };
        while self.paused_until.is_none() || self.clock.poll_due(cx, self.paused_until) {
            self.paused_until = None;
            let Poll::Ready(Some(())) = events.poll_recv(cx) else { break };
            let scan = source.scan();
            if scan.fingerprint() != self.attempted {
                return true;
            }
            self.paused_until = end_of_pause(&scan);
        }
        false
    }
}

fn end_of_pause(scan: &Scan) -> Option<Instant> {
    let many = scan.instances().skip(FEW).count() as u32;
    (many > 0).then(|| Instant::now() + MAX_PAUSE.min(PAUSE_EACH * many))
}
