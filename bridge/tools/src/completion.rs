//! The app's suggestions for an argument of a prompt or a template.

use serde_json::{Value, json};

/// The name under which an app declares that it completes every prompt and template.
pub(crate) const EVERY: &str = "*";

/// How many values MCP allows in one result.
const MAX_VALUES: usize = 100;

/// Makes MCP's result from the app's reply, which is an array of strings, MCP's `completion`
/// object, or `null` for no suggestions.
pub(crate) fn result(given: Value) -> Value {
    let mut completion = match given {
        Value::Null => json!({"values": []}),
        Value::Object(_) => given,
        values => json!({"values": values}),
    };
    if let Some(values) = completion["values"].as_array_mut().filter(|it| it.len() > MAX_VALUES) {
        let total = values.len();
        values.truncate(MAX_VALUES);
        completion["total"] = completion["total"].as_u64().unwrap_or(total as u64).into();
        completion["hasMore"] = true.into();
    }
    json!({"completion": completion})
}
