//! Jobs, approvals and a busy app, between a child and a bridge of different versions.

use std::time::Duration;

use gangway_bridge::{Approval, GrantOptions};
use gangway_tests::TestBridge;
use gangway_tests::wire::{Era, assert_fails, call, content, job_of, reply, text};
use serde_json::{Value, json};

use crate::{old_and_new, opened};

#[test]
fn a_job_runs_once_behind_an_old_bridge() {
    for era in Era::BOTH {
        let (old, new) = old_and_new();
        let app = old.lab(&[]);
        let mut spawn = app.spawn().clone();
        spawn["args"] = json!(["managed", "--detach-after", "0.2"]);
        for child in [new.connect(&["--detach-after", "0.2"]), new.managed(&spawn)] {
            let (mut child, slow) = (opened(child, era), era.call(1, "sleep", json!({"ms": 2000})));
            let answer = child.ask(slow.clone());
            let job = job_of(&answer).unwrap();
            assert_fails(&child.ask(slow), "not_sent", job);
            assert_eq!(text(&child.await_job(era, job)), "done");
        }
        assert_eq!(old.calls("sleep").len(), 2);
    }
}

#[test]
fn an_old_child_passes_on_a_busy_app_an_approval_and_a_restart() {
    let (old, new) = old_and_new();
    let bridge = TestBridge::with(&new, |it| it.approver(|_| async { Ok(Approval::Once) }));
    let (_grant, mut child, mut app) = bridge.managed(&old, GrantOptions::new());
    child.send(call(1, "write", json!({})));
    let approved = app.recv();
    app.send(reply(&approved, content("ran")));
    assert_eq!(text(&child.recv()), "ran");
    bridge.set_busy(Some("a dialog is open"));
    assert_fails(&child.ask(call(2, "write", json!({}))), "not_sent", "Lab is busy");
    bridge.wait(bridge.close_for_restart(Duration::from_secs(20)));
    assert_fails(&child.ask(call(3, "write", json!({}))), "not_sent", "the app is restarting");
    assert_eq!(child.finish(), [Value::Null; 0]);
}
