//! The last moments of a child whose stdin has ended.

use std::time::{Duration, Instant};

/// How long the child waits for the replies to requests that are in flight.
const REPLY_TIME: Duration = Duration::from_millis(950);

/// After `REPLY_TIME`, the child goes on writing its answers until the client has read nothing for
/// `PATIENCE`, or until `LIMIT` has passed since stdin ended.
const PATIENCE: Duration = Duration::from_millis(500);
const LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Exit {
    since: Instant,
    /// Whether all of the client's input has been read.
    is_drained: bool,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    /// Replies may still come.
    Waiting,
    /// The open requests have been failed, and the last answers are being written. `written` is how
    /// many bytes had gone to the client at the last deadline.
    Flushing {
        written: u64,
        until: Instant,
    },
    Overdue,
}

impl Exit {
    pub(super) fn new(now: Instant) -> Self {
        Self { since: now, is_drained: false, stage: Stage::Waiting }
    }

    pub(super) fn on_drained(&mut self) {
        self.is_drained = true;
    }

    pub(super) fn is_reading(&self) -> bool {
        !self.is_drained
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Waiting => Some(self.since + REPLY_TIME),
            Stage::Flushing { until, .. } => Some(until),
            Stage::Overdue => None,
        }
    }

    /// Moves to the next stage when the deadline has come. `written` is how many bytes have gone to
    /// the client in all. The caller must then fail every request that is still open.
    pub(super) fn on_time(&mut self, written: u64, now: Instant) {
        let is_stuck = matches!(self.stage, Stage::Flushing { written: was, .. } if was == written);
        self.stage = match is_stuck || now >= self.since + LIMIT {
            true => Stage::Overdue,
            false => Stage::Flushing { written, until: now + PATIENCE },
        };
    }

    /// Whether the process should end now.
    pub(super) fn is_done(&self, has_work: bool, has_output: bool) -> bool {
        match self.stage {
            Stage::Waiting => self.is_drained && !has_work && !has_output,
            Stage::Flushing { .. } => self.is_drained && !has_output,
            Stage::Overdue => true,
        }
    }
}
