//! The two stages between one child's socket and the app, which do no I/O. The sifter finds the
//! messages in the server's output, and the gate decides what passes.

#[cfg(feature = "harness")]
pub mod harness;
#[cfg(any(test, fuzzing))]
pub(crate) mod oracle;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use gangway_protocol::failure::{BadLine, Fault};
use gangway_protocol::link::goodbye::Goodbye;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::frame::Frame;

use crate::gate::Gate;
use crate::gate::config::Config;
use crate::registry::grant::GrantState;
use crate::stray::shown::Shown;
use crate::stray::{Sifted, Sifter};

pub(crate) struct Pipeline {
    max_message: usize,
    max_from_app: usize,
    sifter: Sifter,
    /// Whether the server sends whole messages, so that the sifter has nothing to do.
    skips_sifter: bool,
    gate: Gate,
}

impl Pipeline {
    pub(crate) fn new(config: Config, grant: Arc<GrantState>, shown: Shown) -> Self {
        Self {
            max_message: config.max_message,
            max_from_app: config.max_from_app,
            sifter: Sifter::new(config.max_from_app, shown),
            skips_sifter: false,
            gate: Gate::new(config, grant),
        }
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.gate
    }

    /// The gate, for its output and for the events that are not frames.
    pub(crate) fn gate_mut(&mut self) -> &mut Gate {
        &mut self.gate
    }

    /// The next line for the app that passes its check. This is for tests that play the app
    /// themselves.
    #[cfg(any(test, fuzzing, feature = "harness"))]
    pub(crate) fn take_for_app(&mut self) -> Option<Bytes> {
        let mut lines = std::iter::from_fn(|| self.gate.app_queue().pop());
        lines.find_map(|(line, pass)| pass.take().then_some(line))
    }

    pub(crate) fn on_child(&mut self, frame: Frame, now: Instant) {
        match BadLine::check_client(&frame, self.max_message) {
            Ok((message, line)) => {
                if !self.skips_sifter && matches!(message.kind, Kind::Request(..)) {
                    self.note_input(&message);
                }
                self.gate.on_child_message(&message, line, now);
            }
            Err(bad) => self.gate.on_child_lost(&bad, now),
        }
        self.note_notices();
    }

    /// The buffer to read the app's output into. Call [`Self::on_app_read`] after each read.
    pub(crate) fn app_buffer(&mut self) -> &mut BytesMut {
        self.sifter.buffer()
    }

    pub(crate) fn on_app_read(&mut self, now: Instant) {
        self.note_notices();
        self.sifter.sift(now, &mut |sifted| deliver(&mut self.gate, sifted, now));
        self.sifter.forget_answered(|id| self.gate.awaits_reply(id));
        if self.sifter.is_mid_line() {
            self.gate.on_app_progress(now);
        }
    }

    /// From now on the server's output comes through [`Self::on_app_message`].
    pub(crate) fn skip_sifter(&mut self) {
        self.skips_sifter = true;
    }

    /// Takes one line, with its LF, from a server that writes nothing but whole messages.
    pub(crate) fn on_app_message(&mut self, line: &Bytes, now: Instant) {
        let message = match line.len() > self.max_from_app + 1 {
            true => Err(Fault::TooLarge(self.max_from_app)),
            false => Envelope::read(line).map_err(Fault::from),
        };
        match message {
            Ok(message) => self.gate.on_app_message(&message, line, now),
            Err(fault) => self.gate.on_app_lost(BadLine::new(line, fault), now),
        }
        self.note_notices();
    }

    /// The app closed its end.
    pub(crate) fn on_app_end(&mut self, goodbye: Goodbye, now: Instant) {
        self.sifter.sift_last(now, &mut |sifted| deliver(&mut self.gate, sifted, now));
        self.gate.on_app_end(goodbye, now);
    }

    /// When [`Self::on_time`] is due.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.gate.deadline().into_iter().chain(self.sifter.deadline()).min()
    }

    pub(crate) fn on_time(&mut self, now: Instant) {
        if self.sifter.deadline().is_some_and(|deadline| now >= deadline) {
            self.sifter.forget_answered(|id| self.gate.awaits_reply(id));
            let is_read = self.gate.wants_app();
            self.sifter.on_time(is_read, now, &mut |sifted| deliver(&mut self.gate, sifted, now));
        }
        self.gate.on_time(now);
    }

    /// Tells the sifter of the answers and notifications that the app gets, including those that
    /// the gate has written itself.
    fn note_notices(&mut self) {
        for line in self.gate.take_notices() {
            if !self.skips_sifter
                && let Ok(message) = Envelope::read(&line)
            {
                self.note_input(&message);
            }
        }
    }

    fn note_input(&mut self, message: &Envelope<'_>) {
        self.sifter.note_input(message, |id| self.gate.awaits_reply(id) || self.gate.is_open(id));
    }
}

fn deliver(gate: &mut Gate, sifted: Sifted<'_>, now: Instant) {
    match sifted {
        Sifted::Message(message, line) => gate.on_app_message(message, line, now),
        Sifted::Lost(bad) => gate.on_app_lost(bad, now),
        Sifted::Anonymous(reply) => gate.on_anonymous_reply(reply, now),
        Sifted::Habit(habit) => gate.report(habit),
    }
}
