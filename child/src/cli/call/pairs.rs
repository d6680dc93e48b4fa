//! Builds a call's arguments from `KEY=VALUE` pairs, by the tool's schema. No I/O.

use serde_json::Value;

use crate::cli::shape::Shape;
use crate::machine::fit::arguments::repair;
use crate::nearest;

/// How many parts a key may have.
const MAX_DEPTH: usize = 64;

/// How many keys an error lists.
const MAX_LISTED: usize = 30;

pub(super) struct Pair {
    pub(super) key: String,
    pub(super) value: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum PairError {
    #[error("there is no argument {key}; {hint}")]
    Unknown { key: String, hint: String },
    #[error("the value of {key} does not fit; it takes {wanted}")]
    Unfit { key: String, wanted: String },
    #[error("{0} is given twice, and is not a list")]
    Twice(String),
    #[error("{0} is given both as a whole and in parts")]
    WholeAndParts(String),
    #[error("{0} is a list, so number its items from 0 with no gap, as in {0}.0")]
    Numbering(String),
    #[error("a key has more than {MAX_DEPTH} parts")]
    TooDeep,
}

/// A pair as seen from one value of the arguments. `rest` is the part of the key that leads further
/// into that value: for `style.size=14` seen from `style`, it is `size`.
#[derive(Clone, Copy)]
struct Inside<'a> {
    rest: Option<&'a str>,
    value: &'a str,
}

/// The arguments as the JSON text of one object.
pub(super) fn to_json(pairs: &[Pair], input_schema: &Value) -> Result<String, PairError> {
    if pairs.iter().any(|pair| pair.key.split('.').count() > MAX_DEPTH) {
        return Err(PairError::TooDeep);
    }
    let parts: Vec<_> = pairs.iter().map(|pair| (&*pair.key, &*pair.value)).collect();
    let json = object(&Shape::of(input_schema), "", &parts)?;
    // Where the schema allows several kinds of object, only the whole object shows which kind a
    // value belongs to. So the types are repaired once more at the end.
    Ok(repair(input_schema, &json, &[]).unwrap_or(json))
}

/// The value at `path`, from all the pairs whose keys lead there.
fn value(shape: &Shape<'_>, path: &str, pairs: &[Inside<'_>]) -> Result<String, PairError> {
    let parts: Vec<_> = pairs.iter().filter_map(|pair| Some((pair.rest?, pair.value))).collect();
    let is_numbered = parts.iter().any(|(rest, _)| split(rest).0.parse::<usize>().is_ok());
    if parts.is_empty() {
        whole(shape, path, &pairs.iter().map(|pair| pair.value).collect::<Vec<_>>())
    } else if parts.len() < pairs.len() {
        Err(PairError::WholeAndParts(path.into()))
    } else if shape.item(0).is_some() && (is_numbered || shape.keys().is_empty()) {
        list(shape, path, &parts)
    } else if shape.keys().is_empty() && shape.read("{}").is_none() {
        Err(unfit(shape, path))
    } else {
        object(shape, &format!("{path}."), &parts)
    }
}

/// Reads a value that is given whole and not in parts: from one word, or as a list with one word
/// for each item.
fn whole(shape: &Shape<'_>, path: &str, words: &[&str]) -> Result<String, PairError> {
    match words {
        [word] => {
            if let Some(json) = shape.read(word) {
                return Ok(json);
            }
            // A list that does not fit, or whose quotes a shell has taken, must not become the one
            // item of a list of strings.
            if shape.item(0).is_none()
                || (word.trim().starts_with('[') && word.trim().ends_with(']'))
            {
                return Err(unfit(shape, path));
            }
        }
        _ if shape.item(0).is_none() => return Err(PairError::Twice(path.into())),
        _ => {}
    }
    let item = |(index, word): (usize, &&str)| shape.item(index)?.read(word);
    let items: Option<Vec<_>> = words.iter().enumerate().map(item).collect();
    Ok(format!("[{}]", items.ok_or_else(|| unfit(shape, path))?.join(",")))
}

fn object(shape: &Shape<'_>, prefix: &str, parts: &[(&str, &str)]) -> Result<String, PairError> {
    let keys = shape.keys();
    // A key of the schema may have dots of its own.
    let split_key = |rest| {
        let ends = str::match_indices(rest, '.').map(|(at, _)| at).chain([rest.len()]);
        match ends.rev().find(|end| keys.contains(&&rest[..*end])) {
            Some(end) => (&rest[..end], rest.get(end + 1..)),
            None => split(rest),
        }
    };
    let mut members = Vec::new();
    for (key, pairs) in grouped(parts, split_key) {
        let member = shape.member(key).ok_or_else(|| unknown(prefix, key, &keys))?;
        let json = value(&member, &format!("{prefix}{key}"), &pairs)?;
        members.push(format!("{}:{json}", Value::from(key)));
    }
    Ok(format!("{{{}}}", members.join(",")))
}

fn list(shape: &Shape<'_>, path: &str, parts: &[(&str, &str)]) -> Result<String, PairError> {
    let mut groups = grouped(parts, split);
    groups.sort_by_key(|(number, _)| number.parse::<usize>().ok());
    let mut items = Vec::new();
    for (index, (number, pairs)) in groups.into_iter().enumerate() {
        let item = shape.item(index).filter(|_| number == index.to_string());
        let item = item.ok_or_else(|| PairError::Numbering(path.into()))?;
        items.push(value(&item, &format!("{path}.{index}"), &pairs)?);
    }
    Ok(format!("[{}]", items.join(",")))
}

/// Groups the pairs by the first part of their keys, in the order in which those parts were given.
fn grouped<'a>(
    parts: &[(&'a str, &'a str)],
    split: impl Fn(&'a str) -> (&'a str, Option<&'a str>),
) -> Vec<(&'a str, Vec<Inside<'a>>)> {
    let mut groups: Vec<(&str, Vec<_>)> = Vec::new();
    for &(key, value) in parts {
        let (first, rest) = split(key);
        match groups.iter_mut().find(|(name, _)| *name == first) {
            Some((_, pairs)) => pairs.push(Inside { rest, value }),
            None => groups.push((first, vec![Inside { rest, value }])),
        }
    }
    groups
}

fn split(key: &str) -> (&str, Option<&str>) {
    key.split_once('.').map_or((key, None), |(first, rest)| (first, Some(rest)))
}

/// The error for a key that is not among `keys`, in the object that `prefix` leads to.
pub(super) fn unknown(prefix: &str, key: &str, keys: &[&str]) -> PairError {
    let hint = match nearest::among(key, keys.iter().copied()) {
        Some(nearest) => format!("the nearest is {prefix}{nearest}"),
        None => {
            let listed = keys.iter().take(MAX_LISTED).map(|key| format!("{prefix}{key}"));
            let more = if keys.len() > MAX_LISTED { " and more" } else { "" };
            format!("the tool has {}{more}", listed.collect::<Vec<_>>().join(", "))
        }
    };
    PairError::Unknown { key: format!("{prefix}{key}"), hint }
}

fn unfit(shape: &Shape<'_>, path: &str) -> PairError {
    let mut wanted = [vec![shape.kind()], shape.rules()].concat().join(", ");
    if shape.item(0).is_some() {
        wanted += &format!(". Repeat {path}= for each item, or give the list in JSON");
    } else if let Some(key) = shape.keys().first() {
        wanted += &format!(". Give its parts, as in {path}.{key}=, or the whole in JSON");
    }
    PairError::Unfit { key: path.into(), wanted }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(line: &str) -> Result<String, String> {
        let point = json!({"$ref": "#/$defs/Point"});
        let of = |name| json!({"type": name});
        let kind = |name, size| json!({"properties": {"is": {"const": name}, "size": of(size)}});
        let schema = json!({
            "properties": {
                "name": of("string"), "on": of("boolean"), "a.b": of("number"), "any": {},
                "count": {"type": "integer", "minimum": 0},
                "tags": {"type": "array", "items": of("string"), "maxItems": 2},
                "at": {"anyOf": [point, of("null")]},
                "path": {"type": "array", "items": point},
                "pair": {"type": "array", "prefixItems": [of("string"), of("integer")]},
                "map": {"type": "object", "additionalProperties": of("integer")},
                "body": {"oneOf": [kind("box", "number"), kind("shirt", "string")]},
                "circle": {"$ref": "#/properties/circle"},
            },
            "$defs": {"Point": {"type": "object", "properties": {"x": of("number"), "next": point}}},
        });
        let pairs = line.split(' ').map(|word| word.split_once('=').unwrap());
        let pairs = pairs.map(|(key, value)| Pair { key: key.into(), value: value.into() });
        to_json(&pairs.collect::<Vec<_>>(), &schema).map_err(|error| error.to_string())
    }

    #[test]
    fn values_are_read_by_the_schema() {
        for (line, json) in [
            ("name=007 on=true a.b=1.5 any=5", r#"{"name":"007","on":true,"a.b":1.5,"any":"5"}"#),
            ("count=123456789012345678901234567890", r#"{"count":123456789012345678901234567890}"#),
            ("name= tags=1", r#"{"name":"","tags":["1"]}"#),
            ("tags=a,b tags=[1]", r#"{"tags":["a,b","[1]"]}"#),
            (r#"tags=["a","b"] at=null"#, r#"{"tags":["a","b"],"at":null}"#),
            ("at.x=1 at.next.x=2", r#"{"at":{"x":1,"next":{"x":2}}}"#),
            ("path.1.x=2 path.0.x=1", r#"{"path":[{"x":1},{"x":2}]}"#),
            (r#"path={"x":1} pair=1 pair=1"#, r#"{"path":[{"x":1}],"pair":["1",1]}"#),
            ("map.0=1 map.k=2", r#"{"map":{"0":1,"k":2}}"#),
            ("body.is=box body.size=4", r#"{"body":{"is":"box","size":4}}"#),
            ("body.is=shirt body.size=4", r#"{"body":{"is":"shirt","size":"4"}}"#),
            ("circle=1", r#"{"circle":"1"}"#),
        ] {
            assert_eq!(read(line).as_deref(), Ok(json), "{line}");
        }
    }

    #[test]
    fn a_wrong_pair_is_named_with_its_remedy() {
        for (line, words) in [
            ("nmae=a", "no argument nmae; the nearest is name"),
            ("at.nxt.x=1", "no argument at.nxt; the nearest is at.next"),
            ("at.q=1", "the tool has at.next, at.x"),
            ("count=-1", "count does not fit; it takes integer, minimum: 0"),
            ("count.x=1", "count does not fit"),
            ("at=1,2", "as in at.next="),
            (r#"tags=["a","b","c"]"#, "it takes [string], maxItems: 2"),
            ("tags=[a,b]", "Repeat tags= for each item"),
            ("name=a name=b", "name is given twice"),
            ("at={} at.x=1", "both as a whole and in parts"),
            ("path.x=1", "as in path.0"),
            ("path.99999999999.x=1", "with no gap"),
            (&format!("any{}=1", ".a".repeat(64)), "more than 64 parts"),
        ] {
            assert!(
                read(line).is_err_and(|error| error.contains(words)),
                "{line}: {:?}",
                read(line)
            );
        }
    }
}
