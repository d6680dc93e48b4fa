//! A bridge from its opening to its close.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gangway_bridge::internal::{self, Kept};
use gangway_bridge::{Grant, Permission};
use gangway_protocol::wire::Id;
use gangway_protocol::{locked, stderr};
use serde_json::json;

use crate::approvals::Approvals;
use crate::choices::Choices;
use crate::connections::Connections;
use crate::error::Error;
use crate::lifecycle::Lifecycle;
use crate::notice::{Notice, NoticeKind, Wake};
use crate::options::{BridgeOptions, CloseOptions, Path, Rights};
use crate::queue::{NoticeQueue, NoticeSender};
use crate::reading::Spelling;
use crate::server_fault::ServerFault;
use crate::to_json;
use crate::worker::{Server, Worker};

/// How long an exit waits for the goodbyes. Only a stuck child makes it wait that long.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// One bridge and its thread. Dropping it starts to close the bridge.
///
/// No method but [`Self::abandon`] waits for that thread. A method that names a connection, a prompt
/// or a grant which has ended does nothing.
pub struct Opening {
    title: String,
    spelling: Spelling,
    notices: Arc<NoticeSender>,
    connections: Arc<Connections>,
    approvals: Arc<Approvals>,
    choices: Arc<Choices>,
    lifecycle: Arc<Lifecycle>,
    reported: Arc<Mutex<(bool, bool)>>,
}

impl Opening {
    /// Starts a bridge whose connections go to the app, as lines in notices.
    ///
    /// `wake` is called on the bridge's thread, and must not block or call the bridge. It is dropped
    /// after [`Wake::Finished`]. Every event is reported until [`Self::report_calls`] says otherwise.
    pub fn start(
        options: &BridgeOptions,
        queue: NoticeQueue,
        wake: impl Fn(Wake) + Send + 'static,
    ) -> Result<Self, Error> {
        Self::resume(options, None, None, (true, true), queue, wake)
    }

    /// Starts a bridge with the decisions that an earlier bridge has `kept`, if any. Connections go
    /// to `server` if there is one, and otherwise to the app.
    pub(crate) fn resume(
        options: &BridgeOptions,
        kept: Option<Kept>,
        server: Option<Server>,
        reported: (bool, bool),
        queue: NoticeQueue,
        wake: impl Fn(Wake) + Send + 'static,
    ) -> Result<Self, Error> {
        let notices = Arc::new(NoticeSender::new(queue, wake));
        // Only rmcp needs strict JSON. Other languages' parsers read what serde_json refuses, such
        // as half a surrogate pair.
        let mut builder = internal::resume(options.builder(), kept).strict_json(server.is_some());
        let opening = Self {
            title: internal::title(&builder).into(),
            spelling: options.spelling,
            connections: Arc::new(Connections::new(notices.clone())),
            approvals: Arc::new(Approvals::new(notices.clone())),
            choices: Arc::new(Choices::new(notices.clone())),
            lifecycle: Arc::default(),
            reported: Arc::new(Mutex::new(reported)),
            notices,
        };
        if options.chooses_grants {
            let choices = opening.choices.clone();
            builder = builder.external_grant_for(move |client| choices.clone().ask(client));
        }
        if options.approve {
            let approvals = opening.approvals.clone();
            builder = builder.approver(move |request| approvals.clone().ask(request));
        }
        let worker = Worker {
            notices: opening.notices.clone(),
            connections: opening.connections.clone(),
            lifecycle: opening.lifecycle.clone(),
            reported: opening.reported.clone(),
        };
        worker.spawn(builder, server).map_err(Error::cannot_start)?;
        Ok(opening)
    }

    /// Queues whole lines for a connection. If it returns true, the writer should wait for the
    /// `Written` notice that follows; each such write gets one, in order.
    ///
    /// While too much output waits for the client, the connection's input is not read. Progress and
    /// log messages are then dropped, and too many other notifications or requests end the
    /// connection.
    pub fn write(&self, connection: u64, lines: String) -> bool {
        self.connections.write(connection, lines)
    }

    /// Answers a request in the server's place, as [`Self::write`] would. `about` is the request's
    /// line, or for a bad reply the JSON of its id. `why` is a clause.
    pub fn fail(&self, connection: u64, about: &str, fault: ServerFault, why: &str) -> bool {
        fault.line(about, &self.title, why).is_some_and(|line| self.write(connection, line))
    }

    /// Says that the app has dealt with one `Lines` notice of a connection, so that another may
    /// come.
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

    /// Whether to send the events of each call's start, and of its end. They wake the app.
    pub fn report_calls(&self, started: bool, finished: bool) {
        *locked(&self.reported) = (started, finished);
    }

    /// Answers a `Client` notice with that client's grant options, or refuses the client with
    /// `None`. Options that are not valid are an error, and refuse the client too.
    pub fn admit(&self, question: u64, options: Option<&str>) -> Result<(), Error> {
        self.choices.answer(question, options, self.spelling)
    }

    /// Replaces the list of open folders with a JSON array of paths.
    pub fn set_workspaces(&self, folders: &str) -> Result<(), Error> {
        let folders: Vec<Path> = self.spelling.read(folders, "workspaces")?;
        Ok(self.lifecycle.bridge()?.set_workspaces(folders)?)
    }

    /// Checks again that a call may run, for an app that has taken the call and not begun it. `id`
    /// is the JSON of the request's id. If this returns false, drop the call: the bridge answers
    /// it.
    pub fn may_begin(&self, connection: u64, id: &str) -> bool {
        Id::from_json(id).is_some_and(|id| self.connections.may_begin(connection, &id))
    }

    /// The id that an open call has in events and in the history. `id` is the JSON of the request's id.
    pub fn call_number(&self, connection: u64, id: &str) -> Option<u64> {
        self.connections.call_number(connection, &Id::from_json(id)?)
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

    /// Makes a grant for a managed child from JSON options. Returns JSON with the `grant` and its
    /// `spawn`, which holds the token.
    pub fn grant(&self, options: &str) -> Result<String, Error> {
        let rights: Rights = self.spelling.read(options, "options")?;
        let grant = self.lifecycle.bridge()?.grant(rights.for_managed())?;
        Ok(to_json(&json!({"grant": grant.info(), "spawn": grant.spawn()})))
    }

    /// The grant with this id, unless it has ended.
    pub fn find_grant(&self, id: u64) -> Option<Grant> {
        self.lifecycle.bridge().ok()?.find_grant(id)
    }

    /// The current state of the grant with this id in JSON, or `null` if the grant has ended.
    pub fn grant_info(&self, id: u64) -> String {
        to_json(&self.find_grant(id).map(|grant| grant.info()))
    }

    /// The current state of the external grant in JSON, or `null` if there is none. With a client's
    /// name, it is the state of that client's own grant.
    pub fn external_grant(&self, client: Option<&str>) -> String {
        let status = self.lifecycle.bridge().map(|bridge| bridge.status()).unwrap_or_default();
        let mut grants = status.external.into_iter().chain(status.external_clients);
        to_json(&grants.find(|grant| grant.client.as_deref() == client))
    }

    /// Changes a grant's mode, which is given in JSON.
    pub fn set_permission(&self, grant: u64, permission: &str) -> Result<(), Error> {
        let permission: Permission = self.spelling.read(permission, "permission")?;
        Ok(self.find_grant(grant).map_or(Ok(()), |grant| grant.set_permission(permission))?)
    }

    /// Switches external access on or off.
    pub fn set_external_access(&self, on: bool) -> Result<(), Error> {
        Ok(self.lifecycle.bridge()?.set_external_access(on)?)
    }

    /// The status in JSON. It is empty unless the bridge is open.
    pub fn status(&self) -> String {
        to_json(&self.lifecycle.bridge().map(|bridge| bridge.status()).unwrap_or_default())
    }

    /// Marks the app as busy for this reason, or with `None` as able to take calls again.
    pub fn set_busy(&self, reason: Option<&str>) {
        if let Ok(bridge) = self.lifecycle.bridge() {
            bridge.set_busy(reason);
        }
    }

    /// Starts to close, so that no further call begins. `options` is a JSON object.
    /// [`Wake::Finished`] says when the closing is done.
    pub fn close(&self, options: &str) -> Result<(), Error> {
        self.close_for(self.spelling.read::<CloseOptions>(options, "options")?.back_in());
        Ok(())
    }

    /// Puts each open prompt and each question about a client to the app once more, under a new id.
    pub(crate) fn ask_again(&self) {
        self.approvals.open.ask_again();
        self.choices.open.ask_again();
    }

    /// Whether a notice is about an id that [`Self::ask_again`] has replaced.
    pub(crate) fn is_replaced(&self, notice: &Notice) -> bool {
        match notice.kind {
            NoticeKind::Ask | NoticeKind::Withdraw => self.approvals.open.is_replaced(notice.id),
            NoticeKind::Client => self.choices.open.is_replaced(notice.id),
            _ => false,
        }
    }

    pub(crate) fn close_for(&self, back_in: Option<Duration>) {
        self.lifecycle.close(back_in);
    }

    pub(crate) fn kept(&self) -> Option<Kept> {
        self.lifecycle.bridge().ok().as_ref().map(internal::kept)
    }

    /// Closes the bridge for an app that is ending. The app gets no more notices, and this blocks
    /// for a moment while the children are told.
    pub fn abandon(&self) {
        self.notices.close();
        self.lifecycle.abandon();
        self.lifecycle.wait_finished(EXIT_WAIT);
        stderr::finish();
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        self.lifecycle.close(None);
    }
}
