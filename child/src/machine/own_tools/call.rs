//! `gangway_call`, which calls a tool that is not listed.
//!
//! The call becomes a plain `tools/call` at once, so jobs, the gate and the approver see the true name.

use std::borrow::Cow;

use bytes::Bytes;
use gangway_protocol::failure::{self, Delivery};
use gangway_protocol::mcp;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{code, text};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{OwnTool, Parts, find};
use crate::machine::client::Client;
use crate::machine::fit::profile;
use crate::machine::request::Request;

pub(in crate::machine) const NAME: &str = mcp::CALL_ANY_TOOL;

const EXAMPLE: &str = r#"{"tool": "rename_layer", "arguments": {"name": "Sky"}}"#;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum BadCall {
    #[error("Nothing was run: \"tool\" must be the name of one tool, as in {EXAMPLE}.")]
    Tool,
    #[error("Nothing was run: \"arguments\" must be one JSON object, as in {EXAMPLE}.")]
    Arguments,
    #[error(
        "Nothing was run: \"{0:.100}\" is out of place. The tool's own arguments go inside \
         \"arguments\", as in {EXAMPLE}."
    )]
    Stray(String),
    #[error("Nothing was run: {0} is a tool of its own. Call it directly.")]
    Own(&'static str),
    #[error(
        "Nothing was run: there is no tool \"{0:.200}\" that you can call. Search with {find} for \
         the right name.",
        find = find::NAME
    )]
    NotOffered(String),
}

pub(super) fn describe(title: &str) -> Value {
    let description = format!(
        "Runs any tool of {title}, and returns its result. Get the tool's name and input schema \
         from {} first. The tool may change or delete things.",
        find::NAME,
    );
    json!({"name": NAME, "description": description, "inputSchema": input_schema()})
}

pub(super) fn input_schema() -> Value {
    let tool = format!("The tool's exact name, as {} gave it.", find::NAME);
    let properties = json!({
        "tool": {"type": "string", "description": tool},
        "arguments": {
            "type": "object",
            "additionalProperties": true,
            "description": "The tool's arguments, as its inputSchema describes them.",
        },
    });
    json!({"type": "object", "properties": properties, "required": ["tool"]})
}

pub(super) fn take_call(
    request: Request,
    envelope: &Envelope<'_>,
    parts: Parts<'_>,
) -> Option<Request> {
    unwrap(OwnTool::Call, request, envelope, parts)
}

/// Returns the plain call that a call of `wrapper` stands for, or refuses it.
pub(super) fn unwrap(
    wrapper: OwnTool,
    request: Request,
    envelope: &Envelope<'_>,
    Parts { client, tool_lists, .. }: Parts<'_>,
) -> Option<Request> {
    // A client keeps its model from calling tools that are not listed, or that are only for an MCP
    // Apps page. The client cannot see into a wrapped call, so the child does that check.
    let is_offered = |name: &str| {
        client.fit().tools.as_ref().is_none_or(|patterns| patterns.allows(name))
            && !tool_lists.last_read().get(name).is_some_and(mcp::is_app_only)
    };
    let plain = plain_call(envelope).and_then(|(name, line)| match OwnTool::named(&name) {
        Some(own) if own.is_wrapper() || wrapper == OwnTool::Look => Err(BadCall::Own(own.name())),
        None if !is_offered(&name) => Err(BadCall::NotOffered(name)),
        _ => Ok((name, line)),
    });
    match plain {
        Ok((name, line)) => Some(request.into_call_of(&name, line)),
        Err(error) => {
            refuse(&request, &error.to_string(), client);
            None
        }
    }
}

/// Answers a call that has not been sent, and will not be.
pub(in crate::machine) fn refuse(call: &Request, text: &str, client: &mut Client) {
    let line = failure::answer(&call.id, call.form, code::REFUSED, Delivery::NotSent, text);
    client.pass_reply(call, None, line);
}

/// Returns the name of the tool that a wrapped call names, and the line of the plain call.
/// Everything else in the line keeps its bytes.
fn plain_call(call: &Envelope<'_>) -> Result<(String, Bytes), BadCall> {
    let (mut tool, mut arguments) = (None, None);
    for member in call.fields.arguments.and_then(text::members).unwrap_or_default() {
        match &*member.key {
            // A repeated key is refused, since the client may have shown its user one value while
            // the app would get the other.
            "tool" if tool.is_some() => return Err(BadCall::Tool),
            "arguments" if arguments.is_some() => return Err(BadCall::Arguments),
            "tool" => tool = Some(member.value),
            "arguments" => arguments = Some(member.value),
            key if profile::ALL.iter().any(|client| client.adds.contains(&key)) => {}
            _ => return Err(BadCall::Stray(member.key)),
        }
    }
    let name = tool.and_then(envelope::string).filter(|it| !it.is_empty()).ok_or(BadCall::Tool)?;
    let params = call.fields.params.ok_or(BadCall::Tool)?;
    let plain = text::with_member(params, "arguments", &object(arguments)?);
    let plain = text::with_member(&plain, "name", &Value::from(&*name).to_string());
    let line = Bytes::from(text::replace(call.text, params, &plain));
    // Arguments that came as a string may nest deeper than a message can.
    Envelope::read(&line).map_err(|_| BadCall::Arguments)?;
    Ok((name.into(), line))
}

/// The wrapped call's `arguments` as the JSON text of an object. Models sometimes put that JSON in
/// a string, and write null or `""` for no arguments.
fn object(arguments: Option<&str>) -> Result<Cow<'_, str>, BadCall> {
    match arguments {
        None | Some("null" | r#""""#) => Ok("{}".into()),
        Some(raw) if raw.starts_with('{') => Ok(raw.into()),
        Some(raw) => {
            let json = envelope::string(raw).ok_or(BadCall::Arguments)?;
            let json = serde_json::from_str::<&RawValue>(&json).map_err(|_| BadCall::Arguments)?;
            // In valid JSON a line break can only stand between two tokens.
            let json = json.get().replace(['\n', '\r'], " ");
            json.starts_with('{').then(|| json.into()).ok_or(BadCall::Arguments)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_call_becomes_the_plain_one_or_says_what_is_wrong() {
        let line = |name: &str, arguments: &str| {
            let params =
                format!(r#"{{"name":"{name}","_meta":{{"a": 1}},"arguments":{arguments}}}"#);
            format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#)
        };
        let large = r#"{"n": 123456789012345678901234567890}"#;
        let deep = format!(
            r#"{{"tool":"a","arguments":"{{\"a\":{}{}}}"}}"#,
            "[".repeat(9999),
            "]".repeat(9999)
        );
        for (wrapped, expected) in [
            (&*format!(r#"{{"arguments":{large},"tool":"a"}}"#), Ok(large)),
            (r#"{"tool":"\u0061","wait_for_previous":true}"#, Ok("{}")),
            (r#"{"tool":"a","arguments":null}"#, Ok("{}")),
            (r#"{"tool":"a","arguments":" {\"b\":\n\"\\n\"}"}"#, Ok(r#"{"b": "\n"}"#)),
            (r#"{"tool":"a","arguments":"{},\"name\":\"b\""}"#, Err(BadCall::Arguments)),
            (r#"{"tool":"a","arguments":[1]}"#, Err(BadCall::Arguments)),
            (r#"{"tool":"a","arguments":"[1]"}"#, Err(BadCall::Arguments)),
            (r#"{"tool":"a","arguments":{},"arguments":{}}"#, Err(BadCall::Arguments)),
            (&deep, Err(BadCall::Arguments)),
            (r#"{"tool":"a","dry_run":true}"#, Err(BadCall::Stray("dry_run".into()))),
            (r#"{"tool":"a","tool":"b"}"#, Err(BadCall::Tool)),
            (r#"{"tool":5}"#, Err(BadCall::Tool)),
            ("null", Err(BadCall::Tool)),
        ] {
            let plain = plain_call(&Envelope::read(line(NAME, wrapped).as_bytes()).unwrap());
            let expected = expected.map(|arguments| ("a".into(), line("a", arguments).into()));
            assert_eq!(plain, expected, "{wrapped:.100}");
        }
    }
}
