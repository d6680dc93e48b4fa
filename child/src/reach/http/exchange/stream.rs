//! The session's own stream, on which the app sends what belongs to no response.

use std::pin::pin;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::message;
use hyper::Method;
use hyper::header::HeaderName;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::{Exchange, Outcome, RETRY, Report, SIDE_TIME};
use crate::reach::http::body::{Events, Response};
use crate::reach::http::fault::{Fault, Lapse};
use crate::reach::http::rejection::Rejection;
use crate::reach::http::session::Session;
use crate::reach::http::transport::SendError;

const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// How long the stream's headers are waited for. Some servers send none before an event.
const HEADERS_WAIT: Duration = Duration::from_millis(250);

/// How soon the app has to respond to a side question. If it takes longer, the open stream may be
/// what holds it up.
const PROMPT: Duration = Duration::from_millis(400);

/// How long a server with one thread may take to notice that its stream is closed. It does so at its
/// next keep-alive.
const NOTICE_TIME: Duration = Duration::from_secs(120);

/// The least pause between two streams, even if a request waits for the next.
const MIN_PAUSE: Duration = Duration::from_millis(20);

/// An app without sessions is taken to have no stream once this many streams in a row have ended at
/// once with no message.
const MAX_EMPTY: usize = 2;

/// A guard that fails the requests which wait for the stream, however the stream's exchange ends.
struct Listening<'a>(&'a Session);

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.replies().on_stream_end();
    }
}

impl Exchange {
    /// Reads the session's stream for as long as it lasts. The outcome is `Done` if the app has no
    /// such stream, or if it serves nothing else while the stream is open.
    pub(crate) async fn listen(self) {
        let listening = Listening(&self.session);
        let first_stream = self.session.first_stream().take();
        let outcome = match first_stream {
            Some((stream, events)) => self.follow_old_stream(stream, events).await,
            None if self.transport.is_serial() => Outcome::Done,
            None if self.session.begin_stream_check() => self.follow_unless_in_the_way().await,
            None => self.follow_stream(&Notify::new()).await,
        };
        drop(listening);
        if matches!(outcome, Outcome::Interrupted) {
            self.transport.dialer().on_app_missed();
        }
        self.report(Report::Ended(outcome)).await;
    }

    async fn follow_old_stream(&self, mut stream: Response, mut events: Events) -> Outcome {
        self.read_events(&mut stream, &mut events).await;
        self.session.replies().on_stream_end();
        self.transport.dialer().on_app_missed();
        Outcome::Lost(if self.transport.is_gone().await { Lapse::Gone } else { Lapse::Forgotten })
    }

    /// Reads the session's stream, unless the stream keeps the app from answering requests.
    ///
    /// A server that serves one request at a time answers nothing while the stream is open. A busy
    /// app looks the same, so the stream is given up only if the app is slow with it and prompt
    /// without it. That is checked twice, unless the first check has kept calls waiting for long.
    async fn follow_unless_in_the_way(&self) -> Outcome {
        for name in [method::PING, self.session.probe()] {
            let opened = Notify::new();
            let mut stream = Box::pin(self.follow_stream(&opened));
            let is_prompt = async {
                let _ = timeout(HEADERS_WAIT, opened.notified()).await;
                timeout(PROMPT, self.respond_to(name)).await.is_ok()
            };
            let is_prompt = tokio::select! {
                outcome = &mut stream => return outcome,
                is_prompt = is_prompt => is_prompt,
            };
            if is_prompt {
                self.report(Report::Listening).await;
                return stream.await;
            }
            drop(stream);
            self.session.replies().on_stream_end();
            let closed_at = Instant::now();
            let _ = timeout(NOTICE_TIME, self.respond_to(self.session.probe())).await;
            let status = timeout(PROMPT, self.respond_to(self.session.probe())).await;
            // The stream stays if the app is slow without it too. It also stays after a 202, since
            // that app sends its answers on the stream.
            if matches!(status, Err(_) | Ok(Some(202))) {
                self.report(Report::Listening).await;
                return self.follow_stream(&opened).await;
            } else if closed_at.elapsed() > SIDE_TIME {
                break;
            }
        }
        tracing::info!("the app serves one request at a time, so its stream stays closed");
        self.transport.on_serial();
        Outcome::Done
    }

    /// Waits until the app responds to a side question, and returns the status.
    async fn respond_to(&self, name: &str) -> Option<u16> {
        let request = message::request(&self.transport.own_id(), name, "{}");
        let response = self.send(&request, false).await.ok()?;
        let status = response.status();
        tokio::spawn(response.drain());
        Some(status)
    }

    async fn follow_stream(&self, opened: &Notify) -> Outcome {
        let (mut events, mut pause) = (Events::new(self.transport.max_message()), Duration::ZERO);
        let mut empty_in_a_row = 0;
        self.session.replies().on_stream_open();
        loop {
            let began = Instant::now();
            let mut response = match self.open_stream(&mut events).await {
                Ok(response) if response.is_stream() => response,
                Err(SendError::Refused) => return Outcome::Lost(Lapse::Gone),
                Err(SendError::Withheld) => {
                    self.transport.dialer().await_request().await;
                    continue;
                }
                Err(SendError::Failed(Fault::Broken)) => return Outcome::Interrupted,
                // The app has not yet noticed that the previous stream has ended.
                Ok(response) if response.status() == 409 => return Outcome::Interrupted,
                Ok(response) if !response.is_success() => {
                    self.session.replies().on_stream_end();
                    let rejection = Rejection::read(response, self.transport.endpoint()).await;
                    let checked = self.check_session(&rejection, None).await;
                    return checked.err().unwrap_or(Outcome::Done);
                }
                _ => return Outcome::Done,
            };
            opened.notify_one();
            self.session.set_in_doubt(false);
            let had_message = self.read_events(&mut response, &mut events).await;
            drop(response);
            let is_short = began.elapsed() <= SIDE_TIME;
            empty_in_a_row = if is_short && !had_message { empty_in_a_row + 1 } else { 0 };
            // The pause grows while the app ends each stream at once.
            pause = if is_short { (pause * 2).clamp(RETRY, 20 * RETRY) } else { RETRY };
            self.session.set_in_doubt(true);
            self.session.replies().on_stream_cut(events.retry().unwrap_or(pause));
            self.transport.dialer().on_app_missed();
            // Without a session, the end of a stream that has lasted is the only sign of a restart.
            if self.transport.is_gone().await {
                return Outcome::Lost(Lapse::Gone);
            } else if !self.session.has_id() && !is_short {
                return Outcome::Interrupted;
            } else if !self.session.has_id() && empty_in_a_row >= MAX_EMPTY {
                return Outcome::Done;
            }
            sleep(events.retry().unwrap_or(MIN_PAUSE)).await;
            if events.retry().is_none() {
                let _ = timeout(pause, self.session.replies().stream_wanted()).await;
            }
        }
    }

    /// Sends the request for the stream. Requests that wait for the stream are let go once it is
    /// open, or after `HEADERS_WAIT` if the app has sent no headers yet.
    async fn open_stream(&self, events: &mut Events) -> Result<Response, SendError> {
        let mut response = pin!(self.get(events));
        let prompt = timeout(HEADERS_WAIT, &mut response).await;
        if prompt.as_ref().ok().is_none_or(|it| it.as_ref().is_ok_and(Response::is_stream)) {
            self.session.replies().on_stream_open();
        }
        match prompt {
            Ok(response) => response,
            Err(_) => response.await,
        }
    }

    /// Passes on what the stream brings, until it ends. Returns whether it has brought a message.
    pub(super) async fn read_events(&self, response: &mut Response, events: &mut Events) -> bool {
        let mut had_message = false;
        loop {
            match events.next(response).await {
                Ok(Some(data)) => {
                    had_message = true;
                    self.pass_on(data, None).await;
                }
                Err(fault @ Fault::TooLarge(_)) => {
                    tracing::warn!("dropped a message that is too large");
                    // The dropped message may have been the answer to any request that waits on
                    // this stream.
                    self.session.replies().fail_all(&fault);
                }
                Err(Fault::OldTransport) => {}
                _ => return had_message,
            }
        }
    }

    pub(super) async fn get(&self, events: &mut Events) -> Result<Response, SendError> {
        let mut headers = self.session.headers();
        headers.extend(events.last_id().and_then(|id| Some((LAST_EVENT_ID, id.parse().ok()?))));
        events.resume();
        self.transport.send(Method::GET, None, headers, Bytes::new()).await
    }
}
