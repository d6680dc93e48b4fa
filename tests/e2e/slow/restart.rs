//! An app that says in its goodbye when it will be back.

use std::time::Duration;

use gangway_tests::wire::{Era, assert_fails, call, initialize, request, text};
use gangway_tests::{Process, Scratch, TestBridge};
use serde_json::json;

use crate::{answer, is_full_scale, opening};

/// A child with these flags, whose app has just announced a restart.
fn announced(scratch: &Scratch, flags: &[&str], back_in: Duration) -> Process {
    let bridge = TestBridge::new(scratch);
    let mut child = scratch.connect(flags);
    child.send(initialize(0, "2025-11-25"));
    let mut app = bridge.accept();
    answer(&mut app, "initialize", opening());
    child.reply_to(0);
    bridge.wait(bridge.close_for_restart(back_in));
    child
}

#[test]
fn a_call_waits_for_it_in_place_of_wait_and_runs_once() {
    let scratch = Scratch::new();
    scratch.lab(&["--launchable"]).quit();
    let mut child = announced(&scratch, &["--wait", "0", "--launch"], Duration::from_secs(25));
    child.send(call(1, "write", json!({})));
    child.send(call(3, "gangway_connect", json!({})));
    // A list is answered from the catalog, without waiting for the app.
    assert!(child.ask(request(2, "tools/list", json!({})))["result"].is_object());
    // Without the announcement the call would have failed by now, or launched the app.
    let away = Duration::from_secs(if is_full_scale() { 20 } else { 5 });
    assert_eq!(child.line_within(away), None);
    let app = scratch.lab(&[]);
    assert_eq!(text(&child.reply_to(1)), "done");
    assert!(text(&child.reply_to(3)).starts_with("Connected to"));
    let calls = scratch.calls("write");
    assert!(matches!(&calls[..], [one] if one["app"] == app.pid()), "{calls:?}");
}

#[test]
fn a_call_fails_with_the_announcement_if_the_app_is_late() {
    let scratch = Scratch::new();
    let mut child = announced(&scratch, &["--wait", "600"], Duration::from_secs(1));
    let failed = child.ask(call(1, "write", json!({})));
    assert_fails(&failed, "not_sent", "the app is restarting, which it expects to take 1 s");
    assert!(!text(&failed).contains("Start it"), "{failed}");
}

#[test]
fn a_managed_child_still_fails_fast() {
    let mut rig = crate::Rig::new(Era::Legacy);
    rig.bridge.wait(rig.bridge.close_for_restart(Duration::MAX));
    assert_fails(&rig.child.ask(call(1, "write", json!({}))), "not_sent", "Not connected to Lab");
}
