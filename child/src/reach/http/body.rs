//! Reads the messages in a response, which is one JSON text or a stream of events.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::wire::text::without_bom;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{self, HeaderName};
use sse_core::{SseDecoder, SseEvent};

use super::connection::Connection;
use super::encoding::Inflater;
use super::fault::Fault;
use super::pool::Pool;
use super::transport::Running;

/// How long the unneeded rest of a body is read, so that its connection can be used again.
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// The limits on the pause that an app can ask for with an event stream's `retry` field.
const MIN_RETRY: Duration = Duration::from_millis(100);
const MAX_RETRY: Duration = Duration::from_secs(30);

pub(super) struct Response {
    inner: hyper::Response<Incoming>,
    /// The response's connection, which goes back to the pool at the end of the body.
    connection: Option<Connection>,
    pool: Arc<Pool>,
    inflater: Option<Box<Inflater>>,
    /// Counts the request as running until the end of the body, if its answer is to come in this
    /// body.
    running: Option<Running>,
}

impl Response {
    pub(super) fn new(
        inner: hyper::Response<Incoming>,
        connection: Connection,
        pool: Arc<Pool>,
        running: Option<Running>,
    ) -> Self {
        let encoding = inner.headers().get(header::CONTENT_ENCODING);
        let inflater = encoding.and_then(|it| Inflater::of(it.as_bytes())).map(Box::new);
        Self { inner, connection: Some(connection), pool, inflater, running }
    }

    pub(super) fn count_as(&mut self, running: Running) {
        self.running = Some(running);
    }

    pub(super) fn stop_counting(&mut self) {
        self.running = None;
    }

    pub(super) fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    pub(super) fn is_success(&self) -> bool {
        self.inner.status().is_success()
    }

    pub(super) fn header(&self, name: HeaderName) -> Option<&header::HeaderValue> {
        self.inner.headers().get(name)
    }

    pub(super) fn has_type(&self, wanted: &str) -> bool {
        let value = self.header(header::CONTENT_TYPE).map(|value| value.as_bytes());
        let rest = value.and_then(|value| value.split_at_checked(wanted.len()));
        rest.is_some_and(|(given, rest)| {
            given.eq_ignore_ascii_case(wanted.as_bytes())
                && matches!(rest.trim_ascii_start(), [] | [b';', ..])
        })
    }

    pub(super) fn is_stream(&self) -> bool {
        self.status() == 200 && self.has_type("text/event-stream")
    }

    /// The whole body, of at most `limit` bytes.
    pub(super) async fn collect(&mut self, limit: usize) -> Result<Vec<u8>, Fault> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.next_chunk().await? {
            if whole.len() + chunk.len() > limit {
                return Err(Fault::TooLarge(limit));
            }
            // The extra byte is for the line break that `as_line` adds.
            whole.reserve(chunk.len() + 1);
            whole.extend_from_slice(&chunk);
        }
        Ok(whole)
    }

    pub(super) async fn drain(mut self) {
        if self.connection.is_none() {
            return;
        }
        self.stop_counting();
        let read = async { while let Ok(Some(_)) = self.next_raw_chunk().await {} };
        let _ = tokio::time::timeout(DRAIN_TIME, read).await;
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        loop {
            if let Some(inflater) = &mut self.inflater
                && let Some(part) = inflater.next()?
            {
                return Ok(Some(part));
            }
            match (self.next_raw_chunk().await?, &mut self.inflater) {
                (Some(chunk), Some(inflater)) => inflater.feed(chunk),
                (chunk, _) => return Ok(chunk),
            }
        }
    }

    async fn next_raw_chunk(&mut self) -> Result<Option<Bytes>, Fault> {
        while let Some(connection) = &mut self.connection
            && let Some(frame) = connection.drive(self.inner.body_mut().frame()).await
        {
            let frame = frame.map_err(|_| Fault::Broken).inspect_err(|_| self.stop_counting())?;
            if let Ok(data) = frame.into_data() {
                return Ok(Some(data));
            }
        }
        self.stop_counting();
        if let Some(connection) = self.connection.take() {
            self.pool.keep(connection);
        }
        Ok(None)
    }
}

/// One stream of events, which may take several responses.
pub(super) struct Events {
    decoder: SseDecoder,
    unread: Bytes,
    limit: usize,
    retry: Option<Duration>,
    /// The data of the last `endpoint` event.
    address: Option<String>,
}

impl Events {
    pub(super) fn new(limit: usize) -> Self {
        let decoder = SseDecoder::with_limit(NonZeroUsize::new(limit).unwrap_or(NonZeroUsize::MIN));
        Self { decoder, unread: Bytes::new(), limit, retry: None, address: None }
    }

    /// The id from which the stream can be resumed.
    pub(super) fn last_id(&self) -> Option<Arc<str>> {
        self.decoder.last_event_id().filter(|id| !id.is_empty()).cloned()
    }

    /// How long the app wants a client to wait before it resumes.
    pub(super) fn retry(&self) -> Option<Duration> {
        self.retry.map(|pause| pause.clamp(MIN_RETRY, MAX_RETRY))
    }

    /// Forgets an event that the last response has cut short.
    pub(super) fn resume(&mut self) {
        self.unread.clear();
        self.decoder.reconnect();
    }

    /// Reads on to the `endpoint` event, in which the old HTTP+SSE transport says where to post,
    /// and returns that address. Some servers send a greeting before that event.
    pub(super) async fn address(&mut self, response: &mut Response) -> Option<String> {
        while let Ok(Some(_)) = self.next(response).await {}
        self.address.take()
    }

    /// The data of the next message, or `None` at the response's end.
    pub(super) async fn next(&mut self, response: &mut Response) -> Result<Option<Vec<u8>>, Fault> {
        loop {
            match self.decoder.next(&mut self.unread) {
                Some(Err(_)) => return Err(Fault::TooLarge(self.limit)),
                Some(Ok(SseEvent::Retry(ms))) => {
                    self.retry = Some(Duration::from_millis(ms.into()))
                }
                Some(Ok(SseEvent::Message(event))) => match &*event.event {
                    "endpoint" => {
                        self.address = Some(event.data.trim().into());
                        return Err(Fault::OldTransport);
                    }
                    "message" if !event.data.trim().is_empty() => {
                        return Ok(Some(event.data.into()));
                    }
                    _ => {}
                },
                None => match response.next_chunk().await? {
                    Some(chunk) => self.unread = chunk,
                    None => return Ok(None),
                },
            }
        }
    }
}

/// Turns a JSON text into one line that ends in LF, without a byte order mark. Line breaks become
/// spaces, which is safe since JSON has them only between tokens.
pub(super) fn as_line(mut json: Vec<u8>) -> Bytes {
    let mut at = 0;
    while let Some(offset) = memchr::memchr2(b'\n', b'\r', &json[at..]) {
        at += offset;
        json[at] = b' ';
    }
    json.truncate(json.trim_ascii_end().len());
    json.push(b'\n');
    let start = json.len() - without_bom(&json).len();
    Bytes::from(json).slice(start..)
}
