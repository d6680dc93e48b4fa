//! Waits for the app's own sockets and timer on a thread, for an event loop that the app runs in steps.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use gangway_protocol::locked;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::Deserialize;

use crate::signal::{Signal, os};

/// The longest single wait. Some systems take no more than 32 bits of milliseconds.
const LONGEST: Duration = Duration::from_secs(3600);

/// What the app waits for.
#[derive(Default)]
pub(crate) struct Awaited {
    sockets: Vec<(u32, PollFlags)>,
    deadline: Option<Instant>,
}

/// The thread that waits for the app. Dropping this value ends the thread.
pub(crate) struct Watch {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    state: Mutex<State>,
    /// Raised when the state has changed.
    changed: Signal,
}

#[derive(Default)]
struct State {
    /// What the thread is to wait for, until the thread has taken it.
    next: Option<Awaited>,
    is_ready: bool,
    has_ended: bool,
}

impl Awaited {
    pub(crate) fn read(json: &str) -> serde_json::Result<Self> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        struct Given {
            read: Vec<u32>,
            write: Vec<u32>,
            timeout_ms: Option<u32>,
        }
        let Given { read, write, timeout_ms } = serde_json::from_str(json)?;
        let read = read.into_iter().map(|it| (it, PollFlags::IN));
        let sockets = read.chain(write.into_iter().map(|it| (it, PollFlags::OUT))).collect();
        let deadline = timeout_ms.map(|ms| Instant::now() + Duration::from_millis(ms.into()));
        Ok(Self { sockets, deadline })
    }

    /// Waits for these sockets, the deadline or `changed`. Returns whether a socket is ready or the
    /// deadline has passed.
    fn wait(&mut self, changed: &Signal) -> bool {
        let own = (changed.fileno() as u32, PollFlags::IN);
        let entry = |(number, flags): &_| PollFd::from_borrowed_fd(os::borrow(*number), *flags);
        let mut entries: Vec<_> = self.sockets.iter().chain([&own]).map(entry).collect();
        let left = self.deadline.map(|it| it.saturating_duration_since(Instant::now()));
        let limit = Timespec::try_from(left.unwrap_or(LONGEST).min(LONGEST)).ok();
        if poll(&mut entries, limit.as_ref()).is_err_and(|error| error != Errno::INTR) {
            // Wake the app, whose own loop will meet the same error when it polls these sockets.
            return !self.sockets.is_empty();
        }
        let (mut events, mut has_come) = (entries.iter().map(PollFd::revents), false);
        self.sockets.retain(|_| {
            let events = events.next().unwrap_or(PollFlags::empty());
            let is_open = !events.contains(PollFlags::NVAL);
            has_come |= is_open && !events.is_empty();
            is_open
        });
        has_come || self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }
}

impl Watch {
    /// Starts the thread, which raises `signal` whenever an awaited socket or deadline is ready.
    pub(crate) fn start(signal: Arc<Signal>) -> io::Result<Self> {
        let shared = Arc::new(Shared { state: Mutex::default(), changed: Signal::new()? });
        let for_thread = shared.clone();
        let builder = thread::Builder::new().name("gangway-watch".into());
        let thread = builder.spawn(move || for_thread.run(&signal))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub(crate) fn set(&self, awaited: Awaited) {
        locked(&self.shared.state).next = Some(awaited);
        self.shared.changed.raise();
    }

    /// Whether an awaited socket or deadline has become ready since the last call.
    pub(crate) fn take_ready(&self) -> bool {
        std::mem::take(&mut locked(&self.shared.state).is_ready)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        locked(&self.shared.state).has_ended = true;
        self.shared.changed.raise();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn run(&self, signal: &Signal) {
        let mut awaited = Awaited::default();
        loop {
            self.changed.lower();
            let mut state = locked(&self.state);
            if state.has_ended {
                return;
            }
            awaited = state.next.take().unwrap_or(awaited);
            drop(state);
            if awaited.wait(&self.changed) {
                awaited = Awaited::default();
                locked(&self.state).is_ready = true;
                signal.raise();
            }
        }
    }
}
