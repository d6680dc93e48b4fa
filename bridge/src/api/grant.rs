//! The app's handles on grants.

use std::fmt;
use std::sync::{Arc, Weak};

use super::spawn::Spawn;
use crate::model::error::Error;
use crate::model::rights::Permission;
use crate::model::status::GrantInfo;
use crate::registry::Registry;
use crate::registry::grant::GrantState;

/// A handle on a grant. Dropping it changes nothing: a grant lasts until it is revoked or the
/// bridge closes. What is done to the external grant is done to each external client's own too.
#[derive(Clone)]
pub struct Grant {
    state: Arc<GrantState>,
    registry: Weak<Registry>,
}

impl Grant {
    pub(super) fn new(state: Arc<GrantState>, registry: &Arc<Registry>) -> Self {
        Self { state, registry: Arc::downgrade(registry) }
    }

    /// Unique within the bridge.
    pub fn id(&self) -> u64 {
        self.state.id()
    }

    /// The grant as it is now.
    pub fn info(&self) -> GrantInfo {
        self.state.info()
    }

    /// Changes the mode, for each call that has not begun. Calls that wait for approval are judged
    /// by the new mode when their answer comes.
    pub fn set_permission(&self, permission: Permission) -> Result<(), Error> {
        self.registry.upgrade().ok_or(Error::Closed)?.set_permission(&self.state, permission)
    }

    /// Forgets each "always", so that the approver is asked again.
    pub fn forget_approvals(&self) {
        self.forget_approval(None, None);
    }

    /// Forgets the "always" for this tool and the client with this name. `None` stands for any.
    pub fn forget_approval(&self, tool: Option<&str>, client: Option<&str>) {
        let own = self.state.client();
        if !self.state.has_ended() && own.zip(client).is_none_or(|(own, given)| own == given) {
            self.state.approvals().forget(tool, own.or(client));
        }
    }

    /// Cancels its calls, as for a Stop button. One that waits never runs, and is answered as
    /// `not_sent`. For one that runs, the server gets a cancel and the client `unknown`.
    pub fn cancel_calls(&self) {
        if let Some(registry) = self.registry.upgrade() {
            registry.stop_calls(self.with_clients());
        }
    }

    /// This grant, and if it is the external one, those of its clients.
    fn with_clients(&self) -> impl Iterator<Item = Arc<GrantState>> {
        let is_shared = self.state.is_shared() && !self.state.has_ended();
        let registry = self.registry.upgrade().filter(|_| is_shared);
        registry.into_iter().flat_map(|it| it.grants().of_clients()).chain([self.state.clone()])
    }

    /// Ends the grant: its token stops working, its connections close, and its waiting calls are
    /// refused. Revoking the external grant switches external access off. A client whose own grant
    /// is revoked stays refused until [`Bridge::forget_client`](crate::Bridge::forget_client).
    pub fn revoke(&self) {
        if let Some(registry) = self.registry.upgrade() {
            registry.revoke(&self.state);
        }
    }

    /// Whether the grant has ended.
    pub fn is_revoked(&self) -> bool {
        self.state.has_ended()
    }
}

impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Grant").field(&self.info()).finish()
    }
}

/// A grant for a managed child, with the way to start that child.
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
