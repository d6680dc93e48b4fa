//! Says whether a JSON Schema rules a value out.
//!
//! This is no validator. It reads the keywords that are common in tools' schemas, and takes any other
//! keyword to allow the value. So a value that it rules out is invalid for every validator.

use std::cell::Cell;

use gangway_protocol::wire::{envelope, text};
use serde_json::Value;

/// How deeply schemas may be nested. This limit also ends the walk of a schema that refers to
/// itself.
const MAX_DEPTH: usize = 96;

/// The limit on the work for one call, in bytes: its arguments may be read `READINGS` times over,
/// plus `MIN_WORK`. Nested alternatives could otherwise take exponential time.
const READINGS: usize = 32;
const MIN_WORK: usize = 1 << 20;

/// How much work one step of a walk counts for, in addition to the bytes of its value.
const STEP: usize = 16;

static ANY: Value = Value::Bool(true);

/// A tool's `inputSchema`, and the work that may still be spent on one call.
pub(crate) struct Schema<'a> {
    root: &'a Value,
    /// Whether the schema is of draft 7 or older, in which the keywords beside a `$ref` do not
    /// count.
    is_old_draft: bool,
    work: Cell<usize>,
    depth: Cell<usize>,
}

/// The schema is too deep or too intricate to judge these arguments.
pub(super) struct GaveUp;

impl<'a> Schema<'a> {
    pub(crate) fn new(root: &'a Value, arguments: &str) -> Self {
        let is_old_draft = root["$schema"].as_str().is_some_and(|uri| uri.contains("draft-0"));
        let work = Cell::new(arguments.len().saturating_mul(READINGS).saturating_add(MIN_WORK));
        Self { root, is_old_draft, work, depth: Cell::new(0) }
    }

    /// Runs one step of a walk over `value`. Fails if the work or the depth has reached its limit.
    pub(super) fn step<T>(
        &self,
        value: &str,
        step: impl FnOnce() -> Result<T, GaveUp>,
    ) -> Result<T, GaveUp> {
        self.work.set(self.work.get().checked_sub(value.len() + STEP).ok_or(GaveUp)?);
        let depth = self.depth.get();
        if depth == MAX_DEPTH {
            return Err(GaveUp);
        }
        self.depth.set(depth + 1);
        let outcome = step();
        self.depth.set(depth);
        outcome
    }

    /// Splits `node` into the schema whose own keywords apply, and the further schemas that apply
    /// through `$ref` and `allOf`.
    pub(crate) fn parts(&self, node: &'a Value) -> (&'a Value, Vec<&'a Value>) {
        // A nested `$id` changes what the references below it mean, so such a schema is taken to
        // allow anything.
        if node["$id"].is_string() && !std::ptr::eq(node, self.root) {
            return (&ANY, Vec::new());
        }
        let reference = node["$ref"].as_str();
        let own = if reference.is_some() && self.is_old_draft { &ANY } else { node };
        let target = reference.and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        (own, target.into_iter().chain(list(&own["allOf"])).collect())
    }

    /// Whether the JSON text `value` may be valid against `node`.
    pub(super) fn admits(&self, node: &'a Value, value: &str) -> Result<bool, GaveUp> {
        self.step(value, || {
            let (own, others) = self.parts(node);
            if value == "null" && own["nullable"] == true {
                return Ok(true);
            } else if *own == false || !has_type(own, value) || !is_in_range(own, value) {
                return Ok(false);
            }
            for other in others {
                if !self.admits(other, value)? {
                    return Ok(false);
                }
            }
            for branches in alternatives(own) {
                if !self.any_admits(branches, value)? {
                    return Ok(false);
                }
            }
            self.admits_inside(own, value)
        })
    }

    pub(super) fn any_admits(&self, branches: &'a [Value], value: &str) -> Result<bool, GaveUp> {
        for branch in branches {
            if self.admits(branch, value)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn admits_inside(&self, node: &'a Value, value: &str) -> Result<bool, GaveUp> {
        let inside: Vec<_> = match value.as_bytes().first() {
            Some(b'{') => {
                let members = text::members(value).ok_or(GaveUp)?;
                let is_given = |key: &Value| members.iter().any(|it| *key == it.key);
                if !list(&node["required"]).iter().all(|key| !key.is_string() || is_given(key)) {
                    return Ok(false);
                }
                members.iter().map(|it| (of_member(node, &it.key), it.value)).collect()
            }
            Some(b'[') => {
                let items = text::items(value).ok_or(GaveUp)?;
                if !is_within(node, ["minItems", "maxItems"], items.len() as f64) {
                    return Ok(false);
                }
                items.into_iter().enumerate().map(|(at, it)| (of_item(node, at), it)).collect()
            }
            _ => Vec::new(),
        };
        for (schema, part) in inside {
            if !self.admits(schema, part)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The `anyOf` and `oneOf` lists of `node`. A value has to match one schema of each list.
pub(crate) fn alternatives(node: &Value) -> impl Iterator<Item = &[Value]> {
    ["anyOf", "oneOf"].into_iter().map(|key| list(&node[key])).filter(|all| !all.is_empty())
}

/// The schema for an object's member.
pub(crate) fn of_member<'a>(node: &'a Value, key: &str) -> &'a Value {
    let others = node.get("additionalProperties").filter(|_| node["patternProperties"].is_null());
    node["properties"].get(key).or(others).unwrap_or(&ANY)
}

/// The schema for an array's item.
pub(crate) fn of_item(node: &Value, index: usize) -> &Value {
    match (&node["prefixItems"], &node["items"]) {
        (Value::Array(first), _) if index < first.len() => &first[index],
        (_, Value::Array(first)) => first.get(index).unwrap_or(&ANY),
        (_, all) => all,
    }
}

pub(crate) fn is_required(node: &Value, key: &str) -> bool {
    list(&node["required"]).iter().any(|required| *required == key)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn has_type(node: &Value, value: &str) -> bool {
    let is = |name: &Value| match (name.as_str().unwrap_or_default(), value.as_bytes()[0]) {
        ("string", first) => first == b'"',
        ("object", first) => first == b'{',
        ("array", first) => first == b'[',
        ("null", first) => first == b'n',
        ("boolean", first) => matches!(first, b't' | b'f'),
        ("number", _) => value.parse::<f64>().is_ok(),
        ("integer", _) => value.parse::<f64>().is_ok() && is_whole(value),
        _ => true,
    };
    match &node["type"] {
        Value::Array(names) => names.iter().any(is),
        name => is(name),
    }
}

/// Whether a JSON number has no fraction. This looks at the digits, since an `f64` would round a
/// small fraction away.
fn is_whole(number: &str) -> bool {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).rev();
    digits.position(|digit| matches!(digit, b'1'..=b'9')).is_none_or(|zeros| {
        exponent.parse::<f64>().is_ok_and(|it| it + zeros as f64 >= fraction.len() as f64)
    })
}

/// Whether a scalar is among the listed values, and within the bounds of its size or length.
fn is_in_range(node: &Value, value: &str) -> bool {
    let number = value.parse::<f64>().ok();
    let string = envelope::string(value);
    let equals = |listed: &Value| match listed {
        Value::Number(listed) => number.is_some() && listed.as_f64() == number,
        Value::String(listed) => string.as_ref().map_or(value.starts_with('"'), |it| it == listed),
        Value::Array(_) | Value::Object(_) => value.starts_with(['[', '{']),
        Value::Bool(listed) => value.parse() == Ok(*listed),
        Value::Null => value == "null",
    };
    let length = || string.as_ref().map(|string| string.chars().count() as f64);
    node.get("const").is_none_or(equals)
        && node["enum"].as_array().is_none_or(|all| all.iter().any(equals))
        && number.is_none_or(|number| is_within(node, ["minimum", "maximum"], number))
        && length().is_none_or(|length| is_within(node, ["minLength", "maxLength"], length))
}

fn is_within(node: &Value, [min, max]: [&str; 2], number: f64) -> bool {
    node[min].as_f64().is_none_or(|min| number >= min)
        && node[max].as_f64().is_none_or(|max| number <= max)
}
