//! A call that waits for the user.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use gangway_bridge::{Approval, GrantOptions};
use gangway_tests::wire::{
    Era, assert_fails, assert_still_running, call, content, job_of, notification, reply, request,
    text,
};
use gangway_tests::{DEADLINE, FakeBridge, Scratch};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{DETACH_AFTER, Rig, answer};

pub(crate) type Prompts = Receiver<oneshot::Sender<Approval>>;

fn confirming(detach_after: Duration) -> (Rig, Prompts) {
    confirming_with(GrantOptions::new().detach_after(detach_after))
}

pub(crate) fn confirming_with(options: GrantOptions) -> (Rig, Prompts) {
    let (sender, prompts) = mpsc::channel();
    let approver = move |_| {
        let (answer, answered) = oneshot::channel();
        sender.send(answer).unwrap();
        async { Ok(answered.await?) }
    };
    (Rig::with(Era::Legacy, options, |builder| builder.approver(approver)), prompts)
}

/// Sends a call, and returns its prompt.
pub(crate) fn prompt(
    rig: &mut Rig,
    prompts: &Prompts,
    request: Value,
) -> oneshot::Sender<Approval> {
    rig.child.send(request);
    answer(&mut rig.app, "tools/list", json!({"tools": [{"name": "render"}]}));
    prompts.recv_timeout(DEADLINE).unwrap()
}

/// Makes a call that is detached while its prompt is open. Returns the job and the prompt.
fn detached_prompt(rig: &mut Rig, prompts: &Prompts) -> (String, oneshot::Sender<Approval>) {
    let prompt = prompt(rig, prompts, call(1, "render", json!({})));
    let job = job_of(&rig.child.reply_to(1)).unwrap().to_owned();
    rig.fence();
    assert_still_running(&rig.ask_job(json!({"job": job})), "waits for the user's approval");
    (job, prompt)
}

#[test]
fn an_approval_after_the_detach_runs_the_call_once() {
    let (mut rig, prompts) = confirming(DETACH_AFTER);
    let (job, prompt) = detached_prompt(&mut rig, &prompts);
    assert_fails(&rig.child.ask(call(3, "render", json!({}))), "not_sent", &job);
    prompt.send(Approval::Once).unwrap();
    let running = rig.app.method("tools/call");
    rig.fence();
    assert!(!text(&rig.ask_job(json!({"job": job}))).contains("approval"));
    rig.app.send(reply(&running, content("rendered")));
    assert_eq!(text(&rig.result_of(&job)), "rendered");
    assert!(rig.fence().is_empty() && prompts.try_recv().is_err());
}

#[test]
fn a_denial_after_the_detach_is_the_jobs_result() {
    let (mut rig, prompts) = confirming(DETACH_AFTER);
    let (job, prompt) = detached_prompt(&mut rig, &prompts);
    prompt.send(Approval::Deny).unwrap();
    assert_fails(&rig.result_of(&job), "not_sent", "denied");
    assert_eq!(rig.fence(), [Value::Null; 0]);
}

#[test]
fn a_cancel_of_the_job_withdraws_its_prompt() {
    let (mut rig, prompts) = confirming(DETACH_AFTER);
    let (job, mut prompt) = detached_prompt(&mut rig, &prompts);
    rig.ask_job(json!({"job": job, "cancel": true}));
    rig.bridge.wait(prompt.closed());
    assert_eq!(rig.fence(), [Value::Null; 0]);
}

#[test]
fn progress_rises_from_the_prompt_through_the_tools_own() {
    let (mut rig, prompts) = confirming(Duration::ZERO);
    let params = json!({"name": "render", "_meta": {"progressToken": "p"}});
    let prompt = prompt(&mut rig, &prompts, request(1, "tools/call", params));
    let mut reports = vec![rig.child.recv(), rig.child.recv()];
    assert_eq!(reports[1]["params"]["message"], "Waiting for the user's approval in Lab");
    prompt.send(Approval::Once).unwrap();
    let running = rig.app.method("tools/call");
    for done in [0, 1] {
        let params = json!({"progressToken": "p", "progress": done, "total": 2});
        rig.app.send(notification("notifications/progress", params));
    }
    rig.app.send(reply(&running, content("rendered")));
    rig.child.reply_to(1);
    reports.extend(rig.child.take_skipped());
    let values: Vec<_> =
        reports.iter().map(|it| it["params"]["progress"].as_f64().unwrap()).collect();
    assert!(values.is_sorted_by(|a, b| a < b), "{values:?}");
    assert!(matches!(values[..], [.., 0.0..0.001, 1.0]), "{values:?}");
}

#[test]
fn an_app_that_is_busy_with_the_prompt_still_runs_what_it_approves() {
    let (mut rig, prompts) = confirming(Duration::ZERO);
    let prompt = prompt(&mut rig, &prompts, call(1, "render", json!({})));
    rig.bridge.set_busy(Some("a dialog is open"));
    rig.fence();
    prompt.send(Approval::Once).unwrap();
    answer(&mut rig.app, "tools/call", content("rendered"));
    assert_eq!(text(&rig.child.reply_to(1)), "rendered");
}

#[test]
fn the_bridge_hears_of_a_job_once_it_has_a_prompt_whichever_comes_first() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut spawn = bridge.spawn();
    spawn["args"] = json!(["managed", "--detach-after", "1"]);
    let (mut child, prompted) =
        (scratch.managed(&spawn), |id| json!({"requestId": id, "pending": true}));
    let mut app = bridge.accept();
    child.ask(call(1, "render", json!({"n": 1})));
    child.send(call(2, "render", json!({"n": 2})));
    assert_eq!([&app.recv()["id"], &app.recv()["id"]], [1, 2]);
    for id in [2, 1] {
        app.send(notification("gangway/approval", prompted(id)));
        assert_eq!(app.recv(), notification("gangway/detached", json!({"requestId": id})));
    }
}

#[test]
fn a_time_that_the_app_has_set_holds_for_a_job_too() {
    let options = GrantOptions::new().detach_after(DETACH_AFTER);
    let mut rig = Rig::with(Era::Legacy, options, |builder| {
        builder.approver(|_| std::future::pending()).approval_timeout(Duration::from_secs(3))
    });
    rig.child.send(call(1, "render", json!({})));
    answer(&mut rig.app, "tools/list", json!({"tools": [{"name": "render"}]}));
    let job = job_of(&rig.child.reply_to(1)).unwrap().to_owned();
    assert_fails(&rig.result_of(&job), "not_sent", "timed out after 3s");
}
