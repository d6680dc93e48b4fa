//! An app that says that it is busy.

use gangway_bridge::GrantOptions;
use gangway_tests::wire::{
    Era, assert_fails, assert_still_running, call, cancel, content, reply, text,
};
use gangway_tests::{Process, Scratch, TestBridge};
use serde_json::{Value, json};

use crate::{Rig, answer, opening};

const DIALOG: Option<&str> = Some("a dialog is open");

fn plain() -> Rig {
    Rig::with(Era::Legacy, GrantOptions::new(), |builder| builder)
}

#[test]
fn a_new_call_is_refused_and_never_runs_while_all_else_goes_on() {
    let mut rig = plain();
    rig.child.send(call(1, "render", json!({})));
    let running = rig.app.method("tools/call");
    rig.bridge.set_busy(DIALOG);
    rig.child.send(call(2, "save", json!({})));
    assert_eq!(rig.fence(), [Value::Null; 0]);
    rig.app.send(reply(&running, content("rendered")));
    assert_eq!(text(&rig.child.reply_to(1)), "rendered");

    let refused = rig.child.reply_to(2);
    assert_fails(&refused, "not_sent", "did not run \"save\"");
    assert!(text(&refused).starts_with("Lab is busy: a dialog is open"), "{refused}");
    rig.bridge.event("call_finished");
    let event = rig.bridge.event("call_finished");
    assert_eq!([&event["decision"], &event["outcome"]], ["refused", "not_run"]);
    rig.bridge.set_busy(None);
    assert_eq!(text(&rig.pass(call(3, "next", json!({})), content("ran"))), "ran");
    assert_eq!(rig.fence(), [Value::Null; 0]);
}

#[test]
fn a_call_runs_if_the_app_is_soon_free_unless_it_was_cancelled() {
    let mut rig = plain();
    rig.bridge.set_busy(DIALOG);
    (1..=3).for_each(|id| rig.child.send(call(id, "save", json!({}))));
    rig.child.send(cancel(2));
    assert_eq!(rig.fence(), [Value::Null; 0]);
    rig.bridge.set_busy(None);
    let ran = [0; 2].map(|_| answer(&mut rig.app, "tools/call", content("saved"))["id"].take());
    assert_eq!(ran, [1, 3]);
    assert_eq!([1, 3].map(|id| text(&rig.child.reply_to(id)).to_owned()), ["saved"; 2]);
    assert_eq!(rig.fence(), [Value::Null; 0]);
}

#[test]
fn the_mode_and_the_grant_still_hold_for_a_call_that_waited() {
    let mut rig = plain();
    rig.bridge.set_busy(DIALOG);
    rig.child.send(call(1, "save", json!({})));
    rig.fence();
    rig.grant.set_permission(gangway_bridge::Permission::Observe).unwrap();
    rig.bridge.set_busy(None);
    answer(&mut rig.app, "tools/list", json!({"tools": [{"name": "save"}]}));
    assert_fails(&rig.child.reply_to(1), "not_sent", "observe mode");

    rig.bridge.set_busy(DIALOG);
    rig.child.send(call(2, "save", json!({})));
    rig.fence();
    rig.grant.revoke();
    assert_fails(&rig.child.reply_to(2), "not_sent", "revoked");
}

#[test]
fn still_running_and_gangway_connect_give_the_reason() {
    let mut rig = Rig::new(Era::Legacy);
    let (job, _) = rig.start_job(json!({}));
    rig.bridge.set_busy(DIALOG);
    rig.fence();
    assert_still_running(&rig.ask_job(json!({"job": job})), "Lab is busy: a dialog is open.");

    let mut child = rig.scratch.connect(&[]);
    child.send(gangway_tests::wire::initialize(0, "2025-11-25"));
    let mut app = rig.bridge.accept();
    answer(&mut app, "initialize", opening());
    child.reply_to(0);
    let report = child.ask(call(1, "gangway_connect", json!({})));
    assert!(text(&report).ends_with("Lab is busy: a dialog is open."), "{report}");
    assert_eq!(report["result"]["_meta"]["gangway/busy"], "a dialog is open");
}

#[test]
fn doctor_gives_the_reason_while_it_waits_and_in_its_report() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    bridge.set_busy(DIALOG);
    let mut doctor = Process::start(&mut scratch.gangway(&["doctor", "lab"]));
    // The first connection of `doctor` only checks the handshake.
    drop(bridge.connection());
    let mut app = bridge.accept();
    doctor.await_stderr("It is busy: a dialog is open.");
    let mut opening = opening();
    opening["capabilities"] = json!({});
    answer(&mut app, "initialize", opening);
    let report: String = std::iter::from_fn(|| doctor.line()).collect();
    assert!(report.contains("it is busy: a dialog is open"), "{report}");
}
