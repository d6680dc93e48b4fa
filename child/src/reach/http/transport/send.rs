//! Sends one HTTP request to the app. A request that the app may have seen is never sent again from
//! here.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gangway_protocol::locked;
use http_body_util::Full;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::uri::PathAndQuery;
use hyper::{Method, Uri};
use tokio::net::TcpStream;
use tokio::time::sleep;

use super::{SendError, Transport};
use crate::reach::http::body::Response;
use crate::reach::http::connection::{Connection, Request};
use crate::reach::http::dialer::OpenError;
use crate::reach::http::fault::Fault;
use crate::reach::http::mirrors::Header;
use crate::reach::http::tls::Tls;

const AGENT: HeaderValue = HeaderValue::from_static(concat!("gangway/", env!("CARGO_PKG_VERSION")));
const UNCOMPRESSED: HeaderValue = HeaderValue::from_static("identity");
const JSON: HeaderValue = HeaderValue::from_static("application/json");
const STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
const JSON_OR_STREAM: HeaderValue = HeaderValue::from_static("application/json, text/event-stream");

const MAX_REDIRECTS: usize = 3;

/// How many characters of a redirect's target are shown.
const MAX_SHOWN: usize = 200;

/// The pause between two connects to an app whose queue of connections is full.
const BACKLOG_PAUSE: Duration = Duration::from_millis(25);

impl Transport {
    /// Sends a request, and follows any redirect that is safe. The request goes to `other_path` if
    /// there is one, and otherwise to the URL's path.
    pub(in crate::reach::http) async fn send(
        &self,
        method: Method,
        other_path: Option<&PathAndQuery>,
        headers: Vec<Header>,
        body: Bytes,
    ) -> Result<Response, SendError> {
        let mut path = other_path.cloned().unwrap_or_else(|| locked(&self.path).clone());
        let mut redirects = 0..MAX_REDIRECTS;
        loop {
            let mut request = Request::new(Full::new(body.clone()));
            (*request.method_mut(), *request.uri_mut()) = (method.clone(), path.clone().into());
            *request.headers_mut() = self.all_headers(&method, &headers);
            let response = self.send_once(request).await?;
            if !(300..400).contains(&response.status()) {
                if other_path.is_none() {
                    *locked(&self.path) = path;
                }
                return Ok(response);
            }
            let may_follow = redirects.next().is_some();
            path = self.redirect(&response, may_follow).map_err(SendError::Failed)?;
        }
    }

    /// The user's headers, those that the method needs, and `own`.
    fn all_headers(&self, method: &Method, own: &[Header]) -> HeaderMap {
        let given = self.endpoint.headers();
        // There is room for one more header, since hyper adds the length.
        let mut all = HeaderMap::with_capacity(given.len() + own.len() + 5);
        for (name, value) in given {
            all.append(name, value.clone());
        }
        all.entry(header::USER_AGENT).or_insert(AGENT);
        all.entry(header::ACCEPT_ENCODING).or_insert(UNCOMPRESSED);
        all.insert(header::ACCEPT, if method == Method::GET { STREAM } else { JSON_OR_STREAM });
        if method == Method::POST {
            all.insert(header::CONTENT_TYPE, JSON);
        }
        for (name, value) in own {
            all.insert(name, value.clone());
        }
        all
    }

    /// The path to which a redirect leads, if it may be followed.
    ///
    /// Only a 307 or 308 is followed, since those say that the request was not dealt with. Servers
    /// on Starlette use them to add a slash to the path.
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
            let running = (request.method() == Method::POST).then(|| self.running());
            let mut error = match connection.send(request).await {
                Ok(head) => return Ok(Response::new(head, connection, self.pool.clone(), running)),
                Err(error) => error,
            };
            if was_kept {
                self.pool.distrust();
            }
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

    /// Opens a connection for a request. This keeps trying for as long as the app's queue of
    /// connections seems to be full.
    async fn connect(&self) -> Result<Connection, SendError> {
        if let Some(connection) = locked(&self.dialled).take() {
            return Ok(connection);
        }
        let mut turn = None;
        loop {
            let was_busy = self.is_busy();
            let error = match async { self.handshake(self.dialer.open().await?).await }.await {
                Ok(connection) => return Ok(connection),
                Err(error) => error,
            };
            if !(error.is_silence() || error.may_be_backlog() && (was_busy || self.is_busy())) {
                return Err(match error {
                    error if error.is_absence() => SendError::Refused,
                    OpenError::Unproven => SendError::Withheld,
                    error => SendError::Failed(Fault::Connect(error.to_string())),
                });
            }
            match turn {
                None => turn = Some(self.backlog.lock().await),
                Some(_) => sleep(BACKLOG_PAUSE).await,
            }
        }
    }

    pub(super) async fn handshake(&self, socket: TcpStream) -> Result<Connection, OpenError> {
        let Some(host) = self.endpoint.tls_host() else {
            return Connection::over(socket, None).await;
        };
        let tls = locked(&self.tls).clone();
        let tls = tls.map_or_else(|| Tls::trusting(None).map(Arc::new), Ok)?;
        Connection::over(socket, Some((&tls, host))).await
    }
}
