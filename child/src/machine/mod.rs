//! Every decision of the child, without I/O. An [`Event`] and the time go in; lines and
//! [`Action`]s come out.
//!
//! [`Machine`] passes each event to the type that it concerns, and then runs the *settle step*,
//! which does whatever the event has made possible. A rule belongs in one of those types wherever
//! it can. This file has the driver's interface, the timers and the link's life. `from_client.rs`
//! and `from_app.rs` handle the lines of each side.

mod activity;
mod client;
mod exchanges;
mod exit;
mod failure;
pub(crate) mod fit;
mod from_app;
mod from_client;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod interface;
mod jobs;
mod link;
mod lists;
mod locator;
mod notes;
mod offline;
mod own_tools;
mod peer;
mod questions;
mod reconnect;
mod repairs;
mod request;
mod requests;
mod results;
mod schemas;
mod server;
mod session;
#[cfg(test)]
mod simulation;
mod standin;
mod waiting;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_protocol::limits::HIGH_WATER;
use gangway_protocol::link::handshake::Role;
use gangway_protocol::mcp::List;
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::outbox::Outbox;
use gangway_protocol::wire::{Id, code, message};

use self::client::Client;
pub(crate) use self::exchanges::{Exchanges, Order};
use self::exit::Exit;
use self::failure::{Ending, RequestFailure};
use self::fit::lists::ToolLists;
pub(crate) use self::interface::{Action, Config, Detach, Event, External, Found, Location};
use self::jobs::Jobs;
use self::link::{Link, Queue, Status};
pub(crate) use self::own_tools::OwnTool;
use self::peer::Peer;
use self::request::Request;
use self::requests::Requests;
pub(crate) use self::results::Task;
use self::standin::StandIn;
use self::waiting::{Waiter, Waiting};
use crate::catalog::Catalog;
use crate::logs::{Note, NoteKind};

pub(crate) struct Machine {
    client: Client,
    link: Link,
    waiting: Waiting,
    /// The stand-in of an external child. A managed child has none, since it never reconnects.
    standin: Option<Box<StandIn>>,
    /// The jobs, or `None` with `--detach-after 0`.
    jobs: Option<Box<Jobs>>,
    tool_lists: ToolLists,
    exit: Option<Exit>,
    /// Lines from the client that have not been handled yet. They are the rest of a batch, or they
    /// wait for the client's roots or for the look-up of an instance.
    unread: VecDeque<Frame>,
    actions: VecDeque<Action>,
    call_timeout: Option<Duration>,
    max_message: usize,
    max_from_app: usize,
}

/// The kinds of deadline. Each deadline is stored in the state that it belongs to, so it disappears
/// with that state. Timers that are due together fire in the order of [`Timer::ALL`].
#[derive(Clone, Copy)]
enum Timer {
    /// A request in flight has reached `--call-timeout`.
    CallTimeout,
    /// A request has waited long enough for a link.
    Waiting,
    /// A call, or a wait for a job, has reached `--detach-after`, or a job's result has expired.
    Jobs,
    /// Calls have waited long enough for their schemas.
    Schemas,
    /// A kept long text has expired.
    Texts,
    /// The deadline of the link's present state.
    Link,
    /// One of the stand-in's deadlines, such as the end of its wait for a blocked app or for the
    /// client's roots.
    StandIn,
    /// The next step of the exit, after stdin has ended.
    Exit,
}

impl Timer {
    const ALL: [Self; 8] = [
        Self::CallTimeout,
        Self::Waiting,
        Self::Jobs,
        Self::Schemas,
        Self::Texts,
        Self::Link,
        Self::StandIn,
        Self::Exit,
    ];
}

/// What the driver calls.
impl Machine {
    pub(crate) fn managed(config: Config) -> Self {
        Self::new(config, Role::Managed, None)
    }

    /// Makes the machine of an external child. `catalog` is what earlier children have saved.
    pub(crate) fn external(mut config: Config, external: External, catalog: Catalog) -> Self {
        config.title = catalog.title().map_or(config.title, String::from);
        let standin = StandIn::new(&external, catalog, config.max_message);
        Self::new(config, Role::External, Some(Box::new(standin)))
    }

    fn new(config: Config, role: Role, mut standin: Option<Box<StandIn>>) -> Self {
        let dial = standin.as_mut().map_or(Action::Dial(None), |standin| standin.begin_attempt());
        Self {
            max_from_app: config.max_from_app(),
            client: Client::new(
                config.title,
                role,
                config.detach.is_some(),
                config.fit,
                config.max_message,
            ),
            link: Link::dialing(),
            waiting: Waiting::default(),
            standin,
            jobs: config.detach.map(|detach| Box::new(Jobs::new(detach))),
            tool_lists: ToolLists::default(),
            exit: None,
            unread: VecDeque::new(),
            actions: VecDeque::from([dial]),
            call_timeout: config.call_timeout,
            max_message: config.max_message,
        }
    }

    pub(crate) fn handle(&mut self, event: Event, now: Instant) {
        match event {
            // A socket that the machine has closed may still report what it had already read.
            Event::FromApp(_) | Event::LinkLost | Event::OpeningFailed(_) if !self.has_socket() => {
            }
            Event::FromApp(frame) => self.on_app(&frame, now),
            Event::LinkLost => self.on_link_lost(now),
            Event::Closing(lapse) => self.begin_closing(lapse.to_string(), now),
            Event::SessionLost => self.on_session_lost(now),
            Event::RenewalFailed(fault) => {
                if let Some(standin) = &mut self.standin {
                    standin.reconnect.attempts.on_renewal_failed(fault);
                }
            }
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
                if let Some(standin) = &mut self.standin {
                    standin.reconnect.attempts.on_discovery_changed();
                }
            }
            Event::LaunchFailed(error) => {
                if let Some(standin) = &mut self.standin {
                    standin.reconnect.on_launch_failed(&error, &self.link, &mut self.waiting, now);
                }
            }
            Event::Found(found) => self.on_found(found, now),
            Event::Located(location) => {
                if let Some(standin) = &mut self.standin {
                    standin.locator.on_located(location, &mut self.link);
                }
            }
            Event::Fitted(fitted) => self.client.on_fitted(fitted),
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
        self.actions
            .pop_front()
            .or_else(|| self.client.results_mut().next_task().map(Action::Fit))
            .or_else(|| self.standin.as_mut()?.next_action())
    }

    /// Takes the notes that the driver has to write to the app's log.
    pub(crate) fn take_notes(&mut self) -> Vec<Note> {
        self.client.take_notes()
    }

    /// When [`Event::Time`] is due. An idle child has no deadline.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        Timer::ALL.into_iter().filter_map(|timer| self.due_at(timer)).min()
    }

    /// The child's outcome if it should exit now, and `None` while it should go on.
    pub(crate) fn outcome(&self) -> Option<Result<(), String>> {
        let exit = self.exit.as_ref()?;
        let is_busy = match self.link.status() {
            // A managed child reports a missing bridge even if its stdin was empty.
            Status::Dialing => self.standin.is_none(),
            Status::Up => self.link.peer().is_some_and(Peer::awaits_reply),
            _ => self.link.requests().is_some_and(Requests::has_work),
        };
        let has_work = is_busy
            || self.client.results().has_work()
            || !self.waiting.is_empty()
            || self.has_app_output();
        exit.is_done(has_work, !self.client.queue().is_empty()).then(|| match self.link.status() {
            Status::Ended(Ending::DialFailed(_)) => {
                Err(self.client.words(&self.link.outage().into()))
            }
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
            && !self.client.results().is_full()
            && self.link.queue().is_none_or(|queue| queue.bytes() < self.overflow())
    }

    /// Whether there is room to read everything that the socket holds. This limit is higher than
    /// that of [`Self::wants_app`], since a close may sit behind a whole receive buffer of unread
    /// replies.
    pub(crate) fn can_read_ahead(&self) -> bool {
        self.client.queue().bytes() < self.max_message.saturating_add(32 * HIGH_WATER)
            && !self.client.results().is_full()
    }

    /// Whether the driver should watch discovery and report [`Event::DiscoveryChanged`].
    pub(crate) fn wants_watch(&self) -> bool {
        self.exit.is_none()
            && self
                .standin
                .as_ref()
                .is_some_and(|it| it.reconnect.attempts.wants_watch(self.link.status()))
    }

    /// The size of a queue at which the child stops reading from the peer that the queue leads to.
    ///
    /// Relayed traffic alone never fills a queue this far, so one direction does not block the
    /// other. Only the child's own answers can, if the peer keeps asking and does not read them.
    fn overflow(&self) -> usize {
        self.max_message.saturating_mul(3).saturating_add(48 * HIGH_WATER)
    }
}

/// The settle step, the timers and the link's life.
impl Machine {
    /// Does whatever the last event has made possible. It may run any number of times.
    fn settle(&mut self, now: Instant) {
        self.advance_readings(now);
        if self.standin.as_ref().is_some_and(|it| it.locator.can_leave(&self.link)) {
            self.close(Ending::Relocated, now);
        }
        // Lines that follow a pick or a change of roots are meant for the new instance, so they
        // wait until it is known.
        while !self.standin.as_ref().is_some_and(|it| it.locator.is_unsettled())
            && let Some(frame) = self.unread.pop_front()
        {
            self.on_client(&frame, now);
        }
        if self.standin.as_ref().is_some_and(|it| it.locator.is_pick_withdrawn(&self.waiting)) {
            self.close(Ending::PickWithdrawn, now);
        }
        if let Some(standin) = &mut self.standin {
            standin.advance_restore(&mut self.client, &mut self.link, &self.waiting, now);
        }
        self.send_waiting(now);
        if let Some(jobs) = &mut self.jobs {
            jobs.settle(&mut self.client, now);
        }
        if self.client.settle_texts(now) {
            self.report_new_tool();
        }
        if let Some(standin) = &mut self.standin {
            standin.settle(&mut self.client, &mut self.link, &mut self.waiting, now);
        }
        self.advance_readings(now);
        let Some(standin) = &mut self.standin else { return };
        if standin.reconnect.attempts.is_due(self.link.status(), &self.waiting, now) {
            self.link = Link::dialing();
            self.actions.push_back(standin.begin_attempt());
        }
    }

    /// Tells the client that the tool list has changed, if it can be told, because the child has
    /// added a tool of its own.
    fn report_new_tool(&mut self) {
        let session = self.client.session();
        let may_tell = session.declared().is_some_and(|all| all["tools"]["listChanged"] == true);
        match &self.standin {
            Some(standin) => _ = standin.reconnect.report_change(List::Tools, &mut self.client),
            None if may_tell && session.is_legacy() => {
                self.client.send(message::notification(List::Tools.changed_method(), "{}"));
            }
            None => {}
        }
    }

    fn due_at(&self, timer: Timer) -> Option<Instant> {
        match timer {
            Timer::CallTimeout => self.link.requests()?.next_timeout().map(|(at, _)| *at),
            Timer::Waiting => self.waiting.deadline(self.link.is_down()),
            Timer::Jobs => self.jobs.as_ref()?.deadline(),
            Timer::Schemas => self.link.peer()?.schemas().deadline(),
            Timer::Texts => self.client.results().kept().deadline(),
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
                    self.client.fail(&request, &RequestFailure::TimedOut(limit, delivery));
                }
            }
            Timer::Waiting => {
                let expired = self.waiting.take_expired(self.link.is_down(), now);
                self.give_up(expired);
            }
            Timer::Jobs => {
                if let Some(jobs) = &mut self.jobs {
                    let chooser = self.standin.as_ref().map(|it| it.locator.chooser());
                    jobs.on_time(
                        (&mut self.client, &mut self.link, &mut self.waiting),
                        chooser,
                        now,
                    );
                }
            }
            Timer::Schemas => {
                if let Some(peer) = self.link.peer_mut() {
                    peer.schemas_mut().on_time();
                }
            }
            // The settle step forgets the expired texts.
            Timer::Texts => {}
            Timer::Link => match self.link.status() {
                // While the child has no room to read, the bridge's replies may be waiting unread.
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
                if let Some(exit) = &mut self.exit {
                    exit.on_time(written, now);
                }
                let waiters = self.waiting.take_all();
                self.give_up(waiters);
                let unfitted = self.client.results_mut().withdraw(|_| true);
                self.client.fail_all(&unfitted, &RequestFailure::Interrupted(Ending::ClientLeft));
                if !matches!(self.link.status(), Status::Ended(_)) {
                    self.close(Ending::ClientLeft, now);
                }
            }
        }
    }

    fn begin_exit(&mut self, drained: bool, now: Instant) {
        let exit = self.exit.get_or_insert_with(|| Exit::new(now));
        if let Some(standin) = &mut self.standin {
            standin.locator.stop_waiting_for_roots();
        }
        if drained {
            exit.on_drained();
        }
    }

    fn on_connected(&mut self, found: Option<Found>, now: Instant) {
        match self.standin.as_mut().zip(found) {
            Some((standin, found)) => {
                self.client.learn_title(Some(&found.title));
                self.client.note(NoteKind::Connected, format!("instance {}", found.instance));
                standin.on_connected(found, &self.client, &mut self.link, &self.waiting, now);
            }
            None => {
                self.link.open(now);
                self.link.set_id_types(self.client.session().id_types());
            }
        }
    }

    fn on_session_lost(&mut self, now: Instant) {
        let Some(standin) = &mut self.standin else { return };
        self.client.note(NoteKind::Disconnected, "the app ended the session".to_owned());
        let remains = self.link.renew();
        remains.questions.iter().for_each(|id| self.client.cancel_question(id));
        standin.on_session_lost(&self.client, &mut self.link, now);
        self.wait_again(remains.unsent, now);
    }

    fn on_link_lost(&mut self, now: Instant) {
        let ending = match self.link.status() {
            Status::Closing { goodbye, .. } => Ending::Goodbye(goodbye.into()),
            _ => Ending::Lost,
        };
        self.close(ending, now);
    }

    /// Ends the link, or the attempt at one. Every ending goes through this function.
    fn close(&mut self, ending: Ending, now: Instant) {
        let what = if self.has_socket() { "lost the link to" } else { "cannot reach" };
        tracing::info!("{what} {}: {ending}", self.client.title());
        let event = if self.has_socket() { NoteKind::Disconnected } else { NoteKind::Unreachable };
        if self.has_socket() || matches!(ending, Ending::DialFailed(_)) {
            self.client.note(event, ending.summary());
        }
        self.actions.push_back(Action::Close);
        self.tool_lists.on_link_end();
        let is_last = self.standin.is_none() || matches!(ending, Ending::ClientLeft);
        let held = self.take_held_calls();
        let mut remains = self.link.close(is_last.then(|| ending.clone()));
        remains.unsent.extend(held);
        remains.questions.iter().for_each(|id| self.client.cancel_question(id));
        if let Some(standin) = &mut self.standin {
            let parts = (&mut self.client, &mut self.link, &mut self.waiting);
            return standin.on_link_end(&ending, remains, parts, now);
        }
        self.client.fail_all(&remains.in_flight, &RequestFailure::Interrupted(ending.clone()));
        self.wait_again(remains.unsent, now);
        let waiters = self.waiting.take_all();
        self.give_up(waiters);
        if let Ending::DialFailed(_) = ending {
            self.begin_exit(true, now);
        }
    }

    /// Lets requests that were queued on a link but never written wait for the next link. A managed
    /// child has no next link, and fails them.
    fn wait_again(&mut self, unsent: Vec<Request>, now: Instant) {
        match &self.standin {
            Some(standin) => {
                standin.wait_again(unsent, (&mut self.client, &self.link, &mut self.waiting), now);
            }
            None => self.client.fail_all(&unsent, &self.link.outage().into()),
        }
    }

    /// Answers requests that have stopped waiting.
    fn give_up(&mut self, waiters: VecDeque<Waiter>) {
        if let Some(standin) = &mut self.standin {
            return standin.give_up(waiters, &mut self.client, &self.link);
        }
        for Waiter { request, .. } in waiters {
            self.client.fail(&request, &self.link.outage().into());
        }
    }

    /// Ends the kept subscription stream with this id, if there is one.
    fn forget_stream(&mut self, id: &Id) {
        if let Some(standin) = &mut self.standin {
            standin.reconnect.streams.remove(id);
        }
    }
}
