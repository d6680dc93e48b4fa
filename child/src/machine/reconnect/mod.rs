//! Lets the client keep one session across many links. This module decides when an external child
//! dials again, and brings each new link to the state that the client had set up.

mod attempts;
mod opening;
mod restore;
mod streams;

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::link::workspace;
use gangway_protocol::mcp::List;
use gangway_protocol::wire::message;

use self::attempts::Attempts;
pub(super) use self::attempts::failed_attempt;
use self::restore::Restore;
pub(super) use self::restore::reason;
use self::streams::Streams;
use super::client::Client;
use super::failure::{Ending, Outage, RequestFailure};
use super::interface::{Action, External};
use super::link::{Link, Remains, Status};
use super::lists::Local;
use super::peer::Peer;
use super::request::{Kind, Request};
use super::server::Server;
use super::session::Session;
use super::waiting::{Terms, Waiter, Waiting};
use crate::reach::instance::Choice;
use crate::reach::launch::LaunchError;
use crate::reach::unreachable::UnreachableKind;

pub(super) struct Reconnect {
    pub(super) attempts: Attempts,
    pub(super) restore: Restore,
    pub(super) streams: Streams,
    /// How the app last refused this client.
    refusal: Option<Ending>,
    /// The instance that the driver has still to launch.
    launch: Option<Choice>,
}

/// From one link to the next.
impl Reconnect {
    pub(super) fn new(external: &External) -> Self {
        Self {
            attempts: Attempts::new(external.wait, external.launch_wait, external.max_backoff),
            restore: Restore::default(),
            streams: Streams::default(),
            refusal: None,
            launch: None,
        }
    }

    pub(super) fn next_action(&mut self) -> Option<Action> {
        self.launch.take().map(Action::Launch)
    }

    /// Introduces the client on a new link, and opens the session as the client opened its first.
    pub(super) fn begin_restore(&mut self, local: &Local<'_>, client: &Client, link: &mut Link) {
        self.attempts.on_connected();
        if let Some(info) = client.info().filter(|_| link.server().is_some_and(Server::takes_claim))
        {
            link.send(message::notification(workspace::CLIENT, info));
        }
        let session = client.session();
        link.set_id_types(session.id_types());
        let was_discovered = session.modern_hello().is_some_and(|it| local.discovery(it).is_some());
        self.restore.begin(session, was_discovered, link);
    }

    /// Opens the streams once the server has answered its opening, and brings the link up once
    /// nothing is outstanding. Returns whether the link has just come up.
    pub(super) fn advance_restore(
        &mut self,
        client: &mut Client,
        link: &mut Link,
        waiting: &Waiting,
        now: Instant,
    ) -> bool {
        if !matches!(link.status(), Status::Restoring) {
            return false;
        }
        // A client that only probed, and now falls back to `initialize`, has nothing to restore.
        let falls_back = client.session().hello().is_none() && waiting.has(Kind::Initialize);
        if !falls_back {
            if link.server().is_some_and(Server::is_opening) {
                return false;
            }
            self.streams.open(link);
            let is_done =
                !link.server().is_some_and(Server::is_asked) && !self.streams.is_opening();
            if !is_done && !link.are_settings_overdue(now) {
                return false;
            }
        }
        tracing::info!("connected to {}", client.title());
        link.finish_restore(now);
        // The child cannot tell which resources changed while there was no link, so it reports an
        // update for each one that is subscribed to.
        let updates = self.restore.resource_updates().chain(self.streams.resource_updates());
        updates.for_each(|line| client.send(line));
        self.attempts.on_link_up();
        true
    }

    /// Handles the end of a link, and sets when to dial again. The subscription streams are taken
    /// out of `remains`, since the next link opens them again.
    pub(super) fn on_link_end(
        &mut self,
        ending: &Ending,
        remains: &mut Remains,
        link: &mut Link,
        now: Instant,
    ) {
        remains.in_flight.retain(|request| !self.streams.contains(&request.id));
        self.streams.detach();
        self.restore.on_link_end();
        if let Ending::Refused(_) = ending {
            self.refusal = Some(ending.clone());
        }
        match (ending, failed_attempt(ending, remains.up_since), remains.up_since) {
            // The child itself ended the link, which is no reason to back off.
            (
                Ending::ClientLeft | Ending::Picked(_) | Ending::PickWithdrawn | Ending::Relocated,
                ..,
            )
            | (_, None, None) => {}
            (_, Some(kind), _) => link.retry_at(self.attempts.on_failure(ending, kind, now)),
            (_, None, Some(since)) => {
                link.retry_at(Some(self.attempts.on_drop(ending, since, now)))
            }
        }
    }
}

/// Requests that wait for a link.
impl Reconnect {
    /// The terms on which a request waits. This also sets when the request expires.
    pub(super) fn terms(&self, request: &mut Request, link: &Link, now: Instant) -> Terms {
        let expires_at = request.expires_at;
        let terms = self.attempts.terms(request, link.status(), now);
        // If the app has not yet answered the client's own opening, the request does not expire.
        // Without Gangway, the client would still be waiting for that answer too.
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

    /// After a failed attempt, launches `choice` if `--launch` asks for that, and takes the
    /// requests that have no reason to wait any longer.
    pub(super) fn take_failed_waiters(
        &mut self,
        kind: UnreachableKind,
        choice: &Choice,
        waiting: &mut Waiting,
        now: Instant,
    ) -> VecDeque<Waiter> {
        if self.attempts.hold_for_launch(kind, waiting, now) {
            self.launch = Some(choice.clone());
        }
        self.attempts.take_failed_waiters(waiting, now)
    }

    /// Handles a launch that has failed. Requests go on waiting only if the app seems to be
    /// restarting by itself.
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

    /// Why no request can be sent now.
    pub(super) fn outage(&self, client: &Client, link: &Link) -> Outage {
        if let Status::Ended(_) = link.status() {
            return link.outage();
        }
        let is_restoring = matches!(link.status(), Status::Restoring);
        if let Some(reason) = link.peer().and_then(Peer::busy).filter(|_| is_restoring) {
            return Outage::Busy(reason.into());
        }
        // A server from before 2026-07-28 may never answer `server/discover`, and then looks like
        // one that is still starting.
        let is_discovering = is_restoring && link.server().is_some_and(Server::is_discovering);
        match client.session().modern_hello().filter(|_| is_discovering) {
            Some(hello) => Outage::Undiscovered(hello.asked.clone()),
            None => self.attempts.outage(link.status()),
        }
    }
}

/// Keeping track of what the client sets up.
impl Reconnect {
    /// The refusal to fail `request` with, if the client goes on after the app has refused its
    /// `initialize`. On a new link, the app would take such a client for one without a name.
    pub(super) fn objection(&self, request: &Request, session: &Session) -> Option<Outage> {
        let is_nameless = !request.modern && session.hello().is_none();
        let applies = is_nameless && !matches!(request.kind, Kind::Initialize | Kind::Ping);
        self.refusal.clone().filter(|_| applies).map(|it| Outage::AttemptFailed(it, None))
    }

    /// Sends a request on a link that is up, and keeps what a later link needs of it.
    pub(super) fn transmit(&mut self, request: Request, client: &mut Client, link: &mut Link) {
        let Some(server) = link.server_mut() else { return link.transmit(request) };
        let needs_revision = request.modern && request.kind != Kind::Discover;
        match (request.kind, server.mismatch().filter(|_| needs_revision)) {
            (_, Some(mismatch)) => {
                client.fail(&request, &Outage::Mismatch(mismatch.clone()).into())
            }
            (Kind::Listen, _) => {
                self.streams.add(&request, client);
                self.streams.open(link);
            }
            (Kind::Subscribe, _) if !self.restore.reserve(&request) => {
                client.fail(&request, &RequestFailure::TooManySubscriptions);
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

    /// Notes what the app's reply to `request` means for later links.
    pub(super) fn on_reply(&mut self, request: &Request, is_ok: bool, server: &Server) {
        match (request.kind, is_ok) {
            (Kind::Subscribe | Kind::SetLevel, true) | (Kind::Unsubscribe, _) => {
                let kept = self.restore.keep(request);
                tracing::debug!(kept, "noted a subscription or log level for the next link");
            }
            (Kind::Subscribe, false) => self.restore.release(request),
            (Kind::Call | Kind::Page | Kind::Other, _) => {
                self.attempts.on_call_answered();
                if server.is_discovering() {
                    self.restore.on_discover_lacking();
                }
            }
            _ => {}
        }
    }

    /// Tells the client that `list` has changed, by a plain notification or on its subscription
    /// streams. Returns whether the client could be told.
    pub(super) fn report_change(&self, list: List, client: &mut Client) -> bool {
        let lines: Vec<Bytes> = match client.session() {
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
    }
}
