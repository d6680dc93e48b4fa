//! Repairs the arguments of a call. The repair edits their JSON text, so whatever it does not
//! change keeps its bytes.

use gangway_protocol::wire::{envelope, text};
use serde_json::Value;
use serde_json::value::RawValue;

use super::schema::{self, GaveUp, Schema};

/// The outcome of repairing one value: its new JSON text, or `None` if it stays as it is.
type Repaired = Result<Option<String>, GaveUp>;

/// Whether these arguments could need a repair under any schema. For most calls, this one fast pass
/// is all the work. `added` names the arguments that the client adds for its own use.
pub(in crate::machine) fn may_need_repair(arguments: &str, added: &[&str]) -> bool {
    arguments.starts_with('{')
        && (has_suspect(arguments) || added.iter().any(|name| arguments.contains(name)))
}

/// The arguments with each value that `input_schema` rules out replaced by its one valid reading.
/// Returns `None` if nothing changes.
pub(crate) fn repair(input_schema: &Value, arguments: &str, added: &[&str]) -> Option<String> {
    let schema = Schema::new(input_schema, arguments);
    may_need_repair(arguments, added)
        .then(|| value(&schema, input_schema, arguments, added).ok())??
}

/// Converts a word from a command line into JSON text that fits one of the schemas in `nodes`.
///
/// The word becomes a string if one of them allows that string. Otherwise the word is read as JSON,
/// if one of them allows that value.
pub(crate) fn read_word(input_schema: &Value, nodes: &[&Value], word: &str) -> Option<String> {
    let raw = Value::from(word).to_string();
    let schema = Schema::new(input_schema, &raw);
    if nodes.iter().any(|node| schema.admits(node, &raw).unwrap_or(true)) {
        return Some(raw);
    }
    nodes.iter().find_map(|node| string(&schema, node, &raw).ok()?)
}

fn value<'a>(schema: &Schema<'a>, node: &'a Value, raw: &str, added: &[&str]) -> Repaired {
    if added.is_empty() && !has_suspect(raw) {
        return Ok(None);
    }
    schema.step(raw, || match raw.as_bytes()[0] {
        b'"' => string(schema, node, raw),
        b'{' | b'[' => container(schema, node, raw, added),
        _ => Ok(None),
    })
}

/// Replaces a string by the JSON that it holds, if the schema rules out the string and allows that
/// JSON.
fn string<'a>(schema: &Schema<'a>, node: &'a Value, raw: &str) -> Repaired {
    if schema.admits(node, raw)? {
        return Ok(None);
    }
    let Some(inner) = json_in(raw) else { return Ok(None) };
    let reading = value(schema, node, &inner, &[])?.unwrap_or(inner);
    Ok(schema.admits(node, &reading)?.then_some(reading))
}

fn container<'a>(schema: &Schema<'a>, node: &'a Value, raw: &str, added: &[&str]) -> Repaired {
    let (own, others) = schema.parts(node);
    let mut changed = match raw.starts_with('{') {
        true => object(schema, own, raw, added)?,
        false => array(schema, own, raw)?,
    };
    for other in others {
        changed = value(schema, other, changed.as_deref().unwrap_or(raw), added)?.or(changed);
    }
    for branches in schema::alternatives(own) {
        let present = changed.as_deref().unwrap_or(raw);
        changed = only_reading(schema, branches, present, added)?.or(changed);
    }
    Ok(changed)
}

/// Repairs a value that has to match one of `branches`. The value stays if it already matches one,
/// or if two branches would repair it differently.
fn only_reading<'a>(
    schema: &Schema<'a>,
    branches: &'a [Value],
    raw: &str,
    added: &[&str],
) -> Repaired {
    if schema.any_admits(branches, raw)? {
        return Ok(None);
    }
    let mut found = None;
    for branch in branches {
        if let Some(reading) = value(schema, branch, raw, added)?
            && schema.admits(branch, &reading)?
        {
            if found.as_ref().is_some_and(|other| *other != reading) {
                return Ok(None);
            }
            found = Some(reading);
        }
    }
    Ok(found)
}

fn object<'a>(schema: &Schema<'a>, node: &'a Value, raw: &str, added: &[&str]) -> Repaired {
    let (mut kept, mut is_changed) = (Vec::new(), false);
    for member in text::members(raw).ok_or(GaveUp)? {
        let part = schema::of_member(node, &member.key);
        let is_surplus = match node["properties"].get(&member.key) {
            Some(_) => {
                matches!(member.value, "null" | r#""""#) && !schema::is_required(node, &member.key)
            }
            None => added.contains(&member.key.as_str()),
        };
        if is_surplus && !schema.admits(part, member.value)? {
            is_changed = true;
        } else if let Some(new) = value(schema, part, member.value, &[])? {
            is_changed = true;
            kept.push(text::replace(member.text, member.value, &new).into());
        } else {
            kept.push(std::borrow::Cow::Borrowed(member.text));
        }
    }
    Ok(is_changed.then(|| format!("{{{}}}", kept.join(","))))
}

fn array<'a>(schema: &Schema<'a>, node: &'a Value, raw: &str) -> Repaired {
    let (mut kept, mut is_changed) = (Vec::new(), false);
    for (index, item) in text::items(raw).ok_or(GaveUp)?.into_iter().enumerate() {
        let new = value(schema, schema::of_item(node, index), item, &[])?;
        is_changed |= new.is_some();
        kept.push(new.map_or(std::borrow::Cow::Borrowed(item), Into::into));
    }
    Ok(is_changed.then(|| format!("[{}]", kept.join(","))))
}

/// The JSON inside the string `raw`, put on one line. Returns `None` if there is none, if it is
/// another string, or if it is unsafe to parse.
fn json_in(raw: &str) -> Option<String> {
    let content = envelope::string(raw)?;
    let json = serde_json::from_str::<&RawValue>(&content).ok()?.get();
    // In valid JSON a line break can only stand between tokens.
    (!json.starts_with('"') && text::hazard(json).is_none())
        .then(|| json.replace(['\n', '\r'], " "))
}

/// Whether this JSON has a null, an empty string, or a string that may hold JSON.
fn has_suspect(json: &str) -> bool {
    let mut rest = json.as_bytes();
    // Outside a string, only `null` has an `n`.
    while let Some(at) = memchr::memchr2(b'"', b'n', rest) {
        match &rest[at..] {
            [b'n', ..] | [_, b'"' | b'[' | b'{' | b' ', ..] => return true,
            // An escape of white space, or of another ASCII character.
            [_, b'\\', b'n' | b'r' | b't', ..] | [_, b'\\', b'u', b'0', b'0', b'0'..=b'7', ..] => {
                return true;
            }
            [_, string @ ..] => {
                let mut end = 0;
                while let Some(found) =
                    string.get(end..).and_then(|it| memchr::memchr2(b'"', b'\\', it))
                {
                    end += found;
                    if string[end] == b'"' {
                        break;
                    }
                    end += 2;
                }
                let (content, after) = string.split_at(end.min(string.len()));
                let is_number = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
                let content = content.trim_ascii();
                if matches!(content, b"true" | b"false" | b"null")
                    || (content.iter().all(is_number) && content.iter().any(u8::is_ascii_digit))
                {
                    return true;
                }
                rest = after.get(1..).unwrap_or_default();
            }
            [] => break,
        }
    }
    false
}

#[cfg(test)]
mod tests;
