//! Lines as the simulated peers write and read them, whole or damaged.

use gangway_protocol::wire::frame::{Frame, Framer};
use gangway_protocol::wire::outbox::Outbox;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;

/// The child's limit on a message. The gate's limit is half of it, so that each of the two gets to
/// refuse oversized lines.
pub(super) const MAX_MESSAGE: usize = 8192;

pub(super) fn text(mut message: Value) -> String {
    message["jsonrpc"] = "2.0".into();
    message.to_string()
}

/// The message with its member `part` made invalid or too large. Its id stays readable.
pub(super) fn damaged(mut message: Value, part: &str, rng: &mut StdRng) -> String {
    let size = [0, MAX_MESSAGE / 2, MAX_MESSAGE][rng.random_range(0..3)];
    message[part]["damage"] = "x".repeat(size).into();
    text(message).replace(r#""damage":"""#, r#""damage":NaN"#)
}

/// A reply that is cut off before its id.
pub(super) const CUT_REPLY: &str = r#"{"result":{"content":[{"type":"te"#;

pub(super) fn frame(line: &str, max_message: usize) -> Frame {
    let mut framer = Framer::new(max_message);
    framer.buffer().extend_from_slice(line.as_bytes());
    framer.finish().unwrap()
}

/// Takes the first line out of a queue. No part of that line may have been taken before.
pub(super) fn pop<T>(queue: &mut Outbox<T>) -> Option<String> {
    let line = queue.with_batch(|batch| Some(batch.first()?.to_vec()))?;
    queue.advance(line.len());
    Some(String::from_utf8(line).unwrap())
}
