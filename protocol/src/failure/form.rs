//! The forms in which a failure is reported to a request: as a tool's result, or as a JSON-RPC
//! error.

use bytes::Bytes;
use serde_json::{Value, json};

use crate::mcp::method::CALL_TOOL;
use crate::wire::envelope::{self, Envelope};
use crate::wire::id::Id;
use crate::wire::message::{error_with, line, result};

/// The key, in a result's `_meta` or an error's `data`, that says whether a request may have run.
pub const DELIVERY: &str = "gangway/delivery";

/// Whether the app may have seen a request that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The app cannot have seen it.
    NotSent,
    /// It may have run.
    Unknown,
}

impl Delivery {
    /// The value on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotSent => "not_sent",
            Self::Unknown => "unknown",
        }
    }
}

/// The form in which a request expects to hear of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A `tools/call` up to 2025-11-25: a result with `isError`, so that the model reads it.
    ToolResult,
    /// A `tools/call` from 2026-07-28 on: the same, with `resultType`.
    ModernToolResult,
    /// Any other request: a JSON-RPC error.
    Error,
}

impl Form {
    /// The form for a request with this method.
    pub fn of(method: &str, modern: bool) -> Self {
        match (method, modern) {
            (CALL_TOOL, false) => Self::ToolResult,
            (CALL_TOOL, true) => Self::ModernToolResult,
            _ => Self::Error,
        }
    }
}

/// An error for a line whose id is unknown. JSON-RPC writes `"id":null`; MCP from 2025-11-25 on
/// leaves the id out.
pub fn anonymous_error(null_id: bool, code: i64, text: &str) -> Bytes {
    let id = if null_id { r#""id":null,"# } else { "" };
    let error = json!({"code": code, "message": text, "data": {DELIVERY: "not_sent"}});
    line(format_args!(r#"{id}"error":{error}"#))
}

/// The answer to a request that failed on the way.
pub fn answer(id: &Id, form: Form, code: i64, delivery: Delivery, text: &str) -> Bytes {
    marked_answer(id, form, code, json!({DELIVERY: delivery.as_str()}), text)
}

/// Like [`answer`], but the caller gives the whole `mark` object, which holds the delivery and any
/// other keys.
pub fn marked_answer(id: &Id, form: Form, code: i64, mark: Value, text: &str) -> Bytes {
    if form == Form::Error {
        return error_with(id, code, text, mark);
    }
    let mut body = tool_result(form, text);
    body["isError"] = true.into();
    body["_meta"] = mark;
    result(id, body)
}

/// A tool's result that holds one text.
pub fn tool_result(form: Form, text: &str) -> Value {
    let mut body = json!({"content": [{"type": "text", "text": text}]});
    if form == Form::ModernToolResult {
        body["resultType"] = "complete".into();
    }
    body
}

/// Says that a message is over the limit, as a clause for a longer sentence.
pub fn too_large(max_message: usize) -> String {
    format!(
        "it is too large, over the limit of {max_message} bytes (to raise that, set both \
         --max-message in the client's entry and the app's own message limit)"
    )
}

/// Whether this reply is a failure marked `not_sent`, in either form.
pub fn is_not_sent(reply: &[u8]) -> bool {
    let Ok(Envelope { fields, .. }) = Envelope::read(reply) else { return false };
    let in_result = fields.result.and_then(|result| envelope::member(result, "_meta"));
    let marks = in_result.or_else(|| envelope::member(fields.error?, "data"));
    let delivery = marks.and_then(|marks| envelope::string(envelope::member(marks, DELIVERY)?));
    delivery.as_deref() == Some(Delivery::NotSent.as_str())
}
