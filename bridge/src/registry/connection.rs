//! What the app's handle on a connection shares with the task that relays it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use super::client_workspace::ClientWorkspace;
use super::grant::GrantState;
use crate::history::line::Arguments;
use crate::model::status::{CallInfo, CallState, ClientInfo, ConnectionInfo};
use crate::stray::shown::Shown;
use gangway_protocol::locked;

pub(crate) struct ConnectionState {
    id: u64,
    grant: Arc<GrantState>,
    since: SystemTime,
    client: Mutex<Option<ClientInfo>>,
    workspace: Arc<ClientWorkspace>,
    /// The connection's calls that have not ended, by their id. The gate bounds their number.
    calls: Mutex<BTreeMap<u64, OpenCall>>,
    /// The reason that the app gave when it closed the connection.
    close_reason: Mutex<Option<String>>,
    /// The channel on which the server sends whole messages, until the relay has taken it.
    messages: Mutex<Option<mpsc::Receiver<Bytes>>>,
    closed: CancellationToken,
    shown: Shown,
}

struct OpenCall {
    tool: String,
    since: SystemTime,
    state: CallState,
    arguments: Option<Arguments>,
}

impl ConnectionState {
    pub(super) fn new(id: u64, grant: Arc<GrantState>, workspace: Arc<ClientWorkspace>) -> Self {
        let (client, calls, close_reason, messages, closed, shown) = Default::default();
        Self {
            id,
            grant,
            since: SystemTime::now(),
            client,
            workspace,
            calls,
            close_reason,
            messages,
            closed,
            shown,
        }
    }

    pub(crate) fn workspace(&self) -> &ClientWorkspace {
        &self.workspace
    }

    /// What the sifter has learned about the way that this connection's server logs.
    pub(crate) fn shown(&self) -> &Shown {
        &self.shown
    }

    pub(crate) fn add_call(&self, call: u64, tool: String, arguments: Option<Arguments>) {
        let open =
            OpenCall { tool, since: SystemTime::now(), state: CallState::Waiting, arguments };
        locked(&self.calls).insert(call, open);
    }

    pub(crate) fn move_call(&self, call: u64, to: CallState) {
        if let Some(open) = locked(&self.calls).get_mut(&call) {
            open.state = to;
        }
    }

    /// Removes a call. Returns its tool, when it arrived, and its arguments if those were kept.
    pub(crate) fn remove_call(&self, call: u64) -> Option<(String, SystemTime, Option<Arguments>)> {
        locked(&self.calls).remove(&call).map(|open| (open.tool, open.since, open.arguments))
    }

    pub(crate) fn call(&self, call: u64) -> Option<CallInfo> {
        locked(&self.calls).get(&call).map(|open| self.describe(call, open))
    }

    pub(super) fn calls(&self) -> Vec<CallInfo> {
        locked(&self.calls).iter().map(|(call, open)| self.describe(*call, open)).collect()
    }

    fn describe(&self, call: u64, OpenCall { tool, since, state, .. }: &OpenCall) -> CallInfo {
        let (connection, grant, client) = (self.id, self.grant.id(), self.client());
        CallInfo {
            call,
            since: *since,
            connection,
            grant,
            client,
            tool: tool.clone(),
            state: *state,
        }
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn grant(&self) -> &GrantState {
        &self.grant
    }

    pub(crate) fn info(&self) -> ConnectionInfo {
        let (grant, client) = (self.grant.info(), self.client());
        ConnectionInfo { id: self.id, grant, client, since: self.since }
    }

    pub(crate) fn client(&self) -> Option<ClientInfo> {
        locked(&self.client).clone()
    }

    pub(super) fn set_client(&self, client: ClientInfo) {
        *locked(&self.client) = Some(client);
    }

    pub(crate) fn set_close_reason(&self, why: String) {
        *locked(&self.close_reason) = Some(why);
    }

    pub(crate) fn take_close_reason(&self) -> Option<String> {
        locked(&self.close_reason).take()
    }

    /// Leaves the relay a channel to go on with once the server's byte stream has ended.
    #[cfg(feature = "embed")]
    pub(crate) fn set_messages(&self, messages: mpsc::Receiver<Bytes>) {
        *locked(&self.messages) = Some(messages);
    }

    pub(crate) fn take_messages(&self) -> Option<mpsc::Receiver<Bytes>> {
        locked(&self.messages).take()
    }

    /// Resolves when the link has ended.
    pub(crate) fn closed(&self) -> WaitForCancellationFutureOwned {
        self.closed.clone().cancelled_owned()
    }

    pub(super) fn mark_closed(&self) {
        self.closed.cancel();
    }
}
