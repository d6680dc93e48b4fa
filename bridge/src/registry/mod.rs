//! The bridge's shared state: who may connect, and who is connected. Both the app's handles and the
//! network tasks use it.

pub(crate) mod activity;
pub(crate) mod approvals;
pub(crate) mod client_workspace;
pub(crate) mod clients;
pub(crate) mod connection;
pub(crate) mod connections;
mod decisions;
pub(crate) mod events;
pub(crate) mod external;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
pub(crate) mod grant;
pub(crate) mod grants;
pub(crate) mod publisher;
mod retry;
mod rights_file;
pub(crate) mod workspaces;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gangway_protocol::link::goodbye::Goodbye;
use gangway_protocol::link::handshake::Role;
use tokio::sync::watch;

use self::clients::{Chooser, Clients};
use self::connections::Connections;
use self::events::EventBus;
use self::external::{ExternalAccess, ExternalSettings, Mode};
use self::grant::GrantState;
use self::grants::Grants;
use self::publisher::Publisher;
use self::rights_file::RightsFile;
use self::workspaces::Workspaces;
use crate::history::History;
use crate::history::line::Arguments;
use crate::model::error::Error;
use crate::model::event::{Call, Event};
use crate::model::rights::{GrantOptions, Permission};
use crate::model::status::Status;

/// What the app and its user have decided on a bridge, kept for the bridge that is opened after
/// that one has closed.
#[derive(Clone)]
pub struct Kept {
    pub(crate) external: ExternalSettings,
    pub(crate) is_on: bool,
    revoked: Vec<String>,
    /// The last grant id. The next bridge counts on from here, so that the id of an old grant never
    /// names a new one.
    last_grant: u64,
}

/// The files that the app has asked for.
#[derive(Default)]
pub(crate) struct Files {
    pub(crate) rights: Option<PathBuf>,
    pub(crate) history: Option<PathBuf>,
}

/// The state that all links of a bridge share. Each part has its own lock, and may be used from any
/// thread.
pub(crate) struct Registry {
    grants: Arc<Grants>,
    connections: Connections,
    external: Arc<ExternalAccess>,
    events: Arc<EventBus>,
    history: Option<History>,
    workspaces: Arc<Workspaces>,
    /// The id of the next call.
    next_call: Arc<AtomicU64>,
    /// The reason why the app is busy, or `None`. Every link watches this channel, so it also
    /// serves to wake the links after any other change that they have to act on.
    busy: watch::Sender<Option<String>>,
}

impl Registry {
    /// Makes a registry with external access off. Call this inside the Tokio runtime.
    pub(crate) fn new(
        has_approver: bool,
        mut external: ExternalSettings,
        chooser: Option<Chooser>,
        publisher: Publisher,
        files: Files,
    ) -> Result<Self, Error> {
        let events = Arc::new(EventBus::new());
        let rights = files.rights.map(|path| RightsFile::new(&path, events.clone()));
        let grants = Arc::new(Grants::new(has_approver, rights));
        if let Some(mode) = grants.restored_mode(None, grants.permission_for(&external.options)?) {
            (external.options.permission, external.mode) = (Some(mode), Mode::Chosen);
        }
        let clients = chooser.map(Clients::new).inspect(|clients| clients.reload_revoked(&grants));
        let start = |path: PathBuf| {
            History::start(path.clone(), publisher.instance().to_string(), events.clone())
                .map_err(|cause| Error::Publish { path, cause })
        };
        let history = files.history.map(start).transpose()?;
        let workspaces = Arc::new(Workspaces::default());
        workspaces.set(&external.workspaces);
        let external =
            ExternalAccess::new(external, publisher, grants.clone(), clients, events.clone());
        let connections = Connections::new(events.clone());
        Ok(Self {
            grants,
            connections,
            external: Arc::new(external),
            events,
            history,
            workspaces,
            next_call: Arc::new(AtomicU64::new(1)),
            busy: watch::Sender::new(None),
        })
    }

    #[cfg(feature = "embed")]
    pub(crate) fn kept(&self) -> Kept {
        let Status { external, revoked_clients: revoked, .. } = self.status();
        let (is_on, last_grant) = (external.is_some(), self.grants.last_id());
        Kept { external: self.external.settings(), is_on, revoked, last_grant }
    }

    /// Takes over the revoked clients and the ids of an earlier bridge.
    pub(crate) fn resume(&self, kept: &Kept) {
        self.grants.count_from(kept.last_grant);
        if let Some(clients) = self.external.clients() {
            kept.revoked.iter().for_each(|name| clients.revoke(name));
        }
    }

    /// Whether the user has switched external access on or off, if the rights file says. A file
    /// that cannot be used counts as off, since it may have said so.
    pub(crate) fn saved_access(&self) -> Option<bool> {
        self.grants.saved().map_or(Some(false), |saved| saved.external_access)
    }

    pub(crate) fn history(&self) -> Option<&History> {
        self.history.as_ref()
    }

    /// Reports a call's end to the history and to the event readers. `arguments` is given if the
    /// bridge has a history.
    pub(crate) fn finish_call(&self, call: Call, arguments: Option<&Arguments>) {
        if let Some((history, arguments)) = self.history.as_ref().zip(arguments) {
            history.add(&call, arguments);
        }
        self.events.emit(|| Event::CallFinished(call));
    }

    pub(crate) fn grants(&self) -> &Grants {
        &self.grants
    }

    pub(crate) fn connections(&self) -> &Connections {
        &self.connections
    }

    pub(crate) fn external(&self) -> &Arc<ExternalAccess> {
        &self.external
    }

    pub(crate) fn events(&self) -> &EventBus {
        &self.events
    }

    pub(crate) fn workspaces(&self) -> &Arc<Workspaces> {
        &self.workspaces
    }

    pub(crate) fn next_call(&self) -> &Arc<AtomicU64> {
        &self.next_call
    }

    pub(crate) fn set_workspaces(&self, folders: Vec<PathBuf>) -> Result<(), Error> {
        let published = self.external.set_workspaces(folders, |all| self.workspaces.set(all));
        self.wake_links();
        published
    }

    pub(crate) fn add_managed(&self, options: GrantOptions) -> Result<Arc<GrantState>, Error> {
        self.grants.add_managed(options).inspect(|grant| self.narrow_for(grant))
    }

    pub(crate) fn set_permission(&self, grant: &GrantState, mode: Permission) -> Result<(), Error> {
        self.grants.check_permission(mode)?;
        if grant.is_shared() {
            self.external.set_permission(grant, mode);
        } else {
            grant.set_permission(mode);
            self.narrow_for(grant);
            if let Some(name) = grant.client().filter(|_| !grant.has_ended()).map(String::from) {
                self.grants.save(move |saved| saved.client(&name).permission = Some(mode));
            }
        }
        Ok(())
    }

    fn narrow_for(&self, grant: &GrantState) {
        if grant.kind() == Role::Managed && grant.is_restricted() {
            self.external.narrow();
        }
    }

    /// Stops the calls that these grants have made so far.
    pub(crate) fn stop_calls(&self, grants: impl Iterator<Item = Arc<GrantState>>) {
        // One call number is skipped, so that each stop raises the mark. A link whose calls have no
        // numbers yet notices a stop only by that change.
        let next_call = self.next_call.fetch_add(1, Ordering::SeqCst) + 1;
        grants.for_each(|grant| grant.stop_calls_before(next_call));
        self.wake_links();
    }

    fn wake_links(&self) {
        self.busy.send_modify(|_| {});
    }

    pub(crate) fn set_busy(&self, reason: Option<String>) {
        self.busy.send_if_modified(|old| std::mem::replace(old, reason.clone()) != reason);
    }

    pub(crate) fn watch_busy(&self) -> watch::Receiver<Option<String>> {
        self.busy.subscribe()
    }

    pub(crate) fn revoke(&self, grant: &GrantState) {
        match grant.kind() {
            Role::Managed => self.grants.revoke(grant, "the app revoked this agent's access"),
            Role::External if grant.is_shared() => self.external.revoke(grant),
            Role::External => {
                if let Some((clients, name)) = self.external.clients().zip(grant.client())
                    && !grant.has_ended()
                {
                    clients.revoke(name);
                    self.grants.revoke(grant, "the app revoked this client's access");
                    let revoked = name.to_owned();
                    self.grants.save(move |saved| {
                        let client = saved.client(&revoked);
                        (client.revoked, client.permission) = (true, None);
                    });
                    grant.approvals().forget(None, Some(name));
                }
            }
        }
    }

    /// Makes the app decide anew on the external client with this name.
    pub(crate) fn forget_client(&self, name: &str) {
        let (forgotten, shared) = (name.to_owned(), self.external.grant());
        let _admission = self.grants.hold_admissions();
        self.grants.save(move |saved| _ = saved.clients.remove(&forgotten));
        if let Some(shared) = shared {
            shared.approvals().forget(None, Some(name));
        }
        let Some(clients) = self.external.clients() else { return };
        clients.forget(name);
        for grant in self.grants.of_clients().iter().filter(|it| it.client() == Some(name)) {
            self.grants.revoke(grant, "the app is deciding anew on this client's access");
        }
    }

    pub(crate) fn status(&self) -> Status {
        let all = self.grants.all();
        all.iter().filter(|it| it.is_shared()).for_each(|shared| shared.approvals().reload());
        let all = all.into_iter().map(|grant| grant.info());
        let (grants, external): (_, Vec<_>) = all.partition(|grant| grant.kind == Role::Managed);
        let (external_clients, mut shared): (_, Vec<_>) =
            external.into_iter().partition(|grant| grant.client.is_some());
        let (connections, calls) = (self.connections.list(), self.connections.calls());
        let revoked_clients = self.external.clients().map(Clients::revoked).unwrap_or_default();
        Status {
            external: shared.pop(),
            external_clients,
            revoked_clients,
            grants,
            connections,
            calls,
            rights_error: self.grants.file_error(),
        }
    }

    /// Removes the record and ends every grant, which makes each connection close.
    pub(crate) fn close(&self, goodbye: &Goodbye) {
        self.external.publisher().release();
        self.grants.close(goodbye);
    }
}
