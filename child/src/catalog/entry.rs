//! What one instance told one kind of client.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use gangway_protocol::mcp::{self, List};
use gangway_protocol::wire::{envelope, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::reach::instance::Instance;

/// Whether each of these items is an object, as MCP demands.
pub(crate) fn are_objects(items: &[impl Borrow<str>]) -> bool {
    items.iter().all(|item| item.borrow().starts_with('{'))
}

/// The JSON array of these items, if they are objects.
pub(crate) fn array_of(items: &[impl Borrow<str>]) -> Option<String> {
    are_objects(items).then(|| format!("[{}]", items.join(",")))
}

pub(super) fn is_empty(array: &str) -> bool {
    !array.contains('{')
}

/// A client without MCP Apps would show the model a tool that is meant for a page alone.
pub(super) fn without_app_only(tools: &str) -> String {
    let mut tools = objects(tools).unwrap_or_default();
    tools.retain(|tool| !mcp::is_app_only(tool));
    format!("[{}]", tools.join(","))
}

fn objects(array: &str) -> Option<Vec<&str>> {
    text::items(array).filter(|items| are_objects(items))
}

/// One file of the catalog.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) version: u32,
    pub(crate) instance: Instance,
    pub(crate) title: String,
    /// The revision that the client asked for.
    pub(crate) asked: String,
    /// The revision that the app spoke.
    pub(crate) revision: String,
    /// The client's name. It counts only for an app that gives each client rights of its own.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) client: String,
    /// The client's capabilities.
    pub(crate) capabilities: Value,
    /// The result of `initialize` or `server/discover`.
    pub(crate) opening: Value,
    /// All pages of each list, by [`List::key`].
    pub(crate) lists: BTreeMap<String, Box<RawValue>>,
    /// The lists that were too large to keep, by the same key.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) too_large: BTreeSet<String>,
}

impl Entry {
    pub(crate) const VERSION: u32 = 1;

    /// Whether a client can be served from it.
    pub(crate) fn is_sound(&self) -> bool {
        let named =
            |item: &&str| envelope::member(item, "name").is_some_and(|n| n.starts_with('"'));
        let is_list = |raw: &str| objects(raw).is_some_and(|items| items.iter().all(named));
        self.version == Self::VERSION
            && self.opening["capabilities"].is_object()
            && (!self.is_modern() || self.opening["supportedVersions"].is_array())
            && self.lists.values().all(|raw| is_list(raw.get()))
    }

    pub(crate) fn is_modern(&self) -> bool {
        mcp::is_modern(&self.revision)
    }

    pub(crate) fn has_key_of(&self, other: &Self) -> bool {
        self.instance == other.instance
            && self.asked == other.asked
            && self.capabilities == other.capabilities
    }

    pub(crate) fn server_info(&self) -> &Value {
        match self.is_modern() {
            true => &self.opening["_meta"][mcp::SERVER_INFO],
            false => &self.opening["serverInfo"],
        }
    }

    pub(crate) fn items(&self, list: List) -> Option<&str> {
        self.lists.get(list.key()).map(|raw| raw.get())
    }

    /// Whether it says anything of a list that a client could use. An app that is loading may list
    /// no tools at first, and a client that lists only once would then have nothing to call.
    pub(crate) fn knows(&self, list: List) -> bool {
        let is_useful = |array: &str| list != List::Tools || !is_empty(array);
        self.items(list).is_some_and(is_useful) || self.too_large.contains(list.key())
    }

    /// Drops a list, whose successor is too large to keep. Returns whether that is a change.
    pub(crate) fn set_too_large(&mut self, list: List) -> bool {
        self.lists.remove(list.key());
        self.too_large.insert(list.key().into())
    }

    /// Replaces a list by a JSON array, unless that empties the tools. Returns whether it changed.
    pub(crate) fn set_items(&mut self, list: List, array: String) -> bool {
        if list == List::Tools && is_empty(&array) && self.knows(list) {
            return false;
        }
        self.too_large.remove(list.key());
        let changed = self.items(list) != Some(&array);
        if changed && let Ok(raw) = RawValue::from_string(array) {
            self.lists.insert(list.key().into(), raw);
        }
        changed
    }
}

/// Up to 2025-11-25 an output schema must describe an object, and an SDK rejects the whole list
/// over one that does not.
pub(super) fn tools_for_legacy(array: &str) -> String {
    let convert = |tool: &str| {
        let schema = envelope::member(tool, "outputSchema");
        if schema.is_none_or(|schema| envelope::member(schema, "type") == Some(r#""object""#)) {
            return Some(tool.to_owned());
        }
        let others = text::members(tool)?.into_iter().filter(|it| it.key != "outputSchema");
        Some(format!("{{{}}}", others.map(|it| it.text).collect::<Vec<_>>().join(",")))
    };
    let tools: Vec<_> =
        objects(array).unwrap_or_default().into_iter().filter_map(convert).collect();
    format!("[{}]", tools.join(","))
}
