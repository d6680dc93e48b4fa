//! One tool, resource or prompt, read from the JSON in which the app declares it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gangway_bridge::internal::CurrentTool;
use gangway_protocol::wire::{envelope, text};
use rmcp::model::{Prompt, Resource, ResourceTemplate, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::list::List;
use crate::schema::Schema;
use crate::template::Template;

/// The longest name that MCP advises for a tool.
const MAX_NAME: usize = 128;

/// One item that the app has declared, such as a tool, a resource or a prompt.
pub(crate) struct Offer {
    pub(crate) list: List,
    /// The name of a tool or a prompt, or the URI of a resource.
    pub(crate) name: String,
    /// The JSON that stands in the clients' list, on one line. Its keys are in the app's order.
    pub(crate) text: Box<str>,
    /// The declaration as a tree. For a tool it is empty, since the trees of many schemas are
    /// large.
    pub(crate) item: Value,
    /// The schema of the arguments. A resource has none.
    pub(crate) schema: Option<Schema>,
    /// The form of its URIs, if it is a resource template.
    pub(crate) template: Option<Template>,
    /// The schema that a tool's structured content has to fit.
    pub(crate) output_schema: Option<Schema>,
    is_read_only: bool,
    /// When the offer joined its list.
    pub(crate) declared_at: Instant,
    is_withdrawn: AtomicBool,
}

impl Offer {
    /// Whether the app has removed the offer, or replaced it by one that differs.
    pub(crate) fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(Ordering::SeqCst)
    }

    /// What a pass needs to know in order to judge a call of this offer.
    pub(crate) fn as_tool(&self) -> CurrentTool {
        CurrentTool { is_read_only: self.is_read_only, defined_at: self.declared_at }
    }

    pub(crate) fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::SeqCst);
    }

    /// Reads and checks a declaration. The error is a clause.
    pub(crate) fn read(list: List, json: &str) -> Result<Self, String> {
        let mut item: Map<String, Value> = serde_json::from_str(json)
            .map_err(|error| format!("it is not a JSON object: {error}"))?;
        let mut template = None;
        let (mut output_schema, mut is_read_only) = (None, false);
        let mut text = listed_text(json, &item)?;
        let (name, schema) = match list {
            List::Tools => {
                if !item.contains_key("inputSchema") {
                    text = text::with_member(&text, "inputSchema", r#"{"type":"object"}"#);
                }
                let tool = read_tool(std::mem::take(&mut item))?;
                (output_schema, is_read_only) = (tool.output_schema, tool.is_read_only);
                (tool.name, Some(tool.input_schema))
            }
            List::Resources => (read_whole::<Resource>(&item)?.uri, None),
            List::Prompts => {
                let prompt: Prompt = read_whole(&item)?;
                let schema = Schema::new(&prompt_schema(&prompt))?;
                (prompt.name, Some(schema))
            }
            List::Templates => {
                // MCP has no schema for a template's variables, so clients do not get it.
                let schema = item.remove("inputSchema").unwrap_or(json!({"type": "object"}));
                let text = read_whole::<ResourceTemplate>(&item)?.uri_template;
                template = Some(Template::read(&text, &json!(item.get("_meta")), &schema)?);
                (text, Some(Schema::new(&schema)?))
            }
            List::Completions => {
                let name = item.get("name").and_then(Value::as_str).ok_or("it needs a name")?;
                (name.to_owned(), Some(Schema::new(&json!({"type": "object"}))?))
            }
        };
        Ok(Self {
            list,
            name,
            text: text.into(),
            item: item.into(),
            schema,
            template,
            output_schema,
            is_read_only,
            declared_at: Instant::now(),
            is_withdrawn: AtomicBool::new(false),
        })
    }
}

/// Reads an item, and refuses a member that MCP does not have. rmcp would drop such a member in
/// silence, so a tool with a misspelt `inputSchema` would run with unchecked arguments.
fn read_whole<T: DeserializeOwned + Serialize>(item: &Map<String, Value>) -> Result<T, String> {
    let read = T::deserialize(item).map_err(|error| error.to_string())?;
    match lost_member(item, &json!(read)) {
        Some(member) => Err(format!("MCP knows no member {member:?} there")),
        None => Ok(read),
    }
}

/// The first key in `given`, at any depth, that is missing from `kept`.
fn lost_member<'a>(given: &'a Map<String, Value>, kept: &Value) -> Option<&'a str> {
    given.iter().find_map(|(name, value)| match (value, kept.get(name)) {
        (Value::Null, _) => None,
        (_, None) => Some(name.as_str()),
        (_, Some(kept)) => lost_member(value.as_object()?, kept),
    })
}

/// Returns the app's own text on one line, without the members that it has set to `null`. A
/// client's SDK refuses a whole list if an item has `null` in place of an absent member.
fn listed_text(json: &str, item: &Map<String, Value>) -> Result<String, String> {
    if let Some(hazard) = text::hazard(json) {
        return Err(hazard.to_string());
    }
    let has_null =
        |value: &Value| value.as_object().is_some_and(|it| it.values().any(Value::is_null));
    let is_open = |key: &str| ["inputSchema", "outputSchema", "_meta"].contains(&key);
    let mut text = json.trim_ascii().to_owned();
    if item.iter().any(|(key, value)| value.is_null() || !is_open(key) && has_null(value)) {
        let member = |(key, value): (&String, &Value)| {
            let kept = match value.as_object().filter(|_| !is_open(key)) {
                Some(inner) => {
                    let given = inner.clone().into_iter().filter(|(_, it)| !it.is_null());
                    Value::Object(given.collect()).to_string()
                }
                None => envelope::member(json, key).map_or_else(|| value.to_string(), Into::into),
            };
            format!("{}:{kept}", json!(key))
        };
        let members: Vec<_> = item.iter().filter(|(_, it)| !it.is_null()).map(member).collect();
        text = format!("{{{}}}", members.join(","));
    }
    // In valid JSON, a line break can only be white space.
    Ok(text.replace(['\n', '\r'], " "))
}

/// The parts of a tool's declaration that the server itself needs.
struct ToolParts {
    name: String,
    input_schema: Schema,
    output_schema: Option<Schema>,
    is_read_only: bool,
}

fn read_tool(mut item: Map<String, Value>) -> Result<ToolParts, String> {
    // The schemas are the large part, and rmcp has nothing to check in them.
    let input = item.insert("inputSchema".into(), json!({}));
    let output = item.remove("outputSchema").filter(|it| !it.is_null());
    let Tool { name, annotations, .. } = read_whole(&item)?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if !(1..=MAX_NAME).contains(&name.len()) || !name.bytes().all(is_plain) {
        return Err(format!("its name {name:?} must be 1 to {MAX_NAME} of A-Z a-z 0-9 _ - ."));
    }
    let invalid = |which, why| format!("the {which} schema of {name:?} is not valid: {why}");
    let input = Schema::new(&input.unwrap_or_else(|| json!({"type": "object"})));
    let output = output.as_ref().map(Schema::for_output).transpose();
    Ok(ToolParts {
        input_schema: input.map_err(|why| invalid("input", why))?,
        output_schema: output.map_err(|why| invalid("output", why))?,
        is_read_only: annotations.is_some_and(|it| it.read_only_hint == Some(true)),
        name: name.into_owned(),
    })
}

/// The schema for a prompt's arguments, which MCP defines as strings.
fn prompt_schema(prompt: &Prompt) -> Value {
    let arguments = || prompt.arguments.iter().flatten();
    let properties: Map<_, _> =
        arguments().map(|it| (it.name.clone(), json!({"type": "string"}))).collect();
    let required: Vec<_> =
        arguments().filter(|it| it.required == Some(true)).map(|it| &it.name).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_declaration_is_refused_with_its_cause() {
        let long_name = json!({"name": "a".repeat(MAX_NAME + 1)}).to_string();
        let rows = [
            (List::Tools, "[]", "it is not a JSON object"),
            (List::Tools, "{}", "missing field `name`"),
            (List::Tools, r#"{"name": "a b"}"#, "must be 1 to 128 of"),
            (List::Tools, &long_name, "must be 1 to 128 of"),
            (List::Tools, r#"{"name": "a", "input_schema": {}}"#, r#"no member "input_schema""#),
            (List::Tools, r#"{"name": "a", "annotations": {"readOnly": true}}"#, r#""readOnly""#),
            (List::Tools, r#"{"name": "a", "inputSchema": {}}"#, r#"needs "type": "object""#),
            (
                List::Tools,
                r#"{"name": "a", "inputSchema": {"type": "object", "required": 1}}"#,
                r#"the input schema of "a" is not valid"#,
            ),
            (
                List::Tools,
                r#"{"name": "a", "outputSchema": {"type": "object", "items": {"type": "int"}}}"#,
                r#"the output schema of "a" is not valid"#,
            ),
            (List::Resources, r#"{"name": "a"}"#, "missing field `uri`"),
            (List::Prompts, r#"{"name": "a", "args": []}"#, r#"no member "args""#),
        ];
        for (list, json, cause) in rows {
            let why = Offer::read(list, json).err().unwrap();
            assert!(why.contains(cause), "{json}: {why}");
        }
    }

    #[test]
    fn a_tool_writes_and_takes_any_object_unless_it_says_otherwise() {
        let plain = Offer::read(List::Tools, r#"{"name": "a"}"#).unwrap();
        let listed: Value = serde_json::from_str(&plain.text).unwrap();
        assert_eq!(listed, json!({"name": "a", "inputSchema": {"type": "object"}}));
        assert!(!plain.as_tool().is_read_only);
        let reading = r#"{"name": "a", "annotations": {"readOnlyHint": true}}"#;
        assert!(Offer::read(List::Tools, reading).unwrap().as_tool().is_read_only);
    }

    #[test]
    fn a_tool_is_listed_in_its_own_order_on_one_line_and_without_empty_members() {
        let schema = r#"{"type":"object","properties":{"z":{"default":null},"a":{}}}"#;
        let text = |json: String| Offer::read(List::Tools, &json).unwrap().text.into_string();
        let plain = format!(r#"{{"name":"a", "inputSchema":{schema}}}"#);
        assert_eq!(text(plain.replace(' ', "\n")), plain);
        let empty = r#""title":null,"annotations":{"title":null},"#;
        let expected = format!(r#"{{"annotations":{{}},"inputSchema":{schema},"name":"a"}}"#);
        assert_eq!(text(plain.replace(' ', empty)), expected);
    }

    #[test]
    fn a_prompt_takes_only_its_own_arguments_as_strings() {
        let json =
            r#"{"name": "p", "arguments": [{"name": "a", "required": true}, {"name": "b"}]}"#;
        let schema = Offer::read(List::Prompts, json).unwrap().schema.unwrap();
        assert_eq!(schema.check(&json!({"a": "1"})), Ok(()));
        for wrong in [json!({"b": "1"}), json!({"a": 1}), json!({"a": "1", "c": "1"})] {
            assert!(schema.check(&wrong).is_err(), "{wrong}");
        }
    }
}
