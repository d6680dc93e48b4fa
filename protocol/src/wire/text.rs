//! Reads and changes JSON as text, so that whatever is not changed keeps its bytes. That includes
//! what serde_json refuses and JavaScript writes, such as half a surrogate pair.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::json::{self, Hazard, JsonError, Scanner};
use super::size::TreeSize;

/// How deep [`to_value`] reads. serde_json reads back 127 levels, and a catalog file adds a few.
const MAX_VALUE_DEPTH: usize = 100;

/// How many levels [`hazard`] allows for the message around a value.
const LEVELS_AROUND: usize = 8;

/// How many members [`members`] lists. Each takes many times the size of its text, and the objects
/// that Gangway looks into have a handful.
const MAX_MEMBERS: usize = 65_536;

/// How many items [`items`] lists. No list of MCP's has that many within a message's default size.
const MAX_ITEMS: usize = 1 << 20;

/// How much memory a tree from [`to_value`] may take, not counting its strings. That is 100,000
/// numbers or strings, or 5,000 objects.
const MAX_TREE_BYTES: usize = 3_200_000;

/// The byte order mark of UTF-8, which programs on Windows put before text.
pub const BOM: &str = "\u{feff}";

/// Text in UTF-8, without a byte order mark at its start.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM.as_bytes()).unwrap_or(text)
}

/// One member of an object.
pub struct Member<'a> {
    /// The key, decoded.
    pub key: String,
    /// The JSON text of the value.
    pub value: &'a str,
    /// The key, the colon and the value, as they were written.
    pub text: &'a str,
}

/// The members of a valid JSON object, in their order, unless there are very many.
pub fn members(object: &str) -> Option<Vec<Member<'_>>> {
    let object = object.trim_ascii();
    let (mut found, mut start) = (Vec::new(), 1);
    let mut scanner = Scanner::new(object);
    let read = scanner.members(&mut |scanner, key| {
        let value = scanner.value()?;
        let end = offset(object, value) + value.len();
        let text = object[start..end].trim_start_matches([',', ' ', '\t', '\r', '\n']);
        found.push(Member { key: key.to_owned(), value, text });
        start = end;
        if found.len() > MAX_MEMBERS { Err(JsonError::Syntax(end)) } else { Ok(()) }
    });
    (read.is_ok() && scanner.end().is_ok() && object.starts_with('{')).then_some(found)
}

/// The member `key` of an object if it is a string, with U+FFFD for each half of a surrogate pair.
pub fn string_member(object: &str, key: &str) -> Option<String> {
    json::member(object, key).filter(|raw| raw.starts_with('"')).map(lossy_string)
}

/// The JSON text of each item of a valid JSON array, unless there are very many.
pub fn items(array: &str) -> Option<Vec<&str>> {
    let (mut found, mut scanner) = (Vec::new(), Scanner::new(array));
    let read = scanner.items(&mut |scanner| {
        let item = scanner.value()?;
        if found.len() == MAX_ITEMS {
            return Err(JsonError::Syntax(offset(array, item)));
        }
        found.push(item);
        Ok(())
    });
    (read.is_ok() && scanner.end().is_ok()).then_some(found)
}

/// `text` with `part`, which has to be a slice of it, replaced by `new`.
pub fn replace(text: &str, part: &str, new: &str) -> String {
    let start = offset(text, part);
    [&text[..start], new, &text[start + part.len()..]].concat()
}

/// A valid JSON object with its member `key` set to the JSON text `value`.
pub fn with_member(object: &str, key: &str, value: &str) -> String {
    if let Some(old) = json::member(object, key) {
        return replace(object, old, value);
    }
    let rest = object.trim_ascii_start().strip_prefix('{').unwrap_or("}").trim_ascii_start();
    let comma = if rest.starts_with('}') { "" } else { "," };
    format!("{{{}:{value}{comma}{rest}", Value::from(key))
}

/// Any valid JSON as a value. Half a surrogate pair becomes U+FFFD; a number that is out of range
/// and what is nested too deep become null. Unless the text [fits a tree](fits_tree), its largest
/// arrays and objects are left empty.
pub fn to_value(text: &str) -> Value {
    prune(text.trim_ascii_start(), MAX_TREE_BYTES)
}

/// The text with the escape of U+FFFD for each escape of half a surrogate pair, which JavaScript
/// writes when it cuts a string within an emoji. Every position stays the same.
pub fn with_whole_characters(text: &str) -> Cow<'_, str> {
    let unit = |at: usize| text.as_bytes().get(at..)?.strip_prefix(b"\\").and_then(json::code_unit);
    let (mut whole, mut next) = (Cow::Borrowed(text), 0);
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < next {
            continue;
        }
        next = match (unit(at), unit(at + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => at + 12,
            (Some(0xD800..0xE000), _) => {
                whole.to_mut().replace_range(at + 2..at + 6, "fffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    whole
}

/// Why a strict parser would refuse a message or a line that holds this valid JSON.
pub fn hazard(text: &str) -> Option<Hazard> {
    let mut scanner = Scanner::inside(LEVELS_AROUND, text);
    scanner.value().map_or(Some(Hazard::Deep), |_| scanner.hazard)
}

/// Whether [`to_value`] reads all of this JSON.
pub fn fits_tree(text: &str) -> bool {
    TreeSize::of(text).bytes() <= MAX_TREE_BYTES
}

/// Reads JSON into a tree of at most `budget` bytes. An array that is too large is left empty. The
/// members of an object that is too large share the budget, so the small ones stay whole. Each
/// level gets at most half, which bounds how often the text is read.
fn prune(text: &str, budget: usize) -> Value {
    if !text.starts_with(['{', '[']) || TreeSize::of(text).bytes() <= budget {
        return read_value(&mut Scanner::new(text), MAX_VALUE_DEPTH).unwrap_or_default();
    } else if text.starts_with('[') {
        return Value::Array(Vec::new());
    }
    let members = members(text).unwrap_or_default();
    let share = budget / members.len().max(2);
    let read = |member: Member<'_>| (member.key, prune(member.value, share));
    Value::Object(
        members.into_iter().filter(|_| share >= TreeSize::OBJECT_BYTES).map(read).collect(),
    )
}

fn read_value(scanner: &mut Scanner<'_>, depth: usize) -> Result<Value, JsonError> {
    match scanner.peek() {
        Some(b'{') if depth > 0 => {
            let mut object = Map::new();
            scanner.members(&mut |scanner, key| {
                object.insert(key.to_owned(), read_value(scanner, depth - 1)?);
                Ok(())
            })?;
            Ok(object.into())
        }
        Some(b'[') if depth > 0 => {
            let mut array = Vec::new();
            scanner
                .items(&mut |scanner| read_value(scanner, depth - 1).map(|it| array.push(it)))?;
            Ok(array.into())
        }
        Some(b'{' | b'[') => scanner.value().map(|_| Value::Null),
        Some(b'"') => scanner.value().map(|raw| lossy_string(raw).into()),
        _ => scanner.value().map(|raw| serde_json::from_str(raw).unwrap_or_default()),
    }
}

/// Decodes a JSON string, with U+FFFD for each half of a surrogate pair.
fn lossy_string(raw: &str) -> String {
    if let Some(text) = json::string(raw) {
        return text.into_owned();
    }
    // When asked for bytes, serde_json decodes a lone surrogate as three bytes that are not UTF-8.
    // Each such triple becomes one U+FFFD below.
    let mut reader = serde_json::Deserializer::from_str(raw);
    let bytes = serde::Deserializer::deserialize_byte_buf(&mut reader, Bytes).unwrap_or_default();
    String::from_utf8_lossy(&bytes).replace("\u{fffd}\u{fffd}\u{fffd}", "\u{fffd}")
}

struct Bytes;

impl serde::de::Visitor<'_> for Bytes {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}

fn offset(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_half_a_pair_is_replaced() {
        let text = r#""\ud83d \ude00\uD83D\ud83d\ude00 \\ud83d \é \ud83d""#;
        let whole = r#""\ufffd \ufffd\ufffd\ud83d\ude00 \\ud83d \é \ufffd""#;
        assert_eq!(with_whole_characters(text), whole);
    }

    #[test]
    fn a_member_is_set_and_every_other_byte_stays() {
        assert_eq!(
            with_member(r#"{ "a":"\ud83d", "b":1 }"#, "b", "2"),
            r#"{ "a":"\ud83d", "b":2 }"#
        );
        assert_eq!(with_member(r#"{"a":1.50}"#, "b", "true"), r#"{"b":true,"a":1.50}"#);
        assert_eq!(with_member("{ }", "b", "true"), r#"{"b":true}"#);
    }

    #[test]
    fn only_the_large_parts_of_a_large_tree_are_left_empty() {
        let many = ["{}"; 6000].join(",");
        let keys: String = (0..6000).map(|key| format!(r#""{key}":{{}},"#)).collect();
        let text = format!(r#"{{"a":{{"list":[{many}],"b":[{{"c":1}}]}},"map":{{{keys}"":1}}}}"#);
        assert!(!fits_tree(&text));
        assert_eq!(to_value(&text), json!({"a": {"list": [], "b": [{"c": 1}]}, "map": {}}));
        let uris = json!({"uris": vec!["a:b"; 90_000]});
        assert_eq!(to_value(&uris.to_string()), uris);
    }

    #[test]
    fn what_serde_json_refuses_still_has_a_value() {
        let value = to_value(r#"{"cut":"é\n\ud83d!","huge":[1e999,1.5],"ok":"\ud83d\ude00"}"#);
        assert_eq!(value, json!({"cut": "é\n\u{fffd}!", "huge": [null, 1.5], "ok": "😀"}));
        let deep = to_value(&format!("{}{}", "[".repeat(500), "]".repeat(500)));
        assert_eq!(serde_json::from_str::<Value>(&deep.to_string()).unwrap(), deep);
    }
}
