//! The child and the bridge together, as real processes on real sockets.

mod bad_input;
mod catalog;
mod closing;
#[cfg(unix)]
mod exit;
mod external;
mod instances;
#[cfg(windows)]
mod job_objects;
mod launch;
mod limits;
#[cfg(target_os = "linux")]
mod loads;
#[cfg(unix)]
mod race;
mod requests;
mod restore;
mod rmcp_client;
mod strangers;
mod vectors;

use gangway_tests::Process;
use gangway_tests::wire::{call, text};
use serde_json::json;

/// Asserts that a call reaches the app, which shows that the child is connected or can connect.
#[track_caller]
fn echo(child: &mut Process) {
    assert_eq!(text(&child.ask(call("echo", "echo", json!({"text": "hi"})))), "hi");
}
