//! Snapshots of the bridge, its grants and its connections.

use std::time::{SystemTime, UNIX_EPOCH};

use gangway_protocol::link::handshake::Role;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::rights::Permission;

/// A snapshot of the bridge's grants, connections and calls, as a settings screen would show them.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// The external grant, while external access is on.
    pub external: Option<GrantInfo>,
    /// Each external client's own grant, oldest first. This is empty unless the app chooses a grant
    /// for each client by its name.
    pub external_clients: Vec<GrantInfo>,
    /// The names of the external clients whose own grant was revoked, and that stay refused.
    pub revoked_clients: Vec<String>,
    /// The grants that the app has made for its own agents, oldest first.
    pub grants: Vec<GrantInfo>,
    /// The open connections, oldest first.
    pub connections: Vec<ConnectionInfo>,
    /// The calls that wait or run, oldest first.
    pub calls: Vec<CallInfo>,
    /// Why the rights file cannot be read or saved, if it cannot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rights_error: Option<String>,
}

/// A tool call that has not ended.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallInfo {
    /// The call's id, which is unique within the bridge.
    pub call: u64,
    /// When the call arrived.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
    /// The id of the call's connection.
    pub connection: u64,
    /// The id of the grant under which the call was made.
    pub grant: u64,
    /// The name and version that the client gives for itself.
    pub client: Option<ClientInfo>,
    /// The tool's name.
    pub tool: String,
    /// Whether the call is waiting or running.
    pub state: CallState,
}

/// Whether a call is waiting or running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallState {
    /// The bridge is holding the call back, for example until the app approves it.
    Waiting,
    /// The bridge has passed the call on to the app's server.
    Running,
}

/// A snapshot of a grant, without its token.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GrantInfo {
    /// The grant's id, which is unique within the bridge.
    pub id: u64,
    /// Whether the grant is for the app's own agent (`managed`) or for clients that the app did not
    /// start (`external`).
    #[cfg_attr(feature = "embed", schemars(with = "String", extend("enum" = ["managed", "external"])))]
    pub kind: Role,
    /// The permission mode.
    pub permission: Permission,
    /// The patterns of the grant's allow-list, if it has one.
    pub allow_tools: Option<Vec<String>>,
    /// The value that the app attached to the grant as its context.
    pub context: Value,
    /// The name of the external client, if this is one client's own grant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The approver's answers of "always" that hold under this grant.
    pub approvals: Vec<ApprovalInfo>,
}

/// An answer of "always": this client may run this tool without a prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ApprovalInfo {
    /// The tool's name.
    pub tool: String,
    /// The client's name, which is empty if it gave none.
    pub client: String,
}

/// A snapshot of a connection.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConnectionInfo {
    /// The connection's id, which is unique within the bridge.
    pub id: u64,
    /// The grant under which the client connected.
    pub grant: GrantInfo,
    /// The client, once it has given its name.
    pub client: Option<ClientInfo>,
    /// When the client connected.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
}

/// The name and version that an MCP client gives for itself. Nothing verifies them, so they tell
/// only honest clients apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct ClientInfo {
    /// The client's name.
    pub name: String,
    /// The client's version.
    pub version: String,
}

/// Serialises a time as milliseconds since 1970.
pub(super) fn epoch_milliseconds<S: Serializer>(
    time: &SystemTime,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.duration_since(UNIX_EPOCH).map_or(0, |t| t.as_millis() as u64))
}
