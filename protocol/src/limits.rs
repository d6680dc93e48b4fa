//! The sizes and deadlines that bound what a peer can make us hold.

use std::time::Duration;

/// The default size limit of one message, without its line ending.
///
/// The TypeScript SDK closes its whole transport once 10 MiB sit in its read buffer. The margin
/// leaves room for the start of the next message in the same read.
pub const DEFAULT_MAX_MESSAGE: usize = 10 * 1024 * 1024 - 128 * 1024;

/// The default size limit of one message on its way from the app to the child. If a call's result
/// is over the child's own limit, the child fits the result to that limit. Any other message over
/// that limit fails.
pub const DEFAULT_MAX_REPLY: usize = 64 * 1024 * 1024;

/// The lowest limit that can be configured.
pub const MIN_MAX_MESSAGE: usize = 1024;

/// How deep a message may nest.
pub const MAX_DEPTH: usize = 1000;

/// The longest request id or progress token, as JSON text.
pub const MAX_ID: usize = 4096;

/// How many requests one link may have in flight in each direction.
pub const MAX_IN_FLIGHT: usize = 65_536;

/// How many pages of one list Gangway follows when it asks on its own behalf.
pub const MAX_PAGES: usize = 1000;

/// A queue that holds this many bytes stops its producer from being read.
pub const HIGH_WATER: usize = 256 * 1024;

/// How much a peer may send before the handshake completes.
pub const HANDSHAKE_BYTES: usize = 4096;

/// How long to wait for a peer during the handshake. A bridge gives this time to each line.
pub const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(2);

/// The largest number of seconds that a command-line flag accepts.
pub const MAX_SECONDS: f64 = 1e9;

/// Reads the value of a flag that takes seconds.
pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, such as 5 or 0.5")
}

/// Reads the value of `--max-message`.
pub fn parse_max_message(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|bytes| *bytes >= MIN_MAX_MESSAGE)
        .ok_or_else(|| format!("expected a whole number of bytes, at least {MIN_MAX_MESSAGE}"))
}
