//! Builds and inspects JSON-RPC messages.

use gangway_protocol::mcp;
use serde_json::{Value, json};

/// The two ways in which an MCP client speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// 2025-11-25, opened by `initialize`.
    Legacy,
    /// 2026-07-28, with `_meta` on each request.
    Modern,
}

impl Era {
    /// Both eras.
    pub const BOTH: [Self; 2] = [Self::Legacy, Self::Modern];

    /// A request in this era.
    pub fn request(self, id: impl Into<Value>, method: &str, mut params: Value) -> Value {
        if self == Self::Modern {
            params["_meta"][mcp::PROTOCOL_VERSION] = mcp::FIRST_MODERN.into();
            params["_meta"][mcp::CLIENT_CAPABILITIES] = json!({});
            params["_meta"][mcp::CLIENT_INFO] = json!({"name": "test", "version": "1"});
        }
        request(id, method, params)
    }

    /// A `tools/call` in this era.
    pub fn call(self, id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
        self.request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

/// A request with no protocol `_meta`.
pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

/// A `tools/call` with no protocol `_meta`.
pub fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    Era::Legacy.call(id, tool, arguments)
}

/// An `initialize` for this revision.
pub fn initialize(id: impl Into<Value>, revision: &str) -> Value {
    let info = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info});
    request(id, "initialize", params)
}

/// A notification.
pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

/// A cancellation.
pub fn cancel(id: impl Into<Value>) -> Value {
    notification("notifications/cancelled", json!({"requestId": id.into()}))
}

/// The successful reply to `request`.
pub fn reply(request: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

/// A tool's result that holds one text.
pub fn content(text: impl Into<String>) -> Value {
    json!({"content": [{"type": "text", "text": text.into()}]})
}

/// The text of a tool's result, or the message of an error.
#[track_caller]
pub fn text(reply: &Value) -> &str {
    let text =
        reply["result"]["content"][0]["text"].as_str().or(reply["error"]["message"].as_str());
    text.unwrap_or_else(|| panic!("no text in {reply}"))
}

/// The delivery that a failure reports, or `None` if the reply is not one of Gangway's failures.
pub fn delivery(reply: &Value) -> Option<&str> {
    let key = "gangway/delivery";
    reply["result"]["_meta"][key].as_str().or(reply["error"]["data"][key].as_str())
}

/// The id of the job that a reply is about. Only the child's own replies, such as "still running",
/// name a job. The job's result does not.
pub fn job_of(reply: &Value) -> Option<&str> {
    reply["result"]["_meta"]["gangway/job"].as_str()
}

/// The names in a list result, such as `names(&reply, "tools")`.
#[track_caller]
pub fn names<'a>(reply: &'a Value, key: &str) -> Vec<&'a str> {
    let items = reply["result"][key].as_array().unwrap_or_else(|| panic!("no {key} in {reply}"));
    items.iter().map(|item| item["name"].as_str().unwrap()).collect()
}

/// The names of the tools in the first page of a list, without `gangway_job`, which has to be there.
#[track_caller]
pub fn tools_but_job(reply: &Value) -> Vec<&str> {
    let mut tools = names(reply, "tools");
    assert_eq!(tools.pop(), Some("gangway_job"), "{reply:.300}");
    tools
}

/// Asserts that a wait has ended with "still running", which is no error, and that its text holds
/// `words`.
#[track_caller]
pub fn assert_still_running(reply: &Value, words: &str) {
    assert!(job_of(reply).is_some() && reply["result"].get("isError").is_none(), "{reply}");
    assert!(text(reply).contains("still running") && text(reply).contains(words), "{reply}");
}

/// Asserts that a reply is a failure of Gangway's with this delivery, whose text holds `words`.
#[track_caller]
pub fn assert_fails(reply: &Value, expected_delivery: &str, words: &str) {
    assert_eq!(delivery(reply), Some(expected_delivery), "{reply}");
    assert!(text(reply).contains(words), "expected {words:?} in {reply}");
    assert!(reply["result"]["isError"] == true || reply["error"].is_object(), "{reply}");
}
