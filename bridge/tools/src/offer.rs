//! One tool, resource or prompt, read from the JSON in which the app declares it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gangway_bridge::internal::CurrentTool;
use rmcp::model::{Prompt, Resource, ResourceTemplate, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::list::List;
use crate::schema::Schema;
use crate::template::Template;

/// The longest name that MCP advises for a tool.
const MAX_NAME: usize = 128;

/// One tool, resource or prompt.
pub(crate) struct Offer {
    pub(crate) list: List,
    /// The name of a tool or a prompt, or the URI of a resource.
    pub(crate) name: String,
    /// The JSON that stands in the clients' list.
    pub(crate) item: Value,
    /// The schema of the arguments. A resource has none.
    pub(crate) schema: Option<Schema>,
    /// The form of its URIs, if it is a resource template.
    pub(crate) template: Option<Template>,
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
        let is_read_only = self.item["annotations"]["readOnlyHint"] == true;
        CurrentTool { is_read_only, defined_at: self.declared_at }
    }

    pub(crate) fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::SeqCst);
    }

    /// Reads and checks a declaration. The error is a clause.
    pub(crate) fn read(list: List, json: &str) -> Result<Self, String> {
        let mut item: Map<String, Value> = serde_json::from_str(json)
            .map_err(|error| format!("it is not a JSON object: {error}"))?;
        let mut template = None;
        let (name, schema) = match list {
            List::Tools => {
                item.entry("inputSchema").or_insert_with(|| json!({"type": "object"}));
                let tool: Tool = read_whole(&item)?;
                (tool.name.to_string(), Some(check_tool(&tool)?))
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
            item: item.into(),
            schema,
            template,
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

fn check_tool(tool: &Tool) -> Result<Schema, String> {
    let name = &tool.name;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if !(1..=MAX_NAME).contains(&name.len()) || !name.bytes().all(is_plain) {
        return Err(format!("its name {name:?} must be 1 to {MAX_NAME} of A-Z a-z 0-9 _ - ."));
    }
    Schema::new(&json!(tool.input_schema))
        .map_err(|why| format!("the input schema of {name:?} is not valid: {why}"))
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
        assert_eq!(plain.item, json!({"name": "a", "inputSchema": {"type": "object"}}));
        assert!(!plain.as_tool().is_read_only);
        let reading = r#"{"name": "a", "annotations": {"readOnlyHint": true}}"#;
        assert!(Offer::read(List::Tools, reading).unwrap().as_tool().is_read_only);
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
