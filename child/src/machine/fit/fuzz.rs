//! The fuzzer's checks for fitting. They reach each function with a shorter input than a script for
//! the whole machine needs.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gangway_protocol::wire::envelope::Envelope;
use serde_json::Value;
use serde_json::value::RawValue;

use super::image::{self, Bounds};
use super::parts::{LongText, Room};
use super::result::{self, Fitted, Rules, StructuredUse};
use super::schema::Schema;
use super::{Settings, arguments, profile};
use crate::search::{self, Index};

const MAX_MESSAGE: usize = 4096;

/// Takes each line that is a JSON object as a call's arguments, as a result and as a tool. The last
/// line is also what is searched for.
pub(crate) fn run(schema: &Value, lines: &str) {
    let objects = lines.lines().filter_map(|line| serde_json::from_str::<&RawValue>(line).ok());
    let objects = objects.map(RawValue::get).filter(|json| json.starts_with('{'));
    let objects: Vec<_> = objects.collect();
    for object in &objects {
        repair(schema, object);
        fit_result(object);
    }
    let wanted = lines.lines().last().unwrap_or_default();
    read_in_parts(lines, wanted);
    let found = Index::new(objects.iter().copied()).search(wanted);
    assert_eq!(found.iter().collect::<BTreeSet<_>>().len(), found.len());
    assert!(search::topics(objects.iter().copied(), 3).len() <= 3);
}

/// Checks that a repair gives an object on one line, and leaves valid arguments alone.
fn repair(schema: &Value, given: &str) {
    for added in [&[][..], &["added"]] {
        let Some(repaired) = arguments::repair(schema, given, added) else { continue };
        assert!(repaired.starts_with('{') && !repaired.contains('\n'), "{repaired}");
        assert!(serde_json::from_str::<&RawValue>(&repaired).is_ok(), "{repaired}");
        let was_valid = matches!(Schema::new(schema, given).admits(schema, given), Ok(true));
        assert!(!was_valid || !added.is_empty(), "{given} became {repaired}");
    }
}

/// Checks that a fitted result is a valid message within the limit, for clients of each habit.
fn fit_result(result: &str) {
    let line = format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{result}}}\n");
    let Some(result) = Envelope::read(line.as_bytes()).ok().and_then(|it| it.fields.result) else {
        return;
    };
    for (client, used, max_result, max_text) in [
        ("claude-code", StructuredUse::Checked, 0, 500),
        ("codex", StructuredUse::None, 1000, 0),
        ("opencode", StructuredUse::None, 0, 500),
        ("cline", StructuredUse::Page, 1000, 500),
    ] {
        let settings = Settings {
            max_image: Some(40),
            max_result: Some(max_result),
            max_text: Some(max_text),
            ..Settings::default()
        };
        let profile = profile::Profile::named(client).expect("the client has a profile");
        let rules = Rules::new(&settings.with_profile(Some(profile)), MAX_MESSAGE, used);
        match result::fit(&line, result, &rules) {
            Fitted::Same => assert!(line.len() <= MAX_MESSAGE + 1),
            Fitted::Changed(new, _) => {
                let is_valid = Envelope::read(&new).is_ok_and(|it| it.fields.result.is_some());
                assert!(is_valid && new.len() <= MAX_MESSAGE + 1, "{}", new.escape_ascii());
            }
            Fitted::TooLarge => {}
        }
    }
}

/// Checks that each part of a text fits with its note, and that the parts add up to the text.
fn read_in_parts(text: &str, wanted: &str) {
    let (long, room) = (LongText::new(text.into()), Room { chars: 600, bytes: 700 });
    let (mut read, mut offset) = (String::new(), 0);
    while offset < long.chars() {
        let [part, note] = long.part(offset, room);
        assert!(!part.is_empty() && room.after(&part).and_then(|it| it.after(&note)).is_some());
        offset += part.chars().count();
        read += &part;
    }
    assert_eq!(read, text);
    if !wanted.is_empty() {
        let [found, _] = long.find(wanted, 0, room);
        assert!(!found.is_empty(), "{wanted} is in the text");
    }
}

/// Checks that a scaled image is within its bounds, and is one that needs no more scaling.
pub(crate) fn scale(file: &[u8]) {
    let (base64, bounds) = (BASE64_STANDARD.encode(file), Bounds { side: 40, bytes: 2000 });
    // A few bytes can describe an image that takes seconds, so only its header is read.
    if !image::is_surely_within(&base64, 128) {
        return;
    }
    if let Ok(Some(shrunk)) = image::shrink(&base64, bounds) {
        assert!(shrunk.to.0.max(shrunk.to.1) <= bounds.side && shrunk.base64.len() <= bounds.bytes);
        assert!(matches!(image::shrink(&shrunk.base64, bounds), Ok(None)));
    }
}
