//! Finds the answer to a request: in its response, in a resumed stream, or on the session's stream.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::lenient::Repair;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::{Id, text};
use tokio::time::{sleep, timeout};

use super::{Exchange, Outcome, RETRY, Report};
use crate::reach::http::body::{Events, Response, as_line};
use crate::reach::http::fault::{Fault, Lapse};
use crate::reach::http::rejection::Rejection;
use crate::reach::http::session::is_same;

/// How many responses in a row may bring no new event before a reply stream is given up. There is
/// no limit if the app has named a pause with `retry`.
const MAX_FRUITLESS: usize = 2;

/// How long to wait for a request's HTTP response once its answer has come on the session's stream.
/// Without this wait, the server would write its response to a closed connection.
const RESPONSE_WAIT: Duration = Duration::from_millis(100);

pub(super) struct Answer {
    pub(super) line: Bytes,
    pub(super) is_error: bool,
    /// The response that the answer came in, if that has not been read to its end.
    pub(super) rest: Option<Response>,
}

/// Why a request has no answer so far.
pub(super) enum Miss {
    Rejected(Rejection),
    /// The app has taken the request, and its response holds no answer.
    Accepted(Fault),
    Ended(Outcome),
}

impl Miss {
    /// Turns the miss into an answer, if it is a rejection that holds the app's own error for the
    /// request `id`. Otherwise this returns the exchange's outcome.
    pub(super) fn into_answer(self, id: &Id) -> Result<Answer, Outcome> {
        match self {
            Self::Rejected(it) => {
                Ok(Answer { line: it.answer_to(id)?, is_error: true, rest: None })
            }
            Self::Accepted(fault) => Err(fault.into()),
            Self::Ended(outcome) => Err(outcome),
        }
    }
}

impl<T: Into<Outcome>> From<T> for Miss {
    fn from(outcome: T) -> Self {
        Self::Ended(outcome.into())
    }
}

impl Exchange {
    /// Sends a request in the session, and waits for its answer, which may come in the response or
    /// on the session's stream.
    pub(super) async fn ask(&self, body: &Bytes, id: &Id) -> Result<Answer, Miss> {
        let awaited = self.session.replies().expect(id).await;
        let mut direct =
            pin!(async { self.read_answer(self.send(body, false).await?, id, false).await });
        let Some(mut awaited) = awaited else { return direct.await };
        let reply = tokio::select! {
            biased;
            read = &mut direct => match read {
                Err(Miss::Accepted(_)) => {
                    awaited.count_as(self.transport.running());
                    awaited.reply().await?
                }
                other => return other,
            },
            reply = awaited.reply() => match reply {
                Ok(reply) => {
                    let _ = timeout(RESPONSE_WAIT, direct).await;
                    reply
                }
                Err(fault) => return match direct.await {
                    Err(Miss::Accepted(_)) => Err(fault.into()),
                    other => other,
                },
            },
        };
        let message = Envelope::read(&reply).map_err(|_| Fault::Unreadable)?;
        Ok(self.as_answer(&message, &reply, id))
    }

    pub(super) async fn read_answer(
        &self,
        mut response: Response,
        id: &Id,
        is_modern: bool,
    ) -> Result<Answer, Miss> {
        if response.is_stream() {
            return self.read_stream(response, id, is_modern).await;
        } else if !response.is_success() {
            let rejection = Rejection::read(response, self.transport.endpoint());
            return Err(Miss::Rejected(Box::pin(rejection).await));
        }
        let body = response.collect(self.transport.max_message()).await?;
        let is_accepted = response.status() == 202 || self.session.is_old();
        let miss = match body.trim_ascii_start().first() {
            None => Miss::Accepted(Fault::NoAnswer),
            Some(_) if is_accepted => Miss::Accepted(Fault::NoAnswer),
            Some(b'<') if response.has_type("text/html") => Fault::Page.into(),
            Some(_) => Fault::Unreadable.into(),
        };
        self.pass_on(body, Some(id)).await.ok_or(miss)
    }

    async fn read_stream(
        &self,
        mut response: Response,
        id: &Id,
        is_modern: bool,
    ) -> Result<Answer, Miss> {
        let (mut events, mut fruitless) = (Events::new(self.transport.max_message()), 0);
        loop {
            let resumed_from = events.last_id();
            let cut = loop {
                match events.next(&mut response).await {
                    Ok(Some(data)) => {
                        if let Some(answer) = self.pass_on(data, Some(id)).await {
                            response.stop_counting();
                            return Ok(Answer { rest: Some(response), ..answer });
                        }
                    }
                    Ok(None) => break Fault::NoAnswer,
                    Err(Fault::Broken) => break Fault::Broken,
                    Err(fault) => return Err(fault.into()),
                }
            };
            fruitless = if events.last_id() == resumed_from { fruitless + 1 } else { 0 };
            let is_hopeless = fruitless >= MAX_FRUITLESS && events.retry().is_none();
            if is_modern || events.last_id().is_none() || is_hopeless {
                return Err(cut.into());
            }
            response = Box::pin(self.resume(&mut events, cut)).await?;
        }
    }

    async fn resume(&self, events: &mut Events, cut: Fault) -> Result<Response, Outcome> {
        if self.transport.is_gone().await {
            return Err(Outcome::Lost(Lapse::Gone));
        }
        sleep(events.retry().unwrap_or(RETRY)).await;
        self.transport.dialer().on_request();
        let mut response = self.get(events).await.ok().filter(Response::is_stream).ok_or(cut)?;
        response.count_as(self.transport.running());
        Ok(response)
    }

    /// Reports the messages in one body or event, and hands each answer to the request that waits for
    /// it. The answer to the request `id` is returned.
    pub(super) async fn pass_on(&self, data: Vec<u8>, id: Option<&Id>) -> Option<Answer> {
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
                    answer = Some(self.as_answer(&message, line, id));
                }
                (Kind::Response(Some(given)), _) => self.session.replies().deliver(given, line),
                (Kind::Response(None), _) => {}
                _ => self.report(Report::Message(line.clone())).await,
            }
        }
        answer
    }

    /// Makes the answer to the request `id` from a reply. The answer has that id even if the app
    /// has left it out, and the user's secrets are taken out of its error.
    fn as_answer(&self, message: &Envelope<'_>, line: &Bytes, id: &Id) -> Answer {
        let line = match &message.kind {
            Kind::Response(Some(given)) if given == id => line.clone(),
            _ => as_line(text::with_member(message.text, "id", &id.to_string()).into()),
        };
        let is_error = message.fields.error.is_some();
        let line = if is_error { self.transport.endpoint().hide_in_error(line) } else { line };
        Answer { line, is_error, rest: None }
    }
}
