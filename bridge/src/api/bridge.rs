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

/// A running bridge, which accepts MCP clients for the app. Start one with [`Bridge::builder`]. All
/// clones refer to the same bridge.
///
/// Dropping the last clone removes the discovery record and starts to close each connection. Call
/// [`Bridge::close`] before the process exits, so that finished replies reach their clients.
#[derive(Clone)]
pub struct Bridge(Arc<Owner>);

struct Owner {
    registry: Arc<Registry>,
    listener: Listener,
    spawn: SpawnTemplate,
}

impl Owner {
    /// Does the steps of closing that need no waiting: it stops listening, removes the record and
    /// ends every grant.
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

    /// Waits for the next client and returns its connection, or `None` once the bridge is closed.
    /// This method is cancel-safe.
    pub async fn accept(&self) -> Option<Connection> {
        let connection = self.0.listener.accept().await;
        self.0.registry.events().forget_start();
        connection
    }

    /// The loopback port on which the bridge listens.
    pub fn port(&self) -> u16 {
        self.0.listener.port()
    }

    /// The name of this instance of the app. If the app asked for the name `auto`, this is the name
    /// that the bridge has picked.
    pub fn instance(&self) -> &str {
        self.0.registry.external().publisher().instance().as_str()
    }

    /// The path of the discovery record, the file by which external clients find this instance. The
    /// file exists only while external access is on.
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

    /// Makes a grant for the app's own agent. Give the agent the grant's
    /// [`spawn`](ManagedGrant::spawn) command as its MCP server.
    ///
    /// An agent with a shell could get around a restricted grant by connecting as an external
    /// client. So if this grant has an allow-list or any mode but
    /// [`Auto`](crate::Permission::Auto), external clients are limited to
    /// [`Observe`](crate::Permission::Observe). That does not happen if the bridge has an approver,
    /// or if the app has decided on external clients itself, as with
    /// [`Builder::external_grant`](crate::Builder::external_grant).
    pub fn grant(&self, options: GrantOptions) -> Result<ManagedGrant, Error> {
        let detach_after = options.detach_after;
        let state = self.0.registry.add_managed(options)?;
        let spawn = self.0.spawn.for_grant(state.token(), detach_after);
        Ok(ManagedGrant::new(Grant::new(state, &self.0.registry), spawn))
    }

    /// Switches external access on or off. That is the access of clients that start
    /// `gangway connect` from their own config.
    ///
    /// Switching off removes the discovery record and closes the connections of external clients.
    /// Switching on makes a new external grant, with a new token and the mode that the last grant
    /// had. Clients that are waiting for the app then reconnect by themselves, and clients whose
    /// own grant was revoked may come back too.
    ///
    /// Answers of [`Always`](crate::Approval::Always) are forgotten when access goes off, unless
    /// the bridge has a [rights file](crate::Builder::rights_file).
    pub fn set_external_access(&self, on: bool) -> Result<(), Error> {
        if on {
            return self.0.registry.external().switch_on();
        }
        self.0.registry.external().switch_off();
        Ok(())
    }

    /// The grant under which external clients connect, or `None` while external access is off.
    pub fn external_grant(&self) -> Option<Grant> {
        let state = self.0.registry.external().grant()?;
        Some(Grant::new(state, &self.0.registry))
    }

    /// Forgets what has been decided about the external client with this name, so that its rights
    /// are chosen anew at its next request. Use this to let a client back in after its grant was
    /// revoked.
    pub fn forget_client(&self, name: &str) {
        self.0.registry.forget_client(name);
    }

    /// Finds a grant by the id that it has in the [`Status`] and in events. Returns `None` if the
    /// grant has ended.
    pub fn find_grant(&self, id: u64) -> Option<Grant> {
        let state = self.0.registry.grants().all().into_iter().find(|grant| grant.id() == id)?;
        Some(Grant::new(state, &self.0.registry))
    }

    /// Replaces the list of folders that this instance has open. Connections stay open, but an
    /// external client's calls are refused for as long as the folder that it works in is closed.
    ///
    /// # Errors
    ///
    /// Fails if the bridge is closed, or if the files in the Gangway home cannot be written. In the
    /// second case, calls are still checked against the new folders.
    pub fn set_workspaces(
        &self,
        folders: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<(), Error> {
        self.0.registry.set_workspaces(folders.into_iter().map(|it| absolute(&it.into())).collect())
    }

    /// Marks the app as busy, with a reason such as "a dialog is open". Pass `None` when the app
    /// can take calls again.
    ///
    /// While the app is busy, a new call waits for up to three seconds, and is then refused with
    /// that reason. Calls that already run or wait for approval are not affected, and neither are
    /// requests other than tool calls.
    pub fn set_busy(&self, reason: Option<&str>) {
        self.0.registry.set_busy(reason.map(state::busy_reason));
    }

    /// Returns a reader of the bridge's events from now on.
    ///
    /// A client can connect before the app has asked for a reader. So the first reader also gets
    /// the events since the bridge started, provided that it is made before [`Bridge::accept`] has
    /// returned a connection.
    pub fn events(&self) -> Events {
        self.0.registry.events().subscribe()
    }

    /// A snapshot of the bridge: who is connected, under which grant and since when, and which
    /// calls are waiting or running.
    pub fn status(&self) -> Status {
        self.0.registry.status()
    }

    /// Closes the bridge. This removes the discovery record, tells each child that the app is
    /// quitting, and delivers the replies that are finished.
    ///
    /// It returns at once if no request is in flight, and within six seconds even if a child has
    /// stopped reading.
    pub async fn close(&self) {
        self.close_with(Goodbye::quit(None)).await;
    }

    /// Closes the bridge like [`Bridge::close`], and tells each child that the app expects to be
    /// back in about `back_in`. An external client's calls then wait that long for the app, but for
    /// 50 seconds at most.
    pub async fn close_for_restart(&self, back_in: Duration) {
        self.close_with(Goodbye::quit(Some(back_in))).await;
    }

    #[cfg(feature = "embed")]
    pub(crate) fn shut_down(&self, goodbye: &Goodbye) {
        self.0.shut_down(goodbye);
    }

    /// Closes the bridge, and sends each child this goodbye.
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
