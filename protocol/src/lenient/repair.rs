//! Repairs a line that some SDKs accept and others would leave unanswered, into messages that all
//! accept. The repaired lines are read and judged like any other.

use std::borrow::Cow;

use super::habit::Habit;
use crate::wire::frame::Frame;
use crate::wire::json::string;
use crate::wire::text::{self, Member};

/// How many messages a batch may hold.
const MAX_BATCH: usize = 4096;

/// The messages that a faulty line was meant to be.
pub struct Repair {
    /// What was wrong with it.
    pub habit: Habit,
    /// The lines to take in its place. Each may need a repair of its own.
    pub frames: Vec<Frame>,
}

impl Repair {
    /// Repairs a frame that is not a valid message. Returns `None` if no repair applies, or if the
    /// result would be over `max_message`.
    pub fn of(frame: &Frame, max_message: usize) -> Option<Self> {
        let Frame::Line(line) = frame else { return None };
        let as_frame = |message: &str| Frame::Line(format!("{message}\n").into());
        let single = |habit, message: &str| Self { habit, frames: vec![as_frame(message)] };
        let line = match String::from_utf8_lossy(line.trim_ascii()) {
            Cow::Borrowed(line) => line,
            Cow::Owned(line) => {
                return (line.len() <= max_message).then(|| single(Habit::NotUtf8, &line));
            }
        };
        if let Some(message) = without_nulls(line) {
            return Some(single(Habit::NullMembers, &message));
        }
        let batch = text::items(line)?;
        let has = |start: char| batch.iter().any(|item| item.starts_with(start));
        let is_batch = batch.len() <= MAX_BATCH && has('{') && !has('[');
        is_batch.then(|| Self {
            habit: Habit::Batches,
            frames: batch.into_iter().map(as_frame).collect(),
        })
    }
}

/// The message without the members whose value stands for "absent", which is mostly null. Returns
/// `None` if it has no such member.
fn without_nulls(message: &str) -> Option<String> {
    let members = text::members(message)?;
    let has = |key: &str| members.iter().any(|it| it.key == key && it.value != "null");
    let is_notification = members.iter().any(|it| {
        it.key == "method"
            && string(it.value).is_some_and(|name| name.starts_with("notifications/"))
    });
    let is_absent = |key: &str, value: &str| match (key, value) {
        ("params" | "method" | "error", "null") => true,
        ("result", "null") => has("error") || has("method"),
        ("id", "null") => is_notification,
        // PHP writes an empty object as `[]`.
        ("params", "[]") => is_notification,
        ("error", r#""""# | "false") => has("result"),
        // Some servers repeat the request's method in the reply.
        ("method", _) => has("id") && has("result") && !has("params"),
        _ => false,
    };
    let is_null = |name: &'static str| move |key: &str, value: &str| key == name && value == "null";
    rewrite(&members, is_absent, &["params", "result"], |body| {
        rewrite(&text::members(body)?, is_null("_meta"), &["_meta"], |meta| {
            rewrite(&text::members(meta)?, is_null("progressToken"), &[], |_| None)
        })
    })
}

/// The object without its members that stand for "absent", and with `inner` applied to the values
/// of `nested` keys. Returns `None` if that changes nothing.
fn rewrite(
    members: &[Member<'_>],
    is_absent: impl Fn(&str, &str) -> bool,
    nested: &[&str],
    inner: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let (mut kept, mut changed) = (Vec::new(), false);
    for Member { key, value, text } in members {
        if is_absent(key, value) {
            changed = true;
        } else if let Some(new) = nested.contains(&key.as_str()).then(|| inner(value)).flatten() {
            changed = true;
            kept.push(text::replace(text, value, &new));
        } else {
            kept.push((*text).to_owned());
        }
    }
    changed.then(|| format!("{{{}}}", kept.join(",")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_null_that_means_absent_is_dropped() {
        let cases = [
            (r#"{"id":1, "params":null ,"method":"m"}"#, Some(r#"{"id":1,"method":"m"}"#)),
            (
                r#"{"id":1,"result":{"a":null},"error":null}"#,
                Some(r#"{"id":1,"result":{"a":null}}"#),
            ),
            (r#"{"result":null,"error":{},"id":null}"#, Some(r#"{"error":{},"id":null}"#)),
            (r#"{"id":null,"method":"notifications/x"}"#, Some(r#"{"method":"notifications/x"}"#)),
            (r#"{"params":{"_meta":null,"n":1.50}}"#, Some(r#"{"params":{"n":1.50}}"#)),
            (r#"{"params":{"_meta":{"progressToken":null}}}"#, Some(r#"{"params":{"_meta":{}}}"#)),
            (
                r#"{"method":"notifications/x","params":[]}"#,
                Some(r#"{"method":"notifications/x"}"#),
            ),
            (r#"{"id":1,"method":"m","result":{},"error":""}"#, Some(r#"{"id":1,"result":{}}"#)),
            (r#"{"id":null,"method":"tools/call"}"#, None),
            (r#"{"id":1,"result":null}"#, None),
            (r#"{"params":{"arguments":{"_meta":null}}}"#, None),
            (r#"{"params":null} x"#, None),
        ];
        for (line, repaired) in cases {
            assert_eq!(without_nulls(line).as_deref(), repaired, "{line}");
        }
    }
}
