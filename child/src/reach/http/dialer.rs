//! Opens each socket to an app on HTTP, and checks who owns the port before anything is written to
//! it.

use std::net::SocketAddr;

use tokio::net::TcpStream;
use tokio::sync::watch;

use super::endpoint::Endpoint;
use super::listener::{self, Owner};
use super::tls::TlsError;
use crate::reach::dial::{DialError, connect};

pub(crate) struct Dialer {
    addresses: Vec<SocketAddr>,
    has_secret: bool,
    /// Whether the app may have gone since the client last asked for anything. The child then
    /// connects only to see whether the app is back, so it sends no secret to a port whose owner is
    /// unknown.
    is_only_looking: watch::Sender<bool>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum OpenError {
    #[error(transparent)]
    Dial(#[from] DialError),
    /// The port belongs to another user. The string is what the system knows of that user's
    /// program.
    #[error("its port belongs to a program of another user ({0}), so nothing was sent there")]
    Stranger(String),
    #[error(
        "the system cannot tell who owns its port, so no secret goes there until a request does"
    )]
    Unproven,
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Http(#[from] hyper::Error),
}

impl Dialer {
    pub(super) fn new(endpoint: &Endpoint) -> Self {
        Self {
            addresses: endpoint.addresses().to_vec(),
            has_secret: endpoint.has_secret(),
            is_only_looking: watch::Sender::new(false),
        }
    }

    /// Notes that the client waits for something of the app's.
    pub(crate) fn on_request(&self) {
        self.is_only_looking.send_if_modified(std::mem::take);
    }

    /// Notes that whatever listens now may not be the app.
    pub(crate) fn on_app_missed(&self) {
        self.is_only_looking.send_replace(true);
    }

    /// Waits until the client asks for something, after which a connect no longer fails with
    /// [`OpenError::Unproven`].
    pub(super) async fn await_request(&self) {
        let _ = self.is_only_looking.subscribe().wait_for(|is_looking| !is_looking).await;
    }

    /// Connects to the first address that works. If nothing listens at any, the error is that of
    /// the first address, since a later one may fail only because the system has no IPv6.
    pub(super) async fn open(&self) -> Result<TcpStream, OpenError> {
        let mut outcome = self.open_at(self.addresses[0]).await;
        for address in &self.addresses[1..] {
            if outcome.is_err() {
                match self.open_at(*address).await {
                    Err(OpenError::Dial(_)) => {}
                    other => outcome = other,
                }
            }
        }
        outcome
    }

    async fn open_at(&self, address: SocketAddr) -> Result<TcpStream, OpenError> {
        let socket = connect(address).await?;
        match listener::owner(&socket, address) {
            Owner::Stranger(program) => Err(OpenError::Stranger(program)),
            Owner::Unknown if self.has_secret && *self.is_only_looking.borrow() => {
                Err(OpenError::Unproven)
            }
            Owner::Trusted | Owner::Unknown => Ok(socket),
        }
    }
}

impl OpenError {
    /// Whether the error shows that the app is not listening on the port.
    pub(crate) fn is_absence(&self) -> bool {
        match self {
            Self::Dial(error) => error.is_refusal(),
            Self::Stranger(_) | Self::Tls(_) => true,
            Self::Unproven | Self::Http(_) => false,
        }
    }

    /// Whether the app's queue of connections is full. Linux and macOS then leave a connect unanswered.
    pub(super) fn is_silence(&self) -> bool {
        matches!(self, Self::Dial(DialError::Silent(_)))
    }

    /// Whether a full queue of connections may be the cause. Windows then refuses a connect, and
    /// macOS may reset it.
    pub(super) fn may_be_backlog(&self) -> bool {
        matches!(self, Self::Dial(_) | Self::Tls(TlsError::Handshake(_)))
    }
}
