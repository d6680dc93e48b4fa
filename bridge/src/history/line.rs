//! One line of the history. It does no I/O.

use gangway_protocol::wire::{envelope, text};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::event::{Call, Decision, Outcome};

const VERSION: u64 = 1;

/// Arguments of up to this many bytes are kept whole.
const MAX_WHOLE: usize = 2048;

/// Arguments over [`MAX_WHOLE`] are shortened to `MAX_MEMBERS` members, with `MAX_PART` characters
/// of each key and each value.
const MAX_MEMBERS: usize = 24;
const MAX_PART: usize = 200;

/// A call's arguments, as the history keeps them.
#[derive(Debug)]
pub(crate) struct Arguments {
    json: Box<RawValue>,
    is_cut: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    version: u64,
    time: String,
    instance: &'a str,
    call: u64,
    grant: u64,
    client: Option<&'a str>,
    tool: &'a str,
    arguments: &'a RawValue,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cut: bool,
    decision: Decision,
    outcome: Outcome,
    duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    missed_before: Option<u64>,
}

impl Arguments {
    /// Takes the JSON text of a call's arguments, if it has any.
    pub(crate) fn of(given: Option<&str>) -> Self {
        let given = given.unwrap_or("{}");
        // Any parser has to be able to read the line. So JSON that a strict parser refuses is
        // shortened too, which turns the offending values into strings.
        let is_whole = given.len() <= MAX_WHOLE && text::hazard(given).is_none();
        let json = match is_whole {
            true => given.replace(['\r', '\n'], " "),
            false => shortened(given).to_string(),
        };
        Self { json: RawValue::from_string(json).unwrap_or_default(), is_cut: !is_whole }
    }
}

impl<'a> Line<'a> {
    pub(super) fn new(
        call: &'a Call,
        given: &'a Arguments,
        instance: &'a str,
        missed: u64,
    ) -> Self {
        Self {
            version: VERSION,
            time: humantime::format_rfc3339_millis(call.since.max(std::time::UNIX_EPOCH))
                .to_string(),
            instance,
            call: call.call,
            grant: call.grant,
            client: call.client.as_ref().map(|client| client.name.as_str()),
            tool: &call.tool,
            arguments: &given.json,
            cut: given.is_cut,
            decision: call.decision,
            outcome: call.outcome,
            duration_ms: call.duration.as_micros() as f64 / 1000.0,
            missed_before: (missed > 0).then_some(missed),
        }
    }

    pub(super) fn to_text(&self) -> String {
        let mut text = String::new();
        // Python's `splitlines` and some editors also end a line at these characters, so they are
        // escaped. In JSON they can only be inside a string, where an escape means the same.
        for character in serde_json::to_string(self).unwrap_or_default().chars() {
            match character {
                '\u{85}' | '\u{2028}' | '\u{2029}' => {
                    text += &format!("\\u{:04x}", character as u32)
                }
                _ => text.push(character),
            }
        }
        text + "\n"
    }
}

/// How many missed calls a line reports.
pub(super) fn missed_before(line: &str) -> u64 {
    envelope::member(line, "missedBefore").and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// Shortens arguments to their first members, and replaces each long value by the start of its
/// text.
fn shortened(arguments: &str) -> Value {
    let Some(members) = text::members(arguments) else { return start_of(arguments).into() };
    let short = |member: &text::Member<'_>| {
        let is_plain = member.value.len() <= MAX_PART && text::hazard(member.value).is_none();
        let value = match is_plain {
            true => text::to_value(member.value),
            false => {
                start_of(&envelope::string(member.value).unwrap_or(member.value.into())).into()
            }
        };
        (start_of(&member.key), value)
    };
    members.iter().take(MAX_MEMBERS).map(short).collect::<Map<_, _>>().into()
}

fn start_of(text: &str) -> String {
    match text.char_indices().nth(MAX_PART) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
