//! The lock that tells a live instance from a stale record.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::files;

/// What a lock says about its holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// Someone holds the lock.
    Alive,
    /// Nobody holds it.
    Dead,
    /// The lock file is missing or cannot be probed. The caller should dial, and let the handshake
    /// decide.
    Unknown,
}

/// Finds out whether anyone holds a lock. The probe itself takes a shared lock for an instant, so a
/// process that fails to get the lock has to try again.
pub fn probe(path: &Path) -> Liveness {
    let Ok(file) = files::open_regular(path) else { return Liveness::Unknown };
    match file.try_lock_shared() {
        Ok(()) => {
            // Unlock before closing. If this process forked just now, the fork would otherwise keep
            // the lock.
            let _ = file.unlock();
            Liveness::Dead
        }
        Err(TryLockError::WouldBlock) => Liveness::Alive,
        Err(TryLockError::Error(_)) => Liveness::Unknown,
    }
}

/// Runs `work` if nobody holds the lock, and keeps anyone from taking it meanwhile. This holds only
/// a shared lock, so a [`probe`] still finds the lock free.
pub(super) fn while_free<T>(path: &Path, work: impl FnOnce() -> T) -> Option<T> {
    let file = files::open_regular(path).ok()?;
    file.try_lock_shared().ok()?;
    let lock = Lock(file);
    lock.is_at(path).then(work)
}

/// An exclusive lock, held until it is dropped or the process ends.
///
/// The holder never removes the lock file. But a bridge may clear a free lock file just as another
/// process is about to lock it. So whoever takes an instance's lock has to check [`Lock::is_at`]
/// afterwards.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// Takes the lock, or returns `None` if another holds it.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = files::open_or_create(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Blocks until the lock is free. Returns `None` if another has held it for all of `limit`.
    pub fn acquire_within(path: &Path, limit: Duration) -> io::Result<Option<Self>> {
        let deadline = Instant::now() + limit;
        loop {
            match Self::try_acquire(path)? {
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
                lock => return Ok(lock),
            }
        }
    }

    /// Whether the locked file is still the one at `path`.
    pub fn is_at(&self, path: &Path) -> bool {
        files::is_same_file(&self.0, path)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
