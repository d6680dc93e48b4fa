//! The requests that wait: either the link is not up, or a call ahead of them needs its tool's
//! schema. The app has seen none of them.

use std::collections::{HashSet, VecDeque};
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::limits::HIGH_WATER;
use gangway_protocol::wire::Id;

use super::failure::Launch;
use super::request::{Kind, Request};
use crate::reach::launch::LaunchError;

const MAX_WAITERS: usize = 4096;

#[derive(Default)]
pub(super) struct Waiting {
    queue: VecDeque<Waiter>,
    ids: HashSet<Id>,
    bytes: usize,
}

pub(super) struct Waiter {
    pub(super) request: Request,
    /// Notifications that followed the request, and keep their place behind it.
    pub(super) followers: Vec<Bytes>,
    pub(super) launch: Launch,
    terms: Terms,
}

/// How long a request waits when attempts to connect fail.
#[derive(Default)]
pub(super) struct Terms {
    /// The number of the first attempt whose failure may fail the request. The request outlasts all
    /// earlier attempts.
    pub(super) attempt: u64,
    /// The end of the request's *hold*. Until then the request outlasts every failed attempt, since
    /// the app is expected to come up.
    pub(super) hold_until: Option<Instant>,
    /// Whether the request is held because `--launch` has started the app.
    pub(super) is_launching: bool,
}

impl Waiting {
    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(super) fn is_full(&self, max_message: usize) -> bool {
        self.queue.len() >= MAX_WAITERS || self.bytes > max_message.saturating_add(HIGH_WATER)
    }

    pub(super) fn contains(&self, id: &Id) -> bool {
        self.ids.contains(id)
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.queue.iter().any(|waiter| waiter.request.kind == kind)
    }

    /// Whether any request waits for a later attempt than number `attempt`.
    pub(super) fn needs_attempt_after(&self, attempt: u64) -> bool {
        self.queue.iter().any(|waiter| waiter.terms.attempt > attempt)
    }

    /// When the first request stops waiting. A hold ends only while no attempt is under way.
    pub(super) fn deadline(&self, is_down: bool) -> Option<Instant> {
        self.queue.iter().filter_map(|waiter| waiter.deadline(is_down)).min()
    }

    /// The next time at which a waiting call reaches `--detach-after`.
    pub(super) fn next_detach(&self, now: Instant) -> Option<Instant> {
        self.queue.iter().filter_map(|it| it.request.detach_at).filter(|at| *at > now).min()
    }

    pub(super) fn get(&self, id: &Id) -> Option<&Request> {
        self.queue.iter().map(|waiter| &waiter.request).find(|request| request.id == *id)
    }

    pub(super) fn first(&self) -> Option<&Request> {
        self.queue.front().map(|waiter| &waiter.request)
    }

    pub(super) fn pop_first(&mut self) -> Option<Waiter> {
        let waiter = self.queue.pop_front()?;
        self.ids.remove(&waiter.request.id);
        self.bytes -= waiter.bytes();
        Some(waiter)
    }

    pub(super) fn push_back(&mut self, request: Request, terms: Terms) {
        let waiter = self.admit(request, terms);
        self.queue.push_back(waiter);
    }

    pub(super) fn push_front(&mut self, request: Request, terms: Terms) {
        let waiter = self.admit(request, terms);
        self.queue.push_front(waiter);
    }

    /// Queues a notification behind the last request. If no request is waiting, the notification is
    /// dropped.
    pub(super) fn follow(&mut self, line: &[u8]) {
        if let Some(last) = self.queue.back_mut() {
            self.bytes += line.len();
            last.followers.push(Bytes::copy_from_slice(line));
        }
    }

    pub(super) fn remove(&mut self, id: &Id) -> Option<Waiter> {
        self.contains(id).then(|| self.take(|waiter| waiter.request.id == *id).pop_front())?
    }

    /// Holds each request that needs the app until `until`, unless the request has a hold already.
    pub(super) fn hold_calls(&mut self, until: Instant) {
        for waiter in self.queue.iter_mut().filter(|waiter| waiter.request.kind.needs_app()) {
            waiter.terms.hold_until.get_or_insert(until);
        }
    }

    /// Holds each request that needs the app until at least `until`, because the app has announced
    /// its restart.
    pub(super) fn hold_for_restart(&mut self, until: Instant) {
        for waiter in self.queue.iter_mut().filter(|waiter| waiter.request.kind.needs_app()) {
            waiter.terms.hold_until = waiter.terms.hold_until.max(Some(until));
            waiter.request.expires_at = waiter.request.expires_at.max(Some(until));
        }
    }

    /// Ends every hold, since the app that the requests were held for has answered.
    pub(super) fn release_holds(&mut self) {
        self.queue.iter_mut().for_each(|waiter| waiter.terms.hold_until = None);
    }

    /// Whether a tool call is waiting for which no launch has been tried.
    pub(super) fn wants_launch(&self) -> bool {
        let is_call = |request: &Request| matches!(request.kind, Kind::Call | Kind::Connect);
        self.queue.iter().any(|it| is_call(&it.request) && matches!(it.launch, Launch::NotTried))
    }

    /// Holds each request that needs the app until `until`, because `--launch` is starting the app.
    pub(super) fn hold_for_launch(&mut self, until: Instant) {
        for waiter in &mut self.queue {
            if waiter.request.kind.needs_app() && matches!(waiter.launch, Launch::NotTried) {
                waiter.launch = Launch::Started;
                waiter.terms.hold_until = Some(until);
                waiter.request.expires_at = waiter.request.expires_at.max(Some(until));
            }
        }
    }

    /// Records the error in each request that waited for the launch, and shortens its hold to end
    /// by `until`.
    pub(super) fn on_launch_failed(&mut self, error: &LaunchError, until: Instant) {
        for waiter in self.queue.iter_mut().filter(|it| matches!(it.launch, Launch::Started)) {
            waiter.launch = Launch::Failed(error.clone());
            waiter.terms.hold_until = waiter.terms.hold_until.min(Some(until));
        }
    }

    pub(super) fn take_all(&mut self) -> VecDeque<Waiter> {
        self.take(|_| true)
    }

    /// Takes the requests that only the app can answer.
    pub(super) fn take_calls(&mut self) -> VecDeque<Waiter> {
        self.take(|waiter| waiter.request.kind.needs_app())
    }

    pub(super) fn take_expired(&mut self, is_down: bool, now: Instant) -> VecDeque<Waiter> {
        self.take(|waiter| waiter.deadline(is_down).is_some_and(|at| now >= at))
    }

    /// Takes the requests that have no reason to wait any longer, now that `attempt` has failed.
    pub(super) fn take_after_attempt(&mut self, attempt: u64, now: Instant) -> VecDeque<Waiter> {
        self.take(|Waiter { terms, .. }| {
            terms.attempt <= attempt && terms.hold_until.is_none_or(|until| now >= until)
        })
    }

    fn admit(&mut self, request: Request, terms: Terms) -> Waiter {
        self.ids.insert(request.id.clone());
        self.bytes += request.line.len();
        let launch = if terms.is_launching { Launch::Started } else { Launch::NotTried };
        Waiter { request, followers: Vec::new(), launch, terms }
    }

    fn take(&mut self, wanted: impl FnMut(&Waiter) -> bool) -> VecDeque<Waiter> {
        let (taken, kept) = std::mem::take(&mut self.queue).into_iter().partition(wanted);
        self.queue = kept;
        for waiter in &taken {
            self.ids.remove(&waiter.request.id);
            self.bytes -= waiter.bytes();
        }
        taken
    }
}

impl Waiter {
    fn bytes(&self) -> usize {
        self.request.line.len() + self.followers.iter().map(Bytes::len).sum::<usize>()
    }

    fn deadline(&self, is_down: bool) -> Option<Instant> {
        let hold = self.terms.hold_until.filter(|_| is_down);
        let Request { expires_at, timeout_at, detach_at, .. } = self.request;
        [hold, expires_at, timeout_at, detach_at].into_iter().flatten().min()
    }
}
