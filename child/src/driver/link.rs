//! The two kinds of link to an app.

use std::task::Context;

use tokio::task::JoinHandle;

use super::http::HttpLink;
use super::recorder::Recorder;
use super::socket::AppSocket;
use crate::machine::Machine;

pub(super) enum AppLink {
    Socket(AppSocket),
    Http(Box<HttpLink>),
}

impl AppLink {
    /// Reads and writes once. Returns whether anything happened.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        machine: &mut Machine,
        recorder: &mut Recorder,
    ) -> bool {
        match self {
            Self::Socket(socket) => socket.poll(cx, machine, recorder),
            Self::Http(http) => http.poll(cx, machine, recorder),
        }
    }

    /// Reads what has arrived, so that no timer fails a request whose reply is here.
    pub(super) fn catch_up(&mut self, machine: &mut Machine, recorder: &mut Recorder) {
        match self {
            Self::Socket(socket) => socket.catch_up(machine, recorder),
            Self::Http(http) => http.catch_up(machine, recorder),
        }
    }

    /// Closes the link. On HTTP, this may return a task that ends the session with the app.
    pub(super) fn close(self) -> Option<JoinHandle<()>> {
        match self {
            Self::Socket(_) => None,
            Self::Http(http) => http.close(),
        }
    }
}
