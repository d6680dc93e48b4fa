//! A block on Linux: a mapping of its own, so that the advice does not touch an app's heap.

use std::io;
use std::sync::{Mutex, MutexGuard, OnceLock};

use memmap2::{Advice, MmapMut, RemapOptions};

/// Linux 6.7 and later align a mapping to huge pages if its length is a multiple of theirs.
const HUGE_PAGE: usize = 2 * 1024 * 1024;

/// The most memory that a process keeps for its next long line.
const LARGEST_SPARE: usize = 8 * HUGE_PAGE;

/// The place for the last block's memory, once [`keep_spare_block`] has made it.
static SPARE: OnceLock<Mutex<Option<MmapMut>>> = OnceLock::new();

/// From now on the process keeps the memory of its last long line, up to 16 MiB, so that the system
/// need not clear any for the next. That suits a bridge, of which an app has one, and not each of its children.
pub fn keep_spare_block() {
    SPARE.get_or_init(Mutex::default);
}

/// It does not wait for the lock, since an app may have forked while that was held.
fn spare() -> Option<MutexGuard<'static, Option<MmapMut>>> {
    SPARE.get()?.try_lock().ok()
}

#[derive(Debug)]
pub(crate) struct Block {
    memory: MmapMut,
    length: usize,
}

impl Block {
    /// A block that starts with a copy of `bytes`.
    pub(crate) fn new(bytes: &[u8]) -> io::Result<Self> {
        let spare = spare().and_then(|mut spare| spare.take());
        let memory = spare.map_or_else(map_huge_page, Ok)?;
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

    /// Gives back the huge pages that hold nothing, which a longer line may have left.
    pub(crate) fn trim(&mut self) {
        let _ = self.resize(self.length.next_multiple_of(HUGE_PAGE));
    }

    /// Keeps the memory for the next block, if the process keeps any.
    pub(crate) fn recycle(self) {
        if self.memory.len() <= LARGEST_SPARE
            && let Some(mut spare) = spare()
        {
            *spare = Some(self.memory);
        }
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

fn map_huge_page() -> io::Result<MmapMut> {
    let memory = MmapMut::map_anon(HUGE_PAGE)?;
    memory.advise(Advice::HugePage)?;
    Ok(memory)
}
