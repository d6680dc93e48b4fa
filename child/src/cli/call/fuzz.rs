//! The fuzzer's check for the arguments of `gangway call`. Any words are either refused, or become
//! one JSON object on one line.

use serde_json::Value;
use serde_json::value::RawValue;

use super::input::Input;
use super::pairs;

/// Takes each line as the words of one command, with tabs between them.
pub(crate) fn run(schema: &Value, lines: &str) {
    // A word that names a file or stdin is left out, so that the fuzzer reads neither.
    for line in lines.lines() {
        let words = line.split('\t').filter(|word| *word != "-" && !word.contains("=@"));
        let json = match Input::read(&words.map(String::from).collect::<Vec<_>>(), 0) {
            Ok(Input::Json(json)) => Some(json),
            Ok(Input::Pairs(pairs)) => pairs::to_json(&pairs, schema).ok(),
            Err(_) => None,
        };
        if let Some(json) = json {
            assert!(json.starts_with('{') && !json.contains(['\n', '\r']), "{json}");
            assert!(serde_json::from_str::<&RawValue>(&json).is_ok(), "{json}");
        }
    }
}
