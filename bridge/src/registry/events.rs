//! Hands each event to every reader, and waits for none.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::broadcast;

use crate::model::event::{Event, Events};
use gangway_protocol::locked;

/// How many events a reader may fall behind before it loses the oldest.
const BACKLOG: usize = 1024;

pub(crate) struct EventBus {
    state: Mutex<State>,
    /// Whether any reader wants to hear of each call's start.
    makes_starts: Arc<AtomicBool>,
    /// The same for each call's end, if the only reader has said. Any other gets them all.
    makes_ends: OnceLock<Arc<AtomicBool>>,
}

struct State {
    /// `None` once the bridge has closed.
    sender: Option<broadcast::Sender<Event>>,
    /// The first reader, which reads from the start. A waiting child can connect before the app has
    /// had the chance to ask for one.
    first: Option<broadcast::Receiver<Event>>,
}

impl EventBus {
    pub(super) fn new() -> Self {
        let (sender, first) = broadcast::channel(BACKLOG);
        let state = Mutex::new(State { sender: Some(sender), first: Some(first) });
        Self { state, makes_starts: Arc::default(), makes_ends: OnceLock::new() }
    }

    #[cfg(feature = "embed")]
    pub(crate) fn make_starts(&self, on: bool) {
        self.makes_starts.store(on, Ordering::Relaxed);
    }

    pub(crate) fn makes_starts(&self) -> bool {
        self.makes_starts.load(Ordering::Relaxed)
    }

    #[cfg(feature = "embed")]
    pub(crate) fn make_ends_while(&self, wanted: Arc<AtomicBool>) {
        self.makes_ends.get_or_init(|| wanted);
    }

    pub(crate) fn makes_ends(&self) -> bool {
        self.makes_ends.get().is_none_or(|wanted| wanted.load(Ordering::Relaxed))
    }

    /// Sends an event, which is built only if someone listens.
    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(sender) = &locked(&self.state).sender
            && sender.receiver_count() > 0
        {
            let _ = sender.send(event());
        }
    }

    pub(crate) fn subscribe(&self) -> Events {
        let mut state = locked(&self.state);
        let receiver = state.first.take().or_else(|| Some(state.sender.as_ref()?.subscribe()));
        Events::new(receiver.unwrap_or_else(|| broadcast::channel(1).1), self.makes_starts.clone())
    }

    /// Stops keeping events for a first reader, since the app is under way without one.
    pub(crate) fn forget_start(&self) {
        locked(&self.state).first = None;
    }

    /// Ends each reader after the events that it has not read yet.
    pub(crate) fn close(&self) {
        locked(&self.state).sender = None;
    }
}
