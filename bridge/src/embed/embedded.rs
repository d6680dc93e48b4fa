//! A bridge, as a binding holds it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gangway_protocol::stderr;
use gangway_protocol::wire::Id;

use super::approvals::Approvals;
use super::choices::Choices;
use super::connections::Connections;
use super::error::Error;
use super::failure::Failure;
use super::grant::Grant;
use super::json;
use super::lifecycle::Lifecycle;
use super::options::{self, BridgeOptions, CloseOptions, Workspaces};
use super::queue::{NoticeQueue, NoticeSender};
use super::schema::Dialect;
use super::worker::{Server, Worker};

/// How long an exit waits for the goodbyes. Only a stuck child makes it wait that long.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// One bridge and its thread. Dropping it starts to close the bridge.
///
/// No method but [`Self::abandon`] waits for that thread. A method that names a connection or a
/// prompt which has ended does nothing.
pub struct Embedded {
    title: String,
    notices: Arc<NoticeSender>,
    connections: Arc<Connections>,
    approvals: Arc<Approvals>,
    choices: Arc<Choices>,
    lifecycle: Arc<Lifecycle>,
    reports_calls: Arc<AtomicBool>,
}

impl Embedded {
    /// Checks the options and starts a bridge. The first notice is `Ready` or `Failed`.
    ///
    /// Connections go to `server` if there is one, and else to the app, as lines in notices.
    /// `wake` is called once after each notice is put in `queue`, on the bridge's thread. It must
    /// not block or call the bridge. It is dropped after the last notice.
    pub fn start(
        options: &str,
        dialect: Dialect,
        server: Option<Server>,
        queue: NoticeQueue,
        wake: impl Fn() + Send + 'static,
    ) -> Result<Self, Error> {
        let options = BridgeOptions::read(options, dialect)?;
        let notices = Arc::new(NoticeSender::new(queue, wake));
        let connections = Arc::new(Connections::new(notices.clone()));
        let approvals = Arc::new(Approvals::new(notices.clone()));
        let (lifecycle, reports_calls): (Arc<Lifecycle>, Arc<AtomicBool>) = Default::default();
        let approver = options.has_approver().then(|| approvals.clone());
        let choices = Arc::new(Choices::new(notices.clone()));
        let chooser = options.has_chooser().then(|| choices.clone());
        // Other languages' parsers read what serde_json refuses, such as half a surrogate pair.
        let mut builder = options.into_builder().strict_json(server.is_some());
        if let Some(chooser) = chooser {
            builder = builder.external_grant_for(move |client| chooser.clone().ask(client));
        }
        if let Some(approver) = approver {
            builder = builder.approver(move |request| approver.clone().ask(request));
        }
        let title = builder.shown_title().to_owned();
        Worker::new(notices.clone(), connections.clone(), lifecycle.clone(), reports_calls.clone())
            .spawn(builder, server)
            .map_err(Error::cannot_start)?;
        Ok(Self { title, notices, connections, approvals, choices, lifecycle, reports_calls })
    }

    /// Queues whole lines for a connection. If it returns true, the writer should wait for the
    /// `Written` notice that follows; each such write gets one, in order.
    ///
    /// While too much output waits for the client, its input is not read. Progress and log messages
    /// are then dropped, and too many of any others but replies end it.
    pub fn write(&self, connection: u64, lines: String) -> bool {
        self.connections.write(connection, lines)
    }

    /// Answers a request in the server's place, as [`Self::write`] would. `about` is the request's
    /// line, or for a bad reply the JSON of its id. `why` is a clause.
    pub fn fail(&self, connection: u64, about: &str, failure: Failure, why: &str) -> bool {
        failure.line(about, &self.title, why).is_some_and(|line| self.write(connection, line))
    }

    /// Says that one notice of a connection's lines is dealt with, so that another may come.
    pub fn consumed(&self, connection: u64) {
        self.connections.return_credit(connection);
    }

    /// Ends a connection after what was written to it. The client is told `why`.
    pub fn end(&self, connection: u64, why: String) {
        self.connections.end(connection, why);
    }

    /// Answers a prompt with `"once"`, `"always"`, `"deny"` or `{"deny": reason}`, in JSON. Anything
    /// else is an error, and denies the call.
    pub fn answer(&self, prompt: u64, answer: &str) -> Result<(), Error> {
        self.approvals.answer(prompt, answer)
    }

    /// Says that the approver failed on a prompt, which denies the call.
    pub fn fail_prompt(&self, prompt: u64) {
        self.approvals.fail(prompt);
    }

    /// Whether to send an event for each finished call. It starts off, since that wakes the app.
    pub fn report_calls(&self, on: bool) {
        self.reports_calls.store(on, Ordering::Relaxed);
    }

    /// Whether to send an event for each call's start. That is so until this is first called.
    pub fn report_call_starts(&self, on: bool) {
        if let Ok(bridge) = self.lifecycle.bridge() {
            bridge.make_call_starts(on);
        }
    }

    /// Answers a `Client` notice with that client's options, or refuses it. Options that are not
    /// valid are an error, and refuse it too.
    pub fn admit(&self, question: u64, options: Option<&str>) -> Result<(), Error> {
        self.choices.answer(question, options)
    }

    /// Makes these folders the open ones.
    pub fn set_workspaces(&self, folders: Workspaces) -> Result<(), Error> {
        Ok(self.lifecycle.bridge()?.set_workspaces(folders.0)?)
    }

    /// Checks a call once more that the app has taken and not begun. `id` is the JSON of the
    /// request's id. If this returns false, drop the call: the bridge answers it.
    pub fn may_begin(&self, connection: u64, id: &str) -> bool {
        Id::from_json(id).is_some_and(|id| self.connections.may_begin(connection, &id))
    }

    /// Says that a connection's server has changed its tools without a notification.
    pub fn tools_changed(&self, connection: u64) {
        self.connections.outdate_tools(connection);
    }

    /// Has the app decide anew on the external client with this name.
    pub fn forget_client(&self, name: &str) -> Result<(), Error> {
        self.lifecycle.bridge()?.forget_client(name);
        Ok(())
    }

    /// The file that the bridge keeps locked while it is open.
    pub fn lock_path(&self) -> Result<PathBuf, Error> {
        Ok(self.lifecycle.bridge()?.lock_path())
    }

    /// The grant with this id, unless it has ended.
    pub fn find_grant(&self, id: u64) -> Option<Grant> {
        self.lifecycle.bridge().ok()?.find_grant(id).map(Grant::without_spawn)
    }

    /// Checks the options and makes a grant for a managed child.
    pub fn grant(&self, options: &str) -> Result<Grant, Error> {
        let options = options::read_grant(options)?;
        Ok(Grant::managed(&self.lifecycle.bridge()?.grant(options)?))
    }

    /// The grant of external children, while external access is on.
    pub fn external_grant(&self) -> Option<Grant> {
        self.lifecycle.bridge().ok()?.external_grant().map(Grant::without_spawn)
    }

    /// Switches external access on or off.
    pub fn set_external_access(&self, on: bool) -> Result<(), Error> {
        Ok(self.lifecycle.bridge()?.set_external_access(on)?)
    }

    /// The status in JSON. It is null unless the bridge is open.
    pub fn status(&self) -> String {
        json::write(&self.lifecycle.bridge().ok().map(|bridge| bridge.status()))
    }

    /// Says why the app takes no new calls, or with `None` that it does again.
    pub fn set_busy(&self, reason: Option<&str>) {
        if let Ok(bridge) = self.lifecycle.bridge() {
            bridge.set_busy(reason);
        }
    }

    /// Starts to close, so that no further call begins. A `Closed` notice says when it is done.
    pub fn close(&self, options: &CloseOptions) {
        self.lifecycle.close(options.back_in());
    }

    /// Closes for an app that is ending. It sends no more notices, and blocks for a moment while
    /// the children are told.
    pub fn abandon(&self) {
        self.notices.close();
        self.lifecycle.abandon();
        self.lifecycle.wait_finished(EXIT_WAIT);
        stderr::finish();
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.lifecycle.close(None);
    }
}

/// Prints the log of every bridge in this process on stderr, if `level` names a level such as
/// `debug`. The first call that does so decides.
pub fn log_to_stderr(level: &str) {
    if let Ok(level) = level.parse::<tracing::Level>() {
        let log = tracing_subscriber::fmt().with_max_level(level).with_writer(|| stderr::Log);
        let _ = log.try_init();
    }
}
