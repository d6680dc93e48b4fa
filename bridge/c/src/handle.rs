//! The handle by which a C app holds a bridge. It adds the socket that wakes the app, and protects
//! the bridge from the app's forks and signals.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gangway_embed::{Address, Error, Notice, NoticeKind, Polled, Serving};
use gangway_protocol::discovery::lock_beside;
use gangway_protocol::locked;

use crate::process::{self, CloseOnFork};
use crate::signal::Signal;
use crate::watch::{Awaited, Watch};

/// A bridge, with its options and what it has declared.
pub struct GangwayBridge {
    polled: Arc<Polled>,
    /// What `process::forks` gave in the process that made it.
    forks: u64,
    signal: Arc<Signal>,
    /// The thread of `gangway_watch`, from the first such call until the bridge closes.
    watch: Mutex<Option<Watch>>,
}

impl GangwayBridge {
    pub(crate) fn new(options: &str) -> Result<Self, Error> {
        gangway_embed::log_to_stderr(&std::env::var("GANGWAY_LOG").unwrap_or_default());
        let signal = Arc::new(Signal::new().map_err(Error::cannot_start)?);
        let raised = signal.clone();
        let polled = Polled::new(options, move || raised.raise())?;
        Ok(Self { polled, forks: process::forks(), signal, watch: Mutex::default() })
    }

    /// Whether this is a copy of the bridge in a forked process. Such a copy has no thread, and its
    /// locks may be held for ever.
    pub(crate) fn is_forked(&self) -> bool {
        self.forks != process::forks()
    }

    pub(crate) fn signal(&self) -> &Signal {
        &self.signal
    }

    pub(crate) fn polled(&self) -> &Polled {
        &self.polled
    }

    pub(crate) fn open(&self, serving: Serving) -> Result<(), Error> {
        process::without_signals(|| self.polled.open(serving, close_on_fork))
    }

    pub(crate) fn resume(&self) -> Result<bool, Error> {
        process::without_signals(|| self.polled.resume(close_on_fork))
    }

    pub(crate) fn suspend(&self, options: &str) -> Result<(), Error> {
        process::without_signals(|| self.polled.suspend(options))?;
        *locked(&self.watch) = None;
        Ok(())
    }

    pub(crate) fn close(&self, options: &str) -> Result<(), Error> {
        self.polled.close(options)?;
        *locked(&self.watch) = None;
        Ok(())
    }

    pub(crate) fn watch(&self, awaited: Awaited) -> Result<(), Error> {
        self.polled.opening()?;
        let mut place = locked(&self.watch);
        let watch = match place.take() {
            Some(watch) => watch,
            None => process::without_signals(|| Watch::start(self.signal.clone()))
                .map_err(Error::cannot_start)?,
        };
        place.insert(watch).set(awaited);
        Ok(())
    }

    /// The next notice. The signal is lowered only when there is none.
    pub(crate) fn next(&self, takes_requests: bool) -> Option<Notice> {
        let next = || self.ready_notice().or_else(|| self.polled.next_notice(takes_requests));
        next().or_else(|| {
            self.signal.lower();
            next().inspect(|_| self.signal.raise())
        })
    }

    fn ready_notice(&self) -> Option<Notice> {
        let is_ready = locked(&self.watch).as_ref().is_some_and(Watch::take_ready);
        is_ready.then(|| Notice::new(NoticeKind::Ready, 0, String::new()))
    }

    pub(crate) fn wait(&self, limit: Duration) -> bool {
        if self.is_forked() {
            std::thread::sleep(limit);
            return false;
        }
        self.signal.wait(limit)
    }
}

fn close_on_fork(address: &Address) -> CloseOnFork {
    CloseOnFork::new(address.port, &lock_beside(&address.discovery_path))
}
