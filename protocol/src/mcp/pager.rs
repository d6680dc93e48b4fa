//! Follows a list from page to page, for the requests that Gangway makes on its own behalf.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde_json::Value;

use super::list::List;
use crate::limits::MAX_PAGES;
use crate::wire::{code, json, text};

/// How many pages in a row may bring nothing new. The number is high because an allow-list can
/// leave many pages empty.
const MAX_IDLE_PAGES: usize = 100;

/// One page of a list.
#[derive(Debug)]
pub struct Page<'a> {
    /// The JSON text of each item, as the server wrote it.
    pub items: Vec<&'a str>,
    /// The JSON text of the cursor to ask with next, unless this is the last page.
    pub next: Option<&'a str>,
}

impl<'a> Page<'a> {
    /// Reads the `result` of a request for `list`.
    pub fn read(list: List, result: &'a str) -> Option<Self> {
        let items = match json::member(result, list.key())? {
            // Go writes an empty list as null.
            "null" => Vec::new(),
            array => text::items(array)?,
        };
        let next = json::member(result, "nextCursor").filter(|raw| raw.starts_with('"'));
        Some(Self { items, next })
    }
}

/// Why a list cannot be read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PageError {
    /// A result lacks the array of items.
    #[error("its answer to {} has no \"{}\" array", .0.method(), .0.key())]
    NoItems(List),
    /// It has more pages or bytes than the reader takes.
    #[error("its answer to {} is too long, or does not end", .0.method())]
    TooLong(List),
}

/// One reading of a list, from its first page on.
///
/// In MCP a cursor is opaque, so `""` is a valid one. But some servers write `""` for "no more
/// pages", and then take it for "from the start". So a list also ends where it stops making
/// progress.
#[derive(Debug)]
pub struct Pager {
    list: List,
    bytes_left: usize,
    /// The digests of each cursor, each page and each item's key so far.
    cursors: HashSet<u64>,
    pages: HashSet<u64>,
    keys: HashSet<u64>,
    /// How many pages in a row have brought nothing new.
    idle_pages: usize,
    asks_with_empty_cursor: bool,
    has_endless_cursor: bool,
}

impl Pager {
    /// A reading of at most [`MAX_PAGES`] pages, whose items take at most `max_bytes` as an array.
    pub fn new(list: List, max_bytes: usize) -> Self {
        let (cursors, pages, keys) = Default::default();
        Self {
            list,
            bytes_left: max_bytes,
            cursors,
            pages,
            keys,
            idle_pages: 0,
            asks_with_empty_cursor: false,
            has_endless_cursor: false,
        }
    }

    /// Takes the `result` for the next page, and returns that page. If the list has stopped making
    /// progress, the page becomes the last one and loses the items that were seen before.
    pub fn read<'a>(&mut self, result: &'a str) -> Result<Page<'a>, PageError> {
        let mut page = Page::read(self.list, result).ok_or(PageError::NoItems(self.list))?;
        let key = |item: &&str| digest(json::member(item, self.list.item_key()).unwrap_or(item));
        let is_new = |item: &&str| !self.keys.contains(&key(item));
        self.idle_pages = if page.items.iter().any(is_new) { 0 } else { self.idle_pages + 1 };
        let repeats_page = !page.items.is_empty() && !self.pages.insert(digest(&page.items));
        let repeats_cursor = page.next.is_some_and(|cursor| !self.cursors.insert(digest(cursor)));
        if repeats_page || repeats_cursor || self.idle_pages > MAX_IDLE_PAGES {
            page.items.retain(is_new);
            page.next = None;
            self.has_endless_cursor = true;
        }
        self.keys.extend(page.items.iter().map(key));
        self.asks_with_empty_cursor = page.next == Some(r#""""#);
        let too_long = PageError::TooLong(self.list);
        let bytes = page.items.iter().map(|item| item.len() + 1).sum();
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(too_long)?;
        if self.cursors.len() >= MAX_PAGES && page.next.is_some() {
            return Err(too_long);
        }
        Ok(page)
    }

    /// Notes that the request for the next page got an error with this code. Returns whether the
    /// list is complete all the same, because the server is only refusing a cursor that it put on
    /// its last page.
    pub fn ends_at_error(&mut self, error: Option<i64>) -> bool {
        let is_bad_cursor = !self.cursors.is_empty() && error == Some(code::INVALID_PARAMS);
        let ends = self.asks_with_empty_cursor || is_bad_cursor;
        self.has_endless_cursor |= ends;
        ends
    }

    /// Whether the list had to be ended although its last page had a cursor.
    pub fn has_endless_cursor(&self) -> bool {
        self.has_endless_cursor
    }
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The `params` of a request for a page. `meta` is the protocol `_meta`, from 2026-07-28 on, and
/// `cursor` is the last page's [`Page::next`].
pub fn list_params(meta: Option<&Value>, cursor: Option<&str>) -> String {
    let meta = meta.map(|meta| format!(r#""_meta":{meta}"#));
    let cursor = cursor.map(|cursor| format!(r#""cursor":{cursor}"#));
    format!("{{{}}}", meta.into_iter().chain(cursor).collect::<Vec<_>>().join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_ends_at_a_page_without_a_cursor() {
        let mut pager = Pager::new(List::Tools, 100);
        let first = pager.read(r#"{"tools":[{"name":"a"}],"nextCursor":"\ud83d"}"#).unwrap();
        assert_eq!(first.items, [r#"{"name":"a"}"#]);
        assert_eq!(list_params(None, first.next), r#"{"cursor":"\ud83d"}"#);
        assert_eq!(pager.read(r#"{"tools":[],"nextCursor":null}"#).unwrap().next, None);
        assert_eq!(pager.read("{}").unwrap_err(), PageError::NoItems(List::Tools));
    }

    /// The items, and how many requests it takes, with a server that maps a cursor to a page.
    fn follow(serve: impl Fn(Option<&str>) -> (&'static str, Option<String>)) -> (String, usize) {
        let (mut pager, mut cursor) = (Pager::new(List::Tools, 1000), None::<String>);
        let mut names = String::new();
        for requests in 1.. {
            let (page, next) = serve(cursor.as_deref());
            let tools: Vec<_> =
                page.chars().map(|name| serde_json::json!({"name": name})).collect();
            let result = serde_json::json!({"tools": tools, "nextCursor": next}).to_string();
            let page = pager.read(&result).unwrap();
            names.extend(page.items.iter().map(|item| json::member(item, "name").unwrap()));
            match page.next {
                Some(next) => cursor = json::string(next).map(String::from),
                None => return (names.replace('"', ""), requests),
            }
        }
        unreachable!()
    }

    #[test]
    fn a_list_that_makes_no_progress_ends() {
        let next = |cursor: &str| Some(cursor.to_owned());
        assert_eq!(follow(|_| ("ab", next(""))), ("ab".into(), 2));
        let starts_over =
            |at: Option<&str>| if at == Some("1") { ("c", next("")) } else { ("ab", next("1")) };
        assert_eq!(follow(starts_over), ("abc".into(), 3));
        let longer = |at: Option<&str>| next(&format!("{}x", at.unwrap_or_default()));
        assert_eq!(follow(|at| ("ab", longer(at))), ("ab".into(), 2));
        let then_empty = follow(|at| (if at.is_none() { "a" } else { "" }, longer(at)));
        assert_eq!(then_empty, ("a".into(), MAX_IDLE_PAGES + 2));
    }

    #[test]
    fn an_empty_cursor_can_be_a_real_one() {
        let serve =
            |at: Option<&str>| if at.is_none() { ("a", Some(String::new())) } else { ("b", None) };
        assert_eq!(follow(serve), ("ab".into(), 2));
    }

    #[test]
    fn a_list_is_bounded_in_pages_and_bytes() {
        let page = |n: usize| format!(r#"{{"tools":[{n}],"nextCursor":"{n}"}}"#);
        let pages_read = |max_bytes| {
            let mut pager = Pager::new(List::Tools, max_bytes);
            (1..).take_while(|n| pager.read(&page(*n)).is_ok()).count()
        };
        assert_eq!(pages_read(usize::MAX), MAX_PAGES - 1);
        assert_eq!(pages_read(7), 3);
    }
}
