//! The headers in which a request from 2026-07-28 on repeats parts of its body.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::envelope::{self, Envelope, Kind};
use gangway_protocol::wire::text;
use hyper::header::{HeaderName, HeaderValue};
use serde_json::Value;

pub(super) type Header = (HeaderName, HeaderValue);

pub(super) const REVISION: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// The keyword by which a tool's schema asks for an argument to be repeated in a header.
const KEYWORD: &str = "x-mcp-header";

/// How many tools with such arguments are remembered. When one more comes, all are forgotten.
const MAX_TOOLS: usize = 10_000;

/// The arguments that each tool wants repeated in headers, as the app's tool lists have said.
#[derive(Default)]
pub(super) struct Mirrors(HashMap<String, Vec<Mirror>>);

struct Mirror {
    /// The keys that lead to the argument.
    path: Vec<String>,
    header: HeaderName,
}

impl Mirrors {
    /// Notes a page of tools. If a tool breaks the keyword's rules, a client has to leave it out,
    /// and this returns the reply without it.
    pub(super) fn learn(&mut self, reply: &Envelope<'_>) -> Option<String> {
        let array = envelope::member(reply.fields.result?, "tools")?;
        let all = text::items(array)?;
        let kept: Vec<_> = all.iter().copied().filter(|tool| self.learn_tool(tool)).collect();
        let without = || text::replace(reply.text, array, &format!("[{}]", kept.join(",")));
        (kept.len() < all.len()).then(without)
    }

    /// Returns whether the tool is valid.
    fn learn_tool(&mut self, tool: &str) -> bool {
        let Some(name) = envelope::member(tool, "name").and_then(envelope::string) else {
            return true;
        };
        self.0.remove(&*name);
        let Some(schema) = envelope::member(tool, "inputSchema").filter(|it| it.contains(KEYWORD))
        else {
            return true;
        };
        let Some(mirrors) = read_schema(&text::to_value(schema)) else {
            tracing::warn!("left out the tool {name:?}, whose {KEYWORD} is not valid");
            return false;
        };
        if self.0.len() == MAX_TOOLS {
            self.0.clear();
        }
        self.0.insert(name.into_owned(), mirrors);
        true
    }

    pub(super) fn headers(&self, request: &Envelope<'_>) -> Vec<Header> {
        let (Kind::Request(_, name) | Kind::Notification(name)) = &request.kind else {
            return Vec::new();
        };
        let fields = &request.fields;
        let subject = subject_key(name).and_then(|key| envelope::member(fields.params?, key));
        let subject = subject.and_then(envelope::string);
        let mut values = vec![
            (REVISION, fields.protocol_version.and_then(as_text)),
            (HeaderName::from_static("mcp-method"), Some(name.to_string())),
            (HeaderName::from_static("mcp-name"), subject.as_deref().map(String::from)),
        ];
        let tool = subject.filter(|_| name == method::CALL_TOOL);
        for Mirror { path, header } in tool.and_then(|it| self.0.get(&*it)).into_iter().flatten() {
            let step = |object, key: &String| envelope::member(object, key);
            let argument = fields.arguments.and_then(|all| path.iter().try_fold(all, step));
            values.push((header.clone(), argument.and_then(as_text)));
        }
        values.into_iter().filter_map(|(header, text)| Some((header, encode(&text?)?))).collect()
    }
}

/// The member of `params` that `Mcp-Name` repeats.
fn subject_key(name: &str) -> Option<&'static str> {
    match name {
        method::CALL_TOOL | "prompts/get" => Some("name"),
        "events/poll" | "events/stream" | "events/subscribe" | "events/unsubscribe" => Some("name"),
        "resources/read" => Some("uri"),
        method::GET_TASK | method::CANCEL_TASK | "tasks/update" => Some("taskId"),
        _ => None,
    }
}

/// The arguments that a tool's schema wants repeated in headers, or `None` if it misuses the
/// keyword.
fn read_schema(schema: &Value) -> Option<Vec<Mirror>> {
    let mut mirrors = Vec::new();
    collect(schema, &mut Vec::new(), &mut mirrors)?;
    let headers: HashSet<_> = mirrors.iter().map(|mirror| &mirror.header).collect();
    (headers.len() == count_uses(schema)).then_some(mirrors)
}

/// Collects the uses of the keyword that are reached through `properties` alone, which are the only
/// valid ones.
fn collect(schema: &Value, path: &mut Vec<String>, mirrors: &mut Vec<Mirror>) -> Option<()> {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        path.push(key.clone());
        if let Some(name) = property.get(KEYWORD) {
            let name = name.as_str().filter(|name| !name.is_empty())?;
            if !is_mirrorable(&property["type"]) {
                return None;
            }
            let header = format!("mcp-param-{name}").parse().ok()?;
            mirrors.push(Mirror { path: path.clone(), header });
        }
        collect(property, path, mirrors)?;
        path.pop();
    }
    Some(())
}

/// Whether a `type` is a string, an integer or a boolean. In a list, it may also allow `null`.
fn is_mirrorable(kind: &Value) -> bool {
    let is_plain = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    match kind.as_array() {
        Some(all) => all.iter().any(is_plain) && all.iter().all(|it| is_plain(it) || it == "null"),
        None => is_plain(kind),
    }
}

/// Counts the uses of the keyword anywhere in a schema. A property that has the keyword as its name
/// does not count, and nor does sample data.
fn count_uses(value: &Value) -> usize {
    let in_member = |(key, member): (&String, &Value)| match key.as_str() {
        KEYWORD if !member.is_object() => 1,
        "default" | "examples" | "const" | "enum" if member.get(KEYWORD).is_none() => 0,
        _ => count_uses(member),
    };
    match value {
        Value::Object(members) => members.iter().map(in_member).sum(),
        Value::Array(items) => items.iter().map(count_uses).sum(),
        _ => 0,
    }
}

/// The text for a header, from the JSON text of a string, a number or a boolean.
fn as_text(json: &str) -> Option<String> {
    match json.as_bytes().first()? {
        b'"' => envelope::string(json).map(String::from),
        b'n' | b'{' | b'[' => None,
        // The digits are copied, since a float would round an integer beyond 2^53.
        _ if !json.contains(['e', 'E']) => {
            let whole = json.split_once('.').filter(|(_, rest)| rest.bytes().all(|it| it == b'0'));
            Some(whole.map_or(json, |(digits, _)| digits).to_owned())
        }
        _ => Some(json.parse().map_or_else(|_| json.to_owned(), |number: f64| number.to_string())),
    }
}

fn encode(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && !text.is_empty()
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    match is_plain {
        true => text.parse().ok(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)).parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_encoded_as_in_the_specifications_examples() {
        for (text, value) in [
            ("us-west1", "us-west1"),
            ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
            ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
        ] {
            assert_eq!(encode(text).unwrap(), value);
        }
    }

    #[test]
    fn a_misused_keyword_makes_the_tool_invalid() {
        let marked = |kind: &str, name: &str| json!({"type": kind, KEYWORD: name});
        let nested = json!({"a": {"properties": {"b": marked("integer", "B")}}, KEYWORD: {}});
        assert_eq!(read_schema(&json!({"properties": nested})).unwrap()[0].path, ["a", "b"]);
        for properties in [
            json!({"a": marked("string", "")}),
            json!({"a": marked("string", "A b")}),
            json!({"a": marked("number", "A")}),
            json!({"a": marked("null", "A")}),
            json!({"a": {KEYWORD: "A"}}),
            json!({"a": {"type": ["string", "object"], KEYWORD: "A"}}),
            json!({"a": marked("string", "A"), "b": marked("string", "a")}),
            json!({"a": {"items": marked("string", "A")}}),
        ] {
            assert!(read_schema(&json!({"properties": properties})).is_none(), "{properties}");
        }
    }
}
