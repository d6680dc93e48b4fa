//! Feeds the app's log and `--trace`.

use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::outbox::Outbox;

use crate::logs::file::LogFiles;
use crate::logs::trace::{Direction, Trace};
use crate::logs::{Entry, Note};

pub(super) struct Recorder {
    /// The app's log. A managed child has none, since it opens no file in the home.
    log: Option<LogFiles>,
    trace: Option<Trace>,
}

impl Recorder {
    pub(super) fn new(log: Option<LogFiles>, trace: Option<Trace>) -> Self {
        Self { log, trace }
    }

    pub(super) fn on_notes(&self, notes: Vec<Note>) {
        if let Some(log) = self.log.as_ref().filter(|_| !notes.is_empty()) {
            log.append(&notes.into_iter().map(Entry::now).collect::<Vec<_>>());
        }
    }

    pub(super) fn on_read(&mut self, direction: Direction, frame: &Frame) {
        if let Some(trace) = &mut self.trace {
            trace.frame(direction, frame);
        }
    }

    /// Runs `write`, and traces the lines that it finishes.
    pub(super) fn write<T, R>(
        &mut self,
        direction: Direction,
        queue: &mut Outbox<T>,
        write: impl FnOnce(&mut Outbox<T>) -> R,
    ) -> R {
        let Some(trace) = &mut self.trace else { return write(queue) };
        let (outcome, lines) = queue.watch(write);
        lines.iter().for_each(|line| trace.line(direction, line));
        outcome
    }

    pub(super) fn finish(self) {
        self.trace.into_iter().for_each(Trace::finish);
    }
}
