//! What the sifter has learned about the way that a server logs.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

/// A kind of log that a server writes on stdout, and that looks like a message from the server.
#[derive(Clone, Copy)]
pub(super) enum Logs {
    /// Messages behind a label.
    BehindLabels,
    /// Replies that are not the true ones, beside text that is no label.
    DraftsBesideText,
    /// The client's requests, each on a line of its own.
    Requests,
    /// The client's answers, each on a line of its own.
    Answers,
}

/// What one link has learned of its server. Clones share it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shown(Arc<OnceLock<Arc<AtomicU8>>>);

impl Shown {
    /// Shares all that is learned with `other`, which belongs to the same program. Call this before
    /// the server's first output.
    pub(crate) fn share_with(&self, other: &Self) {
        let _ = self.0.set(other.bits().clone());
    }

    pub(super) fn has(&self, logs: Logs) -> bool {
        self.0.get().is_some_and(|bits| bits.load(Ordering::Relaxed) & (1 << logs as u8) != 0)
    }

    pub(super) fn add(&self, logs: Logs) {
        self.bits().fetch_or(1 << logs as u8, Ordering::Relaxed);
    }

    fn bits(&self) -> &Arc<AtomicU8> {
        self.0.get_or_init(Arc::default)
    }
}
