//! What a schema asks for, in words that let a model mend its arguments.

use serde_json::Value;

/// How many levels of items and alternatives the words follow.
const MAX_DEPTH: usize = 4;

/// How many allowed values or names are listed.
const MAX_LISTED: usize = 50;

const ANY: &str = "any value";

/// A noun phrase such as `an integer (at least 1) or null`. `root` is the whole schema.
pub(super) fn wanted(root: &Value, schema: &Value) -> String {
    phrase(root, schema, MAX_DEPTH)
}

/// The part of `root` that a schema's `$ref` points at, if the reference is a plain pointer.
pub(super) fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

/// The schemas of which a value has to fit one.
pub(super) fn alternatives(schema: &Value) -> Option<&[Value]> {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array()).map(Vec::as_slice)
}

/// The names in a schema's `type`.
pub(super) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let given = &schema["type"];
    given
        .as_array()
        .map_or(std::slice::from_ref(given), Vec::as_slice)
        .iter()
        .flat_map(Value::as_str)
}

/// The first values with commas between them, and the number of the others.
pub(super) fn listed(values: impl ExactSizeIterator<Item = String>) -> String {
    let others = values.len().saturating_sub(MAX_LISTED);
    let shown = values.take(MAX_LISTED).collect::<Vec<_>>().join(", ");
    if others == 0 { shown } else { format!("{shown} and {others} more") }
}

fn phrase(root: &Value, schema: &Value, depth: usize) -> String {
    let Some(depth) = depth.checked_sub(1) else { return "what the schema describes".into() };
    if let Some(only) = schema.get("const") {
        return only.to_string();
    } else if let Some(values) = schema["enum"].as_array() {
        return format!("one of {}", listed(values.iter().map(Value::to_string)));
    } else if let Some(target) = target(root, schema) {
        return phrase(root, target, depth);
    }
    let options: Vec<_> = match alternatives(schema) {
        Some(options) => options.iter().map(|option| phrase(root, option, depth)).collect(),
        None => types(schema).map(|name| of_type(root, schema, name, depth)).collect(),
    };
    if options.is_empty() { ANY.into() } else { options.join(" or ") }
}

fn of_type(root: &Value, schema: &Value, name: &str, depth: usize) -> String {
    let bounds = |rows: &[(&str, &str, &str)]| -> Vec<String> {
        let words = |(key, before, after): &(&str, &str, &str)| {
            schema.get(key).map(|bound| format!("{before} {bound}{after}"))
        };
        rows.iter().filter_map(words).collect()
    };
    let mut details = match name {
        "integer" | "number" => bounds(&[
            ("minimum", "at least", ""),
            ("exclusiveMinimum", "above", ""),
            ("maximum", "at most", ""),
            ("exclusiveMaximum", "below", ""),
            ("multipleOf", "a multiple of", ""),
        ]),
        "string" => bounds(&[("format", "in the format", ""), ("pattern", "matching", "")]),
        "array" => bounds(&[("minItems", "at least", " items"), ("maxItems", "at most", " items")]),
        _ => Vec::new(),
    };
    if name == "array" && schema.get("prefixItems").is_none() {
        let item = phrase(root, &schema["items"], depth);
        details.extend((item != ANY).then(|| format!("each item {item}")));
    }
    if let ("object", Some(names)) = (name, schema["required"].as_array()) {
        details.push(format!("with {}", listed(names.iter().map(Value::to_string))));
    }
    let noun = match name {
        "null" => name.into(),
        "integer" | "array" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    };
    if details.is_empty() { noun } else { format!("{noun} ({})", details.join(", ")) }
}
