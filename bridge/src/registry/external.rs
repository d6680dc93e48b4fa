//! External access: the one grant whose token is in the discovery record.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use gangway_protocol::discovery::Record;
use gangway_protocol::locked;
use tokio::runtime::Handle;

use super::clients::Clients;
use super::events::EventBus;
use super::grant::GrantState;
use super::grants::Grants;
use super::publisher::Publisher;
use crate::model::error::Error;
use crate::model::event::Event;
use crate::model::rights::{GrantOptions, Permission};

/// The settings from which the next external grant and its record are made.
#[derive(Clone)]
pub(crate) struct ExternalSettings {
    pub(crate) port: u16,
    pub(crate) title: String,
    pub(crate) workspaces: Vec<PathBuf>,
    pub(crate) options: GrantOptions,
    pub(crate) mode: Mode,
    pub(crate) idle_timeout: Option<Duration>,
}

/// Who has decided on the external grant's mode.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// The app has chosen the mode, or has an approver, which sees each write.
    Chosen,
    /// Nobody has chosen a mode, so every tool runs.
    Unchosen,
    /// Nobody has chosen a mode, and the app has restricted its own agent. That agent could use the
    /// external grant from a shell, so the grant is in `observe`.
    Narrowed,
}

pub(crate) struct ExternalAccess {
    state: Mutex<State>,
    publisher: Publisher,
    grants: Arc<Grants>,
    /// The external clients' own grants, if the app chooses a grant for each client.
    clients: Option<Clients>,
    events: Arc<EventBus>,
    /// The runtime for the idle timer. It is kept here because the app may switch access on from a
    /// thread outside the runtime.
    runtime: Handle,
}

struct State {
    settings: ExternalSettings,
    grant: Option<Arc<GrantState>>,
}

#[derive(PartialEq)]
enum Cause {
    App,
    Idle,
}

impl ExternalAccess {
    pub(super) fn new(
        settings: ExternalSettings,
        publisher: Publisher,
        grants: Arc<Grants>,
        clients: Option<Clients>,
        events: Arc<EventBus>,
    ) -> Self {
        let state = Mutex::new(State { settings, grant: None });
        Self { state, publisher, grants, clients, events, runtime: Handle::current() }
    }

    pub(crate) fn publisher(&self) -> &Publisher {
        &self.publisher
    }

    /// The settings from which the next external grant and its record would be made.
    #[cfg(feature = "embed")]
    pub(super) fn settings(&self) -> ExternalSettings {
        locked(&self.state).settings.clone()
    }

    pub(crate) fn clients(&self) -> Option<&Clients> {
        self.clients.as_ref()
    }

    /// Notes that the app has restricted a managed grant. If nobody has chosen a mode for external
    /// clients, that puts the external grant in `observe`.
    pub(super) fn narrow(&self) {
        let mut state = locked(&self.state);
        if state.settings.mode == Mode::Unchosen {
            state.settings.mode = Mode::Narrowed;
            if let Some(grant) = &state.grant {
                grant.narrow();
                self.publisher.set_mode(self.shown_mode(grant));
            }
        }
    }

    /// The name of the external clients' mode, as the record gives it.
    fn shown_mode(&self, shared: &GrantState) -> &'static str {
        match shared.permission() {
            _ if self.clients.is_some() => "per_client",
            Permission::Observe => "observe",
            Permission::Confirm => "confirm",
            Permission::Auto => "auto",
        }
    }

    /// Sets the mode of the external grant, and of each client's own grant. The mode still holds
    /// after access has been switched off and on again.
    pub(super) fn set_permission(&self, shared: &GrantState, permission: Permission) {
        let mut state = locked(&self.state);
        let _admission = self.grants.hold_admissions();
        shared.set_permission(permission);
        if !shared.has_ended() {
            (state.settings.mode, state.settings.options.permission) =
                (Mode::Chosen, Some(permission));
            let own = self.grants.of_clients();
            own.iter().for_each(|grant| grant.set_permission(permission));
            let names: Vec<_> = own.iter().filter_map(|it| it.client().map(String::from)).collect();
            self.grants.save(move |saved| {
                saved.permission = Some(permission);
                // Each client that has a mode of its own, connected or not, gets this one.
                let modes = saved.clients.values_mut().filter_map(|it| it.permission.as_mut());
                modes.for_each(|mode| *mode = permission);
                names.iter().for_each(|name| saved.client(name).permission = Some(permission));
            });
            self.publisher.set_mode(self.shown_mode(shared));
        }
    }

    /// The external grant, while access is on.
    pub(crate) fn grant(&self) -> Option<Arc<GrantState>> {
        locked(&self.state).grant.clone().filter(|grant| !grant.has_ended())
    }

    /// Switches access on as the bridge starts. Unlike `switch_on`, this neither reports nor saves
    /// a change.
    pub(crate) fn start_on(self: &Arc<Self>) -> Result<(), Error> {
        self.begin(false)
    }

    pub(crate) fn switch_on(self: &Arc<Self>) -> Result<(), Error> {
        self.begin(true)
    }

    fn begin(self: &Arc<Self>, is_change: bool) -> Result<(), Error> {
        let mut state = locked(&self.state);
        if state.grant.as_ref().is_some_and(|grant| !grant.has_ended()) {
            return Ok(());
        }
        let ExternalSettings { port, title, workspaces, options, mode, idle_timeout } =
            &state.settings;
        let grant = self.grants.add_shared(options.clone())?;
        if *mode == Mode::Narrowed {
            grant.narrow();
        }
        if is_change {
            self.grants.save(|saved| {
                saved.external_access = Some(true);
                saved.clients.values_mut().for_each(|client| client.revoked = false);
            });
            if let Some(clients) = &self.clients {
                clients.forget_revoked();
            }
        }
        let mut record =
            Record::new(*port, grant.token().clone(), title.clone(), workspaces.clone());
        record.takes_binding = true;
        record.mode = Some(self.shown_mode(&grant).into());
        if let Err(error) = self.publisher.publish(record) {
            self.grants.revoke(&grant, "the app could not publish its discovery record");
            return Err(error);
        }
        if let Some(limit) = *idle_timeout {
            self.runtime.spawn(end_when_idle(Arc::downgrade(self), grant.clone(), limit));
        }
        state.grant = Some(grant);
        if is_change {
            self.events.emit(|| Event::ExternalAccess { on: true, lapsed: false });
        }
        Ok(())
    }

    /// Runs `apply` and publishes the folders, with no other change in between.
    pub(super) fn set_workspaces(
        &self,
        folders: Vec<PathBuf>,
        apply: impl FnOnce(&[PathBuf]),
    ) -> Result<(), Error> {
        let mut state = locked(&self.state);
        apply(&folders);
        state.settings.workspaces = folders;
        self.publisher.set_workspaces(&state.settings.workspaces)
    }

    pub(crate) fn switch_off(&self) {
        self.end(None, Cause::App);
        // `end` does nothing if access has lapsed already, but the user's decision has to be saved
        // in that case too.
        self.grants.save(|saved| saved.external_access = Some(false));
    }

    /// Switches access off, unless a newer grant has replaced this one.
    pub(super) fn revoke(&self, grant: &GrantState) {
        let was_on = !grant.has_ended();
        self.end(Some(grant.id()), Cause::App);
        if was_on {
            self.grants.save(|saved| saved.external_access = Some(false));
        }
    }

    /// Switches access off, and revokes the external grant and each client's own. With `only`,
    /// nothing happens unless the present grant has that id.
    fn end(&self, only: Option<u64>, cause: Cause) {
        let mut state = locked(&self.state);
        let Some(grant) = state.grant.take_if(|grant| only.is_none_or(|id| id == grant.id()))
        else {
            return;
        };
        self.publisher.withdraw();
        let why = match cause {
            Cause::Idle => "external access lapsed because it was idle",
            Cause::App => "external access was switched off in the app",
        };
        self.grants.revoke(&grant, why);
        self.grants.of_clients().iter().for_each(|grant| self.grants.revoke(grant, why));
        self.events.emit(|| Event::ExternalAccess { on: false, lapsed: cause == Cause::Idle });
    }
}

async fn end_when_idle(access: Weak<ExternalAccess>, grant: Arc<GrantState>, limit: Duration) {
    loop {
        tokio::select! {
            () = grant.ended() => return,
            () = tokio::time::sleep(limit.saturating_sub(grant.activity().idle_for())) => {}
        }
        if grant.activity().idle_for() >= limit && !grant.has_ended() {
            if let Some(access) = access.upgrade() {
                access.end(Some(grant.id()), Cause::Idle);
            }
            return;
        }
    }
}
