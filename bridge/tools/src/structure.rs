//! A tool's structured content, and the list of tools, on their way through rmcp.
//!
//! The content stays JSON text, since a tree of it could be a hundred times as large. rmcp's type
//! wants a value there, so it gets `{"json": TEXT}`, and the transport puts the text back as it
//! writes the line. A bare string would not do, because rmcp rewrites structured content that is no
//! object for a client before 2026-07-28.
//!
//! The list of tools stays text too, since a tree would sort the properties of its schemas, and a
//! model fills them in the order in which it reads them.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ListToolsResult, Tool};
use serde_json::{Map, Value, json};

const KEY: &str = "json";

/// Wraps valid JSON text in the value that carries it through rmcp.
pub(crate) fn wrap(json: &str) -> Value {
    // A message has to be one line. In valid JSON, a line break can only be white space.
    json!({KEY: json.replace(['\n', '\r'], " ")})
}

/// Takes the JSON text out of a result.
pub(crate) fn take(result: &mut CallToolResult) -> Option<String> {
    match result.structured_content.take()?.get_mut(KEY)?.take() {
        Value::String(json) => Some(json),
        _ => None,
    }
}

/// Wraps a JSON array of tools in a single placeholder tool, which carries it through rmcp.
pub(crate) fn wrap_tools(json: String) -> Vec<Tool> {
    vec![Tool::new("", "", Map::from_iter([(KEY.into(), json.into())]))]
}

/// Takes the JSON text out of a list, which is empty afterwards.
pub(crate) fn take_tools(result: &mut ListToolsResult) -> Option<String> {
    match Arc::unwrap_or_clone(result.tools.pop()?.input_schema).remove(KEY)? {
        Value::String(json) => Some(json),
        _ => None,
    }
}
