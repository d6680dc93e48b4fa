//! An epoll instance, beside tokio's own.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};

use gangway_protocol::socket::Stream;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};

/// How many sockets one look reports. The descriptor stays readable for the rest.
const BATCH: usize = 4;

pub(in crate::shortcut) struct Watcher(OwnedFd);

impl Watcher {
    pub(in crate::shortcut) fn new() -> io::Result<Self> {
        Ok(Self(epoll::create(CreateFlags::CLOEXEC)?))
    }

    pub(in crate::shortcut) fn descriptor(&self) -> i32 {
        self.0.as_raw_fd()
    }

    /// Watches a socket until it is closed. Each arrival is reported once, so that input which a
    /// relay has no room for does not make the event loop spin.
    pub(in crate::shortcut) fn add(&self, socket: &Stream, id: u64) -> io::Result<()> {
        let events = EventFlags::IN | EventFlags::ET;
        Ok(epoll::add(&self.0, socket.descriptor()?, EventData::new_u64(id), events)?)
    }

    /// Reports sockets with new input, without waiting.
    pub(in crate::shortcut) fn take_ready(&self, mut report: impl FnMut(u64)) {
        let mut events = [MaybeUninit::uninit(); BATCH];
        if let Ok((ready, _)) = epoll::wait(&self.0, &mut events, Some(&Timespec::default())) {
            ready.iter().for_each(|event| report({ event.data }.u64()));
        }
    }
}
