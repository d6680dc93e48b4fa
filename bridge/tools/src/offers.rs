//! The lists of what the app has declared.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use rmcp::model::Tool;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::{broadcast, watch};

use crate::error::Error;
use crate::list::List;
use crate::offer::Offer;
use crate::structure;

/// How many items one list may have.
const MAX_ITEMS: usize = 10_000;

/// How many updates of resources may wait for a slow client.
const MAX_UPDATES: usize = 1024;

pub(crate) struct Offers {
    lists: [watch::Sender<Vec<Arc<Offer>>>; List::COUNT],
    /// The URI of each resource whose content has changed.
    updates: broadcast::Sender<Arc<str>>,
}

/// A resource or a template, with the arguments that a URI gives it.
pub(crate) type Found = (Arc<Offer>, Map<String, Value>);

impl Default for Offers {
    fn default() -> Self {
        Self { lists: Default::default(), updates: broadcast::Sender::new(MAX_UPDATES) }
    }
}

impl Offers {
    /// Adds an item, or replaces the one of its name.
    pub(crate) fn declare(&self, list: List, json: &str) -> Result<(), Error> {
        let cannot = |why| Error::Declaration { list, why };
        let mut offer = Offer::read(list, json).map_err(cannot)?;
        let mut has_room = true;
        self.lists[list as usize].send_if_modified(|offers| {
            // The list is locked, so each listing that begins after this time has the new item.
            offer.declared_at = Instant::now();
            let offer = Arc::new(offer);
            match offers.iter().position(|other| other.name == offer.name) {
                Some(place) if offers[place].text == offer.text => return false,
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

    /// Makes each list the same as that of `other`. An item that has not changed keeps its `Offer`,
    /// so the requests that wait for it still run.
    pub(crate) fn replace_all(&self, other: &Self) {
        for (list, wanted) in self.lists.iter().zip(&other.lists) {
            let wanted = wanted.borrow().clone();
            list.send_if_modified(|offers| {
                if offers.iter().map(|it| &it.text).eq(wanted.iter().map(|it| &it.text)) {
                    return false;
                }
                let earlier = std::mem::take(offers);
                let mut unused: HashMap<_, _> = earlier.iter().map(|it| (&it.text, it)).collect();
                // A changed item is read anew, so that its `declared_at` is the time of this
                // change.
                offers.extend(wanted.iter().filter_map(|it| match unused.remove(&it.text) {
                    Some(same) => Some(same.clone()),
                    None => Offer::read(it.list, &it.text).ok().map(Arc::new),
                }));
                unused.values().for_each(|offer| offer.withdraw());
                true
            });
        }
    }

    pub(crate) fn find(&self, list: List, name: &str) -> Option<Arc<Offer>> {
        self.lists[list as usize].borrow().iter().find(|offer| offer.name == name).cloned()
    }

    /// Finds the resource with this URI, or else the first template that matches it. The error is a
    /// clause. If that template refuses the URI's arguments, no later template is tried, since it
    /// may check less.
    pub(crate) fn find_resource(&self, uri: &str) -> Result<Found, String> {
        if let Some(offer) = self.find(List::Resources, uri) {
            return Ok((offer, Map::new()));
        }
        let templates = self.lists[List::Templates as usize].borrow().clone();
        let find = |offer: Arc<Offer>| {
            let arguments = offer.template.as_ref()?.arguments(uri)?;
            Some(arguments.map(|arguments| (offer, arguments)))
        };
        let none = || Err("no resource has that URI, and no template has its form".into());
        templates.into_iter().find_map(find).unwrap_or_else(none)
    }

    pub(crate) fn note_update(&self, uri: &str) {
        let _ = self.updates.send(uri.into());
    }

    pub(crate) fn watch_updates(&self) -> broadcast::Receiver<Arc<str>> {
        self.updates.subscribe()
    }

    /// The items of a list other than the tools. `T` is rmcp's type for them, which each was
    /// checked against.
    pub(crate) fn all<T: DeserializeOwned>(&self, list: List) -> Vec<T> {
        let offers = self.lists[list as usize].borrow().clone();
        offers.iter().filter_map(|offer| T::deserialize(&offer.item).ok()).collect()
    }

    /// The tools for rmcp, in the form of [`structure::wrap_tools`].
    pub(crate) fn tools(&self) -> Vec<Tool> {
        let offers = self.lists[List::Tools as usize].borrow().clone();
        let texts: Vec<_> = offers.iter().map(|offer| &*offer.text).collect();
        structure::wrap_tools(format!("[{}]", texts.join(",")))
    }

    pub(crate) fn watch(&self, list: List) -> watch::Receiver<Vec<Arc<Offer>>> {
        self.lists[list as usize].subscribe()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn declare(offers: &Offers, name: &str, title: &str) -> Result<(), Error> {
        let item = json!({"uri": name, "name": title});
        offers.declare(List::Resources, &item.to_string())
    }

    #[test]
    fn a_changed_item_keeps_its_place_and_withdraws_the_old_one() {
        let offers = Offers::default();
        declare(&offers, "a:z", "first").unwrap();
        declare(&offers, "a:a", "second").unwrap();
        let old = offers.find(List::Resources, "a:z").unwrap();
        let changes = offers.watch(List::Resources);
        declare(&offers, "a:z", "changed").unwrap();
        assert!(old.is_withdrawn() && changes.has_changed().unwrap());
        let listed: Vec<Value> = offers.all(List::Resources);
        assert_eq!(listed.iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["changed", "second"]);
    }

    #[test]
    fn what_changes_nothing_withdraws_nothing_and_tells_nobody() {
        let offers = Offers::default();
        declare(&offers, "a:a", "first").unwrap();
        let old = offers.find(List::Resources, "a:a").unwrap();
        let changes = offers.watch(List::Resources);
        declare(&offers, "a:a", "first").unwrap();
        offers.declare(List::Resources, r#"{"uri": "a:a"}"#).unwrap_err();
        offers.remove(List::Resources, "a:b");
        offers.remove(List::Tools, "a:a");
        assert!(!old.is_withdrawn() && !changes.has_changed().unwrap());
        offers.remove(List::Resources, "a:a");
        assert!(old.is_withdrawn() && changes.has_changed().unwrap());
    }

    #[test]
    fn new_declarations_withdraw_only_what_they_drop_or_change() {
        let (offers, new) = (Offers::default(), Offers::default());
        let old = ["a:same", "a:changed", "a:dropped"].map(|name| {
            declare(&offers, name, "old").unwrap();
            offers.find(List::Resources, name).unwrap()
        });
        for (name, title) in [("a:added", "new"), ("a:changed", "new"), ("a:same", "old")] {
            declare(&new, name, title).unwrap();
        }
        offers.replace_all(&new);
        assert_eq!(old.map(|offer| offer.is_withdrawn()), [false, true, true]);
        assert_eq!(offers.all::<Value>(List::Resources), new.all::<Value>(List::Resources));
        let changes = offers.watch(List::Resources);
        offers.replace_all(&new);
        assert!(!changes.has_changed().unwrap());
    }

    #[test]
    fn a_full_list_takes_a_replacement_but_no_new_item() {
        let offers = Offers::default();
        declare(&offers, "a:a", "first").unwrap();
        offers.lists[List::Resources as usize]
            .send_modify(|all| all.resize(MAX_ITEMS, all[0].clone()));
        let error = declare(&offers, "a:b", "second").unwrap_err();
        assert_eq!(error.to_string(), "cannot declare the resource: there are 10000 already");
        assert_eq!(declare(&offers, "a:a", "changed"), Ok(()));
    }
}
