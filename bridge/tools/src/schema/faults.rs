//! Finds the first few places at which a value does not fit its schema.
//!
//! The validator's own errors cannot be used for this. It makes one for every wrong item under
//! every alternative, which takes a gigabyte for a large array, and then says only that no
//! alternative fits. Here the validator only gives verdicts on parts, so memory does not grow with
//! the value.

use std::collections::HashMap;

use jsonschema::{ValidationError, Validator, ValidatorMap};
use serde_json::{Map, Value};

use super::wanted::{alternatives, listed, target, types, wanted};

/// How many faults one refusal names.
pub(super) const MAX_FAULTS: usize = 8;

/// How many characters describe one fault.
pub(super) const MAX_WORDS: usize = 1000;

/// How deeply the search goes into nested schemas. It needs a bound, since a `$ref` may lead in a
/// circle.
const MAX_DEPTH: usize = 32;

/// How many JSON values a part may hold for the validator to describe its fault.
const MAX_DESCRIBED: usize = 1000;

/// A clause for each of the first few faults. `parts` has the validators of `root`.
pub(super) fn faults(root: &Value, parts: &ValidatorMap, value: &Value) -> Vec<String> {
    let located = |key: &str| Some((root.pointer(&key[1..])? as *const Value, parts.get(key)?));
    let validators = parts.keys().filter_map(located).collect();
    let mut search = Search { root, validators, depth: 0, found: Vec::new() };
    search.visit(root, value, "");
    search.found
}

/// Describes one error of the validator for the value at `path`. The words leave the value out,
/// since that may be large.
pub(super) fn describe(fault: &ValidationError<'_>, path: &str) -> String {
    let path = format!("{path}{}", fault.instance_path().as_str());
    let place = place(&path);
    let words = fault.masked_with(&place).to_string();
    let has_place = words.contains(&place) || path.is_empty();
    cut(if has_place { words } else { format!("in {place}, {words}") })
}

struct Search<'a> {
    root: &'a Value,
    /// The validator of each schema within `root`, by that schema's address.
    validators: HashMap<*const Value, &'a Validator>,
    depth: usize,
    found: Vec<String>,
}

impl<'a> Search<'a> {
    fn validator(&self, schema: &Value) -> Option<&'a Validator> {
        self.validators.get(&(schema as *const Value)).copied()
    }

    fn fits(&self, schema: &Value, value: &Value) -> bool {
        self.validator(schema).is_none_or(|validator| validator.is_valid(value))
    }

    fn is_full(&self) -> bool {
        self.found.len() >= MAX_FAULTS
    }

    fn add(&mut self, words: String) {
        if !self.is_full() {
            self.found.push(cut(words));
        }
    }

    fn add_wanted(&mut self, schema: &Value, path: &str) {
        self.add(format!("{} must be {}", place(path), wanted(self.root, schema)));
    }

    /// Adds at least one fault, unless the value fits.
    fn visit(&mut self, schema: &'a Value, value: &Value, path: &str) {
        if self.is_full() || self.fits(schema, value) {
            return;
        } else if !self.is_meant(schema, value) {
            return self.add_wanted(schema, path);
        }
        let before = self.found.len();
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            self.visit_parts(schema, value, path);
            self.depth -= 1;
        }
        if self.found.len() == before {
            let validator = self.validator(schema).filter(|_| is_small(value, &mut 0));
            match validator.and_then(|validator| validator.validate(value).err()) {
                Some(fault) => self.add(describe(&fault, path)),
                None => self.add_wanted(schema, path),
            }
        }
    }

    /// Visits a member or an item. Most of them fit, and need no path.
    fn visit_inner(&mut self, schema: &'a Value, value: &Value, path: &str, step: impl ToString) {
        if !self.is_full() && !self.fits(schema, value) {
            self.visit(schema, value, &format!("{path}/{}", step.to_string()));
        }
    }

    fn visit_parts(&mut self, schema: &'a Value, value: &Value, path: &str) {
        let all_of = schema["allOf"].as_array().into_iter().flatten();
        for part in target(self.root, schema).into_iter().chain(all_of) {
            self.visit(part, value, path);
        }
        if let Some(options) = alternatives(schema)
            && !options.iter().any(|option| self.fits(option, value))
        {
            let is_meant = |it: &&Value| self.is_meant(it, value) && self.has_tags(it, value);
            match options.iter().filter(is_meant).collect::<Vec<_>>()[..] {
                [option] => self.visit(option, value, path),
                _ => self.add_wanted(schema, path),
            }
        }
        match value {
            Value::Object(members) => self.visit_members(schema, members, path),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let inner = schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
                    self.visit_inner(inner, item, path, index);
                }
            }
            _ => {}
        }
    }

    fn visit_members(&mut self, schema: &'a Value, members: &Map<String, Value>, path: &str) {
        let known = &schema["properties"];
        let required = schema["required"].as_array().into_iter().flatten().flat_map(Value::as_str);
        for name in required.filter(|name| !members.contains_key(*name)) {
            let (place, wanted) =
                (place(&format!("{path}/{name}")), wanted(self.root, &known[name]));
            self.add(format!("{place} is a required property that takes {wanted}"));
        }
        let others =
            schema.get("patternProperties").is_none().then(|| &schema["additionalProperties"]);
        for (name, member) in members {
            match known.get(name).or(others) {
                _ if self.is_full() => break,
                Some(Value::Bool(false)) if known.get(name).is_none() => {
                    let names = known.as_object().into_iter().flat_map(Map::keys);
                    let names: Vec<_> = names.map(|name| format!("{name:?}")).collect();
                    let remedy = match names.is_empty() {
                        true => "leave it out".into(),
                        false => format!("the names are {}", listed(names.into_iter())),
                    };
                    self.add(format!(
                        "{} is not known ({remedy})",
                        place(&format!("{path}/{name}"))
                    ));
                }
                Some(inner) => self.visit_inner(inner, member, path, name),
                None => {}
            }
        }
    }

    /// Whether the client may have meant the value for this schema: the value has one of the
    /// schema's types, or is one of its values if the schema lists them.
    fn is_meant(&self, schema: &Value, value: &Value) -> bool {
        let schema = target(self.root, schema).unwrap_or(schema);
        if is_choice(schema) {
            return self.fits(schema, value);
        }
        let is_of = |name| match value {
            Value::Null => name == "null",
            Value::Bool(_) => name == "boolean",
            Value::Number(number) if name == "integer" => {
                number.as_f64().is_some_and(|number| number.fract() == 0.0)
            }
            Value::Number(_) => name == "number",
            Value::String(_) => name == "string",
            Value::Array(_) => name == "array",
            Value::Object(_) => name == "object",
        };
        schema.get("type").is_none() || types(schema).any(is_of)
    }

    /// Whether an object agrees with each tag of the schema that it has. A tag is a member with a
    /// single allowed value, which tells the alternatives of a union apart.
    fn has_tags(&self, schema: &Value, value: &Value) -> bool {
        let members = &target(self.root, schema).unwrap_or(schema)["properties"];
        let is_tag = |it: &Value| is_choice(it) && it["enum"].get(1).is_none();
        let mut tags = members.as_object().into_iter().flatten().filter(|(_, it)| is_tag(it));
        tags.all(|(name, tag)| value.get(name).is_none_or(|given| self.fits(tag, given)))
    }
}

fn is_choice(schema: &Value) -> bool {
    schema.get("enum").or(schema.get("const")).is_some()
}

fn is_small(value: &Value, seen: &mut usize) -> bool {
    *seen += 1;
    *seen <= MAX_DESCRIBED
        && match value {
            Value::Array(items) => items.iter().all(|item| is_small(item, seen)),
            Value::Object(members) => members.values().all(|member| is_small(member, seen)),
            _ => true,
        }
}

fn place(path: &str) -> String {
    path.strip_prefix('/')
        .map_or("the whole".into(), |path| format!("{:?}", format!("{path:.200}")))
}

fn cut(words: String) -> String {
    words.chars().take(MAX_WORDS).collect()
}
