//! Cuts a byte stream into lines, in linear time and bounded memory.

use bytes::{Buf, Bytes, BytesMut};

use super::input::Input;
use super::skim::{Skim, Skimmer};

use super::text::BOM;

/// One line of input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    /// A line that is not blank, without a BOM, ending in a single LF.
    Line(Bytes),
    /// A line over the limit. It is reported as soon as its id and kind are known, and the rest of
    /// it is discarded.
    Oversized(Skim),
}

/// What [`Framer::step`] has done.
#[derive(Debug)]
pub enum Step {
    /// It has cut out this frame.
    Frame(Frame),
    /// It has passed a blank line, or a part of an oversized one.
    Dropped,
    /// The buffer holds no whole line.
    NeedsInput,
}

/// Takes bytes in through [`Framer::buffer`] and gives [`Frame`]s out.
#[derive(Debug)]
pub struct Framer {
    input: Input,
    /// How much of the input is known to hold no LF.
    searched: usize,
    max_message: usize,
    /// Whether an oversized object ends at its closing brace, and not only with its line.
    ends_at_brace: bool,
    /// The oversized line that has begun, if any.
    skipped: Option<Box<Skipped>>,
}

#[derive(Debug, Default)]
struct Skipped {
    skimmer: Skimmer,
    is_reported: bool,
}

impl Framer {
    /// A framer for lines of at most `max_message` bytes, not counting a BOM or the line ending.
    pub fn new(max_message: usize) -> Self {
        let input = Input::default();
        Self { input, searched: 0, max_message, ends_at_brace: false, skipped: None }
    }

    /// A framer for a writer that may leave out line endings. The text after an oversized object is
    /// not discarded with the object, but begins a new line.
    pub fn for_unended_lines(max_message: usize) -> Self {
        Self { ends_at_brace: true, ..Self::new(max_message) }
    }

    /// Changes the limit, as both ends do when the handshake completes.
    pub fn set_max_message(&mut self, max_message: usize) {
        self.max_message = max_message;
    }

    /// The buffer to append the next read to, with room to spare.
    ///
    /// Call [`Self::next_frame`] until it returns `None` between reads; that keeps memory bounded.
    pub fn buffer(&mut self) -> &mut BytesMut {
        self.input.begin_read()
    }

    /// The next frame, if a whole one has arrived.
    pub fn next_frame(&mut self) -> Option<Frame> {
        loop {
            match self.step() {
                Step::Frame(frame) => return Some(frame),
                Step::Dropped => {}
                Step::NeedsInput => return None,
            }
        }
    }

    /// Processes the next line, or the part of it that has arrived.
    pub fn step(&mut self) -> Step {
        self.input.end_read();
        if self.input.is_empty() {
            return Step::NeedsInput;
        }
        let newline = memchr::memchr(b'\n', &self.input.bytes()[self.searched..]);
        let end = newline.map(|at| self.searched + at + 1);
        self.searched = 0;
        let longest = self.max_message.saturating_add(BOM.len() + 1);
        let frame = match (&self.skipped, end) {
            (None, Some(end)) => self.take_line(end),
            (None, None) if self.input.bytes().len() <= longest => {
                self.searched = self.input.bytes().len();
                return Step::NeedsInput;
            }
            _ => self.discard(end),
        };
        frame.map_or(Step::Dropped, Step::Frame)
    }

    /// The line that has begun, if it is over the limit and [`Self::step`] has not yet
    /// come to it. It may lack its end.
    pub fn overlong_line(&mut self) -> Option<&[u8]> {
        self.input.end_read();
        let bytes = self.input.bytes();
        if bytes.len() <= self.max_message || self.skipped.is_some() {
            return None;
        }
        let newline = memchr::memchr(b'\n', &bytes[self.searched..]);
        let line = &bytes[..newline.map_or(bytes.len(), |at| self.searched + at)];
        (line.len() > self.max_message).then_some(line)
    }

    /// The part of an unfinished line that has arrived. Call this once [`Self::next_frame`] has
    /// returned `None`.
    pub fn unfinished_line(&self) -> &[u8] {
        self.input.bytes()
    }

    /// Takes the first bytes off the line that has begun.
    pub fn take_start(&mut self, length: usize) -> Bytes {
        self.input.end_read();
        self.searched = self.searched.saturating_sub(length);
        self.input.take(length)
    }

    /// Whether a line has begun and not ended.
    pub fn is_mid_line(&self) -> bool {
        !self.input.is_empty() || self.skipped.is_some()
    }

    /// Treats the end of input as a line ending. Do not call this for a link that has dropped,
    /// since its last line is cut off.
    pub fn finish(&mut self) -> Option<Frame> {
        self.buffer().extend_from_slice(b"\n");
        self.next_frame()
    }

    fn take_line(&mut self, end: usize) -> Option<Frame> {
        let has_cr = self.input.bytes()[..end].ends_with(b"\r\n");
        if has_cr {
            self.input.bytes_mut()[end - 2] = b'\n';
        }
        let mut line = self.input.take(end);
        line.truncate(end - usize::from(has_cr));
        if line.starts_with(BOM.as_bytes()) {
            line.advance(BOM.len());
        }
        if line.len() - 1 > self.max_message {
            Some(Frame::Oversized(Skim::of(&line)))
        } else if line.iter().all(u8::is_ascii_whitespace) {
            None
        } else {
            Some(Frame::Line(line))
        }
    }

    /// Discards the buffered part of an oversized line. `end` is the position after the line's LF,
    /// if that has arrived. Returns the line's frame when it is due to be reported.
    fn discard(&mut self, mut end: Option<usize>) -> Option<Frame> {
        let Skipped { skimmer, is_reported } = &mut **self.skipped.get_or_insert_default();
        let held = self.input.bytes().len();
        let piece = &self.input.bytes()[..end.unwrap_or(held)];
        if self.ends_at_brace {
            end = skimmer.read_object(piece).or(end);
        } else if !*is_reported {
            skimmer.feed(piece);
        }
        self.input.take(end.unwrap_or(held));
        let is_due = !*is_reported && (end.is_some() || skimmer.is_done());
        *is_reported |= is_due;
        let frame = is_due.then(|| Frame::Oversized(skimmer.found.clone()));
        if end.is_some() {
            self.skipped = None;
        }
        frame
    }
}
