//! The grants of external clients, for an app that chooses a grant for each client by its name.

use std::collections::{BTreeSet, HashMap};
use std::pin::Pin;
use std::sync::{Arc, Mutex};

use tokio::sync::Mutex as Turn;

use super::grant::GrantState;
use super::grants::Grants;
use crate::model::rights::GrantOptions;
use crate::model::status::ClientInfo;
use gangway_protocol::locked;

/// How many external clients with different names there can be. A child can claim any name, so the
/// number needs a bound.
const MAX_CLIENTS: usize = 256;

type Choice = Pin<Box<dyn Future<Output = Option<GrantOptions>> + Send>>;
pub(crate) type Chooser = Arc<dyn Fn(ClientInfo) -> Choice + Send + Sync>;

pub(crate) struct Clients {
    choose: Chooser,
    /// One lock for each name that is being decided on, so that the app is asked only once.
    turns: Mutex<HashMap<String, Arc<Turn<()>>>>,
    /// The names whose grant the app has revoked. They count towards `MAX_CLIENTS`.
    revoked: Mutex<BTreeSet<String>>,
}

/// Why a client gets no grant. `Display` gives a clause.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unwelcome {
    #[error("the app does not accept the client {0:?}")]
    Refused(String),
    #[error(
        "the app has revoked the access of the client {0:?}; the user can allow it again there"
    )]
    Revoked(String),
    #[error("the app failed to decide on the rights of the client {0:?}")]
    Failed(String),
    #[error("the app has not decided in time on the rights of the client {0:?}")]
    Undecided(String),
    #[error("the app has {MAX_CLIENTS} external clients with different names already")]
    TooMany,
}

impl Clients {
    pub(super) fn new(choose: Chooser) -> Self {
        Self { choose, turns: Mutex::default(), revoked: Mutex::default() }
    }

    /// Marks a client as revoked. Call this before the client's grant ends, or the client could
    /// reconnect and get a new grant.
    pub(super) fn revoke(&self, name: &str) {
        locked(&self.revoked).insert(name.into());
    }

    /// Takes the revoked clients from the rights file, which another instance may have changed.
    pub(super) fn reload_revoked(&self, grants: &Grants) {
        // The lock is held during the read, so that a client which the app lets back meanwhile is
        // not marked again from the older content.
        let mut revoked = locked(&self.revoked);
        let saved = grants.saved().unwrap_or_default().clients;
        revoked.extend(saved.into_iter().filter(|(_, it)| it.revoked).map(|(name, _)| name));
    }

    pub(super) fn revoked(&self) -> Vec<String> {
        locked(&self.revoked).iter().cloned().collect()
    }

    pub(super) fn forget(&self, name: &str) {
        locked(&self.revoked).remove(name);
    }

    pub(super) fn forget_revoked(&self) {
        locked(&self.revoked).clear();
    }

    /// The grant of a client that has connected under the external grant `shared`.
    pub(crate) async fn grant_for(
        &self,
        client: ClientInfo,
        shared: &GrantState,
        grants: &Grants,
    ) -> Result<Arc<GrantState>, Unwelcome> {
        let name = client.name.clone();
        let turn = {
            let mut turns = locked(&self.turns);
            turns.retain(|_, turn| Arc::strong_count(turn) > 1);
            turns.entry(name.clone()).or_default().clone()
        };
        let _turn = turn.lock().await;
        let known = grants.of_clients();
        if let Some(grant) = known.iter().find(|grant| grant.client() == Some(&name)) {
            return Ok(grant.clone());
        }
        self.reload_revoked(grants);
        if locked(&self.revoked).contains(&name) {
            return Err(Unwelcome::Revoked(name));
        } else if known.len() + locked(&self.revoked).len() >= MAX_CLIENTS {
            return Err(Unwelcome::TooMany);
        }
        // The app's function runs in a task of its own, so that the client gets an error if the
        // function panics.
        let choose = self.choose.clone();
        let mut choice = tokio::task::JoinSet::new();
        choice.spawn(async move { choose(client).await });
        let options = match choice.join_next().await {
            Some(Ok(options)) => options.ok_or_else(|| Unwelcome::Refused(name.clone()))?,
            _ => return Err(Unwelcome::Failed(name)),
        };
        grants.add_for_client(shared, name.clone(), options).map_err(|error| {
            tracing::warn!("cannot make a grant for the client {name:?}: {error}");
            Unwelcome::Failed(name)
        })
    }
}
