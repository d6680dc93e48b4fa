//! Splits a line that is not one clean message into messages and other text.

use bytes::Bytes;
use gangway_protocol::lenient::{Habit, Repair};
use gangway_protocol::mcp::method::is_client_only;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::frame::Frame;
use gangway_protocol::wire::skim::{Skim, Skimmer};
use serde::de::IgnoredAny;

/// The keys with which a message can begin, each with its quotes.
const FIRST_KEYS: [&[u8]; 6] =
    [b"\"jsonrpc\"", b"\"id\"", b"\"result\"", b"\"error\"", b"\"method\"", b"\"params\""];

/// How much white space may stand between a message's brace and its first key.
const MAX_GAP: usize = 8;

/// The whole messages at the start of `text`, the rest, and a message at its end. Each message
/// comes as a line.
pub(super) fn split(text: &[u8]) -> (Vec<Bytes>, &[u8], Option<Bytes>) {
    let mut rest = text.trim_ascii();
    let mut messages = Vec::new();
    while let Some(end) = first_value_end(rest)
        && let Some(message) = as_message(&rest[..end])
    {
        messages.push(message);
        rest = rest[end..].trim_ascii_start();
    }
    if let Some(start) = last_object_start(rest)
        && let Some(message) = as_message(&rest[start..])
    {
        return (messages, &rest[..start], Some(message));
    }
    (messages, rest, None)
}

/// What is known of the broken message with which `text` begins, if it begins with one. Text that
/// only resembles a message is somebody's log, and must not fail a call. A reply whose end is
/// missing is not reported either, since it may go on in the next line.
pub(super) fn damaged(text: &[u8]) -> Option<Skim> {
    let mut skimmer = Skimmer::default();
    skimmer.feed(text);
    let skim = skimmer.found();
    let is_broken = match &skim.method {
        Some(method) => (skim.id.is_some() || skimmer.is_finished()) && !is_client_only(method),
        // SDK 1.x writes a reply with no result for a handler that returns nothing.
        None => (skim.is_reply || skim.id.is_some()) && skimmer.is_finished(),
    };
    (skim.has_jsonrpc && is_broken).then(|| skim.clone())
}

/// Whether a line that is too large to read is a message of the server's.
pub(super) fn is_message(skim: &Skim) -> bool {
    match &skim.method {
        Some(method) => (skim.has_jsonrpc || skim.id.is_some()) && !is_client_only(method),
        None => skim.has_jsonrpc || (skim.id.is_some() && skim.is_reply),
    }
}

/// Returns `text` as a line, if it is a message from the server. A message with a method that only
/// a client sends is the server's log of its input, and gives `None`.
pub(super) fn as_message(text: &[u8]) -> Option<Bytes> {
    let mut line: Bytes = text.starts_with(b"{").then(|| [text, b"\n"].concat())?.into();
    if Envelope::read(&line).is_err() {
        let repair = Repair::of(&Frame::Line(line), usize::MAX);
        let mut repair = repair.filter(|it| it.habit != Habit::Batches)?;
        let Some(Frame::Line(repaired)) = repair.frames.pop() else { return None };
        line = repaired;
    }
    match Envelope::read(&line).ok()?.kind {
        Kind::Request(_, method) | Kind::Notification(method) if is_client_only(&method) => None,
        _ => Some(line.clone()),
    }
}

/// The first place in `text` where a message may begin. `text` may end in the middle of that
/// message's first key.
pub(super) fn find_start(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'{', text).find(|at| {
        let rest = &text[at + 1..];
        let gap = rest.iter().take(MAX_GAP).take_while(|byte| **byte == b' ').count();
        FIRST_KEYS.iter().any(|key| rest[gap..].starts_with(key) || key.starts_with(&rest[gap..]))
    })
}

/// The lengths of the pieces that can be taken off a line one after another, until at most `keep`
/// bytes are left.
pub(super) fn separable_starts(mut line: &[u8], keep: usize) -> Vec<usize> {
    let mut lengths = Vec::new();
    while line.len() > keep
        && let Some(length) = separable_start(line)
    {
        lengths.push(length);
        line = &line[length..];
    }
    lengths
}

/// How much can be taken off a line without cutting into a message: the text before the first
/// message, or else that message if it is whole and more follows.
fn separable_start(line: &[u8]) -> Option<usize> {
    let start = find_start(line).unwrap_or(line.len());
    let is_blank = |text: &[u8]| matches!(text.trim_ascii(), b"" | b"\xEF\xBB\xBF");
    if start == line.len() || !is_blank(&line[..start]) {
        return Some(start);
    }
    first_value_end(&line[start..]).map(|end| start + end).filter(|end| !is_blank(&line[*end..]))
}

/// The length in a `Content-Length` header.
pub(super) fn content_length(line: &str) -> Option<usize> {
    let (name, length) = line.split_once(':')?;
    length.trim().parse().ok().filter(|_| name.eq_ignore_ascii_case("content-length"))
}

fn first_value_end(text: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// Finds the start of the object with which `text` ends, by walking back from its closing brace. In
/// that direction, no quote or brace in the text before the object can mislead the search.
fn last_object_start(text: &[u8]) -> Option<usize> {
    if text.last() != Some(&b'}') {
        return None;
    }
    let (mut depth, mut in_string) = (0_usize, false);
    for at in memchr::memchr3_iter(b'"', b'{', b'}', text).rev() {
        match text[at] {
            b'"' => {
                let backslashes = text[..at].iter().rev().take_while(|b| **b == b'\\').count();
                in_string ^= backslashes % 2 == 0;
            }
            _ if in_string => {}
            b'}' => depth += 1,
            _ if depth == 1 => return Some(at),
            _ => depth -= 1,
        }
    }
    None
}
