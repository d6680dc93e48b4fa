//! The names of the MCP methods that Gangway acts on. Any other method passes through unread.

// Each constant is named after its method.
#![allow(missing_docs)]

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const PING: &str = "ping";
pub const CALL_TOOL: &str = "tools/call";
pub const LIST_TOOLS: &str = "tools/list";
pub const LIST_PROMPTS: &str = "prompts/list";
pub const LIST_RESOURCES: &str = "resources/list";
pub const LIST_TEMPLATES: &str = "resources/templates/list";
pub const SUBSCRIBE: &str = "resources/subscribe";
pub const UNSUBSCRIBE: &str = "resources/unsubscribe";
pub const RESOURCE_UPDATED: &str = "notifications/resources/updated";
pub const SET_LEVEL: &str = "logging/setLevel";
pub const LISTEN: &str = "subscriptions/listen";

pub const LIST_ROOTS: &str = "roots/list";

pub const GET_TASK: &str = "tasks/get";
pub const GET_TASK_RESULT: &str = "tasks/result";
pub const CANCEL_TASK: &str = "tasks/cancel";

pub const INITIALIZED: &str = "notifications/initialized";
pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";
pub const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
/// A task's status, under 2025-11-25 and in the later extension.
pub const TASK_STATUS: [&str; 2] = ["notifications/tasks/status", "notifications/tasks"];
pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
pub const TOOLS_CHANGED: &str = "notifications/tools/list_changed";
pub const PROMPTS_CHANGED: &str = "notifications/prompts/list_changed";
pub const RESOURCES_CHANGED: &str = "notifications/resources/list_changed";

/// Whether a method belongs to Gangway. Neither the client nor the app may send or see one.
pub fn is_reserved(method: &str) -> bool {
    method.starts_with("gangway/")
}

/// Whether only a client sends this method.
pub fn is_client_only(method: &str) -> bool {
    const STARTS: [&str; 10] = [
        "completion/",
        INITIALIZE,
        "logging/",
        INITIALIZED,
        "notifications/roots/",
        "prompts/",
        "resources/",
        "server/",
        "subscriptions/",
        "tools/",
    ];
    STARTS.iter().any(|start| method.starts_with(start))
}
