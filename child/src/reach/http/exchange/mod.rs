//! One exchange with an app on HTTP. It either posts one message and does all that it takes to get
//! the answer, or reads the session's stream.

mod answer;
mod opening;
mod probes;
mod stream;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::wire::envelope::Envelope;
use gangway_protocol::wire::{Id, code};
use hyper::Method;
use tokio::sync::mpsc::Sender;

use self::answer::{Answer, Miss};
use super::body::Response;
use super::fault::{Fault, Lapse};
use super::outgoing::{Outgoing, Role};
use super::rejection::Rejection;
use super::session::Session;
use super::transport::{SendError, Transport};

/// The error code, from 2026-07-28 on, for a header that is missing or differs from the body.
const HEADER_MISMATCH: i64 = -32020;

/// How long a side question may take. That is a request that an exchange makes for itself, such as
/// a probe.
const SIDE_TIME: Duration = Duration::from_secs(2);

/// The pause before a stream is opened again, unless the app names one.
const RETRY: Duration = Duration::from_millis(250);

/// What an exchange tells its link, in order. `Ended` is the last.
pub(crate) enum Report {
    /// A line for the machine.
    Message(Bytes),
    /// The session that `initialize` has opened. The answer to `initialize` follows.
    Opened(Session),
    /// Other requests need not wait for the session's stream any longer.
    Listening,
    /// The app has forgotten the session. The exchange still has its own outcome.
    Forgotten,
    Ended(Outcome),
}

pub(crate) enum Outcome {
    /// A request has its answer, or any other message was taken.
    Done,
    /// The app has not seen the message, and the session is over.
    Unsent(Lapse),
    /// The app has rejected the message without running it, because it has forgotten the session.
    Rejected,
    /// The app may have seen the message, and the session is over.
    Lost(Lapse),
    Failed(Fault),
    /// A stream that should have stayed open has ended, while something still listens on the port.
    Interrupted,
}

pub(crate) struct Exchange {
    pub(crate) transport: Arc<Transport>,
    pub(crate) session: Session,
    /// The key by which the link knows this exchange.
    pub(crate) key: u64,
    pub(crate) reports: Sender<(u64, Report)>,
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl From<SendError> for Outcome {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Refused | SendError::Withheld => Self::Unsent(Lapse::Gone),
            SendError::Failed(fault) => Self::Failed(fault),
        }
    }
}

impl Exchange {
    pub(crate) async fn post(mut self, message: Outgoing) {
        let began = Instant::now();
        // The rare paths are boxed, so that each call's task stays small.
        let answered = match &message.id {
            Some(id) if message.role == Role::Initialize => {
                Box::pin(self.open_session(&message, id)).await.map(Some)
            }
            Some(id) if message.is_modern => self.request_alone(&message, id).await.map(Some),
            Some(id) => self.request_in_session(&message, id).await.map(Some),
            None => Box::pin(self.notify(&message)).await.map(|()| None),
        };
        let (outcome, rest) = match answered {
            Ok(Some(Answer { line, rest, .. })) => {
                (self.deliver(&message, line, began).await, rest)
            }
            Ok(None) => (Outcome::Done, None),
            Err(Outcome::Failed(fault)) => (Box::pin(self.explain(fault, &message)).await, None),
            Err(outcome) => (outcome, None),
        };
        self.report(Report::Ended(outcome)).await;
        if let Some(rest) = rest {
            rest.drain().await;
        }
    }

    async fn notify(&self, message: &Outgoing) -> Result<(), Outcome> {
        let response = self.send(&message.body, message.is_modern).await?;
        if response.is_success() {
            response.drain().await;
        } else {
            let rejection = Rejection::read(response, self.transport.endpoint()).await;
            self.check_session(&rejection, Some(message)).await?;
            let status = rejection.status();
            tracing::warn!("the app refused a notification or an answer with HTTP {status}");
        }
        Ok(())
    }

    /// Sends a legacy request (up to 2025-11-25), which belongs to a session, and returns its
    /// answer.
    async fn request_in_session(&self, message: &Outgoing, id: &Id) -> Result<Answer, Outcome> {
        if message.role == Role::Call {
            self.session.on_call();
            // The app may have restarted, so the session is probed first. If the call itself were
            // rejected, that might not prove that it has not run.
            if self.session.is_in_doubt() && Box::pin(self.probe()).await.is_err() {
                return Err(Outcome::Unsent(Lapse::Forgotten));
            }
        }
        let asked = self.ask(&message.body, id).await;
        match &asked {
            Ok(Answer { is_error: false, .. }) => self.on_result(&message.role),
            Ok(Answer { line, .. }) if matches!(message.role, Role::Call | Role::ListTools) => {
                Box::pin(
                    self.check_session(&Rejection::of_error(200, line.clone()), Some(message)),
                )
                .await?;
            }
            Err(Miss::Rejected(rejection)) => {
                Box::pin(self.check_session(rejection, Some(message))).await?
            }
            _ => {}
        }
        asked.or_else(|miss| miss.into_answer(id))
    }

    /// Sends a modern request (from 2026-07-28 on), which needs no session, and returns its answer.
    async fn request_alone(&self, message: &Outgoing, id: &Id) -> Result<Answer, Outcome> {
        let mut may_repeat = true;
        loop {
            let mut response = self.send(&message.body, true).await?;
            if message.role == Role::Listen {
                response.stop_counting();
            }
            let is_rejected = response.status() == 400;
            let answer = self.read_answer(response, id, true).await;
            let answer = answer.or_else(|miss| miss.into_answer(id))?;
            // With this error the app has run nothing. It wants headers that are named only in its
            // tool list, so the child reads that list and tries once more.
            let lacks_headers = is_rejected && error_code(&answer.line) == Some(HEADER_MISMATCH);
            if !(lacks_headers && std::mem::take(&mut may_repeat)) {
                return Ok(answer);
            }
            Box::pin(self.learn_mirrors(&message.body)).await;
        }
    }

    async fn send(&self, body: &Bytes, is_modern: bool) -> Result<Response, SendError> {
        let (path, headers) = match is_modern.then(|| Envelope::read(body).ok()).flatten() {
            Some(request) => (None, self.transport.mirrors().headers(&request)),
            None => (self.session.post_path(), self.session.headers()),
        };
        self.transport.send(Method::POST, path, headers, body.clone()).await
    }

    async fn deliver(&self, message: &Outgoing, mut line: Bytes, began: Instant) -> Outcome {
        match message.role {
            Role::ListTools if message.is_modern => {
                let reply = Envelope::read(&line).ok();
                let changed = reply.and_then(|reply| self.transport.mirrors().learn(&reply));
                line = changed.map_or(line, Bytes::from);
            }
            // An app that quits ends its subscriptions with a result. The client's subscription has
            // to outlast a restart, so it does not get that result.
            Role::Listen
                if error_code(&line).is_none() && !self.transport.refuses_subscriptions(began) =>
            {
                return Outcome::Interrupted;
            }
            _ => {}
        }
        self.report(Report::Message(line)).await;
        Outcome::Done
    }

    /// Turns a fault into the exchange's outcome, after checking whether the app has gone or has
    /// forgotten the session.
    async fn explain(&self, fault: Fault, message: &Outgoing) -> Outcome {
        let is_cut = matches!(fault, Fault::Broken | Fault::NoAnswer);
        if is_cut && self.transport.is_gone().await {
            return Outcome::Lost(Lapse::Gone);
        } else if is_cut && message.role == Role::Listen {
            return Outcome::Interrupted;
        }
        // A server that has forgotten the session may also drop the connection, or answer with
        // something that is not JSON-RPC.
        let is_formless = is_cut || matches!(fault, Fault::Unreadable | Fault::Page);
        if is_formless && message.role == Role::Call && self.probe().await.is_err() {
            self.report(Report::Forgotten).await;
        }
        if message.role.is_work() { fault.of_work() } else { fault }.into()
    }

    async fn report(&self, report: Report) {
        let _ = self.reports.send((self.key, report)).await;
    }
}

fn error_code(reply: &[u8]) -> Option<i64> {
    code::of(Envelope::read(reply).ok()?.fields.error?)
}
