//! A JSON schema that the app has declared, and the words for a value that does not fit it.

mod faults;
mod wanted;

use std::sync::OnceLock;

use jsonschema::{ValidationOptions, Validator};
use serde_json::Value;

use self::faults::{describe, faults};
use crate::tree::is_huge;

/// A declared JSON schema. An app may declare thousands of tools of which a client calls a few, so
/// a schema is kept as text, and gets its validator at its first use.
pub(crate) struct Schema {
    source: Box<str>,
    checks_formats: bool,
    validator: OnceLock<Result<Box<Validator>, String>>,
    /// The numbers anywhere in the schema to which an integer beyond 64 bits can round, sorted.
    huge_numbers: Vec<f64>,
    has_multiple_of: bool,
}

impl Schema {
    /// Checks the schema of a request's arguments. The error is a clause.
    pub(crate) fn new(source: &Value) -> Result<Self, String> {
        Self::read(source, false)
    }

    /// Checks the schema of a tool's results. Its `format`s are binding, because the TypeScript
    /// SDK's client throws on a result that breaks one.
    pub(crate) fn for_output(source: &Value) -> Result<Self, String> {
        Self::read(source, true)
    }

    fn read(source: &Value, checks_formats: bool) -> Result<Self, String> {
        if source["type"] != "object" {
            return Err(r#"it needs "type": "object""#.into());
        }
        let mut schema = Self {
            source: source.to_string().into(),
            checks_formats,
            validator: OnceLock::new(),
            huge_numbers: Vec::new(),
            has_multiple_of: false,
        };
        // Only compiling finds a bad reference, dialect or pattern.
        if schema.source.contains("\"$") || schema.source.contains("\"pattern") {
            schema.compile(source)?;
        } else {
            jsonschema::meta::validate(source).map_err(|fault| describe(&fault, ""))?;
        }
        schema.note_numbers(source);
        schema.huge_numbers.sort_by(f64::total_cmp);
        Ok(schema)
    }

    /// Checks a value. The error has a clause for each of the first few faults.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        let source = || serde_json::from_str::<Value>(&self.source).map_err(|it| it.to_string());
        let validator = self.validator.get_or_init(|| self.compile(&source()?).map(Box::new));
        if validator.as_ref()?.is_valid(value) {
            return Ok(());
        }
        let source = source()?;
        let parts = self.options().build_map(&source).map_err(|fault| describe(&fault, ""))?;
        Err(faults(&source, &parts, value).join("; "))
    }

    fn options(&self) -> ValidationOptions<'static> {
        let options = jsonschema::options();
        if self.checks_formats { options.should_validate_formats(true) } else { options }
    }

    fn compile(&self, source: &Value) -> Result<Validator, String> {
        self.options().build(source).map_err(|fault| describe(&fault, ""))
    }

    /// Whether the verdict on a huge integer may depend on the digits that it lost in being rounded
    /// to `rounded`. Rounding can bring it onto a bound, but never across one.
    pub(crate) fn needs_exactly(&self, rounded: f64) -> bool {
        self.has_multiple_of
            || self.huge_numbers.binary_search_by(|it| it.total_cmp(&rounded)).is_ok()
    }

    fn note_numbers(&mut self, part: &Value) {
        match part {
            Value::Array(items) => items.iter().for_each(|item| self.note_numbers(item)),
            Value::Object(members) => {
                self.has_multiple_of |= members.get("multipleOf").is_some_and(Value::is_number);
                members.values().for_each(|member| self.note_numbers(member));
            }
            _ => self.huge_numbers.extend(part.as_f64().filter(|number| is_huge(*number))),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::faults::{MAX_FAULTS, MAX_WORDS};
    use super::*;

    fn faults(schema: Value, value: Value) -> String {
        let schema = Schema::new(&json!({"type": "object", "properties": {"a": schema}})).unwrap();
        schema.check(&json!({"a": value})).unwrap_err()
    }

    #[test]
    fn a_fault_names_its_place_and_what_is_wanted_there_but_not_its_value() {
        let (integer, nothing) =
            (json!({"type": "integer", "minimum": 1}), json!({"type": "null"}));
        let list = |name| json!({"type": "array", "items": {"type": name}});
        let tagged = |tag: &str| json!({"properties": {"kind": {"const": tag}, tag: integer}});
        let rows = [
            (list("integer"), json!([1, "secret"]), r#""a/1" must be an integer"#),
            (integer.clone(), json!(0), r#""a" is less than the minimum of 1"#),
            (json!({"enum": [1, 2, 3, 4, "x"]}), json!(0), r#""a" must be one of 1, 2, 3, 4, "x""#),
            (
                json!({"anyOf": [integer, nothing]}),
                json!("secret"),
                r#""a" must be an integer (at least 1) or null"#,
            ),
            (
                json!({"anyOf": [list("string"), nothing]}),
                json!(["", 1]),
                r#""a/1" must be a string"#,
            ),
            (
                json!({"anyOf": [list("string"), list("null")]}),
                json!([1]),
                r#""a" must be an array (each item a string) or an array (each item null)"#,
            ),
            (
                json!({"oneOf": [tagged("box"), tagged("ball")]}),
                json!({"kind": "ball", "ball": 0}),
                r#""a/ball" is less than the minimum of 1"#,
            ),
            (
                json!({"required": ["b"], "properties": {"b": nothing}, "additionalProperties": false}),
                json!({"c": 1}),
                r#""a/b" is a required property that takes null; "a/c" is not known (the names are "b")"#,
            ),
            (json!({"$ref": "#"}), json!({"a": {"a": 1}}), r#""a/a/a" must be an object"#),
            (
                json!({"type": "array", "maxItems": 2}),
                json!(vec![0; 5000]),
                r#""a" must be an array (at most 2 items)"#,
            ),
        ];
        for (schema, value, words) in rows {
            assert_eq!(faults(schema, value), words);
        }
    }

    #[test]
    fn a_format_binds_a_result_and_not_an_argument() {
        let source = json!({"type": "object", "properties": {"a": {"format": "date"}}});
        let value = json!({"a": "today"});
        assert_eq!(Schema::new(&source).unwrap().check(&value), Ok(()));
        let why = Schema::for_output(&source).unwrap().check(&value).unwrap_err();
        assert_eq!(why, r#""a" is not a "date""#);
    }

    #[test]
    fn a_refusal_stays_short() {
        let many = faults(json!({"items": {"type": "string"}}), json!(vec![0; 100]));
        assert_eq!(many.split("; ").count(), MAX_FAULTS);
        let long = faults(json!({"additionalProperties": false}), json!({"é".repeat(5000): 1}));
        assert!(long.chars().count() <= MAX_WORDS, "{long}");
    }

    #[test]
    fn a_schema_that_names_a_file_is_refused_and_the_file_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("schema.json");
        std::fs::write(&file, "{}").unwrap();
        let schema = json!({"type": "object", "$ref": format!("file://{}", file.display())});
        assert!(Schema::new(&schema).is_err());
    }
}
