//! What a tool's schema says of one value in its arguments, such as `style.size`. No I/O.

use serde_json::Value;

use crate::machine::fit::schema::{self, Schema};

/// The most schemas that are followed for one value. A bound is needed because references may go
/// round in a circle.
const MAX_NODES: usize = 256;

/// The schemas that describe one value in the arguments. The value has to fit one of them.
#[derive(Clone)]
pub(super) struct Shape<'a> {
    root: &'a Value,
    nodes: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    /// The shape of the whole value that `root` describes.
    pub(super) fn of(root: &'a Value) -> Self {
        Self { root, nodes: vec![root] }
    }

    /// The JSON text of the value that a word from a command line means here, if the schema allows one.
    pub(super) fn read(&self, word: &str) -> Option<String> {
        crate::machine::fit::arguments::read_word(self.root, &self.nodes, word)
    }

    /// The keys that the schema lists for an object, the required ones first.
    pub(super) fn keys(&self) -> Vec<&'a str> {
        let objects = self.parts().into_iter().filter_map(|it| it["properties"].as_object());
        let mut keys: Vec<_> = objects.flat_map(|all| all.keys().map(String::as_str)).collect();
        keys.sort_by_cached_key(|key| (!self.requires(key), *key));
        keys.dedup();
        keys
    }

    pub(super) fn requires(&self, key: &str) -> bool {
        self.parts().into_iter().any(|part| schema::is_required(part, key))
    }

    /// The shape of an object's member. A schema that lists keys has no others unless it says so,
    /// since most servers drop a misspelt key in silence.
    pub(super) fn member(&self, key: &str) -> Option<Self> {
        let parts = self.parts();
        let mut nodes: Vec<_> = parts.iter().filter_map(|it| it["properties"].get(key)).collect();
        if nodes.is_empty() {
            let is_open = |part: &&Value| {
                part.get("additionalProperties").is_some_and(|others| *others != false)
                    || part["patternProperties"].is_object()
            };
            nodes.extend(parts.into_iter().filter(is_open).map(|it| schema::of_member(it, key)));
        }
        if nodes.is_empty() && self.keys().is_empty() {
            nodes.push(&Value::Null);
        }
        (!nodes.is_empty()).then_some(Self { root: self.root, nodes })
    }

    /// The shape of a list's item, if this may be a list.
    pub(super) fn item(&self, index: usize) -> Option<Self> {
        let is_list = |part: &&Value| types(part).any(|name| name == "array");
        let lists = self.parts().into_iter().filter(is_list);
        let nodes: Vec<_> = lists.map(|list| schema::of_item(list, index)).collect();
        (!nodes.is_empty()).then_some(Self { root: self.root, nodes })
    }

    /// The type in a few characters, such as `integer`, `[string]` or `"left"|"right"`.
    pub(super) fn kind(&self) -> String {
        self.kind_within(2)
    }

    fn kind_within(&self, lists: usize) -> String {
        let mut kinds = Vec::new();
        for part in self.parts() {
            let listed = part["enum"].as_array().into_iter().flatten().chain(part.get("const"));
            let mut own: Vec<_> = listed.map(Value::to_string).collect();
            if own.is_empty() {
                own.extend(types(part).map(|name| match self.item(0) {
                    Some(item) if name == "array" && lists > 0 => {
                        format!("[{}]", item.kind_within(lists - 1))
                    }
                    _ => name.into(),
                }));
            }
            own.retain(|kind| !kinds.contains(kind));
            kinds.extend(own);
        }
        if kinds.is_empty() { "any".into() } else { kinds.join("|") }
    }

    pub(super) fn description(&self) -> Option<&'a str> {
        // The nodes' own descriptions come first. Old drafts of JSON Schema ignore a description
        // beside a `$ref`, but a reader wants it.
        self.nodes.iter().copied().chain(self.parts()).find_map(|it| it["description"].as_str())
    }

    /// The keywords that no other part of the help shows, such as `minimum: 0` and `default: 2`.
    pub(super) fn rules(&self) -> Vec<String> {
        const SHOWN_ELSEWHERE: [&str; 15] = [
            "type",
            "enum",
            "const",
            "description",
            "title",
            "properties",
            "required",
            "items",
            "anyOf",
            "oneOf",
            "allOf",
            "definitions",
            "$defs",
            "$ref",
            "$schema",
        ];
        let keywords = self.parts().into_iter().filter_map(Value::as_object).flatten();
        let rest = keywords.filter(|(key, value)| {
            !SHOWN_ELSEWHERE.contains(&key.as_str())
                && (*key != "additionalProperties" || **value != false)
        });
        rest.map(|(key, value)| format!("{key}: {value}")).collect()
    }

    /// Whether both shapes describe the same object, as happens in a schema that contains itself.
    pub(super) fn has_keys_of(&self, other: &Self) -> bool {
        let theirs = other.parts();
        let mut objects = self.parts().into_iter().filter(|it| it["properties"].is_object());
        objects.any(|own| theirs.iter().any(|it| std::ptr::eq(own, *it)))
    }

    /// The nodes, with all that they refer to or offer as alternatives.
    fn parts(&self) -> Vec<&'a Value> {
        let (schema, mut nodes, mut parts) =
            (Schema::new(self.root, ""), self.nodes.clone(), Vec::new());
        while let Some(node) = nodes.get(parts.len()).filter(|_| parts.len() < MAX_NODES) {
            let (own, others) = schema.parts(node);
            parts.push(own);
            for next in
                others.into_iter().chain(schema::alternatives(own).flatten()).take(MAX_NODES)
            {
                if !nodes.iter().any(|seen| std::ptr::eq(*seen, next)) && nodes.len() < MAX_NODES {
                    nodes.push(next);
                }
            }
        }
        parts
    }
}

fn types(node: &Value) -> impl Iterator<Item = &str> {
    let several = node["type"].as_array().into_iter().flatten();
    several.chain([&node["type"]]).filter_map(Value::as_str)
}
