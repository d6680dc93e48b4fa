//! Every decision of the child, without I/O. An [`Event`] and the time go in; lines and
//! [`Action`]s come out.
//!
//! [`Machine`] sorts each event to the type that it concerns, and then takes one settle step. It
//! holds no rule that one of those types could hold.

mod activity;
mod client;
mod exchanges;
mod exit;
mod failure;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod interface;
mod job_tool;
mod jobs;
mod link;
mod notes;
mod peer;
mod questions;
mod request;
mod requests;
mod session;
#[cfg(test)]
mod simulation;
mod standin;
mod timer;
mod waiting;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_protocol::failure::{
    AppError, BadLine, FromApp, FromClient, RelayFailure, UnownedReply,
};
use gangway_protocol::lenient::{Anonymous, Habit, Repair};
use gangway_protocol::limits::HIGH_WATER;
use gangway_protocol::link::goodbye::{self, Goodbye, Reason};
use gangway_protocol::link::handshake::Role;
use gangway_protocol::mcp::{self, method};
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::outbox::Outbox;
use gangway_protocol::wire::{Id, code, envelope, message};
use serde_json::json;

use self::client::Client;
pub(crate) use self::exchanges::{Exchanges, Order};
use self::exit::Exit;
use self::failure::{Ending, Failure, Outage, PickError};
pub(crate) use self::interface::{Action, Config, Detach, Event, External, Found};
pub(crate) use self::job_tool::NAME as JOB_TOOL;
use self::jobs::Jobs;
use self::link::{Link, Queue, Status};
use self::peer::Peer;
use self::request::{Kind, Message, Reply, Request};
use self::requests::{Progress, Requests};
use self::standin::StandIn;
pub(crate) use self::standin::connect_tool::NAME as CONNECT_TOOL;
use self::timer::Timer;
use self::waiting::{Terms, Waiter, Waiting};
use crate::catalog::Catalog;
use crate::logs::{Note, NoteKind};
use crate::reach;
use crate::reach::http::fault::Fault;

pub(crate) struct Machine {
    client: Client,
    link: Link,
    waiting: Waiting,
    /// All that only an external child does.
    standin: Option<Box<StandIn>>,
    /// Absent with `--detach-after 0`.
    jobs: Option<Box<Jobs>>,
    exit: Option<Exit>,
    /// Lines of the client that have not been taken in yet: the rest of a batch, and those that wait
    /// for its roots.
    unread: VecDeque<Frame>,
    actions: VecDeque<Action>,
    call_timeout: Option<Duration>,
    max_message: usize,
}

/// What the driver calls.
impl Machine {
    pub(crate) fn managed(config: Config) -> Self {
        Self::new(config, Role::Managed, None)
    }

    /// `catalog` is what earlier children saved.
    pub(crate) fn external(mut config: Config, external: External, catalog: Catalog) -> Self {
        config.title = catalog.title().map_or(config.title, String::from);
        let standin = StandIn::new(external, catalog, config.max_message);
        Self::new(config, Role::External, Some(Box::new(standin)))
    }

    fn new(config: Config, role: Role, mut standin: Option<Box<StandIn>>) -> Self {
        let target = standin.as_mut().map(|standin| standin.begin_attempt());
        Self {
            client: Client::new(config.title, role, config.detach.is_some()),
            link: Link::dialing(),
            waiting: Waiting::default(),
            standin,
            jobs: config.detach.map(|detach| Box::new(Jobs::new(detach))),
            exit: None,
            unread: VecDeque::new(),
            actions: VecDeque::from([Action::Dial(target)]),
            call_timeout: config.call_timeout,
            max_message: config.max_message,
        }
    }

    pub(crate) fn handle(&mut self, event: Event, now: Instant) {
        match event {
            // The rest of what a closed socket had sent.
            Event::FromApp(_) | Event::LinkLost | Event::OpeningFailed(_) if !self.has_socket() => {
            }
            Event::FromApp(frame) => self.on_app(&frame, now),
            Event::LinkLost => self.on_link_lost(now),
            Event::Closing(lapse) => self.begin_closing(lapse.to_string(), now),
            Event::NotSeen(unsent) => {
                let request = self.link.take_unseen(unsent);
                self.wait_again(request.into_iter().collect(), now);
            }
            Event::RequestFailed(wire_id, fault) => self.on_request_failed(&wire_id, fault, now),
            Event::OpeningFailed(fault) => self.close(Ending::Http(fault), now),
            Event::FromClient(frame) => self.on_client(&frame, now),
            Event::ClientClosed { drained } => self.begin_exit(drained, now),
            Event::Connected(found) => self.on_connected(found, now),
            Event::DialFailed(failure) => {
                self.client.learn_title(failure.title());
                self.close(Ending::DialFailed(failure), now);
            }
            Event::DiscoveryChanged => {
                self.standin.iter_mut().for_each(|it| it.on_discovery_changed())
            }
            Event::LaunchFailed(error) => {
                if let Some(standin) = &mut self.standin {
                    standin.on_launch_failed(&error, &self.link, &mut self.waiting, now);
                }
            }
            Event::Found(found) => self.on_found(found, now),
            Event::Located(place, instance) => {
                if let Some(standin) = &mut self.standin {
                    standin.on_located(place, instance, &mut self.link);
                }
            }
            Event::Time => {
                for timer in Timer::ALL {
                    if self.due_at(timer).is_some_and(|at| now >= at) {
                        self.fire(timer, now);
                    }
                }
            }
        }
        self.settle(now);
    }

    pub(crate) fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front().or_else(|| self.standin.as_mut()?.next_action())
    }

    /// What has happened that belongs in the app's log.
    pub(crate) fn take_notes(&mut self) -> Vec<Note> {
        self.client.take_notes()
    }

    /// When [`Event::Time`] is due. An idle child has no deadline.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        Timer::ALL.into_iter().filter_map(|timer| self.due_at(timer)).min()
    }

    /// How the child ends, once it should.
    pub(crate) fn outcome(&self) -> Option<Result<(), String>> {
        let exit = self.exit.as_ref()?;
        let is_busy = match self.link.status() {
            // A managed child reports a missing bridge even if its stdin was empty.
            Status::Dialing => self.standin.is_none(),
            Status::Up => self.link.peer().is_some_and(Peer::awaits_reply),
            _ => self.link.requests().is_some_and(Requests::has_work),
        };
        let has_work = is_busy || !self.waiting.is_empty() || self.has_app_output();
        exit.is_done(has_work, !self.client.queue().is_empty()).then(|| match self.link.status() {
            Status::Ended(Ending::DialFailed(_)) => Err(self.client.words(&self.outage().into())),
            _ => Ok(()),
        })
    }

    pub(crate) fn client_queue(&mut self) -> &mut Outbox {
        self.client.queue_mut()
    }

    /// The lines for the app, while the link takes any.
    pub(crate) fn app_queue(&mut self) -> Option<&mut Queue> {
        self.link.queue_mut()
    }

    /// Whether a request of the client's waits for a link.
    pub(crate) fn needs_link(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(crate) fn has_socket(&self) -> bool {
        self.link.peer().is_some()
    }

    pub(crate) fn has_app_output(&self) -> bool {
        self.link.queue().is_some_and(|queue| !queue.is_empty())
    }

    /// Whether there is room for more from the client.
    pub(crate) fn wants_client(&self) -> bool {
        self.exit.as_ref().is_none_or(Exit::is_reading)
            && self.link.queue().is_none_or(|queue| queue.backlog() < HIGH_WATER)
            && !self.waiting.is_full(self.max_message)
            && self.client.queue().bytes() < self.overflow()
            && self.unread_bytes() < HIGH_WATER
    }

    fn unread_bytes(&self) -> usize {
        self.unread.iter().map(|it| if let Frame::Line(line) = it { line.len() } else { 1 }).sum()
    }

    /// Whether there is room for more from the app.
    pub(crate) fn wants_app(&self) -> bool {
        self.client.queue().bytes() < HIGH_WATER
            && self.link.queue().is_none_or(|queue| queue.bytes() < self.overflow())
    }

    /// Whether there is room to read the socket to its end. That end may sit behind as many unread
    /// replies as a receive buffer holds.
    pub(crate) fn can_read_ahead(&self) -> bool {
        self.client.queue().bytes() < self.max_message.saturating_add(32 * HIGH_WATER)
    }

    /// Whether the driver should watch discovery and report [`Event::DiscoveryChanged`].
    pub(crate) fn wants_watch(&self) -> bool {
        self.exit.is_none() && self.standin.as_ref().is_some_and(|it| it.wants_watch(&self.link))
    }

    /// Relayed traffic alone never fills a queue this far, so one direction does not block the
    /// other. Only the child's own answers to a peer that does not read them can.
    fn overflow(&self) -> usize {
        self.max_message.saturating_mul(3).saturating_add(48 * HIGH_WATER)
    }
}

/// The settle step, the timers and the link's life.
impl Machine {
    /// Does whatever the last event has made possible. It may run any number of times.
    fn settle(&mut self, now: Instant) {
        if self.standin.as_ref().is_some_and(|it| it.can_leave(&self.link)) {
            self.close(Ending::Relocated, now);
        }
        // What follows a pick or a change of roots is meant for the instance that those lead to.
        while !self.standin.as_ref().is_some_and(|it| it.is_finding() || it.awaits_roots())
            && let Some(frame) = self.unread.pop_front()
        {
            self.on_client(&frame, now);
        }
        if self.standin.as_ref().is_some_and(|it| it.is_pick_withdrawn(&self.waiting)) {
            self.close(Ending::PickWithdrawn, now);
        }
        if let Some(standin) = &mut self.standin {
            standin.advance_restore(&mut self.client, &mut self.link, &self.waiting, now);
        }
        if self.link.is_up() && !self.waiting.is_empty() {
            for Waiter { request, followers, .. } in self.waiting.take_all() {
                self.dispatch(request);
                followers.into_iter().for_each(|line| self.link.send(line));
            }
        }
        if let Some(jobs) = &mut self.jobs {
            jobs.settle(&mut self.client, now);
        }
        let Some(standin) = &mut self.standin else { return };
        standin.serve_if_blocked(&mut self.client, &mut self.link, &mut self.waiting, now);
        standin.update_lists(&mut self.client, &mut self.link, now);
        if standin.is_attempt_due(&self.link, &self.waiting, now) {
            self.link = Link::dialing();
            self.actions.push_back(Action::Dial(Some(standin.begin_attempt())));
        }
    }

    fn due_at(&self, timer: Timer) -> Option<Instant> {
        match timer {
            Timer::CallTimeout => self.link.requests()?.next_timeout().map(|(at, _)| *at),
            Timer::Waiting => self.waiting.deadline(self.link.is_down()),
            Timer::Jobs => self.jobs.as_ref()?.deadline(),
            Timer::Link => self.link.deadline(),
            Timer::StandIn => self.standin.as_ref()?.deadline(&self.link),
            Timer::Exit => self.exit.as_ref()?.deadline(),
        }
    }

    fn fire(&mut self, timer: Timer, now: Instant) {
        match timer {
            Timer::CallTimeout => {
                while let Some((request, delivery)) = self.link.time_out(now) {
                    let limit = self.call_timeout.unwrap_or_default();
                    self.client.fail(&request, &Failure::TimedOut(limit, delivery));
                }
            }
            Timer::Waiting => {
                let expired = self.waiting.take_expired(self.link.is_down(), now);
                self.give_up(expired);
            }
            Timer::Jobs => {
                if let Some(jobs) = &mut self.jobs {
                    jobs.on_time((&mut self.client, &mut self.link, &mut self.waiting), now);
                }
            }
            Timer::Link => match self.link.status() {
                // A bridge that the child does not read is not silent.
                Status::Closing { .. } if !self.wants_app() => self.link.expect_more(now),
                Status::Closing { .. } => self.on_link_lost(now),
                // The settle step dials again, or ends the restore.
                _ => {}
            },
            Timer::StandIn => {
                if let Some(standin) = &mut self.standin {
                    standin.on_time(&mut self.client, &mut self.link, now);
                }
                while let Some(id) = self.link.server().and_then(|it| it.ignored_discover(now)) {
                    self.fail_own(&id, code::METHOD_NOT_FOUND, "it leaves that unanswered", now);
                }
            }
            Timer::Exit => {
                let written = self.client.queue().total_written();
                self.exit.iter_mut().for_each(|exit| exit.on_time(written, now));
                let waiters = self.waiting.take_all();
                self.give_up(waiters);
                if !matches!(self.link.status(), Status::Ended(_)) {
                    self.close(Ending::ClientLeft, now);
                }
            }
        }
    }

    fn begin_exit(&mut self, drained: bool, now: Instant) {
        let exit = self.exit.get_or_insert_with(|| Exit::new(now));
        self.standin.iter_mut().for_each(|standin| standin.stop_waiting_for_roots());
        if drained {
            exit.on_drained();
        }
    }

    fn on_connected(&mut self, found: Option<Found>, now: Instant) {
        match self.standin.as_mut().zip(found) {
            Some((standin, found)) => {
                self.client.learn_title(Some(&found.title));
                self.client.note(NoteKind::Connected, format!("instance {}", found.instance));
                standin.on_connected(found, &self.client, &mut self.link, now);
            }
            None => {
                self.link.open(now);
                self.link.set_id_types(self.client.session().id_types());
            }
        }
    }

    fn on_link_lost(&mut self, now: Instant) {
        let ending = match self.link.status() {
            Status::Closing { goodbye, .. } => Ending::Goodbye(goodbye.into()),
            _ => Ending::Lost,
        };
        self.close(ending, now);
    }

    /// The one path by which a link, or the attempt at one, ends.
    fn close(&mut self, ending: Ending, now: Instant) {
        let what = if self.has_socket() { "lost the link to" } else { "cannot reach" };
        tracing::info!("{what} {}: {ending}", self.client.title());
        let event = if self.has_socket() { NoteKind::Disconnected } else { NoteKind::Unreachable };
        if self.has_socket() || matches!(ending, Ending::DialFailed(_)) {
            self.client.note(event, ending.summary());
        }
        self.actions.push_back(Action::Close);
        let is_last = self.standin.is_none() || matches!(ending, Ending::ClientLeft);
        let mut remains = self.link.close(is_last.then(|| ending.clone()));
        remains.questions.iter().for_each(|id| self.client.cancel_question(id));
        if let Some(standin) = &mut self.standin {
            standin.on_link_end(&ending, &mut remains, &mut self.client, &mut self.link, now);
        }
        let failure = Failure::Interrupted(ending.clone());
        remains.in_flight.iter().for_each(|request| self.client.fail(request, &failure));
        self.wait_again(remains.unsent, now);
        let failed = match &mut self.standin {
            Some(standin) => {
                standin.take_failed_waiters(&ending, remains.up_since, &mut self.waiting, now)
            }
            None => self.waiting.take_all(),
        };
        self.give_up(failed);
        match &mut self.standin {
            Some(standin) => standin.update_target(&ending, &mut self.link, now),
            None if matches!(ending, Ending::DialFailed(_)) => self.begin_exit(true, now),
            None => {}
        }
    }
}

/// Lines from the client.
impl Machine {
    fn on_client(&mut self, frame: &Frame, now: Instant) {
        let (envelope, line) = match BadLine::check_client(frame, self.max_message) {
            Ok(read) => read,
            Err(bad) => return self.on_odd_client_line(frame, &bad),
        };
        let message = Message { envelope: &envelope, line };
        tracing::trace!("from the client: {:?}", envelope.kind);
        if let Some(standin) = &mut self.standin {
            if standin.must_wait_for_roots(&envelope, !self.unread.is_empty(), &self.link) {
                return self.unread.push_back(frame.clone());
            } else if let Some(call) = standin.locate_before(message, &self.link) {
                return self.unread.push_front(Frame::Line(call));
            }
        }
        match &envelope.kind {
            envelope::Kind::Request(id, method) => self.on_request(id, method, message, now),
            envelope::Kind::Notification(method) => {
                self.on_client_notification(method, message);
                if let Some(standin) = self.standin.as_mut().filter(|_| self.exit.is_none()) {
                    standin.ask_for_roots_after(method, &mut self.client, now);
                }
            }
            envelope::Kind::Response(Some(id)) => {
                self.standin.iter_mut().for_each(|it| it.on_answer(id, envelope.fields.result));
                self.link
                    .answer_question(id, |app_id| message.relabel(envelope.fields.id, id, app_id));
            }
            envelope::Kind::Response(None) => {}
        }
    }

    fn on_request(&mut self, id: &Id, method: &str, message: Message<'_>, now: Instant) {
        let has_empty_cursor = self.client.session().has_empty_cursor();
        let request = Request::new(id, method, message, has_empty_cursor, self.call_timeout, now);
        if self.is_open(id) {
            return self.client.send(RelayFailure::IdInUse.answer(id, request.form));
        } else if mcp::is_reserved(method) {
            return self.client.send(RelayFailure::ReservedMethod.answer(id, request.form));
        }
        self.client.on_request(&request, message.envelope);
        self.link.set_id_types(self.client.session().id_types());
        let parts = (&mut self.client, &mut self.link, &mut self.waiting);
        let passed = match &mut self.jobs {
            Some(jobs) => jobs.on_request(request, message.envelope, parts, now),
            None => Some(request),
        };
        let Some(mut request) = passed else { return };
        let Some(standin) = &mut self.standin else { return self.route(request, now) };
        match standin.on_request(&mut request, message.envelope, (&self.client, &self.link), now) {
            Ok(None) => self.route(request, now),
            Ok(Some(instance)) => standin.find(request, instance),
            Err(error) => self.client.fail(&request, &Failure::Pick(error)),
        }
    }

    /// Leaves the present instance for the one that `gangway_connect` named, if that is running.
    fn on_found(&mut self, found: Result<(), reach::failure::Failure>, now: Instant) {
        let Some((call, instance)) = self.standin.as_mut().and_then(|it| it.take_finding()) else {
            return;
        };
        if let Err(failure) = found {
            let error = PickError::NotFound(instance, Box::new(failure));
            return self.client.fail(&call, &Failure::Pick(error));
        }
        self.close(Ending::Picked(instance), now);
        self.route(call, now);
    }

    fn route(&mut self, mut request: Request, now: Instant) {
        if self.link.is_up() {
            self.dispatch(request);
        } else if (request.kind != Kind::Ping || !self.answer_locally(&request))
            && let Some(terms) = self.terms(&mut request, now)
        {
            self.waiting.push_back(request, terms);
        }
    }

    /// Deals with a request while the link is up.
    fn dispatch(&mut self, request: Request) {
        if request.kind != Kind::Connect && self.link.requests().is_some_and(Requests::is_full) {
            return self.client.fail_in_relay(&request, &RelayFailure::TooManyInFlight);
        }
        match &mut self.standin {
            Some(standin) => standin.dispatch(request, &mut self.client, &mut self.link),
            None => self.link.transmit(request),
        }
    }

    fn on_client_notification(&mut self, name: &str, message: Message<'_>) {
        match (name, &mut self.standin) {
            (method::CANCELLED, standin) => {
                let Some(id) = message.envelope.fields.request_id.and_then(Id::from_json) else {
                    return;
                };
                self.waiting.remove(&id);
                self.jobs.iter_mut().for_each(|jobs| jobs.cancel_wait(&id));
                standin.iter_mut().for_each(|standin| standin.forget_stream(&id));
                self.link.cancel(&id, message);
            }
            (method::PROGRESS, _) => self.link.pass_progress(message),
            (method::INITIALIZED, Some(standin)) => {
                standin.on_initialized(message.line, &mut self.link);
            }
            _ if mcp::is_reserved(name) => {}
            _ if self.link.takes_notifications() => self.link.send(message.line.clone()),
            _ => self.waiting.follow(message.line),
        }
    }

    fn on_odd_client_line(&mut self, frame: &Frame, bad: &BadLine) {
        if matches!(frame, Frame::Line(line) if Anonymous::of_line(line).is_some()) {
            return tracing::debug!("dropped the client's answer to a notification");
        }
        let may_batch = self.client.session().has_begun();
        match Repair::of(frame, self.max_message) {
            Some(Repair { habit, frames }) if habit != Habit::Batches || may_batch => {
                frames.into_iter().rev().for_each(|frame| self.unread.push_front(frame));
            }
            _ => self.on_bad_client_line(bad),
        }
    }

    fn on_bad_client_line(&mut self, bad: &BadLine) {
        let text = format!("a line from the client was refused: {}", bad.fault);
        self.client.note(NoteKind::Failed, text);
        let session = self.client.session();
        let failure = RelayFailure::BadRequest(self.client.title(), &bad.fault);
        match bad.of_client(!session.is_legacy(), |id| self.is_open(id)) {
            FromClient::Request(id, form) => self.client.send(failure.answer(&id, form)),
            FromClient::Unknown => self.client.send(failure.without_id(session.wants_null_id())),
            FromClient::Notification => tracing::warn!("dropped a notification: {}", bad.fault),
            FromClient::Answer(id) => {
                self.link.answer_question(&id, |id| AppError::BadAnswer(&bad.fault).answer(id));
            }
        }
    }

    /// A request is in one of four places: in flight, waiting, a kept stream, or a wait for a job.
    fn is_open(&self, id: &Id) -> bool {
        self.link.wire_id(id).is_some()
            || self.waiting.contains(id)
            || self.standin.as_ref().is_some_and(|standin| standin.has_stream(id))
            || self.jobs.as_ref().is_some_and(|jobs| jobs.has_wait(id))
    }
}

/// Requests that find no link.
impl Machine {
    /// The terms on which a request waits. Without any, it has been failed.
    fn terms(&mut self, request: &mut Request, now: Instant) -> Option<Terms> {
        let terms = match (&self.standin, self.link.status()) {
            (_, Status::Ended(_)) => None,
            (Some(standin), _) => Some(standin.terms(request, &self.link, now)),
            (None, Status::Dialing) => Some(Terms::default()),
            (None, _) => None,
        };
        if terms.is_none() {
            self.client.fail(request, &self.outage().into());
        }
        terms
    }

    /// Queues requests that a link took and never wrote, ahead of those that came later.
    fn wait_again(&mut self, mut unsent: Vec<Request>, now: Instant) {
        unsent
            .retain(|request| !self.standin.as_ref().is_some_and(|it| it.has_stream(&request.id)));
        let with_terms = |mut request: Request| Some((self.terms(&mut request, now)?, request));
        let waiters: Vec<_> = unsent.into_iter().filter_map(with_terms).collect();
        for (terms, request) in waiters.into_iter().rev() {
            self.waiting.push_front(request, terms);
        }
    }

    /// Answers requests that have stopped waiting.
    fn give_up(&mut self, waiters: VecDeque<Waiter>) {
        for Waiter { request, launch, .. } in waiters {
            let failure = Failure::Unavailable(self.outage(), launch);
            match &mut self.standin {
                Some(standin)
                    if standin.ask_for_roots_in(&request, &mut self.client, &self.link) => {}
                Some(standin) => standin.give_up(&request, &failure, &mut self.client, &self.link),
                None => self.client.fail(&request, &failure),
            }
        }
    }

    fn answer_locally(&mut self, request: &Request) -> bool {
        let Some(standin) = &mut self.standin else { return false };
        standin.answer_locally(request, &mut self.client, &self.link)
    }

    fn outage(&self) -> Outage {
        match (&self.standin, self.link.status()) {
            (_, Status::Ended(ending)) => Outage::Final(ending.clone()),
            (Some(standin), _) => standin.outage(&self.client, &self.link),
            (None, Status::Closing { goodbye, .. }) => {
                Outage::Final(Ending::Goodbye(goodbye.into()))
            }
            (None, _) => Outage::NoAnswerYet,
        }
    }
}

/// Lines from the app.
impl Machine {
    fn on_app(&mut self, frame: &Frame, now: Instant) {
        let (envelope, line) = match BadLine::check(frame, self.max_message) {
            Ok(read) => read,
            Err(bad) => return self.on_odd_app_line(frame, bad, now),
        };
        tracing::trace!("from the app: {:?}", envelope.kind);
        let message = Message { envelope: &envelope, line };
        match &envelope.kind {
            envelope::Kind::Response(Some(id)) => self.on_reply(id, message, now),
            envelope::Kind::Response(None) => {
                self.on_anonymous_reply(Anonymous::of_error(&envelope), now);
            }
            envelope::Kind::Request(id, method) if mcp::is_reserved(method) => {
                self.link.send(AppError::ReservedMethod.answer(id));
            }
            envelope::Kind::Request(id, _) => self.on_question(id, message),
            envelope::Kind::Notification(method) if method == goodbye::METHOD => {
                self.on_goodbye(Goodbye::from_params(envelope.fields.params), now);
            }
            envelope::Kind::Notification(method) if mcp::is_reserved(method) => {
                self.link.on_report(method, envelope.fields.params);
            }
            envelope::Kind::Notification(name) if name == method::PROGRESS => {
                self.on_progress(message, now);
            }
            envelope::Kind::Notification(method) => self.on_app_notification(method, message, now),
        }
    }

    fn on_goodbye(&mut self, goodbye: Goodbye, now: Instant) {
        let text = match goodbye.reason {
            Reason::Refused => return self.close(Ending::Refused(goodbye.message), now),
            // Its message may quote the server's output.
            Reason::ServerExited => "the app's MCP server ended".into(),
            _ => goodbye.message.clone(),
        };
        self.client.note(NoteKind::Goodbye, text);
        if let Some((standin, back_in_ms)) = self.standin.as_mut().zip(goodbye.back_in_ms) {
            standin.on_restart(Duration::from_millis(back_in_ms), &mut self.waiting, now);
        }
        self.begin_closing(goodbye.message, now);
    }

    fn begin_closing(&mut self, why: String, now: Instant) {
        let unsent = self.link.on_goodbye(why, now);
        self.wait_again(unsent, now);
    }

    fn on_request_failed(&mut self, wire_id: &Id, fault: Fault, now: Instant) {
        let request = self.link.peer_mut().and_then(|peer| peer.requests_mut().retire(wire_id));
        let Some(request) = request else {
            return self.fail_own(wire_id, fault.code(), &fault.to_string(), now);
        };
        self.standin.iter_mut().for_each(|standin| standin.forget_stream(&request.id));
        self.client.fail(&request, &Failure::Http(fault));
    }

    /// Gangway's own bridge passes on only valid messages, but one in another language may not.
    fn on_odd_app_line(&mut self, frame: &Frame, bad: BadLine, now: Instant) {
        if let Frame::Line(line) = frame
            && let Some(reply) = Anonymous::of_line(line)
        {
            self.on_anonymous_reply(reply, now);
        } else if let Some(repair) = Repair::of(frame, self.max_message) {
            repair.frames.iter().for_each(|frame| self.on_app(frame, now));
        } else {
            self.on_bad_app_line(bad, now);
        }
    }

    fn on_anonymous_reply(&mut self, reply: Anonymous, now: Instant) {
        if let Some(lost) =
            self.link.peer_mut().and_then(|it| it.notices_mut().on_anonymous(reply, now))
        {
            self.on_bad_app_line(lost, now);
        }
    }

    fn on_reply(&mut self, id: &Id, message: Message<'_>, now: Instant) {
        let Some(peer) = self.link.peer_mut() else { return };
        let wire_id = &peer.requests().meant_by(id);
        peer.notices_mut().on_reply(wire_id, now);
        peer.server_mut().into_iter().for_each(|server| server.set_blocked(false));
        let fields = &message.envelope.fields;
        let reply = fields.result.ok_or(fields.error.unwrap_or_default());
        let answered = peer.requests_mut().on_reply(wire_id, message);
        let Some((request, line)) = answered else { return self.on_own_reply(wire_id, reply, now) };
        self.link.expect_more(now);
        self.client.note_if_failure(&request, message.envelope);
        match self.standin.as_mut().zip(self.link.server_mut()) {
            Some((standin, server)) => {
                standin.on_reply(&request, reply, line, &mut self.client, server, now);
            }
            None => self.client.pass_reply(&request, reply.ok(), line),
        }
    }

    /// A reply that the client does not wait for may be the stand-in's.
    fn on_own_reply(&mut self, id: &Id, reply: Reply<'_>, now: Instant) {
        let own = self.link.server_mut().and_then(|server| server.take_own(id));
        let Some((standin, own)) = self.standin.as_mut().zip(own) else {
            return tracing::debug!("dropped a reply that nobody waits for");
        };
        if let Err(mismatch) = standin.on_own_reply(own, reply, &self.client, &mut self.link, now) {
            self.close(Ending::Mismatch(mismatch), now);
        }
    }

    /// Ends a request of the stand-in's as if the app had answered it with this error.
    fn fail_own(&mut self, id: &Id, code: i64, why: &str, now: Instant) {
        self.on_own_reply(id, Err(&json!({"code": code, "message": why}).to_string()), now);
    }

    fn on_progress(&mut self, progress: Message<'_>, now: Instant) {
        let Some(peer) = self.link.peer_mut() else { return };
        let timeout_at = self.call_timeout.map(|limit| now + limit);
        match (peer.requests_mut().on_progress(progress, timeout_at), &self.jobs) {
            (Some(Progress::Client(line)), _) => self.client.send(line),
            (Some(Progress::Job(call)), Some(jobs)) => {
                jobs.on_progress(&call, progress, &mut self.client);
            }
            _ => {}
        }
    }

    fn on_question(&mut self, app_id: &Id, question: Message<'_>) {
        let Some(peer) = self.link.peer_mut() else { return };
        let id = self.standin.as_mut().map_or_else(|| app_id.clone(), |it| it.next_question_id());
        match peer.questions_mut().ask(app_id, id, question) {
            Ok(line) => self.client.send(line),
            Err(full) => self.link.send(message::error(app_id, code::REFUSED, &full.to_string())),
        }
    }

    fn on_app_notification<'a>(&mut self, method: &'a str, message: Message<'a>, now: Instant) {
        let Some(peer) = self.link.peer_mut() else { return };
        let Some(notification) = peer.on_notification(method, message) else { return };
        match self.standin.as_mut().zip(peer.server_mut()) {
            Some((standin, server)) => {
                standin.on_notification(notification, &mut self.client, server, now);
            }
            None => self.client.send(notification.line),
        }
    }

    fn on_bad_app_line(&mut self, bad: BadLine, now: Instant) {
        tracing::info!("a message from the app was not delivered: {}", bad.fault);
        match bad.of_app() {
            FromApp::Question(id) => self.link.send(AppError::BadQuestion(&bad.fault).answer(&id)),
            FromApp::Reply(id) => {
                let Some(id) = self.link.requests().map(|all| all.meant_by(&id)) else { return };
                let Some(request) =
                    self.link.peer_mut().and_then(|it| it.requests_mut().remove(&id))
                else {
                    return self.fail_own(&id, code::BAD_MESSAGE, &bad.fault.to_string(), now);
                };
                self.standin.iter_mut().for_each(|standin| standin.forget_stream(&request.id));
                let title = self.client.title().to_owned();
                self.client.fail_in_relay(&request, &RelayFailure::BadReply(&title, &bad.fault));
            }
            FromApp::Unknown if self.link.peer().is_some_and(Peer::awaits_reply) => {
                self.close(Ending::UnownedReply(UnownedReply(bad.fault)), now);
            }
            FromApp::Unknown | FromApp::Notification => {}
        }
    }
}
