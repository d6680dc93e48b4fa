//! The app's handle on a running bridge.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gangway_protocol::discovery::AppDir;
use gangway_protocol::link::goodbye::Goodbye;
use gangway_protocol::link::state;

use super::grant::{Grant, ManagedGrant};
use super::spawn::SpawnTemplate;
use crate::model::error::Error;
use crate::model::event::Events;
use crate::model::rights::GrantOptions;
use crate::model::status::Status;
use crate::net::connection::Connection;
use crate::net::listener::Listener;
use crate::registry::Registry;

/// A running bridge. Clones share it.
///
/// Dropping the last clone removes the discovery record and starts to close each connection. Call
/// [`Bridge::close`] before the process exits, so that finished replies get out.
#[derive(Clone)]
pub struct Bridge(Arc<Owner>);

struct Owner {
    registry: Arc<Registry>,
    listener: Listener,
    spawn: SpawnTemplate,
}

impl Owner {
    /// Does all of closing that needs no waiting.
    fn shut_down(&self, goodbye: &Goodbye) {
        self.listener.stop();
        self.registry.close(goodbye);
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shut_down(&Goodbye::quit(None));
    }
}

impl Bridge {
    pub(super) fn new(registry: Arc<Registry>, listener: Listener, spawn: SpawnTemplate) -> Self {
        Self(Arc::new(Owner { registry, listener, spawn }))
    }

    /// The next connection, or `None` once the bridge is closed. It is cancel-safe.
    pub async fn accept(&self) -> Option<Connection> {
        let connection = self.0.listener.accept().await;
        self.0.registry.events().forget_start();
        connection
    }

    /// The loopback port.
    pub fn port(&self) -> u16 {
        self.0.listener.port()
    }

    /// This instance's name, which for `auto` is the one that it has taken.
    pub fn instance(&self) -> &str {
        self.0.registry.external().publisher().instance().as_str()
    }

    /// Where the discovery record is while external access is on.
    pub fn discovery_path(&self) -> PathBuf {
        self.0.registry.external().publisher().record_path()
    }

    #[cfg(feature = "embed")]
    pub(crate) fn registry(&self) -> &Registry {
        &self.0.registry
    }

    /// The app's folder in the Gangway home.
    pub(crate) fn app_dir(&self) -> &AppDir {
        self.0.registry.external().publisher().app_dir()
    }

    /// Makes a grant for a managed child.
    ///
    /// An agent with a shell can use the external grant too. So if this grant is restricted, and the
    /// bridge has no approver and no option for external clients, those go into `observe`.
    pub fn grant(&self, options: GrantOptions) -> Result<ManagedGrant, Error> {
        let detach_after = options.detach_after;
        let state = self.0.registry.add_managed(options)?;
        let spawn = self.0.spawn.for_grant(state.token(), detach_after);
        Ok(ManagedGrant::new(Grant::new(state, &self.0.registry), spawn))
    }

    /// Switches external access on or off.
    ///
    /// Off removes the record and closes external connections. On makes a new grant, with a new
    /// token and the mode that the last one had; waiting children reconnect by themselves. Remembered
    /// approvals outlast this only in a rights file.
    pub fn set_external_access(&self, on: bool) -> Result<(), Error> {
        if on {
            return self.0.registry.external().switch_on();
        }
        self.0.registry.external().switch_off();
        Ok(())
    }

    /// The grant of external children, while external access is on.
    pub fn external_grant(&self) -> Option<Grant> {
        let state = self.0.registry.external().grant()?;
        Some(Grant::new(state, &self.0.registry))
    }

    /// Forgets the external client with this name, so that its rights are chosen anew at its next
    /// request. That lets a client whose grant was revoked come back.
    pub fn forget_client(&self, name: &str) {
        self.0.registry.forget_client(name);
    }

    /// The grant with this id, as in the status or an event, unless it has ended.
    pub fn find_grant(&self, id: u64) -> Option<Grant> {
        let state = self.0.registry.grants().all().into_iter().find(|grant| grant.id() == id)?;
        Some(Grant::new(state, &self.0.registry))
    }

    /// Replaces the folders that this instance has open. No connection is disturbed, but an external
    /// client's calls are refused for as long as its own folder is closed.
    ///
    /// That holds even if the files in the Gangway home cannot be written, which is the error.
    pub fn set_workspaces(
        &self,
        folders: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<(), Error> {
        self.0.registry.set_workspaces(folders.into_iter().map(|it| absolute(&it.into())).collect())
    }

    /// Says why the app cannot take calls at the moment, as in "a dialog is open", or with `None`
    /// that it can again.
    ///
    /// Meanwhile a new call waits for up to three seconds, and is then refused with that reason.
    /// Calls that run or wait for approval, and all other requests, are untouched.
    pub fn set_busy(&self, reason: Option<&str>) {
        self.0.registry.set_busy(reason.map(state::busy_reason));
    }

    /// A reader of the events from now on. The first one also gets the connections that came before
    /// it, if it is made before [`Bridge::accept`] has returned any.
    pub fn events(&self) -> Events {
        self.0.registry.events().subscribe()
    }

    /// Who is connected, under which grant, since when, and which calls wait or run.
    pub fn status(&self) -> Status {
        self.0.registry.status()
    }

    /// Removes the record, says goodbye to each child, delivers finished replies and closes.
    ///
    /// It returns at once if nothing is in flight, and within six seconds if a child is stuck.
    pub async fn close(&self) {
        self.close_with(Goodbye::quit(None)).await;
    }

    /// Closes, and tells children that the app will be back in about this long. An external child's
    /// calls then wait that long for it, and for 50 seconds at most.
    pub async fn close_for_restart(&self, back_in: Duration) {
        self.close_with(Goodbye::quit(Some(back_in))).await;
    }

    #[cfg(feature = "embed")]
    pub(crate) fn shut_down(&self, goodbye: &Goodbye) {
        self.0.shut_down(goodbye);
    }

    /// Closes with this goodbye.
    #[doc(hidden)]
    pub async fn close_with(&self, goodbye: Goodbye) {
        self.0.shut_down(&goodbye);
        self.0.listener.finished().await;
        if let Some(history) = self.0.registry.history() {
            history.finish().await;
        }
        self.0.registry.events().close();
    }
}

pub(super) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bridge").field("port", &self.port()).finish_non_exhaustive()
    }
}
