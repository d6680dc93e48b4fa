//! Whether the workspace that one connection works in is still open.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gangway_protocol::link::handshake::Role;
use gangway_protocol::link::workspace::WorkspaceClaim;
use gangway_protocol::locked;

use super::workspaces::Workspaces;

pub(crate) struct ClientWorkspace {
    workspaces: Arc<Workspaces>,
    claim: Mutex<Claim>,
}

enum Claim {
    /// A managed child belongs to the app, and not to a folder.
    None,
    /// The child has not said which workspace it works in, which the protocol allows. This holds
    /// the workspaces that were open when the child chose this instance, and all of them have to
    /// stay open.
    Assumed(Arc<[PathBuf]>),
    Given(WorkspaceClaim),
}

impl ClientWorkspace {
    pub(crate) fn new(workspaces: Arc<Workspaces>, role: Role) -> Self {
        let claim = match role {
            Role::Managed => Claim::None,
            Role::External => Claim::Assumed(workspaces.open()),
        };
        Self { workspaces, claim: Mutex::new(claim) }
    }

    pub(crate) fn set_claim(&self, claim: WorkspaceClaim) {
        *locked(&self.claim) = Claim::Given(claim);
    }

    /// Whether the child has said which workspace it works in.
    pub(crate) fn is_given(&self) -> bool {
        matches!(*locked(&self.claim), Claim::Given(_))
    }

    pub(crate) fn workspaces(&self) -> Arc<[PathBuf]> {
        self.workspaces.open()
    }

    pub(crate) fn is_open(&self) -> bool {
        match &*locked(&self.claim) {
            Claim::None => true,
            Claim::Given(claim) => claim.holds(&self.workspaces.open()),
            Claim::Assumed(before) => {
                let open = self.workspaces.open();
                before.is_empty() == open.is_empty() && before.iter().all(|it| open.contains(it))
            }
        }
    }
}
