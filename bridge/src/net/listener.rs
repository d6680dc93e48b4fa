//! Accepts sockets, and hands the app a connection for each that passes the handshake.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::sync::{Mutex, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::handshake::Handshake;
use super::port::Port;
use super::relay::{self, RelaySettings};
use crate::net::connection::Connection;
use crate::registry::Registry;

/// How many children that know a token can be connected at once.
const MAX_CONNECTIONS: usize = 4096;

/// How many sockets may be open that have not named a known key. One more evicts the oldest, so a
/// flood cannot keep out a real child, which sends its hello as soon as it has connected. The
/// number is low because macOS gives an app 256 descriptors.
const MAX_UNIDENTIFIED: usize = 64;

/// The handle on the task that accepts sockets, and on the tasks that serve them.
pub(crate) struct Listener {
    port: u16,
    incoming: Mutex<mpsc::Receiver<Connection>>,
    stopped: CancellationToken,
    tasks: TaskTracker,
}

impl Listener {
    pub(crate) fn start(listener: Port, registry: Arc<Registry>, settings: RelaySettings) -> Self {
        let port = listener.number();
        let (accepted, incoming) = mpsc::channel(MAX_CONNECTIONS);
        let (stopped, tasks) = (CancellationToken::new(), TaskTracker::new());
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let acceptor =
            Acceptor { port, registry, settings, slots, accepted, stopped: stopped.clone() };
        tasks.spawn(Arc::new(acceptor).run(listener, tasks.clone()));
        Self { port, incoming: Mutex::new(incoming), stopped, tasks }
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// The next connection, or `None` once stopped. It is cancel-safe.
    pub(crate) async fn accept(&self) -> Option<Connection> {
        let next = async { self.incoming.lock().await.recv().await };
        tokio::select! {
            biased;
            () = self.stopped.cancelled() => None,
            connection = next => connection,
        }
    }

    /// Closes the port and ends the handshakes. A relay goes on until its grant ends.
    pub(crate) fn stop(&self) {
        self.stopped.cancel();
        self.tasks.close();
    }

    /// Resolves once the listener is stopped and every task has ended.
    pub(crate) async fn finished(&self) {
        self.tasks.wait().await;
    }
}

struct Acceptor {
    port: u16,
    registry: Arc<Registry>,
    settings: RelaySettings,
    slots: Arc<Semaphore>,
    accepted: mpsc::Sender<Connection>,
    stopped: CancellationToken,
}

impl Acceptor {
    async fn run(self: Arc<Self>, listener: Port, tasks: TaskTracker) {
        // Dropping a sender evicts its socket.
        let mut unidentified = VecDeque::<oneshot::Sender<()>>::new();
        while let Some(accepted) = self.stopped.run_until_cancelled(listener.accept()).await {
            unidentified.retain(|evict| !evict.is_closed());
            match accepted {
                Ok(socket) => {
                    let (evict, evicted) = oneshot::channel();
                    unidentified.push_back(evict);
                    tasks.spawn(self.clone().serve(socket, evicted));
                    if unidentified.len() > MAX_UNIDENTIFIED {
                        unidentified.pop_front();
                        tokio::task::yield_now().await;
                    }
                }
                // The usual cause is a lack of descriptors.
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    unidentified.clear();
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    async fn serve(self: Arc<Self>, socket: TcpStream, evicted: oneshot::Receiver<()>) {
        let (grants, slots) = (self.registry.grants(), self.slots.clone());
        // The handshake is boxed so that its memory is freed before the relay begins.
        let handshake = Box::pin(Handshake::new(socket).run(self.port, grants, slots, evicted));
        let (child, _slot) = match self.stopped.run_until_cancelled(handshake).await {
            Some(Ok(admitted)) => admitted,
            Some(Err(error)) => return tracing::debug!("turned a connection away: {error}"),
            None => return,
        };
        relay::run(child, &self.settings, &self.registry, &self.accepted).await;
    }
}
