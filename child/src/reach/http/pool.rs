//! The idle connections to the app.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gangway_protocol::locked;

use super::connection::Connection;

/// How long a connection may be idle and still be used again. Servers close an idle one after some
/// seconds, and a call that met that close would have to be reported as one that may have run.
const REUSE_FOR: Duration = Duration::from_secs(1);

const SWEEP_EVERY: Duration = Duration::from_millis(100);

/// How many idle connections are kept.
const MAX_IDLE: usize = 64;

#[derive(Default)]
pub(super) struct Pool {
    idle: Mutex<Vec<(Instant, Connection)>>,
    is_sweeping: AtomicBool,
    newcomers: Arc<()>,
    /// Set once the app has closed a connection that it had promised to keep open. Each request
    /// then gets a new connection, since a call that met such a close would fail with the delivery
    /// `unknown`.
    is_distrusted: AtomicBool,
}

impl Pool {
    /// A kept connection that is still open.
    pub(super) fn take(&self) -> Option<Connection> {
        loop {
            let (since, connection) = locked(&self.idle).pop()?;
            if since.elapsed() >= REUSE_FOR {
                continue;
            } else if connection.is_quiet() {
                return Some(connection);
            }
            self.distrust();
        }
    }

    pub(super) fn distrust(&self) {
        self.is_distrusted.store(true, Ordering::Relaxed);
        locked(&self.idle).clear();
    }

    /// Empties the pool for a new link, and trusts the app again, since it may have closed its
    /// connections only because it quit.
    pub(super) fn reset(&self) {
        self.is_distrusted.store(false, Ordering::Relaxed);
        locked(&self.idle).clear();
    }

    pub(super) fn keep(self: &Arc<Self>, connection: Connection) {
        if self.is_distrusted.load(Ordering::Relaxed) {
            return;
        }
        let mut idle = locked(&self.idle);
        if idle.len() < MAX_IDLE && connection.is_free() {
            idle.push((Instant::now(), connection));
        }
        if !self.is_sweeping.swap(true, Ordering::Relaxed) {
            tokio::spawn(self.clone().sweep());
        }
    }

    /// Returns a guard to hold while a new connection waits for its first response. While any is
    /// held, idle connections are closed early.
    pub(super) fn newcomer(&self) -> Arc<()> {
        self.newcomers.clone()
    }

    /// Closes connections that have been idle too long, until none is left. A server with one
    /// thread serves no other connection while it has an idle one, so idle ones are closed almost
    /// at once if a new one waits.
    async fn sweep(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let mut idle = locked(&self.idle);
            let limit =
                if Arc::strong_count(&self.newcomers) > 1 { SWEEP_EVERY / 2 } else { REUSE_FOR };
            idle.retain(|(since, _)| since.elapsed() < limit);
            if idle.is_empty() {
                return self.is_sweeping.store(false, Ordering::Relaxed);
            }
        }
    }
}
