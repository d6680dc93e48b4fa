//! What the child serves while the app is closed: the app's own earlier answers.

mod entry;
mod lists;
pub(crate) mod saved;
pub(crate) mod store;

use std::cmp::Reverse;

use gangway_protocol::mcp::{self, List};
use serde_json::Value;

pub(crate) use self::entry::Entry;
pub(crate) use self::lists::{are_objects, array_of};
use crate::reach::client_workspace::ClientWorkspace;
use crate::reach::instance::{Choice, Instance};

/// The entries that a child knows, newest first.
#[derive(Default)]
pub(crate) struct Catalog {
    entries: Vec<Entry>,
    /// The entries of an app that gives each client rights of its own. They are held back here
    /// until the client has given its name.
    sealed: Option<Vec<Entry>>,
    is_per_client: bool,
}

/// The client for which the catalog is searched: the instance that it wants, its revision and its
/// capabilities.
pub(crate) struct Query<'a> {
    pub(crate) choice: &'a Choice,
    pub(crate) client_workspace: &'a ClientWorkspace,
    pub(crate) revision: &'a str,
    pub(crate) capabilities: &'a Value,
}

impl Catalog {
    pub(crate) fn new(newest_first: Vec<Entry>, is_per_client: bool) -> Self {
        match is_per_client {
            true => Self { entries: Vec::new(), sealed: Some(newest_first), is_per_client },
            false => Self { entries: newest_first, ..Self::default() },
        }
    }

    pub(crate) fn needs_client(&self) -> bool {
        self.sealed.is_some()
    }

    /// Keeps the sealed entries that were made for this client, and drops the others.
    pub(crate) fn open_for(&mut self, client: &str) {
        let sealed = self.sealed.take().into_iter().flatten();
        self.entries.extend(sealed.filter(|entry| entry.client == client));
    }

    /// Forgets everything, since the app has refused this client. Returns the entries that were
    /// that client's alone.
    pub(crate) fn forget_all(&mut self) -> Vec<Entry> {
        self.entries.drain(..).filter(|_| self.is_per_client).collect()
    }

    pub(crate) fn title(&self) -> Option<&str> {
        self.sealed.as_ref().unwrap_or(&self.entries).first().map(|entry| entry.title.as_str())
    }

    /// The closest entry for an `initialize`.
    pub(crate) fn opening(&self, query: &Query<'_>) -> Option<&Entry> {
        self.closest(query, |_, _| true)
    }

    /// The closest entry that holds an answer to `server/discover`.
    pub(crate) fn discovery(&self, query: &Query<'_>) -> Option<&Entry> {
        self.closest(query, |entry, _| entry.is_modern())
    }

    /// The closest copy of a list, as a JSON array that is valid in the query's revision.
    /// Resources are the user's data, so they never come from another instance. A list of tools is
    /// never empty.
    pub(crate) fn items(&self, query: &Query<'_>, list: List) -> Option<String> {
        let usable = |entry: &Entry, is_ours: bool| {
            (is_ours || list.capability() != "resources") && entry.lists.knows(list)
        };
        let entry = self.closest(query, usable)?;
        let mut items = entry.lists.items(list)?.to_owned();
        if list != List::Tools {
            return Some(items);
        }
        if entry.is_modern() && !mcp::is_modern(query.revision) {
            items = lists::tools_for_legacy(&items);
        }
        if !mcp::has_apps(query.capabilities) && items.contains("visibility") {
            items = lists::without_app_only(&items);
        }
        (!lists::is_empty(&items)).then_some(items)
    }

    /// Puts `entry` first, with the lists of the entry that it replaces. Returns whether it
    /// replaces none, or has a different opening.
    pub(crate) fn insert(&mut self, mut entry: Entry) -> bool {
        let old = self
            .entries
            .iter()
            .position(|old| old.has_key_of(&entry))
            .map(|at| self.entries.remove(at));
        let is_new = old.as_ref().is_none_or(|old| old.opening != entry.opening);
        entry.lists = old.map(|old| old.lists).unwrap_or_default();
        self.entries.insert(0, entry);
        is_new
    }

    /// Removes and returns an instance's entries for the modern era, which begins with 2026-07-28.
    pub(crate) fn forget_modern(&mut self, instance: &Instance) -> Vec<Entry> {
        self.entries
            .extract_if(.., |entry| entry.is_modern() && entry.instance == *instance)
            .collect()
    }

    /// The entry last inserted.
    pub(crate) fn current(&mut self) -> Option<&mut Entry> {
        self.entries.first_mut()
    }

    /// Frees the other entries once the current one has every list.
    pub(crate) fn trim(&mut self) {
        if self
            .entries
            .first()
            .is_some_and(|entry| List::ALL.into_iter().all(|list| entry.lists.knows(list)))
        {
            self.entries.truncate(1);
        }
    }

    fn closest(&self, query: &Query<'_>, usable: impl Fn(&Entry, bool) -> bool) -> Option<&Entry> {
        let ours = query
            .choice
            .choose(query.client_workspace, self.entries.iter().map(|entry| &entry.instance));
        let is_ours = |entry: &Entry| Some(&entry.instance) == ours;
        // `usable` may parse an entry's lists, so it is asked about as few entries as can be.
        let usable = |entry: &&Entry| usable(entry, is_ours(entry));
        let mut candidates: Vec<_> = self.entries.iter().collect();
        candidates.sort_by_key(|entry| !is_ours(entry));
        let newest = candidates.iter().copied().find(usable)?;
        // The sort is stable, so the newest of equal entries comes first.
        candidates.sort_by_cached_key(|entry| {
            Reverse((
                is_ours(entry),
                entry.server_info()["version"] == newest.server_info()["version"],
                mcp::has_apps(&entry.capabilities) == mcp::has_apps(query.capabilities),
                entry.is_modern() == mcp::is_modern(query.revision),
                entry.capabilities == *query.capabilities,
                entry.revision == query.revision,
            ))
        });
        candidates.into_iter().find(usable)
    }
}
