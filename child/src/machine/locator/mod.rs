//! Decides which instance an external child talks to. It learns the client's workspace from the
//! client's roots, and has the driver look instances up. Requests are held back until the instance
//! is known.

mod chooser;
mod roots;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::Name;
use gangway_protocol::mcp::{self, List, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, message};

pub(super) use self::chooser::Chooser;
use self::roots::Roots;
use super::client::Client;
use super::failure::{Ending, Outage, PickError};
use super::interface::{Action, External, Location};
use super::link::Link;
use super::own_tools::OwnTool;
use super::peer::Peer;
use super::request::{Kind, Message, Request};
use super::server::Server;
use super::session::Hello;
use super::waiting::Waiting;
use crate::reach::client_workspace::Whereabouts;
use crate::reach::instance::{Choice, Instance};
use crate::reach::unreachable::UnreachableKind;

pub(super) struct Locator {
    chooser: Chooser,
    roots: Roots,
    /// The test for a client's name, until the client has given one. It is `None` from the start if
    /// the workspace is fixed.
    name_test: Option<fn(&str) -> bool>,
    /// Whether the client never starts its servers in a project.
    starts_anywhere: bool,
    /// Whether the driver is looking up which instance the client's workspace points to.
    is_locating: bool,
    /// Whether the last look-up was made for the client's next line, so that this line needs no
    /// second one.
    has_located: bool,
    /// The call of `gangway_connect` whose instance the driver is looking up.
    finding: Option<(Request, Name)>,
    actions: VecDeque<Action>,
}

/// Following the link.
impl Locator {
    pub(super) fn new(external: &External) -> Self {
        Self {
            chooser: Chooser::new(external.instance.clone(), external.client_workspace.clone()),
            roots: Roots::new(external.is_workspace_fixed),
            name_test: (!external.is_workspace_fixed).then_some(external.starts_anywhere),
            starts_anywhere: false,
            is_locating: false,
            has_located: false,
            finding: None,
            actions: VecDeque::new(),
        }
    }

    pub(super) fn chooser(&self) -> &Chooser {
        &self.chooser
    }

    pub(super) fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When requests stop waiting for the client's roots.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.roots.deadline()
    }

    pub(super) fn on_time(&mut self, now: Instant) {
        if self.roots.deadline().is_some_and(|at| now >= at) {
            self.roots.stop_waiting();
        }
    }

    /// Pins the choice to the instance that a new link leads to, and tells its bridge.
    pub(super) fn on_connected(&mut self, instance: &Instance, link: &mut Link, waiting: &Waiting) {
        self.chooser.on_connected(instance);
        self.chooser.note_workspaces(instance, waiting.has(Kind::Call));
        self.send_claim(link);
    }

    pub(super) fn on_link_up(&mut self) {
        self.chooser.on_link_up();
    }

    pub(super) fn on_attempt_failed(&mut self, kind: UnreachableKind) {
        self.chooser.set_undecided(kind == UnreachableKind::Undecided);
    }

    /// Changes the choice after a link or an attempt has ended: to the instance that the client has
    /// picked, or back to the earlier choice if a pick has failed. If the choice has changed, the
    /// next attempt is due at once.
    pub(super) fn choose_after(&mut self, ending: &Ending, link: &mut Link, now: Instant) {
        let was_leaving = self.chooser.take_leaving();
        match ending {
            Ending::ClientLeft => return self.chooser.undo_pick(),
            Ending::Picked(name) => self.chooser.pick(name.clone()),
            _ if was_leaving => {}
            _ if self.chooser.is_picking() => self.chooser.undo_pick(),
            _ => return,
        }
        link.retry_at(Some(now));
    }

    /// Whether the link belongs to a workspace that the client has left, and no call needs it now.
    ///
    /// A client with a vague workspace also leaves when the app closes the folders that it picked.
    /// Only a new pick helps that client, and `gangway_connect` is not listed while a link is up.
    pub(super) fn can_leave(&self, link: &Link) -> bool {
        let must_pick_again = self.chooser.client_workspace().is_vague
            && link.peer().is_some_and(Peer::is_workspace_closed);
        (self.chooser.is_leaving() || must_pick_again)
            && !link.requests().is_some_and(|all| all.has_calls())
    }

    /// Whether the client's unread lines must wait for a look-up or for the client's roots.
    pub(super) fn is_unsettled(&self) -> bool {
        self.finding.is_some() || self.is_locating || self.awaits_roots()
    }

    /// The reason to fail `request` instead of sending it, if the connected instance might be the
    /// wrong one for it.
    pub(super) fn objection(&self, request: &Request) -> Option<Outage> {
        match request.kind {
            Kind::Call | Kind::Other if self.chooser.is_leaving() => Some(Outage::Leaving),
            Kind::Call | Kind::Other if self.roots.is_changing() => Some(Outage::RootsUnknown),
            _ => None,
        }
    }

    /// Tells the bridge which workspaces must be open for this client's calls to pass.
    fn send_claim(&self, link: &mut Link) {
        if link.server().is_some_and(Server::takes_claim) && !self.chooser.is_leaving() {
            link.send(self.chooser.claim().to_line());
        }
    }
}

/// Picking an instance with `gangway_connect`.
impl Locator {
    /// Whether picking the instance `name` needs another link than the present one.
    pub(super) fn check_pick(&self, name: &Name, link: &Link) -> Result<bool, PickError> {
        let takes_calls = link.is_up() && !link.peer().is_some_and(Peer::is_workspace_closed);
        // Only a new link tells which workspaces the instance has open now.
        let needs_pin = self.is_loose(link);
        if takes_calls && !needs_pin && self.chooser.choice().name() == Some(name) {
            Ok(false)
        } else if !self.chooser.allows(name) {
            Err(PickError::Fixed)
        } else if link.requests().is_some_and(|all| all.has_calls()) {
            Err(PickError::CallsInFlight)
        } else {
            Ok(true)
        }
    }

    /// Has the driver look up the instance that a call of `gangway_connect` names. The present
    /// instance is left only once the new one is found.
    pub(super) fn find(&mut self, call: Request, instance: Name) {
        self.actions.push_back(Action::Find(Choice::Named(instance.clone())));
        self.finding = Some((call, instance));
    }

    /// Takes the call for which the driver has looked an instance up, together with that instance's
    /// name.
    pub(super) fn take_finding(&mut self) -> Option<(Request, Name)> {
        self.finding.take()
    }

    /// Whether the call that chose another instance has expired or been cancelled.
    pub(super) fn is_pick_withdrawn(&self, waiting: &Waiting) -> bool {
        self.chooser.is_picking() && !waiting.has(Kind::Connect)
    }
}

/// Learning the client's workspace.
impl Locator {
    /// Notes whether the client offers roots, and whether it has just given them for `request`.
    pub(super) fn on_request(&mut self, request: &mut Request) {
        if request.kind == Kind::Initialize
            && let Some(hello) = Hello::read(request)
        {
            self.roots.on_initialize(&hello);
        }
        request.has_roots = self.roots.take_fresh();
    }

    /// Asks for the roots after a notification that makes them available or changes them.
    pub(super) fn ask_for_roots_after(&mut self, name: &str, client: &mut Client, now: Instant) {
        if self.roots.can_ask() && matches!(name, method::INITIALIZED | method::ROOTS_CHANGED) {
            let id = client.next_question_id();
            client.send(self.roots.ask(id, name == method::ROOTS_CHANGED, now));
        }
    }

    /// Answers a call with a question for the client's roots, if the roots can decide which
    /// instance the call goes to. Returns whether it answered the call. From 2026-07-28 on, this is
    /// the only way to learn the roots.
    pub(super) fn ask_for_roots_in(
        &self,
        call: &Request,
        client: &mut Client,
        link: &Link,
    ) -> bool {
        let do_matter = match link.is_up() {
            true => link.peer().is_some_and(Peer::has_workspaces),
            false => self.chooser.is_undecided(),
        };
        let question = do_matter.then(|| self.roots.ask_by_round(call)).flatten();
        question.map(|result| client.send(message::result(&call.id, result))).is_some()
    }

    fn awaits_roots(&self) -> bool {
        self.roots.deadline().is_some()
    }

    pub(super) fn stop_waiting_for_roots(&mut self) {
        self.roots.stop_waiting();
    }

    /// Whether a message of the client depends on roots that are still to come. A message that
    /// `is_behind` others that wait has to wait too, so that the order is kept.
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

    /// Starts a look-up of the instance if `request` needs one first: it brings the client's roots,
    /// it names a client that has no project, it is a call into a workspace that the app has closed,
    /// or it is a call of a client that goes by an instance's name alone.
    ///
    /// In that case this returns the call without any roots, and the machine handles that line
    /// after the look-up.
    pub(super) fn locate_before(&mut self, request: Message<'_>, link: &Link) -> Option<Bytes> {
        let starts_anywhere = self.learn_name(request.envelope);
        let (roots, line) = match self.roots.read_round(request.envelope) {
            Some((roots, call)) => (Some(roots), call),
            None if starts_anywhere => (Some(Vec::new()), request.line.clone()),
            None if std::mem::take(&mut self.has_located) => return None,
            None if !is_call(request.envelope) => return None,
            None if self.has_lost_workspace(link) => (None, request.line.clone()),
            None if self.is_loose(link) && !is_pick(request.envelope) => {
                (None, request.line.clone())
            }
            None => return None,
        };
        self.has_located = true;
        self.locate(roots);
        Some(line)
    }

    /// Notes the first name that the client gives. Returns whether `message` has just shown that
    /// the client never starts its servers in a project.
    fn learn_name(&mut self, message: &Envelope<'_>) -> bool {
        let Some(test) = self.name_test else { return false };
        let Some(name) = client_name(message) else { return false };
        (self.name_test, self.starts_anywhere) = (None, test(&name));
        self.starts_anywhere
    }

    /// Takes the outcome of a look-up.
    pub(super) fn on_located(&mut self, location: Location, link: &mut Link) {
        let Location { client_workspace, chosen: found, running } = location;
        self.is_locating = false;
        let has_reopened =
            found.as_ref().is_some_and(|found| self.chooser.has_its_workspace(found));
        if client_workspace != *self.chooser.client_workspace()
            || (has_reopened && self.has_lost_workspace(link))
        {
            let present = link.server().map(|server| &server.instance().name);
            self.chooser.move_to(
                client_workspace,
                found.as_ref().filter(|found| present == Some(&found.name)),
            );
            self.send_claim(link);
        } else if self.is_loose(link) && self.chooser.pin_among(running) {
            self.send_claim(link);
        }
    }

    fn is_loose(&self, link: &Link) -> bool {
        self.chooser.is_loose(link.peer().is_some_and(Peer::has_workspaces))
    }

    /// Whether the app has closed the workspace that the client works in. If so, the instance is
    /// looked up again, since another window may have opened that workspace.
    fn has_lost_workspace(&self, link: &Link) -> bool {
        let is_refused = link.peer().map_or(self.chooser.is_undecided(), Peer::is_workspace_closed);
        is_refused && self.chooser.is_in_its_workspace()
    }

    fn locate(&mut self, roots: Option<Vec<PathBuf>>) {
        self.is_locating = true;
        let told = roots.map(|roots| Whereabouts { roots, starts_anywhere: self.starts_anywhere });
        self.actions.push_back(Action::Locate(told, self.chooser.first_choice()));
    }
}

fn is_call(message: &Envelope<'_>) -> bool {
    matches!(&message.kind, envelope::Kind::Request(_, name) if name == method::CALL_TOOL)
}

/// Whether a call is one of `gangway_connect`, which makes a choice of its own.
fn is_pick(call: &Envelope<'_>) -> bool {
    call.fields.name.and_then(envelope::string).is_some_and(|it| it == OwnTool::Connect.name())
}

/// The client's name in an `initialize`, which may be empty, or in a request from 2026-07-28 on.
fn client_name<'a>(message: &Envelope<'a>) -> Option<Cow<'a, str>> {
    let name = |info| envelope::string(envelope::member(info, "name")?);
    match &message.kind {
        envelope::Kind::Request(_, method) if method == method::INITIALIZE => {
            let info = envelope::member(message.fields.params?, "clientInfo");
            Some(info.and_then(name).unwrap_or_default())
        }
        envelope::Kind::Request(..) => {
            name(envelope::member(message.fields.meta?, mcp::CLIENT_INFO)?)
        }
        _ => None,
    }
}
