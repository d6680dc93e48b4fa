//! Checks a request's arguments against a JSON schema.

use gangway_bridge::internal::Refusal;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

/// How many faults one refusal names.
const MAX_FAULTS: usize = 8;

/// How many characters each of them gets.
const MAX_WORDS: usize = 400;

pub(crate) struct Schema(Validator);

impl Schema {
    /// The error is a clause.
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        if schema["type"] != "object" {
            return Err(r#"it needs "type": "object""#.into());
        }
        jsonschema::validator_for(schema).map(Self).map_err(|fault| describe(&fault))
    }

    pub(crate) fn check(&self, arguments: &Value) -> Result<(), Refusal> {
        if self.0.is_valid(arguments) {
            return Ok(());
        }
        let faults = self.0.iter_errors(arguments).take(MAX_FAULTS);
        let faults: Vec<_> = faults.map(|fault| describe(&fault)).collect();
        Err(Refusal::wrong_arguments(faults.join("; ")))
    }
}

/// Names the place and leaves the value out, which may be large.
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
