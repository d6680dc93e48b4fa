//! No block, where a process cannot ask for huge pages. The type has no value.

use std::io;

#[derive(Debug)]
pub(crate) enum Block {}

impl Block {
    pub(crate) fn new(_: &[u8]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn append(&mut self, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match *self {}
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        match *self {}
    }
}
