//! Snapshots of the bridge, its grants and its connections.

use std::time::{SystemTime, UNIX_EPOCH};

use gangway_protocol::link::handshake::Role;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::rights::Permission;

/// The bridge at one moment, for a settings screen.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// The external grant, while external access is on.
    pub external: Option<GrantInfo>,
    /// The grant of each external client, oldest first, where the app chooses one for each name.
    pub external_clients: Vec<GrantInfo>,
    /// The names of the external clients whose own grant was revoked, and that stay refused.
    pub revoked_clients: Vec<String>,
    /// The grants for managed children, oldest first.
    pub grants: Vec<GrantInfo>,
    /// Who is connected, oldest first.
    pub connections: Vec<ConnectionInfo>,
    /// The calls that wait or run, oldest first.
    pub calls: Vec<CallInfo>,
    /// Why the rights file cannot be read or saved, if that is so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rights_error: Option<String>,
}

/// A tool call that has not ended.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallInfo {
    /// Unique within the bridge.
    pub call: u64,
    /// When it arrived.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
    /// The id of its connection.
    pub connection: u64,
    /// The id of its grant.
    pub grant: u64,
    /// What the client calls itself.
    pub client: Option<ClientInfo>,
    /// The tool's name.
    pub tool: String,
    /// How far it has come.
    pub state: CallState,
}

/// Where a call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallState {
    /// The gate holds it, as for an approval.
    Waiting,
    /// The app's server has it.
    Running,
}

/// A grant at one moment, without its token.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GrantInfo {
    /// Unique within the bridge.
    pub id: u64,
    /// Whether it is for a managed child or for external access.
    #[cfg_attr(feature = "embed", schemars(with = "String", extend("enum" = ["managed", "external"])))]
    pub kind: Role,
    /// The permission mode.
    pub permission: Permission,
    /// The allow-list, if it has one.
    pub allow_tools: Option<Vec<String>>,
    /// The app's context.
    pub context: Value,
    /// The name of the external client whose own grant it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The answers of "always" that hold under it.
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

/// A connection at one moment.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConnectionInfo {
    /// Unique within the bridge.
    pub id: u64,
    /// The grant that it was made under.
    pub grant: GrantInfo,
    /// The client, once it has given its name.
    pub client: Option<ClientInfo>,
    /// When it was made.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
}

/// What an MCP client says of itself. Nothing verifies it, so it tells only honest clients apart.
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

/// JSON gives a time as milliseconds since 1970.
pub(super) fn epoch_milliseconds<S: Serializer>(
    time: &SystemTime,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(time.duration_since(UNIX_EPOCH).map_or(0, |t| t.as_millis() as u64))
}
