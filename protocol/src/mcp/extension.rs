//! What Gangway has to know of MCP's extensions.

use serde_json::{Value, json};

use crate::wire::{json, text};

/// The name of the extension for tasks, from 2026-07-28 on.
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// The name of MCP Apps, by which a tool brings a page for the client to show.
const APPS_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// The capabilities of a client that has MCP Apps and nothing else.
pub fn app_capabilities() -> Value {
    json!({"extensions": {APPS_EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}}})
}

/// Whether a client with these capabilities has MCP Apps.
pub fn has_apps(capabilities: &Value) -> bool {
    capabilities["extensions"][APPS_EXTENSION].is_object()
}

/// Whether the JSON of a tool names a page of MCP Apps.
pub fn has_page(tool: &str) -> bool {
    let at = |path: &[&str]| path.iter().try_fold(tool, |object, key| json::member(object, key));
    let uri = at(&["_meta", "ui", "resourceUri"]).or_else(|| at(&["_meta", "ui/resourceUri"]));
    uri.is_some_and(|uri| uri.starts_with('"'))
}

/// Whether the JSON of a tool says that only its page may call it, and no model.
pub fn is_app_only(tool: &str) -> bool {
    let visibility = ["_meta", "ui", "visibility"].into_iter().try_fold(tool, json::member);
    let is_model = |item: &&str| json::string(item).as_deref() == Some("model");
    visibility.and_then(text::items).is_some_and(|all| !all.iter().any(is_model))
}
