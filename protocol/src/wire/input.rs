//! Holds the bytes that have been read and not yet cut into lines, and chooses their memory.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use super::block::Block;

/// The room offered to a read on a quiet stream. It is small because a bridge may hold a
/// thousand idle links.
const SMALL_READ: usize = 4 * 1024;

/// The room on a busy one. More would save system calls, but cost more in fresh pages.
const LARGE_READ: usize = 64 * 1024;

/// From this length on, a line that goes on moves to a [`Block`].
const LONG_LINE: usize = 128 * 1024;

/// From this length on, a line on the heap takes its allocation with it.
const LARGE_LINE: usize = 512 * 1024;

#[derive(Debug, Default)]
pub(super) struct Input {
    /// Where reads go. Without a block it holds everything.
    heap: BytesMut,
    block: Option<Block>,
    /// Shared with the line that has taken the last block, for as long as that lives.
    lease: Arc<()>,
    /// The length of the heap's part when it was lent out, until [`Self::end_read`].
    lent_at: Option<usize>,
    /// How much the last read brought.
    last_read: usize,
}

/// A block that has left with its line.
struct Taken {
    /// `None` only while this is dropped.
    block: Option<Block>,
    _lease: Arc<()>,
}

impl AsRef<[u8]> for Taken {
    fn as_ref(&self) -> &[u8] {
        self.block.as_ref().map_or(&[], Block::bytes)
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if let Some(block) = self.block.take() {
            block.recycle();
        }
    }
}

impl Input {
    /// The buffer to append the next read to, with room to spare.
    pub(super) fn begin_read(&mut self) -> &mut BytesMut {
        let room = self.last_read.saturating_mul(4).clamp(SMALL_READ, LARGE_READ);
        if self.is_empty() && self.heap.capacity() > 16 * room {
            self.heap = BytesMut::new();
        }
        if self.heap.capacity() - self.heap.len() < room / 2 {
            self.heap.reserve(room);
        }
        self.lent_at = Some(self.heap.len());
        &mut self.heap
    }

    /// Makes what was read a part of [`Self::bytes`].
    pub(super) fn end_read(&mut self) {
        let Some(lent_at) = self.lent_at.take() else { return };
        if self.heap.len() > lent_at {
            self.last_read = self.heap.len() - lent_at;
        }
        let Some(block) = &mut self.block else { return };
        if block.append(&self.heap).is_ok() {
            self.heap.clear();
        } else {
            self.heap = Bytes::from([block.bytes(), &self.heap].concat()).into();
            self.block = None;
        }
    }

    /// Says that all that is held is one line, of which more is to come.
    ///
    /// A block keeps its last huge page whole, since splitting that costs more than it saved. So a
    /// stream has one block at a time, and a queue of its lines takes at most that page more than it counts.
    /// Until its line ends, a block may have the size of the spare one.
    pub(super) fn expect_more(&mut self) {
        if self.heap.len() >= LONG_LINE
            && Arc::strong_count(&self.lease) == 1
            && let Ok(block) = Block::new(&self.heap)
        {
            self.block = Some(block);
            self.heap.clear();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.heap.is_empty() && self.block.is_none()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.block.as_ref().map_or(&self.heap, Block::bytes)
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        self.block.as_mut().map_or(&mut self.heap, Block::bytes_mut)
    }

    /// Takes the first bytes off.
    pub(super) fn take(&mut self, length: usize) -> Bytes {
        if let Some(mut block) = self.block.take() {
            block.trim();
            self.heap = block.bytes()[length..].into();
            let taken = Taken { block: Some(block), _lease: self.lease.clone() };
            return Bytes::from_owner(taken).slice(..length);
        }
        let taken = self.heap.split_to(length).freeze();
        // The copy is no longer than the line, so time stays linear.
        if length > LARGE_LINE && self.heap.len() <= length {
            self.heap = BytesMut::from(&self.heap[..]);
        }
        taken
    }
}
