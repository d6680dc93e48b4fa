//! Finds the requests that a connected app has left unanswered too long, and has the catalog answer
//! them. Such an app is *blocked* until it answers anything again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use gangway_protocol::mcp::method;
use gangway_protocol::wire::Id;

use super::Offline;
use crate::logs::NoteKind;
use crate::machine::client::Client;
use crate::machine::interface::{Action, External};
use crate::machine::link::Link;
use crate::machine::request::{Kind, Request};
use crate::machine::server::{Own, Server};
use crate::machine::waiting::Waiting;

/// How long a connected app may take before the catalog answers for it. Some clients give a server
/// only 10 s to start and to list its tools.
pub(in crate::machine) const PATIENCE: Duration = Duration::from_secs(4);

/// How many requests are watched at once. Further requests wait for the app as they would without a
/// catalog.
const MAX_WATCHED: usize = 256;

pub(in crate::machine) struct Patience {
    /// Whether the child waits for a blocked app however long that takes, and uses the catalog only
    /// for a closed one. No request is watched then.
    is_endless: bool,
    /// The requests that the catalog may have to answer, in the order of their deadlines.
    watched: VecDeque<(Instant, Id)>,
    /// Whether the app counts as blocked from the start of the first link, because the client's
    /// previous child has just found it blocked.
    expects_block: bool,
    /// Whether the driver has still to note, for the client's next child, that the app is blocked.
    has_news: bool,
}

impl Patience {
    pub(in crate::machine) fn new(external: &External) -> Self {
        Self {
            is_endless: external.wants_live_lists,
            watched: VecDeque::new(),
            expects_block: external.was_just_blocked && !external.wants_live_lists,
            has_news: false,
        }
    }

    pub(in crate::machine) fn next_action(&mut self) -> Option<Action> {
        std::mem::take(&mut self.has_news).then_some(Action::NoteBlocked)
    }

    /// Starts the clock for a request, if the catalog could answer it.
    pub(in crate::machine) fn watch(&mut self, request: &Request, now: Instant) {
        if self.is_endless || !is_watched(request.kind) {
            return;
        }
        self.watched.retain(|(_, known)| *known != request.id);
        if self.watched.len() < MAX_WATCHED {
            self.watched.push_back((now + PATIENCE, request.id.clone()));
        }
    }

    /// Restarts the clock of each watched request, so that the app on a new link gets the whole
    /// time to answer.
    pub(in crate::machine) fn on_connected(&mut self, server: &mut Server, now: Instant) {
        self.watched.iter_mut().for_each(|(at, _)| *at = now + PATIENCE);
        server.set_blocked(std::mem::take(&mut self.expects_block));
    }

    /// When the oldest request is overdue. The clock counts only while the app is connected.
    pub(in crate::machine) fn deadline(&self, link: &Link) -> Option<Instant> {
        link.server().and(self.watched.front()).map(|(at, _)| *at)
    }

    /// Answers from the catalog each request that the app has left unanswered too long. The app
    /// then counts as blocked, and later requests that do not need it are answered at once.
    pub(in crate::machine) fn serve_if_blocked(
        &mut self,
        offline: &mut Offline<'_>,
        client: &mut Client,
        link: &mut Link,
        waiting: &mut Waiting,
        now: Instant,
    ) {
        while let Some(id) = self.next_overdue(offline, link, waiting, now) {
            let is_blocked = link.server().is_some_and(Server::is_blocked);
            let wire_id = link.wire_id(&id);
            let in_flight = || link.requests()?.get(wire_id.as_ref()?);
            let request = waiting.get(&id).or_else(in_flight).filter(|it| is_watched(it.kind));
            let Some(request) = request.cloned() else { continue };
            let has_answer = offline.lists.local(offline.chooser, client).has_answer(&request);
            match wire_id {
                Some(wire_id) if has_answer => offline.take_over(&request, wire_id, client, link),
                None if (has_answer || is_blocked) && !offline.chooser.is_picking() => {
                    serve_waiting(offline, &request, client, link, waiting);
                }
                _ => continue,
            }
            client.note(NoteKind::Blocked, "the app does not answer, so the catalog does".into());
            self.has_news |= !is_blocked && request.kind == Kind::Discover;
            if let Some(server) = link.server_mut() {
                server.set_blocked(true);
            }
        }
        if let Some(hello) = client.session().modern_hello()
            && link.server_mut().is_some_and(Server::take_check)
        {
            link.ask(Own::Check, method::LIST_TOOLS, hello.params(None));
        }
    }

    /// Takes the oldest open request if its time is up, or if the app is known to be blocked.
    fn next_overdue(
        &mut self,
        offline: &Offline<'_>,
        link: &Link,
        waiting: &Waiting,
        now: Instant,
    ) -> Option<Id> {
        let streams = &offline.reconnect.streams;
        let is_in_flight = |id: &Id| link.wire_id(id).is_some() && !streams.is_acknowledged(id);
        while self.watched.front().is_some_and(|(_, id)| !waiting.contains(id) && !is_in_flight(id))
        {
            self.watched.pop_front();
        }
        let is_blocked = link.server()?.is_blocked();
        self.deadline(link).filter(|at| is_blocked || now >= *at)?;
        self.watched.pop_front().map(|(_, id)| id)
    }
}

/// Answers a request that waits for the restore to end, if that can be done without the app.
fn serve_waiting(
    offline: &mut Offline<'_>,
    request: &Request,
    client: &mut Client,
    link: &Link,
    waiting: &mut Waiting,
) {
    if request.kind == Kind::Connect {
        offline.give_up(request, &offline.reconnect.outage(client, link).into(), client, link);
    } else if !offline.answer(request, client, link) {
        return;
    }
    waiting.remove(&request.id);
}

/// Whether the child may answer such a request for an app that is blocked.
fn is_watched(kind: Kind) -> bool {
    !matches!(kind, Kind::Call | Kind::Page | Kind::Other | Kind::Ping)
}
