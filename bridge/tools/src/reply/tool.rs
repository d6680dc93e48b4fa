//! A tool's structured content: its check against the output schema, and its copy as text.

use gangway_protocol::wire::{TreeSize, envelope, text};
use serde_json::{Value, json};

use super::parse;
use crate::offer::Offer;
use crate::structure;
use crate::tree::{Tree, Unread};

/// How many bytes a value and its copy as text may take together. A larger value is sent once, so
/// that the copy cannot push the result over the 10 MiB that clients read.
const MAX_TWICE: usize = 8 * 1024 * 1024;

/// How much JSON is checked against an output schema. That bounds the memory of its tree.
const MAX_CHECKED: TreeSize = TreeSize { values: 5_000_000, objects: 500_000 };

const NO_COPY: &str = "The result is too large to repeat as text. It is in the structured content.";

pub(super) const NO_STRUCTURE: &str =
    "it has no structured content, which the tool's output schema promises";

/// The result for a JSON value. Each error in this file is a clause.
pub(super) fn of_json(json: &str, offer: &Offer) -> Result<Value, String> {
    with_copy(json, json, offer)
}

/// The result for the text of a tool that has an output schema.
pub(super) fn of_text(text: &str, offer: &Offer) -> Result<Value, String> {
    with_copy(&json!(text).to_string(), text, offer)
}

/// Parses a whole result, except for its structured content, which stays text.
pub(super) fn whole(json: &str, offer: &Offer) -> Result<Value, String> {
    let key = "structuredContent";
    let given = json.starts_with('{').then(|| envelope::member(json, key)).flatten();
    let given = given.filter(|it| *it != "null");
    let mut result = match given {
        Some(given) => parse(&text::replace(json, given, "null"))?,
        None if json.starts_with('[') => json!({"content": parse(json)?}),
        None => parse(json)?,
    };
    let is_error = result["isError"] == true;
    match given {
        Some(given) if result["content"].is_null() && !is_error => {
            let mut made = of_json(given, offer)?;
            (result["content"], result[key]) = (made["content"].take(), made[key].take());
        }
        Some(given) if is_error => result[key] = structure::wrap(given),
        Some(given) => result[key] = checked(given, offer)?,
        None if offer.output_schema.is_some() && !is_error => return Err(NO_STRUCTURE.into()),
        None => {}
    }
    Ok(result)
}

/// Makes a result with `json` as structured content and `copy` as text. A large value is sent only
/// once: as text, which every client reads, or as structured content if the tool has an output
/// schema.
fn with_copy(json: &str, copy: &str, offer: &Offer) -> Result<Value, String> {
    let escapes = copy.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).count();
    let is_large = json.len() + copy.len() + escapes > MAX_TWICE;
    let content = |text| json!([{"type": "text", "text": text}]);
    if is_large && offer.output_schema.is_none() {
        return Ok(json!({"content": content(copy)}));
    }
    let mut result = json!({"content": content(if is_large { NO_COPY } else { copy })});
    result["structuredContent"] = checked(json, offer)?;
    Ok(result)
}

/// Checks a value against the tool's output schema, if any, and returns it as structured content.
/// An output schema describes an object, so any other value then goes into the member `result`, as
/// in the official SDKs.
fn checked(json: &str, offer: &Offer) -> Result<Value, String> {
    let Some(schema) = &offer.output_schema else { return Ok(structure::wrap(json)) };
    let object = if json.starts_with('{') { json } else { &format!(r#"{{"result":{json}}}"#) };
    let tree = Tree::read(object, MAX_CHECKED).map_err(|unread| match unread {
        Unread::TooLarge => format!(
            "it has more than {} JSON values or {} objects, which is too much to check against \
             the tool's output schema; ask for less",
            MAX_CHECKED.values, MAX_CHECKED.objects
        ),
        Unread::Invalid(error) => super::not_json(error),
    })?;
    let misfit = |faults| format!("it does not fit the tool's output schema: {faults}");
    schema.check(&tree.value).map_err(misfit)?;
    Ok(structure::wrap(object))
}
