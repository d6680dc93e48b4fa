//! One message with all that it takes to get its answer, or the stream of a session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::lenient::Repair;
use gangway_protocol::mcp::{self, List, Pager, method};
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::{Id, code, message, text};
use hyper::Method;
use hyper::header::HeaderName;
use tokio::sync::mpsc::Sender;
use tokio::time::{sleep, timeout};

use super::body::{Events, Response, as_line};
use super::fault::{Fault, Lapse};
use super::outgoing::{Outgoing, Role};
use super::rejection::Rejection;
use super::transport::{SESSION_ID, SendError, Session, Transport};

const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// From 2026-07-28 on: a header is missing or differs from the body.
const HEADER_MISMATCH: i64 = -32020;

/// The id of a request that only this file sees the answer to.
const OWN_ID: Id = Id::Int(i32::MAX as i64);

/// How long a side question may take, and how much of its answer is read.
const SIDE_TIME: Duration = Duration::from_secs(2);
const MAX_SIDE_ANSWER: usize = 64 * 1024;

/// The pause before a stream is opened again, unless the app names one.
const RETRY: Duration = Duration::from_millis(250);

/// How often a reply stream is resumed with nothing new in it, unless the app has named a pause.
const MAX_FRUITLESS: usize = 2;

/// What an exchange tells its link, in order. `Ended` is the last.
pub(crate) enum Report {
    /// A line for the machine.
    Message(Bytes),
    /// What the answer to `initialize`, which follows, has settled.
    Opened(Session),
    /// The app has taken the request for the session's stream.
    Listening,
    Ended(Outcome),
}

pub(crate) enum Outcome {
    /// A request has its answer, or any other message was taken.
    Done,
    /// The app has not seen it, and the link is over.
    Unsent(Lapse),
    /// The app may have seen it, and the link is over.
    Lost(Lapse),
    Failed(Fault),
    /// A stream that should last has ended, while something listens still.
    Interrupted,
}

pub(crate) struct Exchange {
    pub(crate) transport: Arc<Transport>,
    pub(crate) session: Session,
    /// What the link knows it by.
    pub(crate) key: u64,
    pub(crate) reports: Sender<(u64, Report)>,
}

/// The answer to a request, and the response that it came in.
struct Answer(Bytes, Response);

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

/// Sending a message.
impl Exchange {
    pub(crate) async fn post(mut self, message: Outgoing) {
        let began = Instant::now();
        let answered = match &message.id {
            Some(id) => self.request(&message, id).await.map(Some),
            None => self.notify(&message).await.map(|()| None),
        };
        let (outcome, rest) = match answered {
            Ok(Some(Answer(line, rest))) => (self.deliver(&message, line, began).await, Some(rest)),
            Ok(None) => (Outcome::Done, None),
            Err(Outcome::Failed(fault)) => (self.explain(fault, &message.role).await, None),
            Err(outcome) => (outcome, None),
        };
        self.report(Report::Ended(outcome)).await;
        if let Some(rest) = rest {
            rest.drain().await;
        }
    }

    async fn notify(&self, message: &Outgoing) -> Result<(), Outcome> {
        let mut response = self.send(&message.body, message.is_modern).await?;
        if response.is_success() {
            response.drain().await;
        } else {
            self.read_rejection(&mut response).await?;
            let status = response.status();
            tracing::warn!("the app refused a notification or an answer with HTTP {status}");
        }
        Ok(())
    }

    async fn request(&mut self, message: &Outgoing, id: &Id) -> Result<Answer, Outcome> {
        let response = self.send(&message.body, message.is_modern).await?;
        if message.role == Role::Initialize {
            self.session.id = response.header(SESSION_ID).cloned();
        }
        let is_rejected = message.is_modern && response.status() == 400;
        let answer = self.read_answer(response, id, message.is_modern).await?;
        // The app has run nothing. It wants headers that only its list of tools can name.
        if is_rejected && error_code(&answer.0) == Some(HEADER_MISMATCH) {
            self.learn_mirrors(&message.body).await;
            let response = self.send(&message.body, true).await?;
            return self.read_answer(response, id, true).await;
        }
        Ok(answer)
    }

    async fn send(&self, body: &Bytes, is_modern: bool) -> Result<Response, SendError> {
        let headers = match is_modern.then(|| Envelope::read(body).ok()).flatten() {
            Some(request) => self.transport.mirrors().headers(&request),
            None => self.session.headers(),
        };
        self.transport.send(Method::POST, headers, body.clone()).await
    }

    async fn deliver(&mut self, message: &Outgoing, mut line: Bytes, began: Instant) -> Outcome {
        match message.role {
            Role::Initialize => {
                let revision = Envelope::read(&line).ok().and_then(|reply| {
                    envelope::string(envelope::member(reply.fields.result?, "protocolVersion")?)
                });
                self.session.revision = revision.and_then(|revision| revision.parse().ok());
                self.report(Report::Opened(self.session.clone())).await;
            }
            Role::ListTools if message.is_modern => {
                let reply = Envelope::read(&line).ok();
                let changed = reply.and_then(|reply| self.transport.mirrors().learn(&reply));
                line = changed.map_or(line, Bytes::from);
            }
            // An app ends its subscriptions so as it quits, and they have to outlast that.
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

    /// Looks for the cause behind a fault.
    async fn explain(&self, fault: Fault, role: &Role) -> Outcome {
        let is_cut = matches!(fault, Fault::Broken | Fault::NoAnswer);
        if is_cut && self.transport.is_gone().await {
            Outcome::Lost(Lapse::Gone)
        } else if is_cut && *role == Role::Listen {
            Outcome::Interrupted
        } else if *role == Role::Initialize && fault.may_be_legacy() && self.is_old().await {
            Fault::OldTransport.into()
        } else {
            fault.into()
        }
    }

    async fn report(&self, report: Report) {
        let _ = self.reports.send((self.key, report)).await;
    }
}

/// Reading its answer.
impl Exchange {
    async fn read_answer(
        &self,
        mut response: Response,
        id: &Id,
        is_modern: bool,
    ) -> Result<Answer, Outcome> {
        if response.is_stream() {
            return self.read_stream(response, id, is_modern).await;
        } else if !response.is_success() {
            return Ok(Answer(self.read_rejection(&mut response).await?.answer_to(id)?, response));
        }
        let body = response.collect(self.transport.max_message()).await?;
        let fault = match body.trim_ascii_start().first() {
            None => Fault::NoAnswer,
            Some(b'<') if response.has_type("text/html") => Fault::Page,
            Some(_) => Fault::Unreadable,
        };
        Ok(Answer(self.pass_on(body, Some(id)).await.ok_or(fault)?, response))
    }

    async fn read_stream(
        &self,
        mut response: Response,
        id: &Id,
        is_modern: bool,
    ) -> Result<Answer, Outcome> {
        let (mut events, mut fruitless) = (Events::new(self.transport.max_message()), 0);
        loop {
            let resumed_from = events.last_id();
            let cut = loop {
                match events.next(&mut response).await {
                    Ok(Some(data)) => match self.pass_on(data, Some(id)).await {
                        Some(line) => return Ok(Answer(line, response)),
                        None => continue,
                    },
                    Ok(None) => break Fault::NoAnswer,
                    Err(Fault::Broken) => break Fault::Broken,
                    Err(fault) => return Err(fault.into()),
                }
            };
            fruitless = if events.last_id() == resumed_from { fruitless + 1 } else { 0 };
            let is_hopeless = fruitless >= MAX_FRUITLESS && events.retry().is_none();
            if is_modern || events.last_id().is_none() || is_hopeless {
                return Err(cut.into());
            } else if self.transport.is_gone().await {
                return Err(Outcome::Lost(Lapse::Gone));
            }
            sleep(events.retry().unwrap_or(RETRY)).await;
            self.transport.dialer().on_request();
            response = match self.get(&mut events).await {
                Ok(response) if response.is_stream() => response,
                _ => return Err(cut.into()),
            };
        }
    }

    /// Reports the messages in one body or event. The answer to the request `id` is returned, with
    /// that id even if the app has left it out.
    async fn pass_on(&self, data: Vec<u8>, id: Option<&Id>) -> Option<Bytes> {
        let (mut frames, mut answer) = (vec![Frame::Line(as_line(data))], None);
        while let Some(frame) = frames.pop() {
            let Frame::Line(line) = &frame else { continue };
            let Ok(message) = Envelope::read(line) else {
                let repair = Repair::of(&frame, self.transport.max_message());
                frames.extend(repair.into_iter().flat_map(|repair| repair.frames).rev());
                continue;
            };
            match (&message.kind, id) {
                (Kind::Response(given), Some(id))
                    if given.as_ref().is_none_or(|it| is_same(it, id)) =>
                {
                    let line = match given.as_ref() == Some(id) {
                        true => line.clone(),
                        false => {
                            as_line(text::with_member(message.text, "id", &id.to_string()).into())
                        }
                    };
                    let is_error = message.fields.error.is_some();
                    answer = Some(if is_error {
                        self.transport.endpoint().hide_in_error(line)
                    } else {
                        line
                    });
                }
                (Kind::Response(None), None) | (Kind::Response(_), Some(_)) => {}
                _ => self.report(Report::Message(line.clone())).await,
            }
        }
        answer
    }
}

/// The session's own stream.
impl Exchange {
    /// Ends with `Done` if the app has no such stream.
    pub(crate) async fn listen(self) {
        let outcome = self.follow_stream().await;
        if matches!(outcome, Outcome::Interrupted) {
            self.transport.dialer().on_app_missed();
        }
        self.report(Report::Ended(outcome)).await;
    }

    async fn follow_stream(&self) -> Outcome {
        let (mut events, mut pause) = (Events::new(self.transport.max_message()), Duration::ZERO);
        loop {
            let began = Instant::now();
            let mut response = match self.get(&mut events).await {
                Ok(response) if response.is_stream() => response,
                Err(SendError::Refused) => return Outcome::Lost(Lapse::Gone),
                Err(SendError::Withheld) => {
                    self.transport.dialer().await_request().await;
                    continue;
                }
                Err(SendError::Failed(Fault::Broken)) => return Outcome::Interrupted,
                // It has not yet noticed that the stream before this one has ended.
                Ok(response) if response.status() == 409 => return Outcome::Interrupted,
                Ok(mut response) if !response.is_success() => {
                    return self.read_rejection(&mut response).await.err().unwrap_or(Outcome::Done);
                }
                _ => return Outcome::Done,
            };
            self.report(Report::Listening).await;
            loop {
                match events.next(&mut response).await {
                    Ok(Some(data)) => drop(self.pass_on(data, None).await),
                    Err(Fault::TooLarge(_)) => {
                        tracing::warn!("dropped a message that is too large")
                    }
                    _ => break,
                }
            }
            drop(response);
            self.transport.dialer().on_app_missed();
            if self.transport.is_gone().await {
                return Outcome::Lost(Lapse::Gone);
            } else if self.session.id.is_none() {
                return Outcome::Interrupted;
            }
            // The pause grows while the app ends each stream at once.
            pause = if began.elapsed() > SIDE_TIME {
                RETRY
            } else {
                (pause * 2).clamp(RETRY, 20 * RETRY)
            };
            sleep(events.retry().unwrap_or(pause)).await;
        }
    }

    async fn get(&self, events: &mut Events) -> Result<Response, SendError> {
        let mut headers = self.session.headers();
        headers.extend(events.last_id().and_then(|id| Some((LAST_EVENT_ID, id.parse().ok()?))));
        events.resume();
        self.transport.send(Method::GET, headers, Bytes::new()).await
    }
}

/// Side questions.
impl Exchange {
    /// Reads a rejection. If the app rejects a ping in the same way, it has forgotten the session,
    /// and has run nothing.
    async fn read_rejection(&self, response: &mut Response) -> Result<Rejection, Outcome> {
        let rejection = Rejection::read(response, self.transport.endpoint()).await;
        if !(self.session.has_id() && self.session.is_open() && rejection.may_be_of_session()) {
            return Ok(rejection);
        }
        let ping = message::request(&OWN_ID, method::PING, "{}");
        let Ok(Ok(mut response)) = timeout(SIDE_TIME, self.send(&ping, false)).await else {
            return Ok(rejection);
        };
        match rejection.is_like(&Rejection::read(&mut response, self.transport.endpoint()).await) {
            true => Err(Outcome::Unsent(Lapse::Forgotten)),
            false => Ok(rejection),
        }
    }

    /// Whether the URL is that of a stream from 2024-11-05.
    async fn is_old(&self) -> bool {
        let first_event = async {
            let sent = self.transport.send(Method::GET, Vec::new(), Bytes::new()).await;
            let mut response = sent.ok().filter(Response::is_stream)?;
            Events::new(MAX_SIDE_ANSWER).next(&mut response).await.err()
        };
        matches!(timeout(SIDE_TIME, first_event).await, Ok(Some(Fault::OldTransport)))
    }

    /// Reads the app's tools as the client of `request`, as far as that works.
    async fn learn_mirrors(&self, request: &Bytes) -> Option<()> {
        let meta = mcp::protocol_meta(Envelope::read(request).ok()?.fields.meta?);
        let mut pager = Pager::new(List::Tools, usize::MAX);
        let mut params = mcp::list_params(Some(&meta), None);
        loop {
            let list = message::request(&OWN_ID, method::LIST_TOOLS, params);
            let response = self.send(&list, true).await.ok()?;
            let Answer(line, _) = self.read_answer(response, &OWN_ID, true).await.ok()?;
            let reply = Envelope::read(&line).ok()?;
            self.transport.mirrors().learn(&reply);
            params =
                mcp::list_params(Some(&meta), Some(pager.read(reply.fields.result?).ok()?.next?));
        }
    }
}

/// Some servers answer the id 7 as "7".
fn is_same(given: &Id, id: &Id) -> bool {
    given == id || given.to_string().trim_matches('"') == id.to_string().trim_matches('"')
}

fn error_code(reply: &[u8]) -> Option<i64> {
    code::of(Envelope::read(reply).ok()?.fields.error?)
}
