//! The fuzzer's check for the history. Whatever a call's tool and arguments are, its entry is one
//! line that a strict parser reads.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::Value;
use serde_json::value::RawValue;

use super::line::{Arguments, Line, missed_before};
use crate::model::event::{Call, Decision, Outcome};

pub(crate) fn run(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    missed_before(&text);
    let given = serde_json::from_str::<&RawValue>(&text).ok().map(RawValue::get);
    let call = Call {
        call: 1,
        since: UNIX_EPOCH,
        connection: 1,
        grant: 1,
        client: None,
        tool: text.chars().take(20).collect(),
        decision: Decision::Allowed,
        outcome: Outcome::Ok,
        duration: Duration::ZERO,
    };
    let line = Line::new(&call, &Arguments::of(given), "default", 7).to_text();
    assert_eq!(line.find(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']), Some(line.len() - 1));
    let read: Value = serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}"));
    assert_eq!((read["tool"].as_str(), missed_before(&line)), (Some(&*call.tool), 7));
}
