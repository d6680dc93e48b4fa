//! What the tests of real processes share. Every wait here has a deadline, and panics past it.

mod binaries;
mod bridge;
mod peer;
pub mod pids;
mod port;
mod process;
mod ran;
mod scratch;
pub mod sdk;
pub mod usage;
pub mod wire;

use std::time::{Duration, Instant};

pub use binaries::{Build, binary};
pub use bridge::{FakeBridge, TestBridge};
pub use peer::Peer;
pub use port::RefusingPort;
pub use process::Process;
pub use ran::{Ran, finish};
pub use scratch::{App, Launched, Scratch};

/// How long anything may take. It is generous, since it only matters when a test fails. Under
/// Wine it is longer, since a pipe there can take half a second for each megabyte.
pub const DEADLINE: Duration =
    Duration::from_secs(if option_env!("GANGWAY_FOR_WINE").is_some() { 120 } else { 30 });

/// Waits for a state that sends no event, such as a file's or another process's.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
