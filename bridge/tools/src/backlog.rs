//! The replies that the app has given for one link, and that the link has not taken yet.
//!
//! An app can answer faster than a client reads. While a link's backlog is over its bound, the app is
//! given no further request of that link, so the replies of queued calls never pile up.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many bytes of replies may wait for a link before the app stops taking its requests.
pub(crate) const MAX_BACKLOG: usize = 8 * 1024 * 1024;

pub(crate) struct Backlog {
    bytes: AtomicUsize,
    on_room: Box<dyn Fn() + Send + Sync>,
}

/// A guard that counts one reply's bytes in the backlog until it is dropped.
pub(crate) struct Held {
    backlog: Arc<Backlog>,
    bytes: usize,
}

impl Backlog {
    /// `on_room` is called whenever the backlog has come back within its bound.
    pub(crate) fn new(on_room: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { bytes: AtomicUsize::new(0), on_room: Box::new(on_room) })
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes.load(Ordering::SeqCst) > MAX_BACKLOG
    }

    pub(crate) fn hold(self: &Arc<Self>, bytes: usize) -> Held {
        self.bytes.fetch_add(bytes, Ordering::SeqCst);
        Held { backlog: self.clone(), bytes }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let before = self.backlog.bytes.fetch_sub(self.bytes, Ordering::SeqCst);
        if before > MAX_BACKLOG && before - self.bytes <= MAX_BACKLOG {
            (self.backlog.on_room)();
        }
    }
}
