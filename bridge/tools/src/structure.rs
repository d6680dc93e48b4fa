//! A tool's structured content on its way through rmcp.
//!
//! The content stays JSON text, since a tree of it could be a hundred times as large. rmcp's type
//! wants a value there, so it gets `{"json": TEXT}`, and the transport puts the text back as it writes
//! the line. A bare string would not do, because rmcp rewrites structured content that is no object
//! for a client before 2026-07-28.

use rmcp::model::CallToolResult;
use serde_json::{Value, json};

const KEY: &str = "json";

/// The value that stands for this valid JSON.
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
