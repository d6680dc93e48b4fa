//! The arguments of a request, from the client's line to the app.
//!
//! The arguments stay the client's own text, so keys keep their order and numbers keep their
//! digits. They are parsed once, for the schema, and that tree is dropped at once. The app's parser
//! then reads the text, so any text that two parsers could read differently is refused.

use bytes::Bytes;
use gangway_protocol::mcp::Fingerprint;
use gangway_protocol::wire::TreeSize;
use serde_json::{Map, Value};

use crate::schema::Schema;
use crate::tree::{Tree, Unread};

/// How much JSON the arguments may hold. That bounds the memory of their tree.
const MAX_SIZE: TreeSize = TreeSize { values: 1_000_000, objects: 100_000 };

/// How many digits the shortest integer has that does not fit 64 bits.
const HUGE_DIGITS: usize = 19;

/// The text of a JSON object that has not been checked yet.
#[derive(Clone)]
pub(crate) struct Arguments(Bytes);

impl Arguments {
    /// Takes arguments as the text that they have in a client's line.
    pub(crate) fn of_text(object: Bytes) -> Self {
        Self(object)
    }

    /// Takes arguments that rmcp has read, as it does those of a prompt. `None` is no arguments.
    pub(crate) fn of_tree(object: Option<Map<String, Value>>) -> Self {
        Self(Value::Object(object.unwrap_or_default()).to_string().into())
    }

    /// The fingerprint that tells a request for `name` with these arguments from any other.
    pub(crate) fn fingerprint(&self, name: &str) -> Fingerprint {
        Fingerprint::of_call(name, Some(&String::from_utf8_lossy(&self.0)))
    }

    /// Checks the arguments against the schema, and returns their text for the app. The error is a
    /// clause for the client.
    pub(crate) fn check(&self, schema: &Schema) -> Result<&str, String> {
        let text = str::from_utf8(&self.0).map_err(|error| error.to_string())?;
        let tree = Tree::read(text, MAX_SIZE).map_err(|unread| match unread {
            Unread::TooLarge => format!(
                "they have more than {} JSON values or {} objects; split them over several calls",
                MAX_SIZE.values, MAX_SIZE.objects
            ),
            Unread::Invalid(error) => format!("they cannot be read ({error})"),
        })?;
        // Some parsers take the first value of a repeated key, and others the last.
        if let Some(key) = &tree.repeated_key {
            return Err(format!("an object has the key \"{key:.100}\" twice; give each key once"));
        }
        schema.check(&tree.value)?;
        // A short form such as `1e30` is a float to the app too. Only an integer that is written
        // out in full can be exact in the app and rounded in this check.
        let doubtful = tree.huge_numbers.iter().find(|number| schema.needs_exactly(**number));
        match doubtful.filter(|_| has_long_digits(text)) {
            Some(number) => Err(format!(
                "the number near {number:e} does not fit 64 bits, so it cannot be checked against \
                 the schema exactly; use one nearer to 0"
            )),
            None => Ok(text),
        }
    }
}

fn has_long_digits(text: &str) -> bool {
    text.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= HUGE_DIGITS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Checks `{"a": value}` against a schema for `a`.
    fn check(schema: Value, value: &str) -> Result<(), String> {
        let schema = Schema::new(&json!({"type": "object", "properties": {"a": schema}})).unwrap();
        let text = format!(r#"{{"a": {value}}}"#);
        let arguments = Arguments::of_text(text.clone().into());
        arguments.check(&schema).map(|given| assert_eq!(given, text))
    }

    #[test]
    fn the_app_gets_the_text_as_it_was_sent() {
        for value in [r#"{"z": 1,  "a": 2}"#, "1180591620717411303425", "1.50", r#""\u00e9""#] {
            assert_eq!(check(json!({}), value), Ok(()));
        }
    }

    #[test]
    fn a_private_key_of_serde_json_is_a_key_like_any_other() {
        let value = r#"{"$serde_json::private::RawValue": "5"}"#;
        assert_eq!(check(json!({"type": "object"}), value), Ok(()));
        let refusal = check(json!({"type": "integer"}), value).unwrap_err();
        assert_eq!(refusal, r#""a" must be an integer"#);
    }

    #[test]
    fn a_repeated_key_is_refused_however_it_is_spelt() {
        for value in [r#"-1, "a": 1"#, r#"1, "\u0061": 1"#, r#"[{"b": {"a": 1, "a": 2}}]"#] {
            let refusal = check(json!({"minimum": 0}), value).unwrap_err();
            assert_eq!(refusal, r#"an object has the key "a" twice; give each key once"#);
        }
        assert_eq!(check(json!({}), r#"[{"a": 1}, {"a": {"a": 2}}]"#), Ok(()));
    }

    #[test]
    fn a_huge_integer_is_refused_only_where_rounding_could_let_it_pass() {
        let (above, below) = ("1180591620717411303425", "-9223372036854775809");
        let passing = [
            (json!({"type": "integer", "minimum": 0}), above),
            (json!({"maximum": 1e300}), above),
            (json!({"minimum": i64::MIN}), "-9223372036854775808"),
            (json!({"maximum": u64::MAX}), "18446744073709551615"),
            (json!({"maximum": 1e30}), "1e30"),
        ];
        for (schema, value) in passing {
            assert_eq!(check(schema, value), Ok(()), "{value}");
        }
        let doubtful = [
            (json!({"minimum": i64::MIN}), below),
            (json!({"maximum": 2f64.powi(70)}), above),
            (json!({"enum": [2f64.powi(70)]}), above),
            (json!({"allOf": [{"multipleOf": 2}]}), above),
        ];
        for (schema, value) in doubtful {
            let refusal = check(schema, value).unwrap_err();
            assert!(refusal.contains("does not fit 64 bits"), "{refusal}");
        }
        assert!(check(json!({"maximum": 10}), above).unwrap_err().contains("maximum of 10"));
    }

    #[test]
    fn arguments_are_refused_from_one_object_over_the_limit() {
        let objects = |count| format!("[{}]", vec!["{}"; count].join(","));
        assert_eq!(check(json!({}), &objects(MAX_SIZE.objects - 1)), Ok(()));
        let refusal = check(json!({}), &objects(MAX_SIZE.objects)).unwrap_err();
        assert!(refusal.ends_with("split them over several calls"), "{refusal}");
    }
}
