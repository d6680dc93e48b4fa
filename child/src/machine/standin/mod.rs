//! All that only an external child does: it stands in for an app that is away, and brings each new
//! link to the state that the client had set up.

mod aim;
mod attempts;
pub(super) mod connect_tool;
mod lists;
mod local;
mod patience;
mod refresh;
mod restore;
mod roots;
pub(super) mod server;
mod shown;
mod streams;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::Name;
use gangway_protocol::link::workspace;
use gangway_protocol::mcp::{List, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, code, message, text};

use self::aim::Aim;
use self::attempts::{Attempts, failed_attempt};
use self::lists::Lists;
use self::patience::{PATIENCE, Watched};
use self::restore::Restore;
use self::roots::Roots;
use self::server::{Own, Server};
use self::streams::Streams;
use super::client::Client;
use super::failure::{Ending, Failure, Mismatch, Outage, PickError};
use super::interface::{Action, External, Found};
use super::link::{Link, Remains, Status};
use super::peer::{Notification, Peer};
use super::request::{Kind, Message, Reply, Request};
use super::session::{Hello, read_opening};
use super::waiting::{Terms, Waiter, Waiting};
use crate::catalog::Catalog;
use crate::logs::NoteKind;
use crate::reach::failure::FailureKind;
use crate::reach::instance::{Instance, Target};
use crate::reach::launch::LaunchError;
use crate::reach::place::Place;

pub(super) struct StandIn {
    aim: Aim,
    attempts: Attempts,
    roots: Roots,
    /// Whether the driver is looking up where the client's roots lead.
    is_locating: bool,
    /// Whether the client's next line is one that it has been looked up for.
    has_located: bool,
    restore: Restore,
    streams: Streams,
    lists: Lists,
    /// `None` if the catalog is only for an app that is closed.
    watched: Option<Watched>,
    /// Whether the first link begins as blocked, on the word of the client's last child.
    expects_block: bool,
    /// The call of `gangway_connect` whose instance the driver is looking up.
    finding: Option<(Request, Name)>,
    /// How the app last refused this client.
    refusal: Option<Ending>,
    actions: VecDeque<Action>,
    questions_asked: i64,
}

/// Reaching the app.
impl StandIn {
    pub(super) fn new(external: External, catalog: Catalog, max_message: usize) -> Self {
        Self {
            aim: Aim::new(external.instance, external.place),
            roots: Roots::new(external.is_place_fixed),
            is_locating: false,
            has_located: false,
            attempts: Attempts::new(external.wait, external.launch_wait, external.max_backoff),
            restore: Restore::default(),
            streams: Streams::default(),
            lists: Lists::new(catalog, max_message),
            watched: (!external.wants_live_lists).then(Watched::default),
            expects_block: external.was_just_blocked,
            finding: None,
            refusal: None,
            actions: VecDeque::new(),
            questions_asked: 0,
        }
    }

    pub(super) fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front().or_else(|| self.lists.next_write())
    }

    pub(super) fn is_attempt_due(&self, link: &Link, waiting: &Waiting, now: Instant) -> bool {
        self.attempts.is_due(link.status(), waiting, now)
    }

    pub(super) fn begin_attempt(&mut self) -> Target {
        self.attempts.begin();
        self.aim.target().clone()
    }

    pub(super) fn wants_watch(&self, link: &Link) -> bool {
        self.attempts.wants_watch(link.status())
    }

    pub(super) fn on_discovery_changed(&mut self) {
        self.attempts.on_discovery_changed();
    }

    /// Whether the call that chose another instance has expired or been cancelled.
    pub(super) fn is_pick_withdrawn(&self, waiting: &Waiting) -> bool {
        self.aim.is_picking() && !waiting.has(Kind::Connect)
    }

    pub(super) fn on_connected(
        &mut self,
        found: Found,
        client: &Client,
        link: &mut Link,
        now: Instant,
    ) {
        self.aim.on_connected(&found.instance);
        self.watched.iter_mut().for_each(|watched| watched.begin_anew(now));
        self.attempts.on_connected();
        let mut server = Server::new(found.instance, found.takes_binding);
        server.set_blocked(std::mem::take(&mut self.expects_block) && self.watched.is_some());
        link.begin_restore(server);
        self.send_binding(link);
        if let Some(info) = client.info().filter(|_| found.takes_binding) {
            link.send(message::notification(workspace::CLIENT, info));
        }
        link.set_id_types(client.session().id_types());
        let (session, local) = (client.session(), self.lists.local(&self.aim, client));
        let was_discovered = session.modern_hello().is_some_and(|it| local.discovery(it).is_some());
        self.restore.begin(session, was_discovered, link);
    }

    /// Opens the streams once the server has answered its opening, and brings the link up once
    /// nothing is outstanding.
    pub(super) fn advance_restore(
        &mut self,
        client: &mut Client,
        link: &mut Link,
        waiting: &Waiting,
        now: Instant,
    ) {
        if !matches!(link.status(), Status::Restoring) {
            return;
        }
        // A client that only probed, and now falls back to `initialize`, has nothing to restore.
        let falls_back = client.session().hello().is_none() && waiting.has(Kind::Initialize);
        if !falls_back {
            if link.server().is_some_and(Server::is_opening) {
                return;
            }
            self.streams.open(link);
            let is_done =
                !link.server().is_some_and(Server::is_asked) && !self.streams.is_opening();
            if !is_done && !link.are_settings_overdue(now) {
                return;
            }
        }
        tracing::info!("connected to {}", client.title());
        link.finish_restore(now);
        // Nobody can tell which resources changed while there was no link, so each is reported.
        let updates = self.restore.resource_updates().chain(self.streams.resource_updates());
        updates.for_each(|line| client.send(line));
        self.aim.on_link_up();
        self.attempts.on_link_up();
    }

    pub(super) fn on_restart(&mut self, back_in: Duration, waiting: &mut Waiting, now: Instant) {
        self.attempts.on_restart(back_in, waiting, now);
    }

    /// A link or an attempt has ended. This takes out of `remains` what the stand-in can answer or
    /// keep, and sets when to dial again.
    pub(super) fn on_link_end(
        &mut self,
        ending: &Ending,
        remains: &mut Remains,
        client: &mut Client,
        link: &mut Link,
        now: Instant,
    ) {
        remains.in_flight.retain(|request| !self.streams.contains(&request.id));
        self.streams.detach();
        self.lists.on_link_end();
        self.restore.on_link_end();
        if let Ending::Refused(_) = ending {
            self.lists.on_refused();
            self.refusal = Some(ending.clone());
        }
        match (ending, failed_attempt(ending, remains.up_since), remains.up_since) {
            (Ending::ClientLeft, ..) => return self.aim.undo_pick(),
            (Ending::Picked(_) | Ending::PickWithdrawn | Ending::Relocated, ..)
            | (_, None, None) => {}
            (_, Some(kind), _) => {
                link.retry_at(self.attempts.on_failure(ending, kind, now));
                self.aim.set_undecided(kind == FailureKind::Choice);
            }
            (_, None, Some(since)) => {
                link.retry_at(Some(self.attempts.on_drop(ending, since, now)))
            }
        }
        self.streams.acknowledge_all(self.lists.local(&self.aim, client).capabilities(), client);
        remains.in_flight.retain(|request| !self.answer_locally(request, client, link));
    }

    /// After an ending, takes the waiting requests that no further attempt will serve.
    pub(super) fn take_failed_waiters(
        &mut self,
        ending: &Ending,
        up_since: Option<Instant>,
        waiting: &mut Waiting,
        now: Instant,
    ) -> VecDeque<Waiter> {
        match (ending, failed_attempt(ending, up_since)) {
            // These were meant for the instance that the client is leaving.
            (Ending::Picked(_) | Ending::Relocated, _) => waiting.take_calls(),
            // These were meant for the instance that was not reached.
            _ if self.aim.is_picking() => waiting.take_all(),
            (_, Some(kind)) => {
                if self.attempts.hold_for_launch(kind, waiting, now) {
                    self.actions.push_back(Action::Launch(self.aim.target().clone()));
                }
                self.lists.request_review();
                self.attempts.take_failed_waiters(waiting, now)
            }
            (_, None) => VecDeque::new(),
        }
    }

    /// After an ending, turns to the instance that the client picked, or back from one that failed.
    pub(super) fn update_target(&mut self, ending: &Ending, link: &mut Link, now: Instant) {
        let was_leaving = self.aim.take_leaving();
        match ending {
            Ending::Picked(name) => self.aim.pick(name.clone()),
            _ if was_leaving => {}
            _ if self.aim.is_picking() => self.aim.undo_pick(),
            _ => return,
        }
        link.retry_at(Some(now));
    }
}

/// Requests while the link is not up.
impl StandIn {
    pub(super) fn terms(&self, request: &mut Request, link: &Link, now: Instant) -> Terms {
        let expires_at = request.expires_at;
        let terms = self.attempts.terms(request, link.status(), now);
        // A client whose own opening is unanswered would have waited for the app directly.
        let is_starting = matches!(link.status(), Status::Restoring)
            && link.server().is_some_and(Server::has_clients_opening);
        let waits_on = match request.kind {
            Kind::Call => link.peer().and_then(Peer::busy).is_none(),
            kind => matches!(kind, Kind::Page | Kind::Other),
        };
        if is_starting && waits_on {
            request.expires_at = expires_at;
        }
        terms
    }

    /// Requests then wait on only if the app seems to be restarting by itself.
    pub(super) fn on_launch_failed(
        &mut self,
        error: &LaunchError,
        link: &Link,
        waiting: &mut Waiting,
        now: Instant,
    ) {
        self.attempts.on_launch_failed();
        waiting
            .on_launch_failed(error, self.attempts.hold_until(link.status(), now).unwrap_or(now));
    }

    pub(super) fn outage(&self, client: &Client, link: &Link) -> Outage {
        let is_restoring = matches!(link.status(), Status::Restoring);
        if let Some(reason) = link.peer().and_then(Peer::busy).filter(|_| is_restoring) {
            return Outage::Busy(reason.into());
        }
        // A server from before 2026-07-28 may never answer, and looks like one that is starting.
        let is_discovering = is_restoring && link.server().is_some_and(Server::is_discovering);
        match client.session().modern_hello().filter(|_| is_discovering) {
            Some(hello) => Outage::Undiscovered(hello.asked.clone()),
            None => self.attempts.outage(link.status()),
        }
    }

    /// Answers a request that has stopped waiting: in the app's place, or else with the failure.
    pub(super) fn give_up(
        &mut self,
        request: &Request,
        failure: &Failure,
        client: &mut Client,
        link: &Link,
    ) {
        // To find the app closed is a report. To miss the instance that was named is an error.
        if request.kind == Kind::Connect
            && matches!(connect_tool::named_instance(request), Ok(None))
        {
            client.answer(request, &connect_tool::report(request, link, &client.words(failure)));
        } else if !self.answer_locally(request, client, link) {
            client.fail(request, failure);
        }
    }

    /// Answers a request that does not need the app. Returns whether it did.
    pub(super) fn answer_locally(
        &mut self,
        request: &Request,
        client: &mut Client,
        link: &Link,
    ) -> bool {
        let local = self.lists.local(&self.aim, client);
        if request.kind.needs_app() || (self.attempts.was_refused() && request.kind != Kind::Ping) {
            return false;
        } else if let Some(error) = local.objection(request) {
            client.send(error);
            return true;
        }
        match request.kind {
            Kind::Ping => client.send(local::empty_reply(request)),
            Kind::List(list) => self.lists.serve(request, list, &local.items(list), client),
            Kind::Listen => {
                let capabilities = local.capabilities();
                self.streams.add(request, client);
                self.streams.acknowledge_all(capabilities, client);
            }
            Kind::Discover => match local.discover(request) {
                Some(result) => client.answer(request, &result),
                // Any error but "unsupported version" makes a client fall back to `initialize`.
                None => client.deny_method(request, &self.outage(client, link).into()),
            },
            // What is set up now would miss a restore that has sent its settings.
            Kind::Initialize if matches!(link.status(), Status::Restoring) => return false,
            _ if matches!(link.status(), Status::Restoring)
                && !link.server().is_some_and(Server::is_opening) =>
            {
                return false;
            }
            Kind::Initialize => {
                let Some(opening) = local.initialize(request) else { return false };
                client.answer(request, &opening.result);
                self.restore.on_opened(opening.is_guess);
                self.lists.request_review();
            }
            Kind::Subscribe if !self.restore.reserve(request) => {
                client.fail(request, &Failure::TooManySubscriptions);
            }
            _ if self.restore.keep(request) => client.send(local::empty_reply(request)),
            _ => return false,
        }
        true
    }
}

/// An app that is connected, and does not answer.
impl StandIn {
    /// Answers from the catalog what the app has left unanswered too long, and from then on whatever
    /// does not need the app.
    pub(super) fn serve_if_blocked(
        &mut self,
        client: &mut Client,
        link: &mut Link,
        waiting: &mut Waiting,
        now: Instant,
    ) {
        while let Some(id) = self.next_overdue(link, waiting, now) {
            let is_blocked = link.server().is_some_and(Server::is_blocked);
            let wire_id = link.wire_id(&id);
            let in_flight = || link.requests()?.get(wire_id.as_ref()?);
            let request = waiting.get(&id).or_else(in_flight).filter(|it| is_watched(it.kind));
            let Some(request) = request.cloned() else { continue };
            let has_answer = self.lists.local(&self.aim, client).has_answer(&request);
            match wire_id {
                Some(wire_id) if has_answer => self.take_over(&request, wire_id, client, link),
                None if (has_answer || is_blocked) && !self.aim.is_picking() => {
                    self.serve_waiting(&request, client, link, waiting);
                }
                _ => continue,
            }
            client.note(NoteKind::Blocked, "the app does not answer, so the catalog does".into());
            let is_news = !is_blocked && request.kind == Kind::Discover;
            self.actions.extend(is_news.then_some(Action::NoteBlocked));
            link.server_mut().into_iter().for_each(|server| server.set_blocked(true));
        }
        if let Some(hello) = client.session().modern_hello()
            && link.server_mut().is_some_and(Server::take_check)
        {
            link.ask(Own::Check, method::LIST_TOOLS, hello.params(None));
        }
    }

    fn next_overdue(&mut self, link: &Link, waiting: &Waiting, now: Instant) -> Option<Id> {
        let watched = self.watched.as_mut()?;
        let is_in_flight =
            |id: &Id| link.wire_id(id).is_some() && !self.streams.is_acknowledged(id);
        watched.forget_answered(|id| waiting.contains(id) || is_in_flight(id));
        watched.take_due(link.server()?.is_blocked(), now)
    }

    fn serve_waiting(
        &mut self,
        request: &Request,
        client: &mut Client,
        link: &Link,
        waiting: &mut Waiting,
    ) {
        if request.kind == Kind::Connect {
            self.give_up(request, &self.outage(client, link).into(), client, link);
        } else if !self.answer_locally(request, client, link) {
            return;
        }
        waiting.remove(&request.id);
    }

    /// Answers a request that the app has under `wire_id`. The reply to an opening is then checked
    /// as in a restore, and a list is read again.
    fn take_over(&mut self, request: &Request, wire_id: Id, client: &mut Client, link: &mut Link) {
        let local = self.lists.local(&self.aim, client);
        let own = match request.kind {
            Kind::Listen => return self.streams.acknowledge_all(local.capabilities(), client),
            Kind::Initialize => Some(Own::Initialize),
            Kind::Discover if local.discover(request).is_some() => Some(Own::Discover),
            Kind::Discover | Kind::List(_) => None,
            _ => return,
        };
        if !self.answer_locally(request, client, link) {
            return;
        }
        let Some((own, peer)) = own.zip(link.peer_mut()) else {
            link.withdraw(&wire_id);
            if let (Kind::List(list), Some(server)) = (request.kind, link.server_mut()) {
                server.refresh_mut().read_again(list);
            }
            return;
        };
        peer.requests_mut().retire(&wire_id);
        peer.server_mut().into_iter().for_each(|it| it.take_over_opening(wire_id.clone(), own));
        link.return_to_restore();
    }
}

/// Whether the stand-in may answer such a request for an app that is blocked.
fn is_watched(kind: Kind) -> bool {
    !matches!(kind, Kind::Call | Kind::Page | Kind::Other | Kind::Ping)
}

fn is_call(message: &Envelope<'_>) -> bool {
    matches!(&message.kind, envelope::Kind::Request(_, name) if name == method::CALL_TOOL)
}

/// Where the client works.
impl StandIn {
    /// Asks for the roots after a notification that makes them available or changes them.
    pub(super) fn ask_for_roots_after(&mut self, name: &str, client: &mut Client, now: Instant) {
        if self.roots.can_ask() && matches!(name, method::INITIALIZED | method::ROOTS_CHANGED) {
            let id = self.next_question_id();
            client.send(self.roots.ask(id, name == method::ROOTS_CHANGED, now));
        }
    }

    /// Answers a call by asking for the roots, if they can decide where it goes. Revisions from
    /// 2026-07-28 on ask so, and report no change. Returns whether it did.
    pub(super) fn ask_for_roots_in(
        &self,
        call: &Request,
        client: &mut Client,
        link: &Link,
    ) -> bool {
        let do_matter = match link.is_up() {
            true => link.peer().is_some_and(Peer::has_workspaces),
            false => self.aim.is_undecided(),
        };
        let question = do_matter.then(|| self.roots.ask_by_round(call)).flatten();
        question.map(|result| client.send(message::result(&call.id, result))).is_some()
    }

    pub(super) fn awaits_roots(&self) -> bool {
        self.roots.deadline().is_some()
    }

    pub(super) fn stop_waiting_for_roots(&mut self) {
        self.roots.stop_waiting();
    }

    /// Whether a message of the client depends on roots that are still to come. One behind others
    /// that wait keeps its place.
    pub(super) fn must_wait_for_roots(
        &self,
        message: &Envelope<'_>,
        is_behind: bool,
        link: &Link,
    ) -> bool {
        self.awaits_roots()
            && match &message.kind {
                envelope::Kind::Response(_) => false,
                envelope::Kind::Notification(_) => is_behind,
                envelope::Kind::Request(_, name) if name == method::PING => false,
                envelope::Kind::Request(_, name) => {
                    is_behind || !link.is_up() || List::of_method(name).is_none()
                }
            }
    }

    /// Takes the client's reply to a question, which may be the one for its roots.
    pub(super) fn on_answer(&mut self, id: &Id, result: Option<&str>) {
        if self.roots.take_answer(id)
            && let Some(result) = result
        {
            self.locate(Some(roots::read(result)));
        }
    }

    /// If the instance has to be looked up before this request, returns the line to take in after
    /// that: a call without the roots that it brought, or one whose folder has closed.
    pub(super) fn locate_before(&mut self, request: Message<'_>, link: &Link) -> Option<Bytes> {
        let (roots, line) = match self.roots.read_round(request.envelope) {
            Some((roots, call)) => (Some(roots), call),
            None if std::mem::take(&mut self.has_located) => return None,
            None if self.has_lost_its_folder(link) && is_call(request.envelope) => {
                (None, request.line.clone())
            }
            None => return None,
        };
        self.has_located = true;
        self.locate(roots);
        Some(line)
    }

    /// Another window may have opened it.
    fn has_lost_its_folder(&self, link: &Link) -> bool {
        let is_refused = link.peer().map_or(self.aim.is_undecided(), Peer::is_unbound);
        is_refused && self.aim.is_in_its_workspace()
    }

    fn locate(&mut self, roots: Option<Vec<PathBuf>>) {
        self.is_locating = true;
        self.actions.push_back(Action::Locate(roots, self.aim.first_target()));
    }

    /// The client works in `place`, where it means the instance `found`.
    pub(super) fn on_located(&mut self, place: Place, found: Option<Instance>, link: &mut Link) {
        self.is_locating = false;
        let has_reopened = found.as_ref().is_some_and(|found| self.aim.has_its_workspace(found));
        if place != *self.aim.place() || (has_reopened && self.has_lost_its_folder(link)) {
            let present = link.server().map(|server| &server.instance().name);
            self.aim.move_to(place, found.as_ref().filter(|found| present == Some(&found.name)));
            self.send_binding(link);
        }
    }

    /// Whether the link belongs to a place that the client has left, and no call needs it any more.
    pub(super) fn can_leave(&self, link: &Link) -> bool {
        self.aim.is_leaving() && !link.requests().is_some_and(|all| all.has_calls())
    }

    fn send_binding(&self, link: &mut Link) {
        if link.server().is_some_and(Server::takes_binding) && !self.aim.is_leaving() {
            link.send(self.aim.binding().to_line());
        }
    }
}

/// What the client sends.
impl StandIn {
    /// Notes a request, and marks a call of `gangway_connect` as one. Returns the instance to turn
    /// to, if that call names another than the present one.
    pub(super) fn on_request(
        &mut self,
        request: &mut Request,
        envelope: &Envelope<'_>,
        (client, link): (&Client, &Link),
        now: Instant,
    ) -> Result<Option<Name>, PickError> {
        client.name().into_iter().for_each(|name| self.lists.on_client_named(name));
        if request.kind == Kind::Initialize {
            Hello::read(request).into_iter().for_each(|hello| self.roots.on_initialize(&hello));
        }
        request.has_roots = self.roots.take_fresh();
        if connect_tool::is_called(request, envelope) {
            request.kind = Kind::Connect;
        }
        if let Some(watched) = self.watched.as_mut().filter(|_| is_watched(request.kind)) {
            watched.add(&request.id, now);
        }
        if request.kind != Kind::Connect {
            return Ok(None);
        }
        let is_bound = link.is_up() && !link.peer().is_some_and(Peer::is_unbound);
        match connect_tool::named_instance(request)? {
            Some(name) if is_bound && self.aim.target().name() == Some(&name) => Ok(None),
            Some(name) if !self.aim.allows(&name) => Err(PickError::Fixed),
            Some(_) if link.requests().is_some_and(|all| all.has_calls()) => {
                Err(PickError::CallsInFlight)
            }
            name => Ok(name),
        }
    }

    /// Has the driver look up the instance that a call names, before the present one is left for it.
    pub(super) fn find(&mut self, call: Request, instance: Name) {
        self.actions.push_back(Action::Find(Target::Named(instance.clone())));
        self.finding = Some((call, instance));
    }

    pub(super) fn is_finding(&self) -> bool {
        self.finding.is_some() || self.is_locating
    }

    /// The call that the driver has looked an instance up for, and that instance.
    pub(super) fn take_finding(&mut self) -> Option<(Request, Name)> {
        self.finding.take()
    }

    /// Deals with a request while the link is up.
    pub(super) fn dispatch(&mut self, request: Request, client: &mut Client, link: &mut Link) {
        // A client that goes on after its refused `initialize` would pass for one without a name.
        let is_nameless = !request.modern && client.session().hello().is_none();
        if let Some(refusal) = self.refusal.as_ref().filter(|_| is_nameless)
            && !matches!(request.kind, Kind::Initialize | Kind::Ping)
        {
            return client.fail(&request, &Outage::AttemptFailed(refusal.clone(), None).into());
        }
        if self.ask_for_roots_in(&request, client, link) {
            return;
        }
        let Some(server) = link.server_mut() else { return link.transmit(request) };
        let needs_revision = request.modern && request.kind != Kind::Discover;
        match (request.kind, server.mismatch().filter(|_| needs_revision)) {
            (Kind::Connect, _) => {
                let (title, instance) = (client.title(), server.instance());
                let mut text = format!("Connected to {title}, instance {instance}.");
                if let Some(reason) = link.peer().and_then(Peer::busy) {
                    text += &format!(" {title} is busy: {reason}.");
                }
                if link.peer().is_some_and(Peer::is_unbound) {
                    text += " This client's folder is closed there, so its calls are refused. To \
                             work in what is open now, call this tool with the instance's name.";
                }
                client.answer(&request, &connect_tool::report(&request, link, &text));
            }
            (Kind::Call | Kind::Other, _) if self.aim.is_leaving() => {
                client.fail(&request, &Outage::Leaving.into());
            }
            (Kind::Call | Kind::Other, _) if self.roots.is_changing() => {
                client.fail(&request, &Outage::RootsUnknown.into());
            }
            (_, Some(mismatch)) => {
                client.fail(&request, &Outage::Mismatch(mismatch.clone()).into())
            }
            (Kind::Listen, _) => {
                self.streams.add(&request, client);
                self.streams.open(link);
            }
            (Kind::Subscribe, _) if !self.restore.reserve(&request) => {
                client.fail(&request, &Failure::TooManySubscriptions);
            }
            (Kind::Initialize, _) => {
                self.refusal = None;
                server.on_initialize();
                link.transmit(request);
                self.restore.send_initialized(link);
            }
            (Kind::Call, _) => {
                server.refresh_mut().on_call();
                link.transmit(request);
            }
            _ => link.transmit(request),
        }
    }

    pub(super) fn on_initialized(&mut self, line: &[u8], link: &mut Link) {
        self.restore.on_initialized(line);
        self.restore.send_initialized(link);
    }

    pub(super) fn has_stream(&self, id: &Id) -> bool {
        self.streams.contains(id)
    }

    pub(super) fn forget_stream(&mut self, id: &Id) {
        self.streams.remove(id);
    }
}

/// What the app sends.
impl StandIn {
    /// Each new server counts from the start, so under its ids the answer to an old question could
    /// pass for the answer to a new one.
    pub(super) fn next_question_id(&mut self) -> Id {
        self.questions_asked += 1;
        Id::Int(self.questions_asked)
    }

    /// Passes on the reply to a request of the client, and keeps what a later link or the catalog
    /// needs of it. `line` is the reply under the client's id.
    pub(super) fn on_reply(
        &mut self,
        request: &Request,
        reply: Reply<'_>,
        line: Bytes,
        client: &mut Client,
        server: &mut Server,
        now: Instant,
    ) {
        let error_code = reply.err().and_then(code::of);
        match (request.kind, reply) {
            (Kind::Listen, _) => {
                return self.streams.on_end(&request.id, error_code, line, client, now);
            }
            (Kind::Initialize | Kind::Discover, Ok(result)) => {
                return self.on_opening(request, result, line, client, server);
            }
            (Kind::Discover, Err(error)) if !server.has_capabilities() => {
                self.lists.on_discover_refused(error, server);
            }
            // The child may have declared a list that this app lacks.
            (Kind::List(list), Err(_))
                if error_code == Some(code::METHOD_NOT_FOUND)
                    && client.session().declares(list) =>
            {
                return self.lists.serve(request, list, "[]", client);
            }
            (Kind::List(list), Ok(result)) => {
                self.lists.on_first_page(list, result, server.refresh_mut());
            }
            (Kind::Subscribe | Kind::SetLevel, Ok(_)) | (Kind::Unsubscribe, _) => {
                let kept = self.restore.keep(request);
                tracing::debug!(kept, "noted a subscription or log level for the next link");
            }
            (Kind::Subscribe, Err(_)) => self.restore.release(request),
            (Kind::Call | Kind::Page | Kind::Other, _) => {
                self.attempts.on_call_answered();
                if server.is_discovering() {
                    self.restore.on_discover_lacking();
                }
            }
            _ => {}
        }
        client.pass_reply(request, reply.ok(), line);
    }

    /// Passes on the answer to the client's `initialize` or `server/discover`.
    fn on_opening(
        &mut self,
        request: &Request,
        result: &str,
        line: Bytes,
        client: &mut Client,
        server: &mut Server,
    ) {
        let Some((hello, opening)) = read_opening(request, result) else {
            return client.send(line);
        };
        match local::with_list_changes(result) {
            declared if declared != result => client.answer(request, &declared),
            _ => client.pass_reply(request, Some(result), line),
        }
        if !hello.modern {
            self.restore.on_opened(false);
            self.lists.on_opening(&hello, opening, client, server);
        } else if !client.session().is_legacy()
            && !server.has_capabilities()
            && hello.is_supported_by(&opening)
            && self.lists.on_opening(&hello, opening, client, server)
        {
            self.lists.save();
        }
    }

    /// Takes the reply to a request of the child's own. An error ends the link.
    pub(super) fn on_own_reply(
        &mut self,
        own: Own,
        reply: Reply<'_>,
        client: &Client,
        link: &mut Link,
        now: Instant,
    ) -> Result<(), Mismatch> {
        match (own, reply) {
            (Own::Initialize, _) => self.on_initialize_restored(reply, client, link)?,
            (Own::Discover, _) => self.on_discovered(reply, client, link)?,
            (Own::Page(list), _) => self.lists.on_page(list, reply, client.session(), link, now),
            (Own::Check, _) => {
                link.server_mut().into_iter().for_each(|it| it.on_check_answered(now + PATIENCE));
            }
            (Own::Setting, Ok(_)) => {}
            (Own::Setting, Err(error)) => {
                tracing::info!("a setting could not be restored: {}", restore::reason(error));
            }
        }
        Ok(())
    }

    fn on_initialize_restored(
        &mut self,
        reply: Reply<'_>,
        client: &Client,
        link: &mut Link,
    ) -> Result<(), Mismatch> {
        let session = client.session();
        if let Some((hello, revision)) = session.hello().zip(session.revision())
            && let Some(server) = link.server_mut()
        {
            let checked = self.restore.check_initialize(reply, revision);
            // The app has answered the client's own question, and the next client gets this answer.
            if let (Err(_), Ok(result), true) = (&checked, reply, server.has_clients_opening()) {
                self.lists.on_opening(hello, text::to_value(result), client, server);
                self.lists.save();
                self.restore.on_outdated();
            }
            let opening = checked?;
            server.on_initialize();
            let hello = self.restore.hello_to_save(hello, revision);
            self.lists.on_opening(&hello, opening, client, server);
            self.restore.send_initialized(link);
            self.restore.send_settings(link);
        }
        Ok(())
    }

    fn on_discovered(
        &mut self,
        reply: Reply<'_>,
        client: &Client,
        link: &mut Link,
    ) -> Result<(), Mismatch> {
        let (session, is_up) = (client.session(), link.is_up());
        let Some((hello, server)) = session.modern_hello().zip(link.server_mut()) else {
            return Ok(());
        };
        let mismatch = match restore::check_discover(reply, hello) {
            Ok(opening) => {
                self.restore.on_discovered();
                self.lists.on_opening(hello, opening, client, server);
                return Ok(());
            }
            Err(mismatch) => mismatch,
        };
        let is_legacy = reply.is_err_and(|error| self.lists.on_discover_refused(error, server));
        if is_up {
            self.restore.on_discover_lacking();
        } else if session.revision().is_some() {
            return Err(mismatch);
        } else if is_legacy {
            // Any other server names its revisions itself, and the client can still pick one.
            server.set_mismatch(mismatch);
        }
        Ok(())
    }

    /// Passes on a notification of the app's, unless it opens or ends a kept stream.
    pub(super) fn on_notification(
        &mut self,
        Notification { method, params, stream, line }: Notification<'_>,
        client: &mut Client,
        server: &mut Server,
        now: Instant,
    ) {
        match (method, stream.filter(|id| self.streams.contains(id))) {
            (method::ACKNOWLEDGED, Some(id)) => self.streams.on_acknowledged(&id, params, client),
            (method::CANCELLED, Some(id)) => self.streams.on_end(&id, None, line, client, now),
            _ => {
                client.send(line);
                self.lists.on_notification(method, server.refresh_mut(), now);
            }
        }
    }
}

/// Time, and the lists.
impl StandIn {
    pub(super) fn deadline(&self, link: &Link) -> Option<Instant> {
        let server = link.server();
        let watched = server.and(self.watched.as_ref()).and_then(Watched::deadline);
        let (streams, roots) = (self.streams.deadline(), self.roots.deadline());
        let all = [server.and_then(Server::deadline), watched, streams, roots];
        all.into_iter().flatten().min()
    }

    /// Passes on the ends of streams that are due. The settle step that follows reads the lists
    /// whose pause is over, and serves a blocked app's catalog.
    pub(super) fn on_time(&mut self, client: &mut Client, link: &mut Link, now: Instant) {
        self.streams.on_time(client, link, now);
        if self.roots.deadline().is_some_and(|at| now >= at) {
            self.roots.stop_waiting();
        }
    }

    /// Reads the lists that are due, and tells the client of those that changed.
    pub(super) fn update_lists(&mut self, client: &mut Client, link: &mut Link, now: Instant) {
        self.lists.refresh(client.session(), link, now);
        if self.streams.take_acknowledged() {
            self.lists.request_review();
        }
        let tell = |list: List, client: &mut Client| {
            let lines = match client.session() {
                session if !session.declares(list) => Vec::new(),
                session if session.is_modern() => self.streams.report_change(list),
                session if self.restore.is_initialized() || session.is_working() => {
                    vec![message::notification(list.changed_method(), "{}")]
                }
                _ => Vec::new(),
            };
            let is_told = !lines.is_empty();
            lines.into_iter().for_each(|line| client.send(line));
            is_told
        };
        self.lists.review(&self.aim, link, client, tell);
    }
}
