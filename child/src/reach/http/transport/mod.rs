//! What all links to one URL share, and the dial that begins each.

mod farewell;
mod send;

use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use gangway_protocol::discovery::AppDir;
use gangway_protocol::limits::HANDSHAKE_DEADLINE;
use gangway_protocol::locked;
use gangway_protocol::wire::Id;
use hyper::http::uri::PathAndQuery;
use tokio::time::timeout;

use super::connection::Connection;
use super::dialer::{Dialer, OpenError};
use super::endpoint::Endpoint;
use super::fault::Fault;
use super::mirrors::Mirrors;
use super::pool::Pool;
use super::spare::Spare;
use super::tls::{Certificate, Tls, TlsError};
use crate::reach::dial::DialError;
use crate::reach::unreachable::{Cause, Unreachable};

/// An app that ends two subscriptions in a row sooner than this does not serve them.
const MIN_SUBSCRIPTION: Duration = Duration::from_millis(200);

pub(crate) struct Transport {
    endpoint: Endpoint,
    /// The URL's folder in the home.
    folder: AppDir,
    dialer: Dialer,
    /// The TLS settings, with the trusted certificates that the last dial read.
    tls: Mutex<Option<Arc<Tls>>>,
    pool: Arc<Pool>,
    /// The socket of the last dial, until the link's first request takes it or it is given up.
    dialled: Mutex<Option<Connection>>,
    /// The path that the last redirect led to.
    path: Mutex<PathAndQuery>,
    mirrors: Mutex<Mirrors>,
    /// When the last subscription ended, if the app ended it at once.
    short_subscription: Mutex<Option<Instant>>,
    running: Running,
    /// The lock at which requests take turns to connect, once they have found the app's queue of
    /// connections full.
    backlog: tokio::sync::Mutex<()>,
    /// Whether the app serves nothing else while the session's stream is open.
    is_serial: AtomicBool,
    /// The last session that this child had.
    last_session: Mutex<Option<Spare>>,
    own_ids: AtomicU16,
    max_message: usize,
}

/// A guard that counts a request as running. Each request holds one while the connection on which
/// its answer is due is open.
#[derive(Clone, Default)]
pub(super) struct Running(Arc<()>);

pub(super) enum SendError {
    /// The app does not listen, and nothing was written.
    Refused,
    /// Nothing was written, since the request holds a secret, the port's owner is unknown, and the
    /// client is not waiting for anything.
    Withheld,
    Failed(Fault),
}

/// Connects once, and sends no request. This blocks. For `https` it returns the certificate that the
/// app shows.
pub(crate) fn look_at(endpoint: &Endpoint) -> Result<Option<Certificate>, Unreachable> {
    let look = async {
        let socket = Dialer::new(endpoint).open().await?;
        let Some(host) = endpoint.tls_host() else { return Ok(None) };
        let tls = Tls::trusting(None)?;
        match in_time(endpoint, Connection::over(socket, Some((&tls, host)))).await {
            Err(OpenError::Tls(TlsError::Untrusted(untrusted))) => Ok(Some(untrusted.found)),
            other => other.map(|_| None),
        }
    };
    let looked = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(look),
        Err(error) => Err(DialError::Connect(endpoint.addresses()[0], error).into()),
    };
    looked.map_err(|error| unreachable(endpoint, error))
}

/// Limits the time of a handshake that is part of a dial. A handshake that is made for a request
/// has no such limit.
async fn in_time(
    endpoint: &Endpoint,
    handshake: impl Future<Output = Result<Connection, OpenError>>,
) -> Result<Connection, OpenError> {
    let silent = |_| DialError::Silent(endpoint.addresses()[0]);
    timeout(HANDSHAKE_DEADLINE, handshake).await.map_err(silent)?
}

fn unreachable(endpoint: &Endpoint, error: OpenError) -> Unreachable {
    Cause::Url { url: endpoint.to_string(), error: Arc::new(error) }.into()
}

impl Transport {
    pub(crate) fn new(endpoint: Endpoint, folder: AppDir, max_message: usize) -> Self {
        Self {
            dialer: Dialer::new(&endpoint),
            path: Mutex::new(endpoint.path()),
            endpoint,
            folder,
            tls: Mutex::default(),
            pool: Arc::default(),
            dialled: Mutex::default(),
            mirrors: Mutex::default(),
            short_subscription: Mutex::default(),
            running: Running::default(),
            backlog: tokio::sync::Mutex::default(),
            is_serial: AtomicBool::default(),
            last_session: Mutex::default(),
            own_ids: AtomicU16::default(),
            max_message,
        }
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

    /// An id for a request whose answer only an exchange sees.
    pub(super) fn own_id(&self) -> Id {
        Id::Int(i64::from(i32::MAX) - i64::from(self.own_ids.fetch_add(1, Ordering::Relaxed)))
    }

    pub(super) fn running(&self) -> Running {
        self.running.clone()
    }

    pub(super) fn is_serial(&self) -> bool {
        self.is_serial.load(Ordering::Relaxed)
    }

    pub(super) fn on_serial(&self) {
        self.is_serial.store(true, Ordering::Relaxed);
    }

    /// Notes the end of a subscription that began at `began`. Returns whether the app seems to
    /// serve no subscriptions, because it has ended both this one and the one before at once.
    ///
    /// Two subscriptions that were open together do not count, since an app that quits ends them
    /// all.
    pub(super) fn refuses_subscriptions(&self, began: Instant) -> bool {
        let short = Some(Instant::now()).filter(|now| *now < began + MIN_SUBSCRIPTION);
        let before = std::mem::replace(&mut *locked(&self.short_subscription), short);
        short.is_some() && before.is_some_and(|ended| ended <= began)
    }

    /// Checks that the app listens, and keeps the connection for the link's first request. Call
    /// [`Self::give_up_dialled`] once the requests that waited for the link have begun.
    pub(crate) async fn dial(&self, is_needed: bool) -> Result<(), Unreachable> {
        if is_needed {
            self.dialer.on_request()
        } else {
            self.dialer.on_app_missed()
        }
        if let Some(variable) = self.endpoint.missing_token() {
            return Err(Cause::MissingToken(variable.into()).into());
        }
        self.pool.reset();
        let dial = async {
            let socket = self.dialer.open().await?;
            self.read_certificates()?;
            in_time(&self.endpoint, self.handshake(socket)).await
        };
        let connection = dial.await.map_err(|error| unreachable(&self.endpoint, error))?;
        *locked(&self.dialled) = Some(connection);
        Ok(())
    }

    /// Reads the trusted certificates from `--ca-file`, or else from the file that `install` has
    /// saved. This is done for each link, so that a running child follows a new `install`.
    fn read_certificates(&self) -> Result<(), TlsError> {
        if self.endpoint.tls_host().is_some() {
            let saved = Some(self.folder.certificate()).filter(|path| path.exists());
            let tls = Tls::trusting(self.endpoint.ca_file().or(saved.as_deref()))?;
            *locked(&self.tls) = Some(Arc::new(tls));
        }
        Ok(())
    }

    /// Closes the dial's socket if no request has taken it, since a server with one thread would
    /// wait on that socket and serve no other.
    pub(crate) fn give_up_dialled(&self) {
        locked(&self.dialled).take();
    }

    /// Whether the app has stopped listening. This is false while the app holds another request's
    /// connection open, since a refused connect then proves nothing.
    pub(super) async fn is_gone(&self) -> bool {
        !self.is_busy() && self.dialer.open().await.is_err_and(|error| error.is_absence())
    }

    fn is_busy(&self) -> bool {
        Arc::strong_count(&self.running.0) > 1
    }
}
