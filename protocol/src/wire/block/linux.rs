//! A block on Linux: a mapping of its own, so that the advice does not touch an app's heap.

use std::io;

use memmap2::{Advice, MmapMut, RemapOptions};

/// Linux 6.7 and later align a mapping to huge pages if its length is a multiple of theirs.
const HUGE_PAGE: usize = 2 * 1024 * 1024;

#[derive(Debug)]
pub(crate) struct Block {
    memory: MmapMut,
    length: usize,
}

impl Block {
    /// A block that starts with a copy of `bytes`.
    pub(crate) fn new(bytes: &[u8]) -> io::Result<Self> {
        let memory = MmapMut::map_anon(HUGE_PAGE)?;
        memory.advise(Advice::HugePage)?;
        let mut block = Self { memory, length: 0 };
        block.append(bytes)?;
        Ok(block)
    }

    /// Changes nothing if it fails.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let end = self.length + bytes.len();
        if end > self.memory.len() {
            self.resize(end.next_power_of_two())?;
        }
        self.memory[self.length..end].copy_from_slice(bytes);
        self.length = end;
        Ok(())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.memory[..self.length]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.length]
    }

    #[allow(unsafe_code)]
    fn resize(&mut self, length: usize) -> io::Result<()> {
        // SAFETY: the mapping has no file, whose end it could pass.
        unsafe { self.memory.remap(length, RemapOptions::new().may_move(true)) }
    }
}
