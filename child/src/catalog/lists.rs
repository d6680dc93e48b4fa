//! The lists of one catalog entry. They are nearly all of its file, and a child whose app is running
//! needs those of one entry at most. So a file's lists are parsed at their first use.

use std::borrow::Borrow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use gangway_protocol::mcp::{self, List};
use gangway_protocol::wire::{envelope, text};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default)]
pub(crate) struct SavedLists {
    /// The entry's whole file, until it is parsed.
    file: RefCell<Option<Vec<u8>>>,
    parsed: OnceCell<Parsed>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Parsed {
    /// All pages of each list, by [`List::key`].
    lists: BTreeMap<String, Box<RawValue>>,
    /// The lists that were too large to keep, by the same key.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    too_large: BTreeSet<String>,
}

impl SavedLists {
    /// The lists in an entry's file. If any of them is damaged, there are none.
    pub(super) fn in_file(file: Vec<u8>) -> Self {
        Self { file: RefCell::new(Some(file)), parsed: OnceCell::new() }
    }

    /// Whether each list is an array of objects with names, so that a client can be served from it.
    pub(super) fn are_sound(&self) -> bool {
        self.parsed().is_sound()
    }

    /// The items of a list, as a JSON array.
    pub(super) fn items(&self, list: List) -> Option<&str> {
        self.parsed().lists.get(list.key()).map(|raw| raw.get())
    }

    pub(super) fn too_large(&self) -> &BTreeSet<String> {
        &self.parsed().too_large
    }

    /// Whether this list is saved or is noted as too large. An empty list of tools does not count:
    /// an app that is loading may list no tools at first, and a client that lists only once would
    /// then have nothing to call.
    pub(super) fn knows(&self, list: List) -> bool {
        let is_useful = |array: &str| list != List::Tools || !is_empty(array);
        self.items(list).is_some_and(is_useful) || self.too_large().contains(list.key())
    }

    /// Drops the saved list, because its new content is too large to keep. Returns whether that is
    /// a change.
    pub(crate) fn set_too_large(&mut self, list: List) -> bool {
        self.change(|parsed| {
            parsed.lists.remove(list.key());
            parsed.too_large.insert(list.key().into())
        })
    }

    /// Replaces a list by a JSON array, and returns whether the list changed. An empty array never
    /// replaces known tools.
    pub(crate) fn set_items(&mut self, list: List, array: String) -> bool {
        if list == List::Tools && is_empty(&array) && self.knows(list) {
            return false;
        }
        let changed = self.items(list) != Some(&array);
        self.change(|parsed| {
            parsed.too_large.remove(list.key());
            if changed && let Ok(raw) = RawValue::from_string(array) {
                parsed.lists.insert(list.key().into(), raw);
            }
            changed
        })
    }

    fn change(&mut self, change: impl FnOnce(&mut Parsed) -> bool) -> bool {
        self.parsed();
        self.parsed.get_mut().is_some_and(change)
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| self.file.take().and_then(Parsed::read).unwrap_or_default())
    }
}

impl Serialize for SavedLists {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.parsed().serialize(serializer)
    }
}

impl Parsed {
    fn read(mut file: Vec<u8>) -> Option<Self> {
        // Line breaks become spaces. Lists are served as they are stored and a message is one line,
        // but an editor may have spread the file over lines.
        if memchr::memchr2(b'\n', b'\r', &file).is_some() {
            let breaks = file.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r'));
            breaks.for_each(|byte| *byte = b' ');
        }
        let parsed = serde_json::from_slice(&file).ok().filter(Self::is_sound);
        if parsed.is_none() {
            tracing::info!("ignoring the damaged lists of a catalog file");
        }
        parsed
    }

    fn is_sound(&self) -> bool {
        let named =
            |item: &&str| envelope::member(item, "name").is_some_and(|n| n.starts_with('"'));
        let is_list = |raw: &str| objects(raw).is_some_and(|items| items.iter().all(named));
        self.lists.values().all(|raw| is_list(raw.get()))
    }
}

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

/// Removes the tools that are meant only for an MCP App's page. A client without MCP Apps would
/// show them to the model.
pub(super) fn without_app_only(tools: &str) -> String {
    let mut tools = objects(tools).unwrap_or_default();
    tools.retain(|tool| !mcp::is_app_only(tool));
    format!("[{}]", tools.join(","))
}

fn objects(array: &str) -> Option<Vec<&str>> {
    text::items(array).filter(|items| are_objects(items))
}

/// Removes each output schema that does not describe an object. Revisions up to 2025-11-25 allow no
/// other kind, and an SDK rejects the whole list because of one such schema.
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
