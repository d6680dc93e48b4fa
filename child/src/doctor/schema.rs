//! Finds the tool definitions that clients reject. No I/O.
//!
//! A failure breaks the schema of MCP, so an SDK refuses the whole list. A warning is valid MCP
//! that some client or model API refuses.

use std::collections::HashSet;

use gangway_protocol::Name;
use serde_json::Value;

use super::report::Status;

/// The limit of the common model APIs. Clients put `mcp__<app>__` before a tool's name.
const MAX_NAME: usize = 64;

pub(super) struct Flaw {
    pub(super) status: Status,
    pub(super) detail: String,
    /// What follows "The app's author has to".
    pub(super) remedy: &'static str,
}

pub(super) fn flaws(app: &Name, tools: &[Value]) -> Vec<Flaw> {
    let (mut flaws, mut seen) = (Vec::new(), HashSet::new());
    for tool in tools {
        let mut flag = |status, cause: &str, remedy| {
            flaws.push(Flaw { status, detail: format!("tool {}: {cause}", tool["name"]), remedy });
        };
        let name = tool["name"].as_str().unwrap_or_default();
        if name.is_empty() {
            flag(Status::Fail, "it has no name", "name it");
        } else if !seen.insert(name) {
            flag(Status::Warn, "it is listed twice", "give each tool its own name");
        } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            let cause = "some clients reject the characters in its name";
            flag(Status::Warn, cause, "use only letters, digits, _ and -");
        } else if format!("mcp__{app}__{name}").len() > MAX_NAME {
            let cause = "with a client's prefix, its name is longer than 64 characters";
            flag(Status::Warn, cause, "shorten it");
        }
        check_schemas(tool, &mut flag);
    }
    flaws
}

type Flag<'a> = &'a mut dyn FnMut(Status, &str, &'static str);

fn check_schemas(tool: &Value, flag: Flag<'_>) {
    let input = &tool["inputSchema"];
    if input["type"] != "object" {
        let cause = "its inputSchema is not of type \"object\"";
        flag(Status::Fail, cause, "set \"type\": \"object\", even for a tool without arguments");
    }
    if input.get("properties").is_some_and(|all| !all.is_object()) {
        flag(Status::Fail, "inputSchema.properties is not an object", "make it one");
    }
    let is_names = |all: &Value| all.as_array().is_some_and(|all| all.iter().all(Value::is_string));
    if input.get("required").is_some_and(|all| !is_names(all)) {
        flag(Status::Fail, "inputSchema.required is not a list of names", "make it one");
    }
    if tool.get("outputSchema").is_some_and(|output| output["type"] != "object") {
        let cause = "its outputSchema is not of type \"object\", as clients before 2026-07-28 need";
        flag(Status::Warn, cause, "wrap the output in an object");
    }
    for key in ["anyOf", "oneOf", "allOf"].into_iter().filter(|key| input.get(key).is_some()) {
        let cause = format!("its inputSchema has {key} at the top, which some model APIs reject");
        flag(Status::Warn, &cause, "move the alternatives into a property");
    }
    for (name, _) in properties(input).filter(|(_, schema)| !schema.is_object()) {
        let cause = format!("inputSchema.properties.{name} is not an object, as some clients need");
        flag(Status::Warn, &cause, "write {} in place of true, or give it a type");
    }
    check_nested(input, input, "inputSchema", flag);
}

/// The depth is bounded by that of the JSON parser.
fn check_nested(root: &Value, schema: &Value, path: &str, flag: Flag<'_>) {
    let is_array = schema["type"] == "array"
        || schema["type"].as_array().is_some_and(|all| all.iter().any(|one| one == "array"));
    if is_array && schema.get("items").or(schema.get("prefixItems")).is_none() {
        let cause = format!("{path} is an array without \"items\", which some clients reject");
        flag(Status::Warn, &cause, "describe the items");
    }
    if let Some(target) = schema["$ref"].as_str().and_then(|to| to.strip_prefix('#'))
        && target.starts_with('/')
        && !target.contains('%')
        && root.pointer(target).is_none()
    {
        let cause = format!("{path} refers to #{target}, which is not there");
        flag(Status::Warn, &cause, "include that definition in the schema");
    }
    for key in ["properties", "$defs", "definitions"] {
        for (name, inner) in schema[key].as_object().into_iter().flatten() {
            check_nested(root, inner, &format!("{path}.{key}.{name}"), flag);
        }
    }
    for key in ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"] {
        let Some(value) = schema.get(key) else { continue };
        for inner in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            check_nested(root, inner, &format!("{path}.{key}"), flag);
        }
    }
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(name: &str, schema: Value) -> Vec<Flaw> {
        flaws(&"app".parse().unwrap(), &[json!({"name": name, "inputSchema": schema})])
    }

    #[test]
    fn each_flaw_is_named_once() {
        let with = |schema| json!({"type": "object", "properties": {"p": schema}});
        let cases = [
            ("t", json!({}), Status::Fail, "not of type \"object\""),
            ("t", json!({"type": "object", "required": true}), Status::Fail, "list of names"),
            ("t", json!({"type": "object", "properties": []}), Status::Fail, "not an object"),
            ("t", json!({"type": "object", "oneOf": []}), Status::Warn, "oneOf at the top"),
            ("t", with(json!(true)), Status::Warn, "properties.p is not an object"),
            ("t", with(json!({"anyOf": [{"type": "array"}]})), Status::Warn, "p.anyOf is an array"),
            ("t", with(json!({"$ref": "#/$defs/gone"})), Status::Warn, "not there"),
            ("a b", with(json!({})), Status::Warn, "characters"),
            (&"n".repeat(55), with(json!({})), Status::Warn, "longer than 64"),
        ];
        for (name, schema, status, words) in cases {
            let [flaw] = &check(name, schema)[..] else { panic!("not one flaw for {words}") };
            assert!(flaw.status == status && flaw.detail.contains(words), "{}", flaw.detail);
        }
    }

    #[test]
    fn a_property_may_be_named_like_a_keyword() {
        let list = json!({"type": "array", "items": {"$ref": "#/$defs/one"}});
        let properties = json!({"type": {"enum": ["array"]}, "items": list, "$ref": {}});
        let schema = json!({"type": "object", "properties": properties, "$defs": {"one": {}}});
        assert!(check("notes.add", schema).is_empty());
    }
}
