//! Finds the tool definitions that clients reject. No I/O.
//!
//! A failure breaks the schema of MCP, so an SDK refuses the whole list. A warning is valid MCP
//! that some client or model API refuses.

use std::collections::HashSet;

use gangway_protocol::Name;
use serde_json::Value;

use super::report::Status;

/// The longest tool name that the common model APIs take. It includes the `mcp__<app>__` that
/// clients put before a tool's name.
const MAX_NAME: usize = 64;

pub(super) struct Flaw {
    pub(super) status: Status,
    pub(super) detail: String,
    /// The end of a sentence that begins with "The app's author has to".
    pub(super) remedy: &'static str,
}

pub(super) fn flaws(app: &Name, tools: impl IntoIterator<Item = Value>) -> Vec<Flaw> {
    let (mut flaws, mut seen) = (Vec::new(), HashSet::new());
    for tool in tools {
        let mut flag = |status, cause: &str, remedy| {
            flaws.push(Flaw { status, detail: format!("tool {}: {cause}", tool["name"]), remedy });
        };
        let name = tool["name"].as_str().unwrap_or_default();
        if name.is_empty() {
            flag(Status::Fail, "it has no name", "name it");
        } else if !seen.insert(name.to_owned()) {
            flag(Status::Warn, "it is listed twice", "give each tool its own name");
        } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c)) {
            let cause = "some clients reject the characters in its name";
            flag(Status::Warn, cause, "use only letters, digits, _ and -");
        } else if format!("mcp__{app}__{name}").len() > MAX_NAME {
            let cause = "with a client's prefix, its name is longer than 64 characters";
            flag(Status::Warn, cause, "shorten it");
        }
        check_schemas(&tool, &mut flag);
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
    let says_type = ["type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"];
    for (name, schema) in properties(input).filter(|(_, schema)| schema.is_object()) {
        if says_type.iter().all(|key| schema.get(key).is_none()) {
            let cause = format!("its parameter {name} has no type, which some model APIs reject");
            flag(Status::Warn, &cause, "give it one");
        }
    }
    walk(input, "inputSchema", &mut |schema, path| check_input(input, schema, path, flag));
    if let Some(output) = tool.get("outputSchema") {
        walk(output, "outputSchema", &mut |schema, path| {
            if let Some(fault) = invalid_keyword(schema).or_else(|| lost_reference(output, schema))
            {
                let cause = format!("{path} {fault}, so some clients drop all of the app's tools");
                flag(Status::Fail, &cause, "make it a valid JSON schema");
            }
        });
    }
}

fn check_input(root: &Value, schema: &Value, path: &str, flag: Flag<'_>) {
    let is_array = schema["type"] == "array"
        || schema["type"].as_array().is_some_and(|all| all.iter().any(|one| one == "array"));
    if is_array && schema.get("items").or(schema.get("prefixItems")).is_none() {
        let cause = format!("{path} is an array without \"items\", which some clients reject");
        flag(Status::Warn, &cause, "describe the items");
    }
    if let Some(fault) = lost_reference(root, schema) {
        flag(Status::Warn, &format!("{path} {fault}"), "include that definition in the schema");
    }
    if let Some(fault) = invalid_type(schema) {
        flag(Status::Warn, &format!("{path} {fault}"), "make it a valid JSON schema");
    }
    if schema["enum"].as_array().is_some_and(|all| all.iter().any(Value::is_number)) {
        let cause = format!("{path} is an enum of numbers, which some model APIs reject");
        flag(Status::Warn, &cause, "use strings, or a minimum and a maximum");
    }
}

fn lost_reference(root: &Value, schema: &Value) -> Option<String> {
    let target = schema["$ref"].as_str()?.strip_prefix('#')?;
    let is_lost =
        target.starts_with('/') && !target.contains('%') && root.pointer(target).is_none();
    is_lost.then(|| format!("refers to #{target}, which is not there"))
}

fn invalid_type(schema: &Value) -> Option<String> {
    let known = ["string", "number", "integer", "boolean", "null", "array", "object"];
    let unknown =
        each(schema.get("type")?).iter().find(|it| known.iter().all(|name| **it != *name))?;
    Some(format!("has the type {unknown}, which JSON Schema does not have"))
}

/// Describes the first keyword whose value is of the wrong kind. A validator fails on such a value
/// when it compiles the schema.
fn invalid_keyword(schema: &Value) -> Option<String> {
    let is_valid = |key: &str, value: &Value| match key {
        "properties" | "patternProperties" | "$defs" | "definitions" => value.is_object(),
        "required" | "anyOf" | "oneOf" | "allOf" | "prefixItems" => value.is_array(),
        "enum" => value.as_array().is_some_and(|all| !all.is_empty()),
        "additionalProperties" | "not" => value.is_object() || value.is_boolean(),
        "items" => value.is_object() || value.is_boolean() || value.is_array(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
        | "maxProperties" => value.is_number(),
        "pattern" | "format" | "$ref" => value.is_string(),
        "uniqueItems" => value.is_boolean(),
        _ => true,
    };
    let wrong = schema.as_object()?.iter().find(|(key, value)| !is_valid(key, value));
    wrong
        .map(|(key, _)| format!("has a value of the wrong kind for {key}"))
        .or_else(|| invalid_type(schema))
}

/// Visits a schema and each schema in it. The depth is bounded by that of the JSON parser.
fn walk(schema: &Value, path: &str, visit: &mut dyn FnMut(&Value, &str)) {
    visit(schema, path);
    for key in ["properties", "patternProperties", "$defs", "definitions"] {
        for (name, inner) in schema[key].as_object().into_iter().flatten() {
            walk(inner, &format!("{path}.{key}.{name}"), visit);
        }
    }
    for key in ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"] {
        for inner in schema.get(key).map(each).unwrap_or_default() {
            walk(inner, &format!("{path}.{key}"), visit);
        }
    }
}

/// The items of an array, or else the value itself.
fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(name: &str, schema: Value) -> Vec<Flaw> {
        flaws(&"app".parse().unwrap(), [json!({"name": name, "inputSchema": schema})])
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
            ("t", with(json!({"description": "A"})), Status::Warn, "parameter p has no type"),
            ("t", with(json!({"enum": [1, 2]})), Status::Warn, "p is an enum of numbers"),
            ("t", with(json!({"type": "int"})), Status::Warn, "has the type \"int\""),
            ("a b", json!({"type": "object"}), Status::Warn, "characters"),
            (&"n".repeat(55), json!({"type": "object"}), Status::Warn, "longer than 64"),
        ];
        for (name, schema, status, words) in cases {
            let [flaw] = &check(name, schema)[..] else { panic!("not one flaw for {words}") };
            assert!(flaw.status == status && flaw.detail.contains(words), "{}", flaw.detail);
        }
    }

    #[test]
    fn an_output_schema_that_a_client_cannot_compile_is_a_failure() {
        let cases = [
            (json!({"type": ["null", "int"]}), "outputSchema.properties.p has the type \"int\""),
            (json!({"type": "string", "required": true}), "wrong kind for required"),
            (json!({"items": {"$ref": "#/$defs/gone"}}), "p.items refers to #/$defs/gone"),
        ];
        for (schema, words) in cases {
            let output = json!({"type": "object", "properties": {"p": schema}});
            let tool =
                json!({"name": "t", "inputSchema": {"type": "object"}, "outputSchema": output});
            let [flaw] = &flaws(&"app".parse().unwrap(), [tool])[..] else { panic!("{words}") };
            assert!(flaw.status == Status::Fail && flaw.detail.contains(words), "{}", flaw.detail);
        }
    }

    #[test]
    fn a_property_may_be_named_like_a_keyword() {
        let list = json!({"type": "array", "items": {"$ref": "#/$defs/one"}});
        let properties = json!({"type": {"enum": ["array"]}, "items": list, "$ref": {"const": 1}});
        let schema = json!({"type": "object", "properties": properties, "$defs": {"one": {}}});
        assert!(check("notes.add", schema).is_empty());
    }
}
