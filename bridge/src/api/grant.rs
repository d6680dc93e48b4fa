//! The app's handles on grants.

use std::fmt;
use std::sync::{Arc, Weak};

use super::spawn::Spawn;
use crate::model::error::Error;
use crate::model::rights::Permission;
use crate::model::status::GrantInfo;
use crate::registry::Registry;
use crate::registry::grant::GrantState;

/// A handle on a grant, which is a secret token together with what its holder may do.
///
/// Dropping the handle changes nothing: a grant lasts until it is revoked or the bridge closes. If
/// the app [gives each external client its own grant](crate::Builder::external_grant_for), then
/// whatever is done to the external grant is done to those grants too.
#[derive(Clone)]
pub struct Grant {
    state: Arc<GrantState>,
    registry: Weak<Registry>,
}

impl Grant {
    pub(super) fn new(state: Arc<GrantState>, registry: &Arc<Registry>) -> Self {
        Self { state, registry: Arc::downgrade(registry) }
    }

    /// The grant's id, which is unique within the bridge.
    pub fn id(&self) -> u64 {
        self.state.id()
    }

    /// A snapshot of the grant, with its mode, its allow-list and its context.
    pub fn info(&self) -> GrantInfo {
        self.state.info()
    }

    /// Changes the permission mode. The new mode applies to every call that has not begun. A call
    /// that is waiting for approval is judged by the new mode when the approver answers.
    pub fn set_permission(&self, permission: Permission) -> Result<(), Error> {
        self.registry.upgrade().ok_or(Error::Closed)?.set_permission(&self.state, permission)
    }

    /// Forgets every answer of [`Always`](crate::Approval::Always) under this grant, so that the
    /// approver is asked again.
    pub fn forget_approvals(&self) {
        self.forget_approval(None, None);
    }

    /// Forgets the answers of [`Always`](crate::Approval::Always) for one tool and one client, both
    /// given by name. `None` stands for every tool or every client.
    pub fn forget_approval(&self, tool: Option<&str>, client: Option<&str>) {
        let own = self.state.client();
        if !self.state.has_ended() && own.zip(client).is_none_or(|(own, given)| own == given) {
            self.state.approvals().forget(tool, own.or(client));
        }
    }

    /// Cancels all of this grant's calls, as a Stop button would.
    ///
    /// A call that is still waiting never runs, and its client gets a failure marked `not_sent`.
    /// For a call that is running, the app's server gets a cancellation, and the client gets a
    /// failure marked `unknown`, which means that the call may have run.
    pub fn cancel_calls(&self) {
        if let Some(registry) = self.registry.upgrade() {
            registry.stop_calls(self.with_clients());
        }
    }

    /// This grant, together with each external client's own grant if this is the external grant.
    fn with_clients(&self) -> impl Iterator<Item = Arc<GrantState>> {
        let is_shared = self.state.is_shared() && !self.state.has_ended();
        let registry = self.registry.upgrade().filter(|_| is_shared);
        registry.into_iter().flat_map(|it| it.grants().of_clients()).chain([self.state.clone()])
    }

    /// Ends the grant: its token stops working, its connections close, and its waiting calls are
    /// refused.
    ///
    /// Revoking the external grant switches external access off. An external client whose own grant
    /// is revoked stays refused until the app calls
    /// [`Bridge::forget_client`](crate::Bridge::forget_client), or switches external access off and
    /// on again.
    pub fn revoke(&self) {
        if let Some(registry) = self.registry.upgrade() {
            registry.revoke(&self.state);
        }
    }

    /// Whether the grant has ended, because it was revoked or the bridge has closed.
    pub fn is_revoked(&self) -> bool {
        self.state.has_ended()
    }
}

impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Grant").field(&self.info()).finish()
    }
}

/// A grant for the app's own agent, together with the command that starts the agent's child.
/// [`Bridge::grant`](crate::Bridge::grant) makes one, and it has all the methods of [`Grant`].
#[derive(Clone, Debug)]
pub struct ManagedGrant {
    grant: Grant,
    spawn: Spawn,
}

impl ManagedGrant {
    pub(super) fn new(grant: Grant, spawn: Spawn) -> Self {
        Self { grant, spawn }
    }

    /// The command, arguments and environment to give the agent as its MCP server.
    pub fn spawn(&self) -> &Spawn {
        &self.spawn
    }
}

impl std::ops::Deref for ManagedGrant {
    type Target = Grant;

    fn deref(&self) -> &Grant {
        &self.grant
    }
}
