//! From 2026-07-28 on, an app asks for input by ending a round of the call.

use std::time::Duration;

use gangway_bridge::{GrantOptions, Permission};
use gangway_tests::wire::{Era, assert_fails, assert_still_running, content, reply, text};
use serde_json::{Value, json};

use crate::{Rig, answer};

fn with_input(id: i64, job: &str, state: &str) -> Value {
    let mut wait = Era::Modern.call(id, "gangway_job", json!({"job": job}));
    wait["params"]["requestState"] = state.into();
    wait["params"]["inputResponses"] = json!({"size": {"action": "accept"}});
    wait
}

#[test]
fn the_input_for_a_wait_continues_the_original_call_once() {
    let mut rig = Rig::new(Era::Modern);
    let (job, first) = rig.start_job(json!({"scene": 1}));
    let question = json!({"resultType": "input_required", "requestState": "one"});
    rig.app.send(reply(&first, question.clone()));
    assert_eq!(rig.result_of(&job)["result"], question);
    assert_fails(
        &rig.child.ask(Era::Modern.call(3, "render", json!({"scene": 1}))),
        "not_sent",
        &job,
    );
    assert_eq!(rig.child.ask(with_input(4, &job, "stale"))["result"], question);

    for id in [5, 6] {
        assert_still_running(&rig.child.ask(with_input(id, &job, "one")), &job);
    }
    let [second] = &rig.fence()[..] else { panic!("the app has to get one further round") };
    let mut expected = first["params"].clone();
    expected["requestState"] = "one".into();
    expected["inputResponses"] = json!({"size": {"action": "accept"}});
    assert_eq!(second["params"], expected);
    assert_ne!(second["id"], first["id"]);
    rig.app.send(reply(second, content("rendered")));
    assert_eq!(text(&rig.result_of(&job)), "rendered");
}

/// Starts a job whose call asks for input. Returns the job, and the result that holds the question.
fn asked(rig: &mut Rig) -> (String, Value) {
    let (job, first) = rig.start_job(json!({}));
    let question = json!({"resultType": "input_required", "requestState": "one"});
    rig.app.send(reply(&first, question.clone()));
    assert_eq!(rig.result_of(&job)["result"], question);
    (job, question)
}

#[test]
fn a_further_round_reaches_an_app_that_is_busy() {
    let mut rig = Rig::new(Era::Modern);
    let (job, _) = asked(&mut rig);
    rig.bridge.set_busy(Some("a dialog is open"));
    rig.child.send(with_input(4, &job, "one"));
    answer(&mut rig.app, "tools/call", content("rendered"));
    assert_eq!(text(&rig.result_of(&job)), "rendered");
}

#[test]
fn a_round_that_was_not_sent_leaves_the_job_in_need_of_its_input() {
    let options = GrantOptions::new().detach_after(Duration::from_secs(3));
    let mut rig = Rig::with(Era::Modern, options, |builder| builder);
    let (job, question) = asked(&mut rig);
    rig.grant.set_permission(Permission::Observe).unwrap();
    rig.child.send(with_input(4, &job, "one"));
    answer(&mut rig.app, "tools/list", json!({"tools": [{"name": "render"}]}));
    assert_fails(&rig.child.reply_to(4), "not_sent", "render");
    rig.grant.set_permission(Permission::Auto).unwrap();

    // The first round has run, so a repeat is still held back.
    assert_fails(&rig.child.ask(Era::Modern.call(5, "render", json!({}))), "not_sent", &job);
    assert_eq!(rig.result_of(&job)["result"], question);
    rig.child.send(with_input(6, &job, "one"));
    let second = answer(&mut rig.app, "tools/call", content("rendered"));
    assert_eq!(second["params"]["requestState"], "one");
    assert_eq!(text(&rig.result_of(&job)), "rendered");
}
