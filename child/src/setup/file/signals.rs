//! Puts off Ctrl-C and its like while a temporary copy of a config exists. The C library's `signal`
//! does that on every system.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

#[cfg(unix)]
const SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
/// The signals that are put off. Number 21 is `SIGBREAK`, which is also raised when the console
/// closes.
#[cfg(windows)]
const SIGNALS: [c_int; 2] = [libc::SIGINT, 21];

/// The signal that came meanwhile, or zero.
static PENDING: AtomicI32 = AtomicI32::new(0);

/// A guard that puts off the signals that would end the process. Such a signal is only noted, and
/// takes effect when the guard is dropped.
pub(crate) struct DeferredSignals {
    handlers: [libc::sighandler_t; SIGNALS.len()],
}

impl DeferredSignals {
    pub(crate) fn start() -> Self {
        let handler = note as extern "C" fn(c_int) as libc::sighandler_t;
        // SAFETY: The handler only stores to an atomic.
        Self { handlers: SIGNALS.map(|signal| unsafe { libc::signal(signal, handler) }) }
    }
}

impl Drop for DeferredSignals {
    fn drop(&mut self) {
        for (signal, handler) in SIGNALS.into_iter().zip(self.handlers) {
            // SAFETY: This puts back the handler that `signal` returned.
            unsafe { libc::signal(signal, handler) };
        }
        if let signal @ 1.. = PENDING.swap(0, Ordering::SeqCst) {
            // SAFETY: The call takes no pointer.
            unsafe { libc::raise(signal) };
        }
    }
}

extern "C" fn note(signal: c_int) {
    PENDING.store(signal, Ordering::SeqCst);
}
