//! Tells the app that there may be a notice, through a socket that its event loop can watch.

#[cfg(unix)]
pub(crate) mod unix;
#[cfg(windows)]
pub(crate) mod windows;

use std::io::{self, Read, Write};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

#[cfg(unix)]
pub(crate) use self::unix as os;
#[cfg(windows)]
pub(crate) use self::windows as os;
use gangway_protocol::locked;

/// While it is raised, the socket holds exactly one byte.
pub(crate) struct Signal {
    reader: os::Socket,
    writer: os::Socket,
    is_raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub(crate) fn new() -> io::Result<Self> {
        let (reader, writer) = os::pair()?;
        Ok(Self { reader, writer, is_raised: Mutex::new(false), changed: Condvar::new() })
    }

    pub(crate) fn fileno(&self) -> isize {
        os::number(&self.reader)
    }

    pub(crate) fn raise(&self) {
        let mut is_raised = locked(&self.is_raised);
        if !std::mem::replace(&mut *is_raised, true) {
            let _ = (&self.writer).write_all(&[1]);
            drop(is_raised);
            self.changed.notify_all();
        }
    }

    pub(crate) fn lower(&self) {
        let mut is_raised = locked(&self.is_raised);
        if std::mem::replace(&mut *is_raised, false) {
            let _ = (&self.reader).read(&mut [0; 8]);
        }
    }

    /// Returns whether it is raised.
    pub(crate) fn wait(&self, limit: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(locked(&self.is_raised), limit, |it| !*it);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
