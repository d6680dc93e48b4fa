//! The states of the link to the app. Each state owns its data and its deadline. So everything that
//! belongs to a link is dropped when the link ends, and nothing from an old link can affect a new
//! one.

use std::fmt::Display;
use std::mem;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::Delivery;
use gangway_protocol::lenient::IdTypes;
use gangway_protocol::link::state;
use gangway_protocol::wire::outbox::Outbox;
use gangway_protocol::wire::{Id, message};
use serde_json::Value;

use super::failure::{Ending, Outage};
use super::peer::Peer;
use super::request::{Kind, Message, Reply, Request};
use super::requests::Requests;
use super::server::{Own, Server};

/// How long a bridge may go without a reply after its goodbye. The protocol gives it 5 s for its
/// last replies and 1 s to close.
const CLOSING_TIME: Duration = Duration::from_secs(6);

/// How long calls wait for the subscriptions and the log level to be restored. Without this limit,
/// one setting that the app never answers would hold up every call.
const SETTINGS_TIME: Duration = Duration::from_secs(6);

pub(super) struct Link(State);

enum State {
    /// There is no socket. Without `retry_at`, the next attempt waits for a request or for a change
    /// of the discovery files.
    Down {
        retry_at: Option<Instant>,
    },
    /// An attempt is under way. This state has no deadline, since the driver limits the attempt's
    /// time.
    Dialing,
    /// The link is connected, and calls wait while the child restores what the client had set up.
    /// There is no deadline until the server has answered the opening, since a slow app is not a
    /// dead one.
    Restoring {
        peer: Peer,
        queue: Queue,
        settings_by: Option<Instant>,
    },
    Up {
        peer: Peer,
        queue: Queue,
        since: Instant,
    },
    /// The bridge said goodbye. Finished replies may still come, and nothing can be sent.
    Closing {
        peer: Peer,
        goodbye: String,
        up_since: Option<Instant>,
        deadline: Instant,
    },
    /// There will be no other link.
    Ended(Ending),
}

/// The link's state without its tables and its queue, for code that only needs to know which state
/// it is.
#[derive(Clone, Copy)]
pub(super) enum Status<'a> {
    Down { retry_at: Option<Instant> },
    Dialing,
    Restoring,
    Up,
    Closing { goodbye: &'a str, was_up: bool },
    Ended(&'a Ending),
}

/// The lines that wait to be written to the app. Each request of the client is tagged with an
/// [`Unsent`], so that it can be taken back if it is never written.
pub(crate) type Queue = Outbox<Option<Unsent>>;

#[derive(Clone)]
pub(crate) struct Unsent {
    wire_id: Id,
    /// The line as the client wrote it.
    line: Bytes,
    was_rejected: bool,
}

impl Unsent {
    pub(super) fn was_rejected(&self) -> bool {
        self.was_rejected
    }

    /// Notes that an app on HTTP has rejected the request because the app had forgotten the
    /// session.
    pub(super) fn into_rejected(self) -> Self {
        Self { was_rejected: true, ..self }
    }

    /// Removes the request from `requests`, and returns it with the line that the client wrote.
    fn restore(self, requests: &mut Requests) -> Option<Request> {
        let Self { wire_id, line, was_rejected } = self;
        Some(Request { line, was_rejected, ..requests.remove(&wire_id)? })
    }
}

/// What was open on a link when it ended.
#[derive(Default)]
pub(super) struct Remains {
    /// Requests that the app cannot have seen, in their order.
    pub(super) unsent: Vec<Request>,
    pub(super) in_flight: Vec<Request>,
    /// The ids by which the client knows the app's open questions.
    pub(super) questions: Vec<Id>,
    /// When the link came up, if it did.
    pub(super) up_since: Option<Instant>,
}

/// The transitions.
impl Link {
    pub(super) fn dialing() -> Self {
        Self(State::Dialing)
    }

    /// Goes from `Dialing` to `Up`. This is for a managed child, which has nothing to restore.
    pub(super) fn open(&mut self, now: Instant) {
        if let State::Dialing = self.0 {
            self.0 = State::Up { peer: Peer::default(), queue: Queue::default(), since: now };
        }
    }

    /// Goes from `Dialing` to `Restoring`.
    pub(super) fn begin_restore(&mut self, server: Server) {
        if let State::Dialing = self.0 {
            let (peer, queue) = (Peer::with_server(server), Queue::default());
            self.0 = State::Restoring { peer, queue, settings_by: None };
        }
    }

    /// Whether the time for restoring the subscriptions and the log level has run out. The first
    /// call starts that time.
    pub(super) fn are_settings_overdue(&mut self, now: Instant) -> bool {
        let State::Restoring { settings_by, .. } = &mut self.0 else { return false };
        now >= *settings_by.get_or_insert(now + SETTINGS_TIME)
    }

    /// Goes from `Restoring` to `Up`.
    pub(super) fn finish_restore(&mut self, now: Instant) {
        self.0 = match mem::replace(&mut self.0, State::Dialing) {
            State::Restoring { peer, queue, .. } => State::Up { peer, queue, since: now },
            other => other,
        };
    }

    /// Goes from `Up` back to `Restoring`, once the child has answered the client's opening in the
    /// app's place.
    pub(super) fn return_to_restore(&mut self) {
        self.0 = match mem::replace(&mut self.0, State::Dialing) {
            State::Up { peer, queue, .. } => State::Restoring { peer, queue, settings_by: None },
            other => other,
        };
    }

    /// Goes from `Restoring` or `Up` to `Restoring`, in order to open a new session on the same
    /// link. Requests that were sent stay in flight. Returns the unsent requests and the open
    /// questions.
    pub(super) fn renew(&mut self) -> Remains {
        let (mut peer, queue) = match mem::replace(&mut self.0, State::Dialing) {
            State::Restoring { peer, queue, .. } | State::Up { peer, queue, .. } => (peer, queue),
            other => {
                self.0 = other;
                return Remains::default();
            }
        };
        let (unsent, questions) = (recall(queue, peer.requests_mut()), peer.forget_session());
        self.0 = State::Restoring { peer, queue: Queue::default(), settings_by: None };
        Remains { unsent, questions, ..Remains::default() }
    }

    /// Goes from `Restoring` or `Up` to `Closing`. Returns the requests that were not written.
    pub(super) fn on_goodbye(&mut self, goodbye: String, now: Instant) -> Vec<Request> {
        let (mut peer, queue, up_since) = match mem::replace(&mut self.0, State::Dialing) {
            State::Restoring { peer, queue, .. } => (peer, queue, None),
            State::Up { peer, queue, since } => (peer, queue, Some(since)),
            other => {
                self.0 = other;
                return Vec::new();
            }
        };
        let unsent = recall(queue, peer.requests_mut());
        self.0 = State::Closing { peer, goodbye, up_since, deadline: now + CLOSING_TIME };
        unsent
    }

    /// Restarts the deadline of a closing link, since replies are still coming.
    pub(super) fn expect_more(&mut self, now: Instant) {
        if let State::Closing { deadline, .. } = &mut self.0 {
            *deadline = now + CLOSING_TIME;
        }
    }

    /// Goes from any state to `Down`, and returns what was open. If `last` gives a reason why no
    /// link will follow, the new state is `Ended`.
    pub(super) fn close(&mut self, last: Option<Ending>) -> Remains {
        let next = last.map_or(State::Down { retry_at: None }, State::Ended);
        let (mut peer, queue, up_since) = match mem::replace(&mut self.0, next) {
            State::Down { .. } | State::Dialing | State::Ended(_) => return Remains::default(),
            State::Restoring { peer, queue, .. } => (peer, queue, None),
            State::Up { peer, queue, since } => (peer, queue, Some(since)),
            State::Closing { peer, up_since, .. } => (peer, Queue::default(), up_since),
        };
        let unsent = recall(queue, peer.requests_mut());
        let (in_flight, questions) = peer.into_open();
        Remains { unsent, in_flight, questions, up_since }
    }

    /// Sets when a link that is down is tried again.
    pub(super) fn retry_at(&mut self, at: Option<Instant>) {
        if let State::Down { retry_at } = &mut self.0 {
            *retry_at = at;
        }
    }
}

/// Looking at the state.
impl Link {
    pub(super) fn status(&self) -> Status<'_> {
        match &self.0 {
            State::Down { retry_at } => Status::Down { retry_at: *retry_at },
            State::Dialing => Status::Dialing,
            State::Restoring { .. } => Status::Restoring,
            State::Up { .. } => Status::Up,
            State::Closing { goodbye, up_since, .. } => {
                Status::Closing { goodbye, was_up: up_since.is_some() }
            }
            State::Ended(ending) => Status::Ended(ending),
        }
    }

    /// Why a request cannot be sent now, assuming that no other link will follow this one.
    pub(super) fn outage(&self) -> Outage {
        match &self.0 {
            State::Ended(ending) => Outage::Final(ending.clone()),
            State::Closing { goodbye, .. } => Outage::Final(Ending::Goodbye(goodbye.clone())),
            _ => Outage::NoAnswerYet,
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match &self.0 {
            State::Down { retry_at } => *retry_at,
            State::Restoring { settings_by, .. } => *settings_by,
            State::Closing { deadline, .. } => Some(*deadline),
            State::Dialing | State::Up { .. } | State::Ended(_) => None,
        }
    }

    pub(super) fn is_up(&self) -> bool {
        matches!(self.0, State::Up { .. })
    }

    pub(super) fn is_down(&self) -> bool {
        matches!(self.0, State::Down { .. })
    }

    pub(super) fn peer(&self) -> Option<&Peer> {
        match &self.0 {
            State::Restoring { peer, .. }
            | State::Up { peer, .. }
            | State::Closing { peer, .. } => Some(peer),
            State::Down { .. } | State::Dialing | State::Ended(_) => None,
        }
    }

    pub(super) fn peer_mut(&mut self) -> Option<&mut Peer> {
        match &mut self.0 {
            State::Restoring { peer, .. }
            | State::Up { peer, .. }
            | State::Closing { peer, .. } => Some(peer),
            State::Down { .. } | State::Dialing | State::Ended(_) => None,
        }
    }

    pub(super) fn requests(&self) -> Option<&Requests> {
        self.peer().map(Peer::requests)
    }

    pub(super) fn server(&self) -> Option<&Server> {
        self.peer()?.server()
    }

    pub(super) fn server_mut(&mut self) -> Option<&mut Server> {
        self.peer_mut()?.server_mut()
    }

    /// The id under which the client's request `id` is in flight.
    pub(super) fn wire_id(&self, id: &Id) -> Option<Id> {
        self.requests()?.wire_id(id)
    }

    pub(super) fn queue(&self) -> Option<&Queue> {
        match &self.0 {
            State::Restoring { queue, .. } | State::Up { queue, .. } => Some(queue),
            _ => None,
        }
    }

    pub(super) fn queue_mut(&mut self) -> Option<&mut Queue> {
        self.writable().map(|(_, queue)| queue)
    }

    fn writable(&mut self) -> Option<(&mut Peer, &mut Queue)> {
        match &mut self.0 {
            State::Restoring { peer, queue, .. } | State::Up { peer, queue, .. } => {
                Some((peer, queue))
            }
            _ => None,
        }
    }
}

/// Sending. A state without a queue sends nothing.
impl Link {
    /// Notes which types of id the client has used, so that the child's own ids can be of the same
    /// types.
    pub(super) fn set_id_types(&mut self, types: IdTypes) {
        if let Some(peer) = self.peer_mut() {
            peer.requests_mut().set_id_types(types);
        }
    }

    /// Queues a line that no request of the client depends on.
    pub(super) fn send(&mut self, line: Bytes) {
        if let Some((peer, queue)) = self.writable() {
            peer.notices_mut().on_notice();
            queue.push_tagged(line, None);
        }
    }

    /// Queues a request of the client. The link has to be restoring or up.
    pub(super) fn transmit(&mut self, request: Request) {
        debug_assert!(self.queue().is_some(), "the request would get no answer");
        let Some((peer, queue)) = self.writable() else { return };
        let (original, was_rejected) = (request.line.clone(), request.was_rejected);
        let (wire_id, line) = peer.requests_mut().insert(request);
        peer.notices_mut().on_request(&wire_id);
        queue.push_tagged(line, Some(Unsent { wire_id, line: original, was_rejected }));
    }

    /// Queues a request that an external child makes for itself.
    pub(super) fn ask(&mut self, own: Own, method: &str, params: impl Display) {
        if let Some((peer, queue)) = self.writable()
            && let Some(id) = peer.ask(own)
        {
            queue.push_tagged(message::request(&id, method, params), None);
        }
    }

    /// Asks the app for its tool list in order to learn the input schemas, unless the list is
    /// already being read. Calls wait for the list until `until`. `meta` is the `_meta` that a
    /// request needs from 2026-07-28 on.
    pub(super) fn read_schemas(&mut self, meta: Option<Value>, until: Instant) {
        if let Some((peer, queue)) = self.writable().filter(|(it, _)| !it.schemas().is_reading()) {
            let id = peer.requests_mut().own_id();
            peer.notices_mut().on_request(&id);
            queue.push_tagged(peer.schemas_mut().begin(id, meta, until), None);
        }
    }

    /// Handles a reply if it answers a request that [`Self::read_schemas`] has started. Returns
    /// whether it does.
    pub(super) fn take_schemas(&mut self, id: &Id, reply: Reply<'_>) -> bool {
        let Some(peer) = self.peer_mut().filter(|it| it.schemas().has_asked(id)) else {
            return false;
        };
        let next_id = peer.requests_mut().own_id();
        if let Some(line) = peer.schemas_mut().on_reply(reply, next_id.clone())
            && let Some((peer, queue)) = self.writable()
        {
            peer.notices_mut().on_request(&next_id);
            queue.push_tagged(line, None);
        }
        true
    }

    /// Takes a request out of flight. Returns it, and whether the app may have seen it.
    pub(super) fn withdraw(&mut self, wire_id: &Id) -> Option<(Request, Delivery)> {
        match self.take_back(wire_id) {
            Some(request) => Some((request, Delivery::NotSent)),
            None => Some((self.peer_mut()?.requests_mut().retire(wire_id)?, Delivery::Unknown)),
        }
    }

    /// Takes a request out of flight, if none of its line has been written.
    pub(super) fn take_back(&mut self, wire_id: &Id) -> Option<Request> {
        let is_it = |tag: &Option<Unsent>| tag.as_ref().is_some_and(|it| it.wire_id == *wire_id);
        let (peer, queue) = self.writable()?;
        queue.withdraw(is_it).then(|| peer.requests_mut().remove(wire_id))?
    }

    /// Takes a request out of flight that has left the queue but never reached the app.
    pub(super) fn take_unseen(&mut self, unsent: Unsent) -> Option<Request> {
        unsent.restore(self.peer_mut()?.requests_mut())
    }

    /// Handles a `gangway/` notification, in which the bridge reports on the app or on a call.
    pub(super) fn on_report(&mut self, method: &str, params: Option<&str>) {
        if let Some(prompted) = self.peer_mut().and_then(|peer| peer.on_report(method, params)) {
            self.extend_prompt(&prompted);
        }
    }

    /// Hands a call in flight over to a job. The call is known by `id` from now on.
    pub(super) fn make_job(&mut self, wire_id: &Id, id: Id) {
        if let Some(peer) = self.peer_mut() {
            peer.requests_mut().make_job(wire_id, id);
        }
        self.extend_prompt(wire_id);
    }

    /// Tells the bridge that a call which waits for approval has become a job. This runs after both
    /// events, since either may come first. Only a bridge reports a prompt, so an app on HTTP never
    /// gets the notification.
    fn extend_prompt(&mut self, wire_id: &Id) {
        if self.requests().is_some_and(|all| all.is_prompted_job(wire_id)) {
            self.send(state::detached(wire_id));
        }
    }

    /// Withdraws a job's call, and sends a cancellation if the app may have seen the call.
    pub(super) fn cancel_job(&mut self, id: &Id) {
        if let Some(wire_id) = self.wire_id(id)
            && let Some((_, Delivery::Unknown)) = self.withdraw(&wire_id)
        {
            self.send(message::cancelled(&wire_id, "the client cancelled the job"));
        }
    }

    /// Withdraws the request `id`, which the client has cancelled. The cancellation is passed on if
    /// the app may have seen the request.
    pub(super) fn cancel(&mut self, id: &Id, cancel: Message<'_>) {
        if let Some(wire_id) = self.wire_id(id)
            && let Some((_, Delivery::Unknown)) = self.withdraw(&wire_id)
        {
            self.send(cancel.relabel(cancel.envelope.fields.request_id, id, &wire_id));
        }
    }

    /// Cancels one request whose time is up. Returns it, and whether the app may have seen it.
    pub(super) fn time_out(&mut self, now: Instant) -> Option<(Request, Delivery)> {
        let (_, wire_id) = self.requests()?.next_timeout().filter(|(at, _)| now >= *at)?.clone();
        let (request, delivery) = self.withdraw(&wire_id)?;
        // MCP forbids cancelling `initialize`.
        if delivery == Delivery::Unknown && request.kind != Kind::Initialize {
            self.send(message::cancelled(&wire_id, "timed out"));
        }
        Some((request, delivery))
    }

    /// Closes the question that the client knows as `id`, and sends the line that `answer` makes
    /// from the app's id. A question of an earlier link is not found.
    pub(super) fn answer_question(&mut self, id: &Id, answer: impl FnOnce(&Id) -> Bytes) {
        if let Some(app_id) = self.peer_mut().and_then(|peer| peer.questions_mut().close(id)) {
            self.send(answer(&app_id));
        }
    }

    /// Passes on the client's progress, if it is about an open question.
    pub(super) fn pass_progress(&mut self, progress: Message<'_>) {
        let token = progress.envelope.fields.progress_of.and_then(Id::from_json);
        if self
            .peer_mut()
            .zip(token)
            .is_some_and(|(peer, it)| peer.questions_mut().wants_progress(&it))
        {
            self.send(progress.line.clone());
        }
    }

    /// Whether a notification of the client can go to the app now.
    pub(super) fn takes_notifications(&self) -> bool {
        self.is_up() || self.server().is_some_and(Server::is_initialized)
    }
}

/// Takes out of flight, and returns, each request whose line was not written in full. A partly
/// written request counts as unsent, since a bridge discards a line that is cut off.
fn recall(mut queue: Queue, requests: &mut Requests) -> Vec<Request> {
    let (partial, untouched) = queue.take_unsent();
    partial.into_iter().chain(untouched).flatten().filter_map(|it| it.restore(requests)).collect()
}
