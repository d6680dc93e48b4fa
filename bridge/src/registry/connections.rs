//! The table of open connections. Each change to it is an event.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::client_workspace::ClientWorkspace;
use super::connection::ConnectionState;
use super::events::EventBus;
use super::grant::GrantState;
use crate::model::event::Event;
use crate::model::status::{CallInfo, ClientInfo, ConnectionInfo};
use gangway_protocol::locked;

pub(crate) struct Connections {
    /// The open connections. The listener bounds their number.
    by_id: Mutex<BTreeMap<u64, Arc<ConnectionState>>>,
    next_id: AtomicU64,
    events: Arc<EventBus>,
}

impl Connections {
    pub(super) fn new(events: Arc<EventBus>) -> Self {
        Self { by_id: Mutex::default(), next_id: AtomicU64::new(1), events }
    }

    pub(crate) fn add(
        &self,
        grant: Arc<GrantState>,
        workspace: Arc<ClientWorkspace>,
    ) -> Arc<ConnectionState> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let connection = Arc::new(ConnectionState::new(id, grant, workspace));
        tracing::debug!("#{id} connected under grant {}", connection.grant().id());
        locked(&self.by_id).insert(id, connection.clone());
        self.events.emit(|| Event::Connected { connection: connection.info() });
        connection
    }

    pub(crate) fn identify(&self, connection: &ConnectionState, client: ClientInfo) {
        tracing::debug!("#{} is the client {:?}", connection.id(), client.name);
        connection.set_client(client);
        self.events.emit(|| Event::Identified { connection: connection.info() });
    }

    pub(crate) fn remove(&self, connection: &ConnectionState, reason: String) {
        locked(&self.by_id).remove(&connection.id());
        tracing::debug!("#{} ended: {reason}", connection.id());
        connection.mark_closed();
        self.events.emit(|| Event::Disconnected { connection: connection.info(), reason });
    }

    /// The open calls of all connections, oldest first.
    pub(super) fn calls(&self) -> Vec<CallInfo> {
        let mut calls: Vec<_> = locked(&self.by_id).values().flat_map(|it| it.calls()).collect();
        calls.sort_by_key(|call| call.call);
        calls
    }

    /// The open connections, oldest first.
    pub(super) fn list(&self) -> Vec<ConnectionInfo> {
        locked(&self.by_id).values().map(|connection| connection.info()).collect()
    }
}
