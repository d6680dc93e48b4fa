//! What the app has declared.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use gangway_bridge::embed::{CurrentTool, Error};
use rmcp::model::{Prompt, Resource, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::sync::watch;

use super::arguments::Schema;
use super::list::GangwayList;
use crate::error::invalid;

/// How many items one list may have.
const MAX_ITEMS: usize = 10_000;

/// The longest name that MCP advises for a tool.
const MAX_NAME: usize = 128;

/// One tool, resource or prompt.
pub(crate) struct Offer {
    pub(super) list: GangwayList,
    /// Its name, or a resource's URI.
    pub(super) name: String,
    /// It as clients see it.
    pub(super) item: Value,
    pub(super) schema: Option<Schema>,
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
    pub(crate) fn declare(&self, list: GangwayList, json: &str) -> Result<(), Error> {
        let cannot = |why| invalid(format!("cannot declare the {}: {why}", list.noun()));
        let offer = Offer::read(list, json).map_err(cannot)?;
        let mut has_room = true;
        self.lists[list.index()].send_if_modified(|offers| {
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

    pub(crate) fn remove(&self, list: GangwayList, name: &str) {
        self.lists[list.index()].send_if_modified(|offers| {
            let place = offers.iter().position(|offer| offer.name == name);
            place.map(|place| offers.remove(place).withdraw()).is_some()
        });
    }

    pub(super) fn find(&self, list: GangwayList, name: &str) -> Option<Arc<Offer>> {
        self.lists[list.index()].borrow().iter().find(|offer| offer.name == name).cloned()
    }

    /// The items of a list, as the type that they were read as.
    pub(super) fn all<T: DeserializeOwned>(&self, list: GangwayList) -> Vec<T> {
        let offers = self.lists[list.index()].borrow().clone();
        offers.iter().filter_map(|offer| T::deserialize(&offer.item).ok()).collect()
    }

    pub(super) fn watch(&self, list: GangwayList) -> watch::Receiver<Vec<Arc<Offer>>> {
        self.lists[list.index()].subscribe()
    }
}

impl Offer {
    /// Whether it was removed, or replaced by one that differs.
    pub(super) fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(Ordering::SeqCst)
    }

    pub(super) fn as_tool(&self) -> CurrentTool {
        let is_read_only = self.item["annotations"]["readOnlyHint"] == true;
        CurrentTool { is_read_only, defined_at: self.declared_at }
    }

    fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::SeqCst);
    }

    /// The error is a clause.
    fn read(list: GangwayList, json: &str) -> Result<Self, String> {
        let mut item: Map<String, Value> = serde_json::from_str(json)
            .map_err(|error| format!("it is not a JSON object: {error}"))?;
        let (name, schema) = match list {
            GangwayList::GangwayTools => {
                item.entry("inputSchema").or_insert_with(|| json!({"type": "object"}));
                let tool: Tool = read_whole(&item)?;
                (tool.name.to_string(), Some(check_tool(&tool)?))
            }
            GangwayList::GangwayResources => (read_whole::<Resource>(&item)?.uri, None),
            GangwayList::GangwayPrompts => {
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
