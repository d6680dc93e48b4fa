//! No watcher, where its gain has not been measured. The type has no value.

use std::io;

use gangway_protocol::socket::Stream;

pub(in crate::shortcut) enum Watcher {}

impl Watcher {
    pub(in crate::shortcut) fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(in crate::shortcut) fn descriptor(&self) -> i32 {
        match *self {}
    }

    pub(in crate::shortcut) fn add(&self, _: &Stream, _: u64) -> io::Result<()> {
        match *self {}
    }

    pub(in crate::shortcut) fn take_ready(&self, _: impl FnMut(u64)) {
        match *self {}
    }
}
