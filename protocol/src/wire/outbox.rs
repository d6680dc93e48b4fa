//! A queue of lines on their way out, written in batches.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::Bytes;

/// How many lines one write takes at most.
const BATCH: usize = 128;

/// Lines waiting to be written, each with a tag that tells its owner what it was.
///
/// It counts bytes and sets no limit: the owner stops reading its source while [`Outbox::bytes`]
/// is high.
#[derive(Debug)]
pub struct Outbox<T = ()> {
    lines: VecDeque<(Bytes, T)>,
    /// How much of the first line is already written.
    offset: usize,
    bytes: usize,
    total_written: u64,
    /// The lines that are written, for an owner that has asked to see them.
    written: Option<Vec<Bytes>>,
}

impl<T> Default for Outbox<T> {
    fn default() -> Self {
        Self { lines: VecDeque::new(), offset: 0, bytes: 0, total_written: 0, written: None }
    }
}

impl Outbox {
    /// Adds a line, which ends in LF.
    pub fn push(&mut self, line: Bytes) {
        self.push_tagged(line, ());
    }
}

impl<T> Outbox<T> {
    /// Adds a line, which ends in LF, with its tag.
    pub fn push_tagged(&mut self, line: Bytes, tag: T) {
        self.bytes += line.len();
        self.lines.push_back((line, tag));
    }

    /// How many bytes are not written yet.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many bytes belong to lines whose writing has not begun.
    pub fn backlog(&self) -> usize {
        self.bytes - self.rest_of_line().len()
    }

    /// The unwritten rest of a line that is written in part, or nothing if there is no such line.
    pub fn rest_of_line(&self) -> &[u8] {
        let begun = self.lines.front().filter(|_| self.offset > 0);
        begun.map_or(&[], |(line, _)| &line[self.offset..])
    }

    /// How many bytes have been reported to [`Self::advance`].
    pub fn total_written(&self) -> u64 {
        self.total_written
    }

    /// Whether everything is written.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The length of the line that [`Self::pop`] would give.
    pub fn first_len(&self) -> Option<usize> {
        self.lines.front().map(|(line, _)| line.len())
    }

    /// Calls `write` with the next batch of lines. Report what it wrote to [`Self::advance`].
    pub fn with_batch<R>(&self, write: impl FnOnce(&[IoSlice<'_>]) -> R) -> R {
        let mut lines = self.lines.iter().map(|(line, _)| IoSlice::new(line));
        let Some(mut first) = lines.next() else { return write(&[]) };
        first.advance(self.offset);
        if self.lines.len() == 1 {
            return write(&[first]);
        }
        write(&std::iter::once(first).chain(lines).take(BATCH).collect::<Vec<_>>())
    }

    /// Removes `written` bytes from the front.
    pub fn advance(&mut self, written: usize) {
        self.bytes -= written;
        self.offset += written;
        self.total_written += written as u64;
        while let Some((line, _)) = self.lines.front()
            && line.len() <= self.offset
        {
            self.offset -= line.len();
            self.written.iter_mut().for_each(|written| written.push(line.clone()));
            self.lines.pop_front();
        }
        if self.lines.is_empty() {
            self.lines.shrink_to(BATCH);
        }
    }

    /// Takes the first line out, for a link that sends each by itself.
    pub fn pop(&mut self) -> Option<(Bytes, T)> {
        let (line, tag) = self.lines.pop_front()?;
        self.bytes -= line.len() - std::mem::take(&mut self.offset);
        self.written.iter_mut().for_each(|written| written.push(line.clone()));
        Some((line, tag))
    }

    /// Runs `write`, and returns its result together with the lines that it has finished writing.
    pub fn watch<R>(&mut self, write: impl FnOnce(&mut Self) -> R) -> (R, Vec<Bytes>) {
        self.written = Some(Vec::new());
        (write(self), self.written.take().unwrap_or_default())
    }

    /// Takes back the first line whose tag matches, unless its writing has begun.
    pub fn withdraw(&mut self, matches: impl Fn(&T) -> bool) -> bool {
        let begun = usize::from(self.offset > 0);
        let found = self.lines.iter().skip(begun).position(|(_, tag)| matches(tag));
        let removed = found.and_then(|at| self.lines.remove(at + begun));
        removed.inspect(|(line, _)| self.bytes -= line.len()).is_some()
    }

    /// Empties the queue. Returns the tag of a line that is written in part, and the tags of the
    /// lines of which nothing is written.
    pub fn take_unsent(&mut self) -> (Option<T>, Vec<T>) {
        let Self { lines, offset, .. } = std::mem::take(self);
        let mut tags = lines.into_iter().map(|(_, tag)| tag);
        let partial = if offset > 0 { tags.next() } else { None };
        (partial, tags.collect())
    }
}
