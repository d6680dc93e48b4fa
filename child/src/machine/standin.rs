//! The stand-in, which makes an app that comes and goes look like a server that is always there.
//!
//! Its parts hold the state and the rules. This file passes on the events that concern more than one
//! part, and the machine calls a part directly for the others.

use std::collections::VecDeque;
use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::code;

use super::client::Client;
use super::failure::{Ending, Mismatch, RequestFailure};
use super::interface::{Action, External, Found};
use super::link::{Link, Remains, Status};
use super::lists::Lists;
use super::locator::Locator;
use super::offline::{Offline, PATIENCE, Patience};
use super::own_tools::connect;
use super::peer::Notification;
use super::reconnect::{self, Reconnect, failed_attempt};
use super::request::{Kind, Reply, Request};
use super::server::{Own, Server};
use super::waiting::{Terms, Waiter, Waiting};
use crate::catalog::Catalog;

pub(super) struct StandIn {
    pub(super) locator: Locator,
    pub(super) reconnect: Reconnect,
    pub(super) patience: Patience,
    lists: Lists,
}

/// The life of a link.
impl StandIn {
    pub(super) fn new(external: &External, catalog: Catalog, max_message: usize) -> Self {
        Self {
            locator: Locator::new(external),
            reconnect: Reconnect::new(external),
            patience: Patience::new(external),
            lists: Lists::new(catalog, max_message, external.is_for_one_call),
        }
    }

    pub(super) fn next_action(&mut self) -> Option<Action> {
        self.reconnect
            .next_action()
            .or_else(|| self.locator.next_action())
            .or_else(|| self.patience.next_action())
            .or_else(|| self.lists.next_write())
    }

    pub(super) fn deadline(&self, link: &Link) -> Option<Instant> {
        let (server, patience) =
            (link.server().and_then(Server::deadline), self.patience.deadline(link));
        let all = [server, patience, self.reconnect.streams.deadline(), self.locator.deadline()];
        all.into_iter().flatten().min()
    }

    /// Acts on the deadlines that [`Self::settle`] does not look at.
    pub(super) fn on_time(&mut self, client: &mut Client, link: &mut Link, now: Instant) {
        self.reconnect.streams.on_time(client, link, now);
        self.locator.on_time(now);
    }

    /// Counts an attempt, and returns the order to dial.
    pub(super) fn begin_attempt(&mut self) -> Action {
        self.reconnect.attempts.begin();
        Action::Dial(Some(self.locator.chooser().choice().clone()))
    }

    pub(super) fn on_connected(
        &mut self,
        found: Found,
        client: &Client,
        link: &mut Link,
        waiting: &Waiting,
        now: Instant,
    ) {
        let mut server = Server::new(found.instance.clone(), found.takes_claim);
        self.patience.on_connected(&mut server, now);
        link.begin_restore(server);
        self.locator.on_connected(&found.instance, link, waiting);
        let local = self.lists.local(self.locator.chooser(), client);
        self.reconnect.begin_restore(&local, client, link);
    }

    /// Sets a link up again that has lost its session.
    pub(super) fn on_session_lost(&mut self, client: &Client, link: &mut Link, now: Instant) {
        self.reconnect.attempts.on_session_lost(now);
        self.reconnect.restore.on_link_end();
        self.lists.on_link_end(&Ending::Lost);
        let local = self.lists.local(self.locator.chooser(), client);
        self.reconnect.begin_restore(&local, client, link);
    }

    /// Brings the link up, if its restore is done.
    pub(super) fn advance_restore(
        &mut self,
        client: &mut Client,
        link: &mut Link,
        waiting: &Waiting,
        now: Instant,
    ) {
        if self.reconnect.advance_restore(client, link, waiting, now) {
            self.locator.on_link_up();
        }
    }

    /// Answers for a blocked app, reads the lists that are due, and reports those that changed.
    pub(super) fn settle(
        &mut self,
        client: &mut Client,
        link: &mut Link,
        waiting: &mut Waiting,
        now: Instant,
    ) {
        let Self { locator, reconnect, patience, lists } = self;
        let chooser = locator.chooser();
        patience.serve_if_blocked(
            &mut Offline { lists, reconnect, chooser },
            client,
            link,
            waiting,
            now,
        );
        lists.refresh(client.session(), link, now);
        if reconnect.streams.take_acknowledged() {
            lists.request_review();
        }
        lists.review(chooser, link, client, |list, client| reconnect.report_change(list, client));
    }

    /// A link or an attempt has ended. Each request that was open is answered, fails or waits for
    /// the next link.
    pub(super) fn on_link_end(
        &mut self,
        ending: &Ending,
        mut remains: Remains,
        (client, link, waiting): (&mut Client, &mut Link, &mut Waiting),
        now: Instant,
    ) {
        let failed_attempt = failed_attempt(ending, remains.up_since);
        self.reconnect.on_link_end(ending, &mut remains, link, now);
        self.lists.on_link_end(ending);
        if let Some(kind) = failed_attempt {
            self.locator.on_attempt_failed(kind);
        }
        if !matches!(ending, Ending::ClientLeft) {
            let mut offline = self.offline();
            offline.acknowledge_streams(client);
            remains.in_flight.retain(|request| !offline.answer(request, client, link));
        }
        client.fail_all(&remains.in_flight, &RequestFailure::Interrupted(ending.clone()));
        self.wait_again(remains.unsent, (client, link, waiting), now);
        let chooser = self.locator.chooser();
        let hopeless = match (ending, failed_attempt) {
            // The waiting calls were meant for the instance that the client is leaving.
            (Ending::Picked(_) | Ending::Relocated, _) => waiting.take_calls(),
            // The waiting requests were meant for a picked instance that was not reached.
            _ if chooser.is_picking() => waiting.take_all(),
            (_, Some(kind)) => {
                self.lists.request_review();
                self.reconnect.take_failed_waiters(kind, chooser.choice(), waiting, now)
            }
            (_, None) => VecDeque::new(),
        };
        self.give_up(hopeless, client, link);
        // The choice changes last, since the answers above are about the instance of this link.
        self.locator.choose_after(ending, link, now);
    }

    fn offline(&mut self) -> Offline<'_> {
        let Self { locator, reconnect, lists, .. } = self;
        Offline { lists, reconnect, chooser: locator.chooser() }
    }
}

/// The client's requests.
impl StandIn {
    /// Notes what a new request says of the client.
    pub(super) fn on_request(&mut self, request: &mut Request, client: &Client) {
        if let Some(name) = client.name() {
            self.lists.on_client_named(name);
        }
        self.locator.on_request(request);
    }

    /// Deals with a request while the link is up.
    pub(super) fn dispatch(&mut self, request: Request, client: &mut Client, link: &mut Link) {
        if let Some(refusal) = self.reconnect.objection(&request, client.session()) {
            return client.fail(&request, &refusal.into());
        } else if self.locator.ask_for_roots_in(&request, client, link) {
            return;
        }
        match self.locator.objection(&request) {
            Some(outage) => client.fail(&request, &outage.into()),
            None if request.kind == Kind::Connect => connect::on_link_up(&request, client, link),
            None => self.reconnect.transmit(request, client, link),
        }
    }

    /// Deals with a request while the link is not up. Only a ping is answered at once.
    pub(super) fn wait(
        &mut self,
        mut request: Request,
        (client, link, waiting): (&mut Client, &Link, &mut Waiting),
        now: Instant,
    ) {
        if (request.kind != Kind::Ping || !self.offline().answer(&request, client, link))
            && let Some(terms) = self.terms(&mut request, client, link, now)
        {
            waiting.push_back(request, terms);
        }
    }

    /// Queues requests that a link took and never wrote, ahead of those that came later.
    pub(super) fn wait_again(
        &self,
        mut unsent: Vec<Request>,
        (client, link, waiting): (&mut Client, &Link, &mut Waiting),
        now: Instant,
    ) {
        unsent.retain(|request| !self.reconnect.streams.contains(&request.id));
        let with_terms = |mut it: Request| Some((self.terms(&mut it, client, link, now)?, it));
        let waiters: Vec<_> = unsent.into_iter().filter_map(with_terms).collect();
        for (terms, request) in waiters.into_iter().rev() {
            waiting.push_front(request, terms);
        }
    }

    /// Answers requests that have stopped waiting.
    pub(super) fn give_up(&mut self, waiters: VecDeque<Waiter>, client: &mut Client, link: &Link) {
        for Waiter { request, launch, .. } in waiters {
            if !self.locator.ask_for_roots_in(&request, client, link) {
                let failure =
                    RequestFailure::Unavailable(self.reconnect.outage(client, link), launch);
                self.offline().give_up(&request, &failure, client, link);
            }
        }
    }

    /// The terms on which a request waits. If no link will come, this fails the request instead.
    fn terms(
        &self,
        request: &mut Request,
        client: &mut Client,
        link: &Link,
        now: Instant,
    ) -> Option<Terms> {
        if let Status::Ended(_) = link.status() {
            client.fail(request, &link.outage().into());
            return None;
        }
        Some(self.reconnect.terms(request, link, now))
    }
}

/// What the app sends.
impl StandIn {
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
                return self.reconnect.streams.on_end(&request.id, error_code, line, client, now);
            }
            (Kind::Initialize | Kind::Discover, Ok(result)) => {
                return self.reconnect.on_opening(
                    request,
                    result,
                    line,
                    &mut self.lists,
                    client,
                    server,
                );
            }
            (Kind::Discover, Err(error)) if !server.has_capabilities() => {
                self.lists.on_discover_refused(error, server);
            }
            // The child may have declared a list that this app lacks.
            (Kind::List(list), Err(_))
                if error_code == Some(code::METHOD_NOT_FOUND)
                    && client.session().declares(list) =>
            {
                return self.lists.serve_empty(request, list, client);
            }
            (Kind::List(list), Ok(result)) if !request.is_unseen() => {
                self.lists.on_first_page(list, result, server.refresh_mut());
            }
            _ => self.reconnect.on_reply(request, reply.is_ok(), server),
        }
        client.pass_reply(request, reply.ok(), line);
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
            (Own::Initialize, _) => {
                self.reconnect.on_initialize_restored(reply, &mut self.lists, client, link)?
            }
            (Own::Discover, _) => {
                self.reconnect.on_discovered(reply, &mut self.lists, client, link)?
            }
            (Own::Page(list), _) => self.lists.on_page(list, reply, client.session(), link, now),
            (Own::Check, _) => {
                if let Some(server) = link.server_mut() {
                    server.on_check_answered(now + PATIENCE);
                }
            }
            (Own::Setting, Ok(_)) => {}
            (Own::Setting, Err(error)) => {
                tracing::info!("a setting could not be restored: {}", reconnect::reason(error));
            }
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
        let streams = &mut self.reconnect.streams;
        match (method, stream.filter(|id| streams.contains(id))) {
            (method::ACKNOWLEDGED, Some(id)) => streams.on_acknowledged(&id, params, client),
            (method::CANCELLED, Some(id)) => streams.on_end(&id, None, line, client, now),
            _ => {
                client.send(line);
                self.lists.on_notification(method, server.refresh_mut(), now);
            }
        }
    }
}
