//! Back-pressure on the app's output to one connection, and the bound for an app that does not heed
//! it. It does no I/O.
//!
//! Output is counted in blocks, so that small replies cost no notice. The write that completes a
//! block has to wait until the bridge has taken it.

use gangway_protocol::mcp::method::PROGRESS;
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::message;
use serde_json::json;

/// A block is complete once it has this many bytes.
const BLOCK: usize = 256 * 1024;

/// What a write takes in the queue beyond its own bytes.
const OVERHEAD: usize = 64;

/// With this many bytes waiting, the backlog is full. The connection's input is no longer read,
/// which bounds the replies to come, and the app's progress and log messages are dropped.
const LIMIT: usize = 64 * 1024 * 1024;

/// How many bytes of other notifications and of requests a full backlog still takes. A client may
/// depend on each of those, so past this the connection ends.
const RESERVE: usize = 16 * 1024 * 1024;

const LOG: &str = "notifications/message";

#[derive(Default)]
pub(crate) struct Backlog {
    /// The bytes written since the last complete block.
    partial: usize,
    /// The bytes in complete blocks that the bridge has not taken yet.
    waiting: usize,
    /// How much of the reserve is in use.
    reserved: usize,
    /// How many log messages have been dropped since the client was last told of such a loss.
    dropped_logs: u64,
    has_overflowed: bool,
}

/// One step for the connection's writer.
#[derive(Debug)]
pub(crate) enum Output {
    /// Lines, and the block that they complete, if any.
    Lines(String, Option<Block>),
    /// Ends the connection, and tells the client why.
    End(String),
}

/// A complete block, to be given back to [`Backlog::remove`].
#[derive(Debug)]
pub(crate) struct Block(usize);

impl Backlog {
    /// Takes a write of whole lines, and returns what is to be queued for it.
    pub(crate) fn add(&mut self, lines: String) -> Option<Output> {
        if self.has_overflowed {
            return None;
        }
        let lines = if self.is_full() { self.thin_out(&lines) } else { lines };
        if self.reserved > RESERVE {
            self.has_overflowed = true;
            let mebibytes = (LIMIT + RESERVE) >> 20;
            return Some(Output::End(format!(
                "the client left {mebibytes} MiB of the app's messages unread"
            )));
        } else if lines.is_empty() {
            return None;
        }
        self.partial += lines.len() + OVERHEAD;
        let block = (self.partial >= BLOCK).then(|| Block(std::mem::take(&mut self.partial)));
        self.waiting += block.as_ref().map_or(0, |block| block.0);
        Some(Output::Lines(lines, block))
    }

    /// Removes a block that the bridge has taken. If the backlog now has room and log messages were
    /// dropped, this returns a line that tells the client so. That line goes where the dropped
    /// messages would have been.
    pub(crate) fn remove(&mut self, block: Block) -> Option<Output> {
        self.waiting -= block.0;
        if self.is_full() {
            return None;
        }
        self.reserved = 0;
        let count = Some(std::mem::take(&mut self.dropped_logs)).filter(|count| *count > 0)?;
        let text = format!("{count} log messages were dropped, since the client did not read them");
        let params = json!({"level": "warning", "logger": "gangway", "data": text});
        let line = message::notification(LOG, params);
        Some(Output::Lines(String::from_utf8_lossy(&line).into_owned(), None))
    }

    /// Whether the backlog is full. It stays full after an overflow, so that no request runs whose
    /// reply would be lost.
    pub(crate) fn is_full(&self) -> bool {
        self.waiting >= LIMIT || self.has_overflowed
    }

    /// Returns those of the lines that a full backlog still takes.
    fn thin_out(&mut self, lines: &str) -> String {
        lines.split_inclusive('\n').filter(|line| self.keeps(line)).collect()
    }

    fn keeps(&mut self, line: &str) -> bool {
        match Envelope::read(line.as_bytes()).map(|message| message.kind) {
            Ok(Kind::Response(Some(_))) => return true,
            Ok(Kind::Notification(method)) if method == PROGRESS => return false,
            Ok(Kind::Notification(method)) if method == LOG => {
                self.dropped_logs += 1;
                return false;
            }
            _ => self.reserved += line.len() + OVERHEAD,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n";

    fn notification(method: &str, size: usize) -> String {
        let params = format!(r#"{{"x":"{}"}}"#, "x".repeat(size));
        String::from_utf8(message::notification(method, params).into()).unwrap()
    }

    fn lines_of(output: Option<Output>) -> (String, Option<Block>) {
        let Some(Output::Lines(lines, block)) = output else { panic!("{output:?}") };
        (lines, block)
    }

    /// A backlog that is full, and the block whose removal ends that.
    fn full() -> (Backlog, Block) {
        let mut backlog = Backlog::default();
        assert!(lines_of(backlog.add(" ".repeat(BLOCK - 2 * OVERHEAD - 1))).1.is_none());
        let first = lines_of(backlog.add(" ".into())).1.unwrap();
        assert!(!backlog.is_full());
        lines_of(backlog.add(" ".repeat(LIMIT - BLOCK - OVERHEAD))).1.unwrap();
        assert!(backlog.is_full());
        (backlog, first)
    }

    #[test]
    fn a_full_backlog_drops_only_progress_and_logs_and_then_counts_the_logs() {
        let (mut backlog, first) = full();
        let [progress, log, other] = [PROGRESS, LOG, "other"].map(|it| notification(it, 0));
        assert!(backlog.add(log.clone()).is_none());
        let mixed = [&progress, REPLY, &log, &other].concat();
        assert_eq!(lines_of(backlog.add(mixed)).0, [REPLY, &other].concat());
        assert!(lines_of(backlog.remove(first)).0.contains("2 log messages were dropped"));
        assert_eq!(lines_of(backlog.add(log.clone())).0, log);
    }

    #[test]
    fn other_messages_end_the_connection_once_the_reserve_is_used_up() {
        let (mut backlog, first) = full();
        let half = notification("other", RESERVE / 2);
        lines_of(backlog.add(half.clone()));
        assert!(matches!(backlog.add(half), Some(Output::End(why)) if why.contains("80 MiB")));
        assert!(backlog.add(REPLY.into()).is_none());
        assert!(backlog.remove(first).is_none() && backlog.is_full());
    }
}
