//! Sends one HTTP request to the app. Nothing here sends one that the app may have seen again.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::locked;
use http_body_util::Full;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::uri::PathAndQuery;
use hyper::{Method, Uri};
use tokio::net::TcpStream;

use super::body::Response;
use super::connection::{Connection, Request};
use super::dialer::{Dialer, OpenError};
use super::endpoint::Endpoint;
use super::fault::Fault;
use super::mirrors::{Header, Mirrors, REVISION};
use super::pool::Pool;
use crate::reach::unreachable::{Cause, Unreachable};

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
const JSON_OR_STREAM: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

const MAX_REDIRECTS: usize = 3;

/// How many characters of a redirect's target are shown.
const MAX_SHOWN: usize = 200;

/// How long the app gets to end a session. The child may be on its way out.
const FAREWELL_TIME: Duration = Duration::from_millis(500);

/// An app that ends two subscriptions in a row sooner than this does not serve them.
const MIN_SUBSCRIPTION: Duration = Duration::from_millis(200);

/// What all links to one URL share.
pub(crate) struct Transport {
    endpoint: Endpoint,
    dialer: Dialer,
    pool: Arc<Pool>,
    /// The socket of the last dial, until the link's first request takes it or it is given up.
    dialled: Mutex<Option<TcpStream>>,
    /// The path that the last redirect led to.
    path: Mutex<PathAndQuery>,
    mirrors: Mutex<Mirrors>,
    /// When the last subscription ended, if the app ended it at once.
    short_subscription: Mutex<Option<Instant>>,
    max_message: usize,
}

/// What `initialize` has settled. A link from 2026-07-28 on has neither.
#[derive(Clone, Default)]
pub(crate) struct Session {
    pub(super) id: Option<HeaderValue>,
    pub(super) revision: Option<HeaderValue>,
}

pub(super) enum SendError {
    /// The app does not listen, and nothing was written.
    Refused,
    /// Nothing was written, since no request of the client's needs it and the listener is unknown.
    Withheld,
    Failed(Fault),
}

/// Says so if another user's program has the endpoint's port. This blocks, and writes nothing there.
pub(crate) fn find_stranger(endpoint: &Endpoint) -> Option<Unreachable> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let error = runtime.block_on(Dialer::new(endpoint).open()).err()?;
    matches!(error, OpenError::Stranger(_))
        .then(|| Cause::Url { url: endpoint.to_string(), error: Arc::new(error) }.into())
}

impl Session {
    pub(crate) fn has_id(&self) -> bool {
        self.id.is_some()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.revision.is_some()
    }

    pub(super) fn headers(&self) -> Vec<Header> {
        let all = [(SESSION_ID, self.id.clone()), (REVISION, self.revision.clone())];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

impl Transport {
    pub(crate) fn new(endpoint: Endpoint, max_message: usize) -> Self {
        let (path, (pool, dialled, mirrors, short_subscription)) =
            (Mutex::new(endpoint.path()), Default::default());
        let dialer = Dialer::new(&endpoint);
        Self { endpoint, dialer, pool, dialled, path, mirrors, short_subscription, max_message }
    }

    pub(crate) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(crate) fn dialer(&self) -> &Dialer {
        &self.dialer
    }

    pub(super) fn max_message(&self) -> usize {
        self.max_message
    }

    pub(super) fn mirrors(&self) -> MutexGuard<'_, Mirrors> {
        locked(&self.mirrors)
    }

    /// Notes the end of a subscription. Returns whether the app has ended it at once, as it had the
    /// one before. Two that were open together do not count, since an app that quits ends them all.
    pub(super) fn refuses_subscriptions(&self, began: Instant) -> bool {
        let short = Some(Instant::now()).filter(|now| *now < began + MIN_SUBSCRIPTION);
        let before = std::mem::replace(&mut *locked(&self.short_subscription), short);
        short.is_some() && before.is_some_and(|ended| ended <= began)
    }

    /// Checks that the app listens. Call [`Self::give_up_dialled`] once the requests that waited
    /// for this have begun.
    pub(crate) async fn dial(&self, is_needed: bool) -> Result<(), Unreachable> {
        if is_needed {
            self.dialer.on_request()
        } else {
            self.dialer.on_app_missed()
        }
        if let Some(variable) = self.endpoint.missing_token() {
            return Err(Cause::MissingToken(variable.into()).into());
        }
        let failure = |error| Cause::Url { url: self.endpoint.to_string(), error: Arc::new(error) };
        let socket = self.dialer.open().await.map_err(failure)?;
        *locked(&self.dialled) = Some(socket);
        Ok(())
    }

    /// Closes the dial's socket if no request has taken it. A server with one thread would wait on it.
    pub(crate) fn give_up_dialled(&self) {
        locked(&self.dialled).take();
    }

    pub(super) async fn is_gone(&self) -> bool {
        self.dialer.open().await.is_err_and(|error| error.is_absence())
    }

    pub(crate) async fn end_session(&self, session: Session) {
        let request = self.send(Method::DELETE, session.headers(), Bytes::new());
        let _ = tokio::time::timeout(FAREWELL_TIME, request).await;
    }

    pub(super) async fn send(
        &self,
        method: Method,
        headers: Vec<Header>,
        body: Bytes,
    ) -> Result<Response, SendError> {
        let mut path = locked(&self.path).clone();
        let mut redirects = 0..MAX_REDIRECTS;
        loop {
            let mut request = Request::new(Full::new(body.clone()));
            (*request.method_mut(), *request.uri_mut()) = (method.clone(), path.clone().into());
            *request.headers_mut() = self.all_headers(&method, &headers);
            let response = self.send_once(request).await?;
            if !(300..400).contains(&response.status()) {
                *locked(&self.path) = path;
                return Ok(response);
            }
            let may_follow = redirects.next().is_some();
            path = self.redirect(&response, may_follow).map_err(SendError::Failed)?;
        }
    }

    /// The user's headers, those that the method needs, and `own`.
    fn all_headers(&self, method: &Method, own: &[Header]) -> HeaderMap {
        let given = self.endpoint.headers();
        // Hyper adds the length.
        let mut all = HeaderMap::with_capacity(given.len() + own.len() + 3);
        for (name, value) in given {
            all.append(name, value.clone());
        }
        all.insert(header::ACCEPT, if method == Method::GET { STREAM } else { JSON_OR_STREAM });
        if method == Method::POST {
            all.insert(header::CONTENT_TYPE, JSON);
        }
        for (name, value) in own {
            all.insert(name, value.clone());
        }
        all
    }

    /// A 307 or 308 says that the request was not dealt with. Servers on Starlette add a slash so.
    fn redirect(&self, response: &Response, may_follow: bool) -> Result<PathAndQuery, Fault> {
        let location = response.header(header::LOCATION).and_then(|it| it.to_str().ok());
        let to = location.and_then(|location| location.parse::<Uri>().ok()).filter(|to| {
            may_follow && matches!(response.status(), 307 | 308) && self.endpoint.is_same_server(to)
        });
        to.and_then(|to| to.path_and_query().cloned()).ok_or_else(|| {
            let shown = location.and_then(|it| it.split('?').next()).unwrap_or("nowhere");
            let shown = self.endpoint.hide(shown).chars().take(MAX_SHOWN).collect();
            Fault::Redirect(response.status(), shown)
        })
    }

    async fn send_once(&self, mut request: Request) -> Result<Response, SendError> {
        loop {
            let kept = self.pool.take();
            let was_kept = kept.is_some();
            let _newcomer = (!was_kept).then(|| self.pool.newcomer());
            let mut connection = match kept {
                Some(connection) => connection,
                None => Box::pin(self.connect()).await?,
            };
            let mut error = match connection.send(request).await {
                Ok(response) => return Ok(Response::new(response, connection, self.pool.clone())),
                Err(error) => error,
            };
            // Hyper gives a request back only if none of it was written.
            let fault = match error.take_message() {
                Some(unwritten) if was_kept => {
                    request = unwritten;
                    continue;
                }
                Some(_) => Fault::Connect("it closes each at once".into()),
                None if error.error().is_parse() => Fault::Unreadable,
                None => Fault::Broken,
            };
            return Err(SendError::Failed(fault));
        }
    }

    async fn connect(&self) -> Result<Connection, SendError> {
        let failed = |why: &dyn ToString| SendError::Failed(Fault::Connect(why.to_string()));
        let dialled = locked(&self.dialled).take();
        let socket = match dialled {
            Some(socket) => Ok(socket),
            None => self.dialer.open().await,
        };
        match socket {
            Ok(socket) => Connection::over(socket).await.map_err(|error| failed(&error)),
            Err(error) if error.is_absence() => Err(SendError::Refused),
            Err(OpenError::Unproven) => Err(SendError::Withheld),
            Err(error) => Err(failed(&error)),
        }
    }
}
