//! Runs the dials and launches that the machine asks for, and reports what comes of them.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::Role;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::http::HttpLink;
use super::link::AppLink;
use super::socket::AppSocket;
use super::watcher::Watcher;
use crate::machine::{Event, Found, Location};
use crate::reach::client_workspace::{ClientWorkspace, Whereabouts};
use crate::reach::dial::dial;
use crate::reach::http::transport::Transport;
use crate::reach::instance::{Choice, Instance};
use crate::reach::launch::{LaunchError, launch};
use crate::reach::scan::{Endpoint, Scan, Source};
use crate::reach::unreachable::{Cause, Unreachable};

/// How the child finds its bridge.
pub(super) enum Route {
    Managed { address: SocketAddr, token: Token },
    External(Source),
    Http(Arc<Transport>),
}

/// What the connector has to tell the machine.
pub(super) enum Report {
    Connected { link: AppLink, found: Option<Found> },
    Other(Event),
}

type Attempt = Pin<Box<dyn Future<Output = Result<Report, Unreachable>>>>;

pub(super) struct Connector {
    route: Route,
    max_message: usize,
    attempt: Option<Attempt>,
    has_dialled: bool,
    watcher: Watcher,
    /// The channel on which a launch reports its failure from another thread.
    launch_errors: (Sender<LaunchError>, Receiver<LaunchError>),
}

impl Connector {
    pub(super) fn new(route: Route, max_message: usize) -> Self {
        Self {
            route,
            max_message,
            attempt: None,
            has_dialled: false,
            watcher: Watcher::default(),
            launch_errors: mpsc::channel(1),
        }
    }

    /// Starts an attempt, in place of any that is under way. `is_needed` is true if a request of
    /// the client waits for it.
    pub(super) fn dial(&mut self, choice: Option<Choice>, is_needed: bool) {
        // The first attempt begins before any input is read, and serves the client's first requests.
        let is_needed = !std::mem::replace(&mut self.has_dialled, true) || is_needed;
        self.attempt = Some(match &self.route {
            Route::Managed { address, token } => {
                Box::pin(dial_managed(*address, token.clone(), self.max_message))
            }
            Route::Http(transport) => Box::pin(dial_http(transport.clone(), is_needed)),
            Route::External(source) => {
                let scan = source.scan();
                self.watcher.note_attempt(&scan);
                Box::pin(dial_external(
                    scan,
                    source.clone(),
                    choice.unwrap_or(Choice::Any),
                    self.max_message,
                ))
            }
        });
    }

    /// Checks that discovery has a live record for `choice`.
    pub(super) fn find(&self, choice: &Choice) -> Result<(), Unreachable> {
        let Route::External(source) = &self.route else { return Ok(()) };
        source.scan().choose(source, choice).map(drop)
    }

    /// Looks up the instance that `choice` means in the client's workspace. If the client has
    /// `told` where it works, that becomes its workspace first.
    pub(super) fn locate(&mut self, told: Option<&Whereabouts>, choice: &Choice) -> Option<Event> {
        let Route::External(source) = &mut self.route else { return None };
        if let Some(told) = told {
            source.client_workspace = ClientWorkspace::of(told);
        }
        let scan = source.scan();
        Some(Event::Located(Location {
            client_workspace: source.client_workspace.clone(),
            chosen: scan.choose(source, choice).ok().map(|it| it.0.instance.clone()),
            running: scan.running(),
        }))
    }

    /// Drops the attempt that is under way.
    pub(super) fn abandon(&mut self) {
        self.attempt = None;
    }

    pub(super) fn launch(&mut self, choice: &Choice) {
        let Route::External(source) = &self.route else { return };
        let sender = self.launch_errors.0.clone();
        let report = move |error| drop(sender.try_send(error));
        launch(source, choice, report.clone()).unwrap_or_else(report);
    }

    pub(super) fn set_watching(&mut self, wanted: bool, cx: &Context<'_>) {
        match &self.route {
            Route::External(source) if wanted => self.watcher.start(source, cx),
            _ => self.watcher.stop(),
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Report> {
        if let Some(attempt) = &mut self.attempt
            && let Poll::Ready(outcome) = attempt.as_mut().poll(cx)
        {
            self.attempt = None;
            return Poll::Ready(
                outcome.unwrap_or_else(|failure| Report::Other(Event::DialFailed(failure))),
            );
        }
        // The other events matter only while the child looks for its app.
        let source = match &self.route {
            Route::External(source) if self.watcher.is_running() => source,
            _ => return Poll::Pending,
        };
        if self.watcher.poll_changed(source, cx) {
            return Poll::Ready(Report::Other(Event::DiscoveryChanged));
        }
        match self.launch_errors.1.poll_recv(cx) {
            Poll::Ready(Some(error)) => Poll::Ready(Report::Other(Event::LaunchFailed(error))),
            _ => Poll::Pending,
        }
    }
}

async fn dial_managed(
    address: SocketAddr,
    token: Token,
    max_message: usize,
) -> Result<Report, Unreachable> {
    let dialled = dial(address, &token, Role::Managed).await;
    let socket = dialled.map_err(|error| Cause::ManagedDial(Arc::new(error)))?;
    Ok(Report::Connected {
        link: AppLink::Socket(AppSocket::new(socket, max_message)),
        found: None,
    })
}

async fn dial_http(transport: Arc<Transport>, is_needed: bool) -> Result<Report, Unreachable> {
    transport.dial(is_needed).await?;
    let instance = Instance { name: transport.endpoint().name(), workspaces: Vec::new() };
    let found = Found { instance, title: String::new(), takes_claim: false };
    let link = AppLink::Http(Box::new(HttpLink::new(transport)));
    Ok(Report::Connected { link, found: Some(found) })
}

async fn dial_external(
    scan: Scan,
    source: Source,
    choice: Choice,
    max_message: usize,
) -> Result<Report, Unreachable> {
    let (files, Endpoint { record, address }) = scan.choose(&source, &choice)?;
    let socket = match dial(*address, &record.token, Role::External).await {
        Ok(socket) => socket,
        Err(error) => {
            let failure =
                Unreachable::from(files.explain(error).await).with_title(Some(&record.title));
            return Err(scan.offer_others(&files.instance.name, failure));
        }
    };
    let (instance, title) = (files.instance.clone(), record.title.clone());
    let found = Found { instance, title, takes_claim: record.takes_binding };
    let link = AppLink::Socket(AppSocket::new(socket, max_message));
    Ok(Report::Connected { link, found: Some(found) })
}
