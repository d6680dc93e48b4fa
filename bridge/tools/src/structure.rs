//! A tool's structured content on its way through rmcp.
//!
//! It stays text, since a tree could be a hundred times that. The text lies in an object, because
//! rmcp rewrites any other structured content for a client before 2026-07-28.

use rmcp::model::CallToolResult;
use serde_json::{Value, json};

const KEY: &str = "json";

/// The value that stands for this valid JSON.
pub(crate) fn wrap(json: &str) -> Value {
    // In valid JSON, a line break can only be white space.
    json!({KEY: json.replace(['\n', '\r'], " ")})
}

/// Takes the JSON text out of a result.
pub(crate) fn take(result: &mut CallToolResult) -> Option<String> {
    match result.structured_content.take()?.get_mut(KEY)?.take() {
        Value::String(json) => Some(json),
        _ => None,
    }
}
