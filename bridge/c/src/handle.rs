//! A bridge as the app holds it. It can be opened and closed many times.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gangway_bridge::embed::schema::{self, Dialect};
use gangway_bridge::embed::{self, CloseOptions, Error, Rule, Server, Workspaces};
use gangway_tools::{Settings, Tools};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{closed, invalid};
use crate::notice::Notice;
use crate::process;
use crate::session::Session;
use crate::signal::Signal;
use gangway_protocol::locked;

const DIALECT: Dialect = Dialect {
    approve: &Rule::Flag,
    required: &[],
    optional: &[
        ("version", Rule::Text),
        ("instructions", Rule::Text),
        ("queueTimeoutMs", Rule::Count),
    ],
};

/// A bridge, with its options and what it has declared.
pub struct GangwayBridge {
    /// They follow what the app changes, so that it holds after the next opening too.
    options: Mutex<Value>,
    /// What `process::forks` gave in the process that made it.
    forks: u64,
    signal: Arc<Signal>,
    tools: Tools,
    session: Mutex<Option<Arc<Session>>>,
    /// Held while the bridge opens or closes.
    changing: Mutex<()>,
    reported: Mutex<Reported>,
}

/// Which events of calls the app wants.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reported {
    pub(crate) started: bool,
    pub(crate) finished: bool,
}

/// Who serves the connections.
#[derive(PartialEq)]
pub(crate) enum Serving {
    Declared,
    Raw,
}

impl GangwayBridge {
    pub(crate) fn new(options: &str) -> Result<Self, Error> {
        embed::log_to_stderr(&std::env::var("GANGWAY_LOG").unwrap_or_default());
        let options = schema::bridge(DIALECT).read(options, "options")?;
        let settings =
            Settings::deserialize(&options).map_err(|error| invalid(error.to_string()))?;
        let signal = Arc::new(Signal::new().map_err(Error::cannot_start)?);
        let raised = signal.clone();
        Ok(Self {
            options: Mutex::new(options),
            forks: process::forks(),
            tools: Tools::new(settings, move || raised.raise()),
            signal,
            session: Mutex::default(),
            changing: Mutex::default(),
            reported: Mutex::default(),
        })
    }

    /// Whether this is a copy in a forked process. It has no thread, and its locks may be held.
    pub(crate) fn is_forked(&self) -> bool {
        self.forks != process::forks()
    }

    pub(crate) fn signal(&self) -> &Signal {
        &self.signal
    }

    pub(crate) fn tools(&self) -> &Tools {
        &self.tools
    }

    pub(crate) fn session(&self) -> Result<Arc<Session>, Error> {
        locked(&self.session).clone().ok_or_else(|| closed("the bridge is not open"))
    }

    pub(crate) fn open(&self, serving: Serving) -> Result<(), Error> {
        let _changing = locked(&self.changing);
        if self.session().is_ok() {
            return Err(invalid("the bridge is open already; close it first"));
        }
        let server = (serving == Serving::Declared).then(|| self.server());
        self.tools.open();
        let options = locked(&self.options).to_string();
        let session = Session::open(&options, DIALECT, server, self.signal.clone())?;
        *locked(&self.session) = Some(Arc::new(session));
        self.pass_reported();
        // Another thread may have lowered it before there was a session to take notices from.
        self.signal.raise();
        Ok(())
    }

    pub(crate) fn close(&self, options: &str) -> Result<(), Error> {
        let options = CloseOptions::read(options)?;
        let _changing = locked(&self.changing);
        let Some(session) = locked(&self.session).take() else { return Ok(()) };
        locked(&self.options)["externalAccess"] =
            session.bridge().external_grant().is_some().into();
        self.tools.close();
        session.bridge().close(&options);
        session.bridge().abandon();
        Ok(())
    }

    pub(crate) fn set_workspaces(&self, folders: &str) -> Result<(), Error> {
        let session = self.session()?;
        let folders = Workspaces::read(folders)?;
        locked(&self.options)["workspaces"] = json!(folders);
        session.bridge().set_workspaces(folders)
    }

    pub(crate) fn report(&self, reported: Reported) {
        *locked(&self.reported) = reported;
        self.pass_reported();
    }

    fn pass_reported(&self) {
        let reported = locked(&self.reported);
        if let Ok(session) = self.session() {
            session.bridge().report_call_starts(reported.started);
            session.bridge().report_calls(reported.finished);
        }
    }

    /// The next notice. The signal is lowered only when there is none.
    pub(crate) fn next(&self, takes_requests: bool) -> Option<Notice> {
        self.pop(takes_requests).or_else(|| {
            self.signal.lower();
            self.pop(takes_requests).inspect(|_| self.signal.raise())
        })
    }

    fn pop(&self, takes_requests: bool) -> Option<Notice> {
        let session = locked(&self.session).clone()?;
        let notice = session.next().or_else(|| self.tools.next_cancelled().map(Notice::cancelled));
        notice.or_else(|| takes_requests.then(|| self.tools.take())?.map(Notice::of_request))
    }

    fn server(&self) -> Server {
        let tools = self.tools.clone();
        Box::new(move |connection| Box::pin(tools.serve(connection)))
    }

    pub(crate) fn wait(&self, limit: Duration) -> bool {
        if self.is_forked() {
            std::thread::sleep(limit);
            return false;
        }
        self.signal.wait(limit)
    }
}
