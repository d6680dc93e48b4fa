//! The lines on their way to the app and to the child, and when there is room for more.

use std::time::{Duration, Instant};

use gangway_protocol::limits::HIGH_WATER;
use gangway_protocol::wire::outbox::Outbox;

use super::passes::Pass;

/// While a child does not read its replies, it gets no more than this many requests in flight.
/// An SDK queues replies without limit, so this is what bounds the app's memory.
const MAX_UNREAD: usize = 256;

/// How often a child that is not being read is checked for having left.
const STALL_CHECK: Duration = Duration::from_secs(1);

pub(super) struct Queues {
    app: Outbox<Pass>,
    child: Outbox,
    /// The size of `app` above which the app's output is no longer read. `child_overflow` is the
    /// same for the child. Relayed traffic alone never fills a queue this far, so one direction
    /// does not block the other. Only the gate's own answers to a peer that does not read them can.
    app_overflow: usize,
    child_overflow: usize,
    check_child_at: Option<Instant>,
}

impl Queues {
    pub(super) fn new(max_message: usize, max_from_app: usize) -> Self {
        let overflow = |max: usize| max.saturating_add(max_message).saturating_add(8 * HIGH_WATER);
        Self {
            app: Outbox::default(),
            child: Outbox::default(),
            app_overflow: overflow(max_message),
            child_overflow: overflow(max_from_app),
            check_child_at: None,
        }
    }

    pub(super) fn app(&mut self) -> &mut Outbox<Pass> {
        &mut self.app
    }

    pub(super) fn child(&mut self) -> &mut Outbox {
        &mut self.child
    }

    pub(super) fn child_has_all(&self) -> bool {
        self.child.is_empty()
    }

    pub(super) fn child_is_behind(&self) -> bool {
        self.child.bytes() >= HIGH_WATER
    }

    /// Whether to read more from a child that has this many requests in flight.
    pub(super) fn has_room_for_child(&self, in_flight: usize) -> bool {
        let is_flooding = self.child_is_behind() && in_flight >= MAX_UNREAD;
        self.app.bytes() < HIGH_WATER && self.child.bytes() <= self.child_overflow && !is_flooding
    }

    pub(super) fn has_room_for_app(&self) -> bool {
        !self.child_is_behind() && self.app.bytes() <= self.app_overflow
    }

    /// Notes that the child is not being read, for want of room.
    pub(super) fn on_stall(&mut self, now: Instant) {
        self.check_child_at.get_or_insert(now + STALL_CHECK);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.check_child_at
    }

    /// Checks whether a stalled child has left, by writing it a blank line. Reading would not show
    /// that, since the end of the stream lies behind the unread input. The write fails if the child
    /// has left, and a living child ignores the line.
    pub(super) fn on_time(&mut self, is_stalled: bool, now: Instant) {
        let is_due = self.check_child_at.take_if(|at| now >= *at).is_some();
        if is_due && is_stalled && self.child.is_empty() {
            self.child.push("\n".into());
        }
    }
}
