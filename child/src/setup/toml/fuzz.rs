//! The fuzzer's checks for TOML. They compare the editor, which parses only some sections, with a
//! parse of the whole text.

use serde_json::{Map, Value};

use super::{Syntax, Toml, item_data, parse};

/// Checks that the editor accepts the same texts as a whole parse, and finds the same data.
pub(in crate::setup) fn check_reading(text: &str) {
    let whole = whole(text);
    assert_eq!(Toml::Keyed.read(text, &[]).is_ok(), whole.is_some(), "{text}");
    for (key, value) in whole.iter().flatten().take(8) {
        let read = Toml::Keyed.read(text, &[&[key.as_str()]]).ok();
        assert_eq!(read.as_ref().and_then(|all| all.get(key)), Some(value), "{text}");
    }
}

/// Checks that an edit has left a valid text, in which nothing outside `section` has changed.
pub(in crate::setup) fn check_edit(before: &[u8], after: &[u8], section: &str) {
    let others = |bytes: &[u8]| {
        let mut all = whole(str::from_utf8(bytes).ok()?)?;
        all.remove(section);
        Some(all)
    };
    if let Some(before) = others(before) {
        assert_eq!(Some(before), others(after), "{}", after.escape_ascii());
    }
}

fn whole(text: &str) -> Option<Map<String, Value>> {
    Some(parse(text).ok()?.iter().map(|(key, item)| (key.into(), item_data(item))).collect())
}
