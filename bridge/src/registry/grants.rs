//! The table of live grants.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use gangway_protocol::link::goodbye::{Goodbye, Reason};
use gangway_protocol::link::handshake::{Role, key_id};
use gangway_protocol::locked;

use super::approvals::Approvals;
use super::decisions::Decisions;
use super::grant::GrantState;
use super::rights_file::RightsFile;
use crate::model::error::Error;
use crate::model::rights::{GrantOptions, Permission};

pub(crate) struct Grants {
    has_approver: bool,
    file: Option<Arc<RightsFile>>,
    table: Mutex<Table>,
    /// Held from the reading of a client's saved mode until its grant is in the table.
    admission: Mutex<()>,
}

#[derive(Default)]
struct Table {
    by_key: HashMap<String, Arc<GrantState>>,
    last_id: u64,
    closed: bool,
}

impl Grants {
    pub(super) fn new(has_approver: bool, file: Option<RightsFile>) -> Self {
        Self {
            has_approver,
            file: file.map(Arc::new),
            table: Mutex::default(),
            admission: Mutex::default(),
        }
    }

    /// The decisions in the rights file, or `None` if the file cannot be used. A bridge without
    /// such a file has empty decisions.
    pub(super) fn saved(&self) -> Option<Decisions> {
        self.file.as_ref().map_or(Some(Decisions::default()), |file| file.read().ok())
    }

    pub(super) fn save(&self, decision: impl Fn(&mut Decisions) + Send + 'static) {
        if let Some(file) = &self.file {
            file.change(decision);
        }
    }

    pub(super) fn file_error(&self) -> Option<String> {
        self.file.as_ref()?.error()
    }

    /// The mode that the rights file puts in place of the app's `given` mode, or `None` if `given`
    /// stands. With a `client`, this is the mode of that client's own grant. Without one, it is the
    /// mode of the shared external grant.
    pub(super) fn restored_mode(
        &self,
        client: Option<&str>,
        given: Permission,
    ) -> Option<Permission> {
        let mode = match (self.saved(), client) {
            (Some(mut saved), Some(name)) => saved.client(name).permission?,
            (Some(saved), None) => saved.permission?,
            // The file cannot be used and may have held a stricter mode, so no write may run
            // without approval.
            (None, _) => (given == Permission::Auto).then_some(Permission::Confirm)?,
        };
        Some(self.check_permission(mode).unwrap_or(Permission::Observe))
    }

    #[cfg(feature = "embed")]
    pub(super) fn last_id(&self) -> u64 {
        locked(&self.table).last_id
    }

    pub(super) fn count_from(&self, last_id: u64) {
        locked(&self.table).last_id = last_id;
    }

    pub(super) fn check_permission(&self, permission: Permission) -> Result<Permission, Error> {
        match permission {
            Permission::Confirm if !self.has_approver => Err(Error::NoApprover),
            _ => Ok(permission),
        }
    }

    /// The mode that a grant with these options starts in.
    pub(super) fn permission_for(&self, options: &GrantOptions) -> Result<Permission, Error> {
        let default = if self.has_approver { Permission::Confirm } else { Permission::Auto };
        self.check_permission(options.permission.unwrap_or(default))
    }

    pub(super) fn add_managed(&self, options: GrantOptions) -> Result<Arc<GrantState>, Error> {
        self.insert(Role::Managed, options, Some)
    }

    /// Adds the grant whose token goes into the record.
    pub(super) fn add_shared(&self, options: GrantOptions) -> Result<Arc<GrantState>, Error> {
        let approvals = Approvals::lasting(self.file.clone());
        self.insert(Role::External, options, |grant| Some(grant.with_approvals(approvals)))
    }

    /// Adds the grant of one client that has connected under `shared`. Its token is never given
    /// out. Its mode comes from the rights file, else from the options, else from `shared`.
    pub(super) fn add_for_client(
        &self,
        shared: &GrantState,
        name: String,
        mut options: GrantOptions,
    ) -> Result<Arc<GrantState>, Error> {
        let _admission = self.hold_admissions();
        let given = options.permission.unwrap_or(Permission::Observe);
        options.permission = self.restored_mode(Some(&name), given).or(options.permission);
        let has_mode = options.permission.is_some();
        let adapt = |grant: GrantState| {
            if !has_mode {
                grant.set_permission(shared.permission());
            }
            (!shared.has_ended()).then(|| grant.for_client(name, shared))
        };
        self.insert(Role::External, options, adapt)
    }

    /// Keeps clients from getting grants until the guard is dropped. A change to both the rights
    /// file and the clients' grants needs this, or a new grant could miss both.
    pub(super) fn hold_admissions(&self) -> MutexGuard<'_, ()> {
        locked(&self.admission)
    }

    fn insert(
        &self,
        kind: Role,
        options: GrantOptions,
        adapt: impl FnOnce(GrantState) -> Option<GrantState>,
    ) -> Result<Arc<GrantState>, Error> {
        let permission = self.permission_for(&options)?;
        let mut table = locked(&self.table);
        table.last_id += 1;
        let grant = adapt(GrantState::new(table.last_id, kind, permission, options));
        let grant = Arc::new(grant.filter(|_| !table.closed).ok_or(Error::Closed)?);
        table.by_key.insert(key_id(grant.token()), grant.clone());
        Ok(grant)
    }

    /// The grant whose token has this key id.
    pub(crate) fn find(&self, key: &str) -> Option<Arc<GrantState>> {
        locked(&self.table).by_key.get(key).cloned()
    }

    /// All live grants, oldest first.
    pub(crate) fn all(&self) -> Vec<Arc<GrantState>> {
        let mut all: Vec<_> = locked(&self.table).by_key.values().cloned().collect();
        all.sort_by_key(|grant| grant.id());
        all
    }

    /// The grants that each belong to one external client.
    pub(crate) fn of_clients(&self) -> Vec<Arc<GrantState>> {
        self.all().into_iter().filter(|grant| grant.client().is_some()).collect()
    }

    /// Ends a grant. Its children are told `why`.
    pub(super) fn revoke(&self, grant: &GrantState, why: &str) {
        locked(&self.table).by_key.remove(&key_id(grant.token()));
        grant.end(Goodbye::new(Reason::Revoked, why));
    }

    /// Ends every grant, and refuses new ones.
    pub(super) fn close(&self, goodbye: &Goodbye) {
        let mut table = locked(&self.table);
        table.closed = true;
        for (_, grant) in table.by_key.drain() {
            grant.end(goodbye.clone());
        }
    }
}
