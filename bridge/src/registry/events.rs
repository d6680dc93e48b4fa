//! Hands each event to every reader, and waits for none.

use std::sync::Mutex;

use tokio::sync::broadcast;

use crate::model::event::{Event, Events};
use gangway_protocol::locked;

/// How many events a reader may fall behind before it loses the oldest.
const BACKLOG: usize = 1024;

pub(crate) struct EventBus {
    state: Mutex<State>,
}

struct State {
    /// `None` once the bridge has closed.
    sender: Option<broadcast::Sender<Event>>,
    /// The receiver for the first reader, which gets the events since the bridge started. A waiting
    /// child can connect before the app has had the chance to ask for a reader.
    first: Option<broadcast::Receiver<Event>>,
}

impl EventBus {
    pub(super) fn new() -> Self {
        let (sender, first) = broadcast::channel(BACKLOG);
        let state = Mutex::new(State { sender: Some(sender), first: Some(first) });
        Self { state }
    }

    /// Sends an event, which is built only if someone listens.
    pub(crate) fn emit(&self, event: impl FnOnce() -> Event) {
        // The event is built without the lock, since building it takes locks whose holders emit too.
        let sender = locked(&self.state).sender.clone();
        if let Some(sender) = sender.filter(|it| it.receiver_count() > 0) {
            let _ = sender.send(event());
        }
    }

    pub(crate) fn subscribe(&self) -> Events {
        let mut state = locked(&self.state);
        let receiver = state.first.take().or_else(|| Some(state.sender.as_ref()?.subscribe()));
        Events::new(receiver.unwrap_or_else(|| broadcast::channel(1).1))
    }

    /// Stops keeping events for a first reader, since the app has accepted a connection without
    /// asking for one.
    pub(crate) fn forget_start(&self) {
        locked(&self.state).first = None;
    }

    /// Ends each reader after the events that it has not read yet.
    pub(crate) fn close(&self) {
        locked(&self.state).sender = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bus_is_free_while_an_event_is_built() {
        let bus = EventBus::new();
        let mut is_free = false;
        bus.emit(|| {
            is_free = bus.state.try_lock().is_ok();
            Event::ExternalAccess { on: true, lapsed: false }
        });
        assert!(is_free);
    }
}
