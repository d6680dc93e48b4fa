//! The sifter, which separates the messages in a server's output from stray text, such as its log.
//! It does no I/O.

mod copies;
mod echoes;
mod fragments;
mod labelled;
pub(crate) mod shown;
mod split;
#[cfg(test)]
mod tests;

use std::time::Instant;

use bytes::{Bytes, BytesMut};
use gangway_protocol::failure::{BadLine, Fault};
use gangway_protocol::lenient::{Anonymous, Habit, Repair};
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::frame::{Frame, Framer, Step};

use self::copies::{Author, Copies};
use self::echoes::Echoes;
use self::fragments::{Evidence, Fragments};
use self::labelled::{LONG_PATIENCE, Labelled, PATIENCE};
use self::shown::Shown;

/// How much of a line of stray text goes to the log.
const MAX_LOGGED: usize = 500;

/// Something that the sifter has found in the server's output.
pub(crate) enum Sifted<'a> {
    /// A whole message, and its line.
    Message(&'a Envelope<'a>, &'a Bytes),
    /// A message that is damaged or too large.
    Lost(BadLine),
    /// A result without an id.
    Anonymous(Anonymous),
    Habit(Habit),
}

/// What a message shared its line with.
#[derive(Clone, Copy, PartialEq)]
enum Beside {
    Messages,
    /// A label, which is text that comes before the message and introduces it.
    Label,
    Text,
}

type Take<'a> = &'a mut dyn FnMut(Sifted<'_>);

pub(crate) struct Sifter {
    max_message: usize,
    framer: Framer,
    copies: Copies,
    echoes: Echoes,
    fragments: Fragments,
    labelled: Labelled,
    /// Whether any message has had its line to itself.
    writes_lines: bool,
    /// Whether the start of the present line has been taken off, because the line grew too long.
    is_mid_stray: bool,
    /// The length that a `Content-Length` header has just announced.
    announced: Option<usize>,
}

impl Sifter {
    pub(crate) fn new(max_message: usize, shown: Shown) -> Self {
        Self {
            max_message,
            framer: Framer::for_unended_lines(max_message),
            copies: Copies::new(shown.clone()),
            echoes: Echoes::default(),
            fragments: Fragments::default(),
            labelled: Labelled::new(shown),
            writes_lines: false,
            is_mid_stray: false,
            announced: None,
        }
    }

    /// The buffer to read the server's output into. Call [`Self::sift`] after each read.
    pub(crate) fn buffer(&mut self) -> &mut BytesMut {
        self.framer.buffer()
    }

    pub(crate) fn is_mid_line(&self) -> bool {
        self.framer.is_mid_line()
    }

    /// Notes a message for the server, so that the server's log of it is not taken for a message
    /// from the server. `is_open` tells whether an id belongs to an open request of the client.
    pub(crate) fn note_input(&mut self, message: &Envelope<'_>, is_open: impl Fn(&Id) -> bool) {
        self.copies.on_input(message, is_open);
        self.echoes.on_input(message);
        if let Kind::Request(id, _) = &message.kind {
            self.labelled.on_request(id);
        }
    }

    /// Hands each message that has come to `take`, and logs the rest.
    pub(crate) fn sift(&mut self, now: Instant, take: Take<'_>) {
        loop {
            self.shorten_line(now, take);
            match self.framer.step() {
                Step::Frame(frame) => self.sift_frame(&frame, now, take),
                Step::Dropped => {}
                Step::NeedsInput => break,
            }
            self.is_mid_stray = false;
        }
        self.take_announced(now, take);
    }

    /// Sifts the last of the output, which may lack a line ending. A message that was cut off is
    /// not reported: its request fails with all the others, and the goodbye gives the better
    /// reason.
    pub(crate) fn sift_last(&mut self, now: Instant, take: Take<'_>) {
        if let Some(frame) = self.framer.finish() {
            self.sift_frame(&frame, now, &mut |sifted| {
                if !matches!(sifted, Sifted::Lost(_)) {
                    take(sifted);
                }
            });
        }
        self.pass_held(now + LONG_PATIENCE, take);
    }

    /// Forgets the pieces of replies whose requests are no longer open.
    pub(crate) fn forget_answered(&mut self, is_open: impl Fn(&Id) -> bool) {
        self.fragments.retain(is_open);
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        [self.fragments.deadline(), self.labelled.deadline(), self.copies.deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    /// Passes on the held messages that no true message has replaced in time, and reports as lost
    /// the replies of which only pieces have come. The deadlines are put off while the server is
    /// not being read or is in the middle of a message, since the true reply may yet follow.
    pub(crate) fn on_time(&mut self, is_read: bool, now: Instant, take: Take<'_>) {
        if !is_read || self.framer.unfinished_line().starts_with(b"{") {
            self.labelled.postpone(now + PATIENCE);
            self.copies.postpone(now + PATIENCE);
            return self.fragments.postpone(now);
        }
        self.pass_held(now, take);
        let evidence =
            Evidence { logs_messages: self.labelled.is_logging(), writes_lines: self.writes_lines };
        while let Some(lost) = self.fragments.next_lost(&self.echoes, evidence, now) {
            take(Sifted::Lost(lost));
        }
    }

    fn pass_held(&mut self, now: Instant, take: Take<'_>) {
        while let Some(line) = self.labelled.next_due(now).or_else(|| self.copies.next_due(now)) {
            if let Ok(message) = Envelope::read(&line) {
                take(Sifted::Message(&message, &line));
            }
        }
    }

    /// Takes messages and text off the start of a line that is over the limit, until at most half
    /// the limit is left. A line that stayed near the limit would be moved in memory with each
    /// read.
    fn shorten_line(&mut self, now: Instant, take: Take<'_>) {
        let Some(line) = self.framer.overlong_line() else { return };
        for length in split::separable_starts(line, self.max_message / 2) {
            let start = self.framer.take_start(length);
            self.sift_stray(&start, None, now, take);
            self.is_mid_stray = true;
        }
    }

    fn sift_frame(&mut self, frame: &Frame, now: Instant, take: Take<'_>) {
        match (BadLine::check(frame, self.max_message), frame) {
            (checked, Frame::Line(line)) if self.is_mid_stray => {
                self.sift_stray(line, checked.err().map(|bad| bad.fault), now, take);
            }
            (Ok((message, line)), _) => self.pass(&message, line, now, take),
            (Err(bad), Frame::Oversized(skim)) if split::is_message(skim) => {
                take(Sifted::Lost(bad))
            }
            (Err(_), Frame::Oversized(_)) => {
                tracing::warn!("the server wrote a line of over {} bytes", self.max_message);
                take(Sifted::Habit(Habit::StrayText));
            }
            (Err(bad), Frame::Line(line)) => {
                if let Some(reply) = Anonymous::of_line(line) {
                    take(Sifted::Anonymous(reply));
                } else if !self.pass_repaired(frame, now, take) {
                    self.sift_stray(line, Some(bad.fault), now, take);
                }
            }
        }
    }

    /// Passes on a message that had its line to itself, unless it is a copy of the server's input.
    fn pass(&mut self, message: &Envelope<'_>, line: &Bytes, now: Instant, take: Take<'_>) {
        (self.announced, self.writes_lines) = (None, true);
        match self.copies.on_line(message, line, now) {
            Author::Server => {
                self.labelled.on_clean(message);
                take(Sifted::Message(message, line));
            }
            Author::Client => {
                tracing::debug!("the server prints its input");
                take(Sifted::Habit(Habit::StrayText));
            }
            Author::Unknown => self.pass_held(now, take),
        }
    }

    /// Repairs a line that is not a valid message, and passes on the messages in it. Returns false
    /// if there are none.
    fn pass_repaired(&mut self, frame: &Frame, now: Instant, take: Take<'_>) -> bool {
        let Some(Repair { habit, frames }) = Repair::of(frame, self.max_message) else {
            return false;
        };
        let as_message = |frame: &Frame| match frame {
            Frame::Line(line) => split::as_message(line.trim_ascii()),
            Frame::Oversized(_) => None,
        };
        let lines: Vec<_> = frames.iter().filter_map(as_message).collect();
        if lines.is_empty() {
            return false;
        }
        take(Sifted::Habit(habit));
        for line in &lines {
            if let Ok(message) = Envelope::read(line) {
                self.pass(&message, line, now, take);
            }
        }
        true
    }

    /// Takes text that is not a single message. If the text is a whole line, `fault` says what is
    /// wrong with it.
    fn sift_stray(&mut self, text: &[u8], fault: Option<Fault>, now: Instant, take: Take<'_>) {
        let (first, rest, last) = split::split(text);
        if !rest.is_empty() {
            let opens_line = !self.is_mid_stray;
            match fault.zip(split::damaged(rest).filter(|_| opens_line)) {
                Some((fault, skim)) => take(Sifted::Lost(BadLine { skim, fault })),
                None => self.on_text(rest, opens_line, now, take),
            }
        }
        let beside = if rest.is_empty() { Beside::Messages } else { Beside::Text };
        first.iter().for_each(|line| self.sift_embedded(line, beside, now, take));
        if let Some(line) = last {
            let beside = if labelled::is_label(rest) { Beside::Label } else { beside };
            self.sift_embedded(&line, beside, now, take);
        }
    }

    /// Takes a message that shared its line.
    fn sift_embedded(&mut self, line: &Bytes, beside: Beside, now: Instant, take: Take<'_>) {
        let Ok(message) = Envelope::read(line) else { return };
        let is_echo = self.echoes.is_echo(&message, beside == Beside::Label);
        match &message.kind {
            Kind::Response(Some(id)) if is_echo => self.copies.on_logged_answer(id),
            Kind::Response(Some(id)) if beside != Beside::Label => self.copies.on_own_reply(id),
            _ => {}
        }
        if is_echo {
            tracing::debug!("the server logs its input");
        } else if let Err(bad) = self.check_size(line) {
            take(Sifted::Lost(bad));
        } else if beside == Beside::Label {
            self.labelled.hold(&message, line, now);
            self.pass_held(now, take);
        } else if beside == Beside::Messages || self.labelled.on_beside_text(&message) {
            take(Sifted::Message(&message, line));
        }
    }

    fn on_text(&mut self, text: &[u8], opens_line: bool, now: Instant, take: Take<'_>) {
        self.fragments.on_text(text, opens_line, now);
        if self.fragments.has_logged_input() {
            self.labelled.on_log();
        }
        // A message after a `Content-Length` header has no line ending, so the next header stands
        // on the same line as that message.
        let start = String::from_utf8_lossy(&text[..text.len().min(MAX_LOGGED)]);
        let length = split::content_length(&start);
        self.announced = length.or(self.announced);
        if opens_line {
            tracing::warn!("the server wrote text that is not JSON-RPC: {}", start.escape_debug());
            take(Sifted::Habit(length.map_or(Habit::StrayText, |_| Habit::ContentLength)));
        }
    }

    /// Takes a message that follows a `Content-Length` header, and so may get no line ending.
    fn take_announced(&mut self, now: Instant, take: Take<'_>) {
        let unfinished = self.framer.unfinished_line();
        let Some(length) = self.announced.take_if(|length| unfinished.len() >= *length) else {
            return;
        };
        if let Some(line) = split::as_message(&unfinished[..length])
            && let Ok(message) = Envelope::read(&line)
        {
            self.framer.take_start(length);
            match self.check_size(&line) {
                Ok(()) => self.pass(&message, &line, now, take),
                Err(bad) => take(Sifted::Lost(bad)),
            }
        }
    }

    /// Checks the size of a message that was cut out of a line, which the framer has not checked.
    fn check_size(&self, line: &Bytes) -> Result<(), BadLine> {
        match line.len() > self.max_message + 1 {
            true => Err(BadLine::new(line, Fault::TooLarge(self.max_message))),
            false => Ok(()),
        }
    }
}
