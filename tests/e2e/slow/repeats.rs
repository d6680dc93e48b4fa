//! A model that repeats a call, and a client that watches for a model that repeats itself.

use std::collections::BTreeSet;

use gangway_tests::wire::{
    Era, assert_fails, assert_still_running, call, cancel, content, job_of, reply, text,
};
use gangway_tests::{Process, Scratch, eventually};
use serde_json::{Value, json};

use crate::Rig;

/// The arguments that an answer tells the model to give `gangway_job`.
#[track_caller]
fn suggestion(answer: &Value) -> Value {
    let (_, rest) = text(answer).split_once("gangway_job with ").unwrap();
    serde_json::Deserializer::from_str(rest).into_iter().next().unwrap().unwrap()
}

#[test]
fn a_repeat_is_refused_until_the_client_has_had_the_result() {
    for era in Era::BOTH {
        let mut rig = Rig::new(era);
        let (job, running) = rig.start_job(json!({}));
        // A wait that the client has cancelled does not count as fetching the result.
        rig.child.send(format!(
            "{}\n{}",
            era.call(3, "gangway_job", json!({"job": job})),
            cancel(3)
        ));
        rig.fence();
        rig.app.send(reply(&running, content("rendered")));
        rig.fence();
        // Nor does listing the jobs, or a cancel that comes too late.
        rig.ask_job(json!({}));
        rig.ask_job(json!({"job": job, "cancel": true}));
        let refused = rig.child.ask(era.call(4, "render", json!({})));
        assert_fails(&refused, "not_sent", &format!("job {job}. That job has ended"));
        assert_eq!(rig.fence(), [Value::Null; 0]);

        assert_eq!(text(&rig.ask_job(suggestion(&refused))), "rendered");
        assert_ne!(rig.start_job(json!({})).0, job);
    }
}

#[test]
fn a_repeat_is_refused_until_the_client_has_heard_of_the_crash() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--detach-after", "1"]);
    child.open(Era::Legacy);
    let hang = || call(1, "hang", json!({}));
    let job = job_of(&child.ask(hang())).unwrap().to_owned();
    app.kill();
    let _app = scratch.lab(&[]);
    assert_fails(&child.ask(hang()), "not_sent", &job);
    assert_eq!(scratch.calls("hang").len(), 1);
    assert_fails(&child.await_job(Era::Legacy, &job), "unknown", "may have run");
    assert_fails(&child.ask(hang()), "unknown", "still running");
    assert_eq!(scratch.calls("hang").len(), 2);
}

#[test]
fn the_same_call_to_another_instance_or_workspace_is_no_repeat() {
    let scratch = Scratch::new();
    let open = |name: &str, workspace: &str| {
        let workspace = scratch.path().join(workspace);
        std::fs::create_dir_all(&workspace).unwrap();
        scratch.lab(&["--instance", name, "--workspace", workspace.to_str().unwrap()])
    };
    let (mut first, _second) = (open("a", "one"), open("b", "two"));
    let mut command = scratch.gangway(&["connect", "lab", "--detach-after", "1"]);
    let mut child = Process::start(command.current_dir(scratch.path().join("one")));
    child.open(Era::Legacy);
    let hang = || call(1, "hang", json!({}));
    let pick = |child: &mut Process, name: &str| {
        // The child stays where it is until it has seen its last link end.
        eventually("the child moves", || {
            let answer = child.ask(call(2, "gangway_connect", json!({"instance": name})));
            text(&answer).starts_with("Connected")
        });
    };
    let job = job_of(&child.ask(hang())).unwrap().to_owned();
    first.kill();
    pick(&mut child, "b");
    let in_second = child.ask(hang());
    assert_fails(&in_second, "unknown", "still running");
    assert_fails(&child.ask(hang()), "not_sent", job_of(&in_second).unwrap());
    child.ask(call(3, "gangway_job", json!({"job": job_of(&in_second), "cancel": true})));

    first = open("a", "one");
    pick(&mut child, "a");
    assert_fails(&child.ask(hang()), "not_sent", &job);
    pick(&mut child, "b");
    first.kill();
    let _first = open("a", "three");
    pick(&mut child, "a");
    assert_fails(&child.ask(hang()), "unknown", "still running");
    assert_eq!(scratch.calls("hang").len(), 3);
}

#[test]
fn no_two_answers_suggest_the_same_call() {
    let mut rig = Rig::new(Era::Legacy);
    let render = || call(1, "render", json!({}));
    let (mut answer, mut suggested) = (rig.child.ask(render()), BTreeSet::new());
    for _ in 0..6 {
        assert!(suggested.insert(suggestion(&answer).to_string()), "{answer}");
        answer = rig.ask_job(suggestion(&answer));
        assert_still_running(&answer, "To get its result");
    }
    for _ in 0..6 {
        assert!(suggested.insert(suggestion(&answer).to_string()), "{answer}");
        answer = rig.child.ask(render());
    }
    crate::answer(&mut rig.app, "tools/call", content("rendered"));
    rig.fence();
    assert_eq!(text(&rig.ask_job(suggestion(&answer))), "rendered");
}
