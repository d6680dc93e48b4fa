//! The decisions of a link on HTTP: which exchanges run, which wait, and when the link is over.

mod renewal;

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use gangway_protocol::wire::frame::Frame;

use self::renewal::is_question;
use super::interface::Event;
use super::link::Unsent;
use crate::reach::http::exchange::{Outcome, Report};
use crate::reach::http::fault::{Fault, Lapse};
use crate::reach::http::outgoing::{Outgoing, Role};
use crate::reach::http::session::Session;

/// How many exchanges may be open before a further request fails. Each exchange has a connection,
/// and may hold one reply in memory.
const MAX_OPEN: usize = 1024;

/// How long to wait before reopening a stream that has ended while other requests run. A failed
/// opening is tried again after the same pause.
const REOPEN_PAUSE: Duration = Duration::from_millis(500);

/// What the driver has to do.
pub(crate) enum Order {
    /// Start an exchange that reports under this key. It posts the message, or opens the session's
    /// stream if there is no message.
    Start(u64, Option<Outgoing>, Session),
    Abort(u64),
    EndSession(Session),
    /// Hand this to the machine.
    Tell(Event),
}

#[derive(Default)]
pub(crate) struct Exchanges {
    session: Session,
    open: HashMap<u64, Open>,
    /// The exchanges that will be started again, each with the time of its next try. They are
    /// streams that have ended, or an `initialize` that has failed while stale calls still run.
    paused: VecDeque<(Instant, Open)>,
    last_key: u64,
    /// The exchanges up to this key belong to a session that the app has forgotten.
    last_stale_key: u64,
    renewed_at: Option<Instant>,
    /// The exchange that later lines have to wait for. Without it they could overtake the opening,
    /// since requests on separate connections keep no order.
    barrier: Option<Barrier>,
    /// Why the link is closing, if it is. Nothing more is sent while the last exchanges end.
    lapse: Option<Lapse>,
    orders: VecDeque<Order>,
}

#[derive(Default)]
struct Open {
    /// The message that the exchange posts, or `None` for the session's stream.
    message: Option<Outgoing>,
    unsent: Option<Unsent>,
}

struct Barrier {
    /// The key of the exchange to wait for. The key 0 belongs to no exchange, and is used to wait
    /// for a time or for a paused opening.
    key: u64,
    until: Option<Instant>,
}

impl Open {
    fn is_stream(&self) -> bool {
        self.message.as_ref().is_none_or(|message| message.role == Role::Listen)
    }

    fn has_role(&self, role: &Role) -> bool {
        self.message.as_ref().is_some_and(|message| message.role == *role)
    }

    fn is_work(&self) -> bool {
        self.message.as_ref().is_some_and(|message| message.role.is_work())
    }
}

impl Exchanges {
    pub(crate) fn next_order(&mut self) -> Option<Order> {
        self.orders.pop_front()
    }

    pub(crate) fn takes_lines(&self) -> bool {
        self.barrier.is_none()
    }

    /// Whether the link has lapsed, and its last exchange has ended.
    pub(crate) fn is_over(&self) -> bool {
        self.lapse.is_some() && self.open.is_empty()
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        let reopening = self.paused.front().map(|(at, _)| *at);
        self.barrier.as_ref().and_then(|barrier| barrier.until).into_iter().chain(reopening).min()
    }

    pub(crate) fn on_time(&mut self, now: Instant) {
        self.barrier.take_if(|barrier| barrier.until.is_some_and(|until| now >= until));
        while self.paused.front().is_some_and(|(at, _)| now >= *at)
            && let Some((_, stream)) = self.paused.pop_front()
        {
            let is_opening = stream.has_role(&Role::Initialize);
            let key = self.start(stream);
            if is_opening {
                self.barrier = Some(Barrier { key, until: None });
            }
        }
    }

    /// Gives the session up. Returns it if it still has to be ended with the app, or left for the
    /// next child.
    pub(crate) fn take_session(&mut self) -> Option<Session> {
        let session = std::mem::take(&mut self.session);
        // If the next child took this session over, it could mistake the answer to a running
        // request for one of its own.
        if self.open.values().any(Open::is_work) {
            session.forbid_reuse();
        }
        Some(session).filter(|it| it.needs_farewell() && self.lapse.is_none())
    }

    pub(crate) fn send(&mut self, mut message: Outgoing, unsent: Option<Unsent>) {
        message.is_repeat = unsent.as_ref().is_some_and(Unsent::was_rejected);
        let is_barrier = matches!(message.role, Role::Initialize | Role::Initialized);
        match (&message.role, &message.id) {
            (Role::Cancel(id), _) => {
                self.stop(|_, open| {
                    open.message.as_ref().is_some_and(|it| it.id.as_ref() == Some(id))
                });
                self.stop_stale_streams();
                // From 2026-07-28 on, closing the connection cancels the request, and no
                // notification is sent.
                if !self.session.is_open() {
                    return;
                }
            }
            (Role::Initialize, _) => {
                let stale = self.last_stale_key;
                self.stop(|key, open| key > stale && open.message.is_none());
                let ended = self.take_session();
                self.orders.extend(ended.map(Order::EndSession));
            }
            (_, Some(id)) if self.open.len() >= MAX_OPEN => {
                return self.tell(Event::RequestFailed(id.clone(), Fault::TooMany));
            }
            (_, None) if self.open.len() >= 2 * MAX_OPEN => return,
            _ => {}
        }
        let key = self.start(Open { message: Some(message), unsent });
        self.barrier = is_barrier.then_some(Barrier { key, until: None });
    }

    pub(crate) fn on_report(&mut self, key: u64, report: Report, now: Instant) {
        let is_stale = key <= self.last_stale_key;
        match report {
            // A question from a forgotten session is dropped, since its answer would go to the new
            // session.
            Report::Message(line) if is_stale && is_question(&line) => {}
            Report::Message(line) => self.tell(Event::FromApp(Frame::Line(line))),
            Report::Opened(_) | Report::Forgotten if is_stale => {}
            Report::Opened(session) => self.on_opened(session),
            Report::Listening => drop(self.barrier.take_if(|barrier| barrier.key == key)),
            Report::Forgotten => self.on_lapse(Lapse::Forgotten, now),
            Report::Ended(outcome) => {
                self.barrier.take_if(|barrier| barrier.key == key);
                match self.open.remove(&key) {
                    Some(open) if is_stale => self.on_stale_ended(open, outcome),
                    Some(open) => self.on_ended(open, outcome, now),
                    None => {}
                }
                // A stream has ended, so the app may have restarted. Closing the link makes a new
                // link set everything up again before the next call. That is not needed if the
                // session has an id, since a restarted app would reject the id. The close waits for
                // the other requests to end, since it would cost them their answers.
                if !self.paused.is_empty()
                    && !self.session.has_id()
                    && self.open.values().all(Open::is_stream)
                {
                    self.begin_closing(Lapse::Forgotten);
                }
            }
        }
    }

    fn on_opened(&mut self, session: Session) {
        self.session = session;
        if self.session.is_old() && self.lapse.is_none() {
            self.start(Open::default());
        }
    }

    fn on_ended(&mut self, open: Open, outcome: Outcome, now: Instant) {
        // A failed opening would end the link and cost the stale calls their answers, so the
        // opening is tried again instead.
        if open.has_role(&Role::Initialize)
            && !matches!(outcome, Outcome::Done)
            && self.lapse.is_none()
            && self.has_stale_work()
        {
            if let Outcome::Failed(fault) = outcome {
                self.tell(Event::RenewalFailed(fault));
            }
            self.barrier = Some(Barrier { key: 0, until: None });
            return self.paused.push_back((now + REOPEN_PAUSE, open));
        }
        match (outcome, open.message) {
            (Outcome::Unsent(lapse), _) => {
                self.on_lapse(lapse, now);
                self.give_back(open.unsent);
            }
            (Outcome::Rejected, _) => {
                self.on_lapse(Lapse::Forgotten, now);
                self.give_back(open.unsent.map(Unsent::into_rejected));
            }
            (Outcome::Lost(lapse), _) => self.on_lapse(lapse, now),
            (Outcome::Failed(fault), Some(Outgoing { id: Some(id), role, .. })) => {
                self.tell(match role {
                    Role::Discover if fault.may_be_legacy() => Event::RequestFailed(id, fault),
                    Role::Initialize | Role::Discover => Event::OpeningFailed(fault),
                    _ => Event::RequestFailed(id, fault),
                });
            }
            _ if self.lapse.is_some() => {}
            (Outcome::Interrupted, message) => {
                self.paused.push_back((now + REOPEN_PAUSE, Open { message, unsent: None }));
            }
            (_, Some(Outgoing { role: Role::Initialized, .. }))
                if self.session.is_open() && !self.session.is_old() =>
            {
                let key = self.start(Open::default());
                self.barrier = Some(Barrier { key, until: None });
            }
            _ => {}
        }
    }

    fn give_back(&mut self, unsent: Option<Unsent>) {
        self.orders.extend(unsent.map(|request| Order::Tell(Event::NotSeen(request))));
    }

    fn start(&mut self, open: Open) -> u64 {
        self.last_key += 1;
        let (message, session) = (open.message.clone(), self.session.clone());
        self.orders.push_back(Order::Start(self.last_key, message, session));
        self.open.insert(self.last_key, open);
        self.last_key
    }

    /// Aborts the exchanges for which `is_meant` holds. It is called with each exchange and its
    /// key, which is `u64::MAX` for a paused exchange.
    fn stop(&mut self, is_meant: impl Fn(u64, &Open) -> bool) {
        self.paused.retain(|(_, stream)| !is_meant(u64::MAX, stream));
        let stopped = self.open.extract_if(|key, open| is_meant(*key, open));
        self.orders.extend(stopped.map(|(key, _)| Order::Abort(key)));
    }

    fn begin_closing(&mut self, lapse: Lapse) {
        if self.lapse.is_none() {
            self.lapse = Some(lapse);
            self.paused.clear();
            self.stop(|_, open| open.is_stream());
            self.tell(Event::Closing(lapse));
        }
    }

    fn tell(&mut self, event: Event) {
        self.orders.push_back(Order::Tell(event));
    }
}

#[cfg(test)]
mod tests {
    use gangway_protocol::mcp::method;
    use gangway_protocol::wire::Id;
    use gangway_protocol::wire::message;

    use super::*;

    const STREAM: u64 = 1;
    const CALL: u64 = 2;

    /// Makes a link without a session, on which a subscription stream has ended while a call runs.
    fn interrupted(now: Instant) -> Exchanges {
        let mut exchanges = Exchanges::default();
        for (id, name) in [(1, method::LISTEN), (2, method::CALL_TOOL)] {
            let line = message::request(&Id::Int(id), name, "{}");
            exchanges.send(Outgoing::read(&line).unwrap(), None);
        }
        exchanges.on_report(STREAM, Report::Ended(Outcome::Interrupted), now);
        assert_eq!(exchanges.orders.drain(..).count(), 2);
        exchanges
    }

    #[test]
    fn an_ended_stream_is_opened_again_beside_a_slow_call() {
        let now = Instant::now();
        let mut exchanges = interrupted(now);
        exchanges.on_time(exchanges.deadline().unwrap());
        let order = exchanges.next_order();
        assert!(matches!(order, Some(Order::Start(_, Some(it), _)) if it.role == Role::Listen));
        exchanges.on_report(CALL, Report::Ended(Outcome::Done), now);
        assert!(!exchanges.is_over());
    }

    #[test]
    fn no_call_overtakes_an_ended_stream_once_nothing_else_needs_the_link() {
        let now = Instant::now();
        let mut exchanges = interrupted(now);
        exchanges.on_report(CALL, Report::Ended(Outcome::Done), now);
        assert!(matches!(exchanges.next_order(), Some(Order::Tell(Event::Closing(_)))));
        assert!(exchanges.is_over());
        assert_eq!(exchanges.deadline(), None);
    }
}
