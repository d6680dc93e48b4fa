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

/// A flag that an event loop can watch as a socket. Raising the flag sends the socket one byte, and
/// lowering it empties the socket.
pub(crate) struct Signal {
    reader: os::Socket,
    writer: os::Socket,
    is_raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub(crate) fn new() -> io::Result<Self> {
        let (reader, writer) = os::pair()?;
        // Reads must not block, since the app may have read the byte itself. A read with a time-out
        // would not do on Windows, where Qt watches a socket with `WSAAsyncSelect`, which makes it
        // non-blocking.
        reader.set_nonblocking(true)?;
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

    /// Lowers the signal, and empties the socket even if the signal was not raised. On Windows, a
    /// byte may arrive only after the signal was lowered. That byte wakes the app once for nothing,
    /// and must not stay to wake it for ever.
    pub(crate) fn lower(&self) {
        let mut is_raised = locked(&self.is_raised);
        *is_raised = false;
        let _ = (&self.reader).read(&mut [0; 64]);
    }

    /// Waits up to `limit` for the signal, and returns whether it is raised.
    pub(crate) fn wait(&self, limit: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(locked(&self.is_raised), limit, |it| !*it);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

#[cfg(test)]
mod tests {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::*;

    fn is_readable(signal: &Signal, seconds: i64) -> bool {
        let mut entries = [PollFd::new(&signal.reader, PollFlags::IN)];
        poll(&mut entries, Some(&Timespec { tv_sec: seconds, tv_nsec: 0 })).unwrap() == 1
    }

    #[test]
    fn a_byte_that_arrives_after_the_lowering_goes_with_the_next() {
        let signal = Signal::new().unwrap();
        signal.lower();
        (&signal.writer).write_all(&[1]).unwrap();
        assert!(is_readable(&signal, 60));
        signal.lower();
        assert!(!is_readable(&signal, 0));
    }
}
