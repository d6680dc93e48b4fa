//! The keys of `_meta` that Gangway reads or writes.

use serde_json::{Map, Value};

use crate::wire::{json, text};

/// The `_meta` key for a request's revision.
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
/// The `_meta` key for the client's name and version.
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
/// The `_meta` key for the client's capabilities.
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
/// The `_meta` key for the server's name and version.
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
/// The `_meta` key that ties a message to a `subscriptions/listen` request.
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// The `_meta` key that ties a message to a task.
pub(crate) const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
/// The `_meta` key by which the result of `gangway_connect` says whether the link is up.
pub const CONNECTED: &str = "gangway/connected";
/// The `_meta` key by which that result lists the bad habits of the server.
pub const HABITS: &str = "gangway/habits";
/// The `_meta` key by which that result gives the reason why the app is busy.
pub const BUSY: &str = "gangway/busy";
/// The key by which a bridge names, in one word, why it has failed a call.
pub const CAUSE: &str = "gangway/cause";
/// The `_meta` key that names the job which an answer is about.
pub const JOB: &str = "gangway/job";
/// The `_meta` key that keeps a tool listed when the child replaces a long tool list by a search
/// tool.
pub const PINNED: &str = "gangway/pinned";

/// The part of a request's `_meta` that a request of Gangway's own must repeat to be served in
/// the same revision.
pub fn protocol_meta(meta: &str) -> Value {
    let copy = |key: &str| Some((key.to_owned(), text::to_value(json::member(meta, key)?)));
    let keys = [PROTOCOL_VERSION, CLIENT_INFO, CLIENT_CAPABILITIES];
    Value::Object(keys.into_iter().filter_map(copy).collect::<Map<_, _>>())
}
