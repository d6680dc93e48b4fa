//! A response whose status is no success.

use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::{Id, code};

use super::body::{Response, as_line};
use super::endpoint::Endpoint;
use super::fault::Fault;

/// How much of its body is read, and for how long.
const MAX_BODY: usize = 64 * 1024;
const READ_TIME: Duration = Duration::from_secs(2);

/// How many characters of the app's own words a fault quotes.
const MAX_QUOTED: usize = 300;

pub(super) struct Rejection {
    status: u16,
    /// Its body as a line, if that is a JSON-RPC error.
    reply: Option<Bytes>,
}

impl Rejection {
    pub(super) async fn read(response: &mut Response, endpoint: &Endpoint) -> Self {
        let body = tokio::time::timeout(READ_TIME, response.collect(MAX_BODY)).await;
        let line = as_line(body.ok().and_then(Result::ok).unwrap_or_default());
        let is_error = Envelope::read(&line).is_ok_and(|reply| reply.fields.error.is_some());
        Self { status: response.status(), reply: is_error.then(|| endpoint.hide_in_error(line)) }
    }

    /// MCP wants 404 for a session that the app does not know, and servers built from the TypeScript
    /// SDK's examples say 400. Others use both for a request that has failed.
    pub(super) fn may_be_of_session(&self) -> bool {
        matches!(self.status, 400 | 404) && self.code() != Some(code::METHOD_NOT_FOUND)
    }

    /// Whether it is the same as another, and so has nothing to do with its request.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.status, self.code()) == (other.status, other.code())
    }

    /// The app's own error for the request `id`, or else what the status means.
    pub(super) fn answer_to(&self, id: &Id) -> Result<Bytes, Fault> {
        let is_answer =
            self.envelope().is_some_and(|it| it.kind == Kind::Response(Some(id.clone())));
        match (self.status, self.reply.clone().filter(|_| is_answer)) {
            (401 | 403, _) => Err(Fault::Denied(self.status)),
            (_, Some(answer)) => Ok(answer),
            (404 | 405, None) => Err(Fault::NoEndpoint(self.status)),
            (_, None) => Err(Fault::Status(self.status, self.quote().unwrap_or_default())),
        }
    }

    fn envelope(&self) -> Option<Envelope<'_>> {
        Envelope::read(self.reply.as_ref()?).ok()
    }

    fn code(&self) -> Option<i64> {
        code::of(self.envelope()?.fields.error?)
    }

    fn quote(&self) -> Option<String> {
        let words = envelope::string(envelope::member(self.envelope()?.fields.error?, "message")?)?;
        Some(format!(" ({})", words.chars().take(MAX_QUOTED).collect::<String>()))
    }
}
