//! No block, where a process cannot ask for huge pages. The type has no value.

use std::io;

/// Does nothing.
pub fn keep_spare_block() {}

#[derive(Debug)]
pub(crate) enum Block {}

impl Block {
    pub(crate) fn new(_: &[u8]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn append(&mut self, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn trim(&mut self) {
        match *self {}
    }

    pub(crate) fn recycle(self) {
        match self {}
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match *self {}
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match *self {}
    }
}
