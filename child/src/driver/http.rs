//! The link to an app on HTTP: one task for each exchange that `Exchanges` orders.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::task::{AbortHandle, JoinHandle, JoinSet};

use super::clock::Clock;
use super::recorder::Recorder;
use crate::logs::trace::Direction;
use crate::machine::{Event, Exchanges, Machine, Order};
use crate::reach::http::exchange::{Exchange, Report};
use crate::reach::http::outgoing::Outgoing;
use crate::reach::http::session::Session;
use crate::reach::http::transport::Transport;

/// How many messages of the app may wait for the machine.
const MAX_REPORTS: usize = 4;

pub(super) struct HttpLink {
    transport: Arc<Transport>,
    exchanges: Exchanges,
    tasks: JoinSet<()>,
    /// The tasks whose exchanges have not ended, by key.
    running: HashMap<u64, AbortHandle>,
    reporter: Sender<(u64, Report)>,
    reports: Receiver<(u64, Report)>,
    clock: Clock,
}

impl HttpLink {
    pub(super) fn new(transport: Arc<Transport>) -> Self {
        let (reporter, reports) = mpsc::channel(MAX_REPORTS);
        let (exchanges, tasks, running, clock) = Default::default();
        Self { transport, exchanges, tasks, running, reporter, reports, clock }
    }

    /// Passes the exchanges' reports to the machine, and sends the machine's lines. Returns whether
    /// anything happened.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        machine: &mut Machine,
        recorder: &mut Recorder,
    ) -> bool {
        let mut progressed = false;
        if machine.wants_app()
            && let Poll::Ready(Some((key, report))) = self.reports.poll_recv(cx)
        {
            self.on_report(key, report, machine, recorder);
            progressed = true;
        }
        if self.exchanges.is_over() {
            machine.handle(Event::LinkLost, Instant::now());
            return true;
        }
        // The client may be waiting for a new session on this link.
        if machine.needs_link() {
            self.transport.dialer().on_request();
        }
        if self.clock.poll_due(cx, self.exchanges.deadline()) {
            self.exchanges.on_time(Instant::now());
            self.carry_out(machine, recorder);
            progressed = true;
        }
        while self.exchanges.takes_lines()
            && let Some(queue) = machine.app_queue()
            && let Some((line, unsent)) = recorder.write(Direction::ToApp, queue, |it| it.pop())
        {
            if let Some(message) = Outgoing::read(&line) {
                // A request of the child's own does not show that the client wants the app.
                if unsent.is_some() || message.id.is_none() {
                    self.transport.dialer().on_request();
                }
                self.exchanges.send(message, unsent);
            }
            self.carry_out(machine, recorder);
            progressed = true;
        }
        self.transport.give_up_dialled();
        while self.tasks.try_join_next().is_some() {}
        progressed
    }

    pub(super) fn catch_up(&mut self, machine: &mut Machine, recorder: &mut Recorder) {
        while let Ok((key, report)) = self.reports.try_recv() {
            self.on_report(key, report, machine, recorder);
        }
    }

    /// Ends the session, if the app still has it. Returns the task that does so, which takes only a
    /// moment.
    pub(super) fn close(mut self) -> Option<JoinHandle<()>> {
        self.exchanges.take_session().map(|session| self.end_session(session))
    }

    fn on_report(
        &mut self,
        key: u64,
        report: Report,
        machine: &mut Machine,
        recorder: &mut Recorder,
    ) {
        if matches!(report, Report::Ended(_)) {
            self.running.remove(&key);
        }
        self.exchanges.on_report(key, report, Instant::now());
        self.carry_out(machine, recorder);
    }

    fn carry_out(&mut self, machine: &mut Machine, recorder: &mut Recorder) {
        while let Some(order) = self.exchanges.next_order() {
            match order {
                Order::Start(key, message, session) => self.start(key, message, session),
                Order::Abort(key) => self.running.remove(&key).iter().for_each(AbortHandle::abort),
                Order::EndSession(session) => drop(self.end_session(session)),
                Order::Tell(event) => {
                    if let Event::FromApp(frame) = &event {
                        recorder.on_read(Direction::FromApp, frame);
                    }
                    machine.handle(event, Instant::now());
                }
            }
        }
    }

    fn start(&mut self, key: u64, message: Option<Outgoing>, session: Session) {
        let (transport, reports) = (self.transport.clone(), self.reporter.clone());
        let exchange = Exchange { transport, session, key, reports };
        let mut work: Pin<Box<dyn Future<Output = ()> + Send>> = match message {
            Some(message) => Box::pin(exchange.post(message)),
            None => Box::pin(exchange.listen()),
        };
        // Polling once here writes the request at once, so the task is spawned while the app
        // already works on it.
        if work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            self.running.insert(key, self.tasks.spawn(work));
        }
    }

    fn end_session(&self, session: Session) -> JoinHandle<()> {
        let transport = self.transport.clone();
        tokio::spawn(async move { transport.end_session(session).await })
    }
}
