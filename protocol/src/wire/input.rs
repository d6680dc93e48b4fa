//! Holds the bytes that have been read and not yet cut into lines, and sizes their buffer.

use bytes::{Bytes, BytesMut};

/// The room offered to a read on a quiet stream. It is small because a bridge may hold a
/// thousand idle links.
const SMALL_READ: usize = 4 * 1024;

/// The room offered to a read on a busy stream.
const LARGE_READ: usize = 64 * 1024;

/// After a line longer than this, the rest of the input moves to a new buffer, so that dropping the
/// line frees its memory.
const LARGE_LINE: usize = 512 * 1024;

#[derive(Debug, Default)]
pub(super) struct Input {
    buffer: BytesMut,
    /// The buffer's length when it was lent to a read, until [`Self::end_read`].
    lent_at: Option<usize>,
    /// How many bytes the last read brought.
    last_read: usize,
}

impl Input {
    /// The buffer to append the next read to. Its free room follows the size of the last read.
    pub(super) fn begin_read(&mut self) -> &mut BytesMut {
        let room = self.last_read.saturating_mul(4).clamp(SMALL_READ, LARGE_READ);
        if self.is_empty() && self.buffer.capacity() > 16 * room {
            self.buffer = BytesMut::new();
        }
        if self.buffer.capacity() - self.buffer.len() < room / 2 {
            self.buffer.reserve(room);
        }
        self.lent_at = Some(self.buffer.len());
        &mut self.buffer
    }

    /// Notes how much the read has brought.
    pub(super) fn end_read(&mut self) {
        if let Some(lent_at) = self.lent_at.take()
            && self.buffer.len() > lent_at
        {
            self.last_read = self.buffer.len() - lent_at;
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer
    }

    /// Takes the first `length` bytes off.
    pub(super) fn take(&mut self, length: usize) -> Bytes {
        let taken = self.buffer.split_to(length).freeze();
        // The rest is copied only if it is no longer than the line, so that the total time stays
        // linear.
        if length > LARGE_LINE && self.buffer.len() <= length {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        taken
    }
}
