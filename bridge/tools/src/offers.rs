//! What the app has declared.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gangway_bridge::internal::CurrentTool;
use rmcp::model::{Prompt, Resource, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use crate::arguments::Schema;
use crate::error::Error;
use crate::list::List;

/// How many items one list may have.
const MAX_ITEMS: usize = 10_000;

/// The longest name that MCP advises for a tool.
const MAX_NAME: usize = 128;

/// One tool, resource or prompt.
pub(crate) struct Offer {
    pub(crate) list: List,
    /// Its name, or a resource's URI.
    pub(crate) name: String,
    /// It as clients see it.
    pub(crate) item: Value,
    pub(crate) schema: Option<Schema>,
    /// When it joined its list.
    declared_at: Instant,
    is_withdrawn: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Offers {
    lists: [watch::Sender<Vec<Arc<Offer>>>; 3],
}

impl Offers {
    /// Adds an item, or replaces the one of its name.
    pub(crate) fn declare(&self, list: List, json: &str) -> Result<(), Error> {
        let cannot = |why| Error::Declaration { list, why };
        let offer = Offer::read(list, json).map_err(cannot)?;
        let mut has_room = true;
        self.lists[list as usize].send_if_modified(|offers| {
            // The list is locked, so each listing that begins after this time has the new item.
            let offer = Arc::new(Offer { declared_at: Instant::now(), ..offer });
            match offers.iter().position(|other| other.name == offer.name) {
                Some(place) if offers[place].item == offer.item => return false,
                Some(place) => std::mem::replace(&mut offers[place], offer).withdraw(),
                None if offers.len() < MAX_ITEMS => offers.push(offer),
                None => has_room = false,
            }
            has_room
        });
        if has_room { Ok(()) } else { Err(cannot(format!("there are {MAX_ITEMS} already"))) }
    }

    pub(crate) fn remove(&self, list: List, name: &str) {
        self.lists[list as usize].send_if_modified(|offers| {
            let place = offers.iter().position(|offer| offer.name == name);
            place.map(|place| offers.remove(place).withdraw()).is_some()
        });
    }

    pub(crate) fn find(&self, list: List, name: &str) -> Option<Arc<Offer>> {
        self.lists[list as usize].borrow().iter().find(|offer| offer.name == name).cloned()
    }

    /// The items of a list, as the type that they were read as.
    pub(crate) fn all<T: DeserializeOwned>(&self, list: List) -> Vec<T> {
        let offers = self.lists[list as usize].borrow().clone();
        offers.iter().filter_map(|offer| T::deserialize(&offer.item).ok()).collect()
    }

    pub(crate) fn watch(&self, list: List) -> watch::Receiver<Vec<Arc<Offer>>> {
        self.lists[list as usize].subscribe()
    }
}

impl Offer {
    /// Whether it was removed, or replaced by one that differs.
    pub(crate) fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(Ordering::SeqCst)
    }

    pub(crate) fn as_tool(&self) -> CurrentTool {
        let is_read_only = self.item["annotations"]["readOnlyHint"] == true;
        CurrentTool { is_read_only, defined_at: self.declared_at }
    }

    fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::SeqCst);
    }

    /// The error is a clause.
    fn read(list: List, json: &str) -> Result<Self, String> {
        let mut item: Map<String, Value> = serde_json::from_str(json)
            .map_err(|error| format!("it is not a JSON object: {error}"))?;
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
        };
        Ok(Self {
            list,
            name,
            item: item.into(),
            schema,
            declared_at: Instant::now(),
            is_withdrawn: AtomicBool::new(false),
        })
    }
}

/// Reads an item, and refuses a member that MCP does not have: it would be lost, as a misspelt
/// `inputSchema` would with all its checks.
fn read_whole<T: DeserializeOwned + Serialize>(item: &Map<String, Value>) -> Result<T, String> {
    let read = T::deserialize(item).map_err(|error| error.to_string())?;
    match lost_member(item, &json!(read)) {
        Some(member) => Err(format!("MCP knows no member {member:?} there")),
        None => Ok(read),
    }
}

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

/// The arguments of a prompt are strings.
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
