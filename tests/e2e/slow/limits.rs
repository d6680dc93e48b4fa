//! The bounds on jobs and their results.

use std::time::Duration;

use gangway_bridge::GrantOptions;
use gangway_tests::Scratch;
use gangway_tests::wire::{Era, assert_fails, call, content, job_of, reply, text};
use serde_json::{Value, json};

use crate::Rig;

/// Starts this many jobs at once. Returns each with the call that the app has.
fn start_jobs(rig: &mut Rig, count: usize) -> Vec<(String, Value)> {
    (0..count).for_each(|n| rig.child.send(call(n, "render", json!({"n": n}))));
    let started =
        |n| (job_of(&rig.child.reply_to(n)).unwrap().into(), rig.app.method("tools/call"));
    (0..count).map(started).collect()
}

#[test]
fn only_fetched_results_make_room_and_no_call_is_refused() {
    let mut rig = Rig::new(Era::Legacy);
    let jobs = start_jobs(&mut rig, 300);
    rig.start_job(json!({"while": "running"}));
    jobs.iter().for_each(|(job, call)| rig.app.send(reply(call, content(job))));
    rig.fence();
    rig.start_job(json!({"while": "unfetched"}));
    for (job, _) in &jobs {
        assert_eq!(text(&rig.result_of(job)), job);
    }
    assert!(text(&rig.result_of(&jobs[0].0)).contains("There is no job"));
    assert_eq!(text(&rig.result_of(&jobs[299].0)), jobs[299].0);
}

#[test]
fn new_calls_work_after_a_crash_with_256_jobs_open() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--detach-after", "2"]);
    child.open(Era::Legacy);
    (0..256).for_each(|n| child.send(call(n, "hang", json!({"n": n}))));
    let jobs: Vec<_> = (0..256).map(|n| job_of(&child.reply_to(n)).unwrap().to_owned()).collect();
    app.kill();
    let _app = scratch.lab(&[]);
    let connected = child.ask(call(1, "gangway_connect", json!({})));
    assert_eq!(connected["result"]["_meta"]["gangway/connected"], true, "{connected}");
    assert_eq!(text(&child.ask(call(2, "echo", json!({"text": "back"})))), "back");
    assert_fails(&child.ask(call(3, "hang", json!({"n": 0}))), "not_sent", &jobs[0]);
    for job in &jobs {
        assert_fails(&child.await_job(Era::Legacy, job), "unknown", "may have run");
    }
}

#[test]
fn past_128_mib_an_unfetched_result_is_still_kept() {
    let mut rig = Rig::new(Era::Legacy);
    let (jobs, large) = (start_jobs(&mut rig, 15), "x".repeat(9 << 20));
    for (_, call) in &jobs {
        let id = &call["id"];
        rig.app.send(format_args!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"x":"{large}"}}}}"#));
    }
    rig.fence();
    rig.start_job(json!({}));
    assert!(rig.result_of(&jobs[0].0)["result"]["x"] == large);
    assert!(text(&rig.result_of(&jobs[0].0)).contains("There is no job"));
}

#[test]
fn calls_past_32_mib_in_flight_are_sent_and_become_jobs() {
    let options = GrantOptions::new().detach_after(Duration::from_secs(1));
    let mut rig = Rig::with(Era::Modern, options, |builder| builder);
    let large = "x".repeat(9 << 20);
    let render = |n| Era::Modern.call(n, "render", json!({"n": n, "mesh": large}));
    let jobs = [1, 2, 3, 4, 5].map(|n| rig.detach(render(n)));
    let [.., (fourth, asking), (fifth, answered)] = &jobs;
    assert_fails(&rig.child.ask(render(5)), "not_sent", fifth);
    rig.app.send(reply(answered, content("rendered")));
    assert_eq!(text(&rig.result_of(fifth)), "rendered");
    rig.app.send(reply(asking, json!({"resultType": "input_required", "requestState": "one"})));
    assert_fails(&rig.result_of(fourth), "unknown", "cannot go on");
}
