//! Lets an app's event loop carry small messages itself, although its bridge has a thread.
//!
//! A message that crosses to that thread has to wake it, which can take as long as the rest of a
//! call. So the event loop watches the links' sockets too, and runs their tasks for a short *turn*
//! when one has input or the app writes. The bridge's thread still hears of everything, and does
//! whatever the event loop has not. Nothing waits for an event loop that is blocked.
//!
//! In a turn, tokio's readiness is stale and its budget does not apply. So a task reads the socket
//! itself where it must be up to date, and asks before each step of a loop.

mod task;
#[cfg(test)]
mod tests;
mod watcher;

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use gangway_protocol::locked;
use gangway_protocol::socket::Stream;

pub use self::task::take_turn;
pub(crate) use self::task::{SharedTask, outside_turns, poll_step};
use self::watcher::Watcher;

/// The sockets of one bridge's links, as an event loop watches them.
pub struct Shortcut {
    watcher: Watcher,
    /// By the connection's id.
    links: Mutex<HashMap<u64, Arc<Link>>>,
}

struct Link {
    has_input: AtomicBool,
    relay: Waker,
}

/// Keeps one link's socket watched.
pub(crate) struct Watch {
    shortcut: Arc<Shortcut>,
    id: u64,
    link: Arc<Link>,
}

impl Shortcut {
    /// Only Linux has one.
    pub fn new() -> io::Result<Self> {
        Ok(Self { watcher: Watcher::new()?, links: Mutex::default() })
    }

    /// It is readable while [`Self::read`] is worth calling.
    pub fn descriptor(&self) -> i32 {
        self.watcher.descriptor()
    }

    /// Takes a turn at the links that have new input. It never waits.
    pub fn read(&self) {
        take_turn(|| {
            self.watcher.take_ready(|id| {
                if let Some(link) = locked(&self.links).get(&id) {
                    link.has_input.store(true, Ordering::Release);
                    link.relay.wake_by_ref();
                }
            });
        });
    }

    /// Has [`Self::read`] wake `relay` for this socket.
    pub(crate) fn watch(self: &Arc<Self>, id: u64, socket: &Stream, relay: Waker) -> Watch {
        let link = Arc::new(Link { has_input: AtomicBool::new(false), relay });
        locked(&self.links).insert(id, link.clone());
        if let Err(error) = self.watcher.add(socket, id) {
            tracing::debug!("#{id} is read only by the bridge's thread: {error}");
        }
        Watch { shortcut: self.clone(), id, link }
    }
}

impl Watch {
    /// Whether the event loop has seen input since this was last asked. Tokio may not know of it yet.
    pub(crate) fn take_input(&self) -> bool {
        self.link.has_input.swap(false, Ordering::Acquire)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        locked(&self.shortcut.links).remove(&self.id);
    }
}
