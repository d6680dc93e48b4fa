//! A JSON schema that the app has declared, and the words for a value that does not fit it.

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use crate::tree::is_huge;

/// How many faults one refusal names.
const MAX_FAULTS: usize = 8;

/// How many characters describe one fault.
const MAX_WORDS: usize = 400;

pub(crate) struct Schema {
    validator: Validator,
    /// The numbers anywhere in the schema to which an integer beyond 64 bits can round, sorted.
    huge_numbers: Vec<f64>,
    has_multiple_of: bool,
}

impl Schema {
    /// Compiles the schema of an object. The error is a clause.
    pub(crate) fn new(source: &Value) -> Result<Self, String> {
        if source["type"] != "object" {
            return Err(r#"it needs "type": "object""#.into());
        }
        let validator = jsonschema::validator_for(source).map_err(|fault| describe(&fault))?;
        let mut schema = Self { validator, huge_numbers: Vec::new(), has_multiple_of: false };
        schema.note_numbers(source);
        schema.huge_numbers.sort_by(f64::total_cmp);
        Ok(schema)
    }

    /// Checks a value. The error has a clause for each of the first few faults.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        let faults = self.validator.iter_errors(value).take(MAX_FAULTS);
        Err(faults.map(|fault| describe(&fault)).collect::<Vec<_>>().join("; "))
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

/// Describes one fault. It names the place of the wrong value and leaves the value out, since that
/// may be large.
fn describe(fault: &ValidationError<'_>) -> String {
    let place = match fault.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("{path:?}"),
        None => "the whole".into(),
    };
    let words = fault.masked_with(&place).to_string();
    let has_place = words.contains(&place) || fault.instance_path().as_str().is_empty();
    let words = if has_place { words } else { format!("in {place}, {words}") };
    words.chars().take(MAX_WORDS).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(schema: Value, value: Value) -> String {
        let schema = Schema::new(&json!({"type": "object", "properties": {"a": schema}})).unwrap();
        schema.check(&json!({"a": value})).unwrap_err()
    }

    #[test]
    fn a_fault_names_its_place_and_not_its_value() {
        let list = json!({"items": {"type": "integer"}});
        assert_eq!(faults(list, json!([1, "secret"])), r#""a/1" is not of type "integer""#);
        let missing = faults(json!({"required": ["b"]}), json!({}));
        assert_eq!(missing, r#"in "a", "b" is a required property"#);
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
