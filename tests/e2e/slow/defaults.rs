//! Slow calls under default settings, which is why these tests take a minute of real time.

use std::time::{Duration, Instant};

use gangway_bridge::{Approval, GrantOptions};
use gangway_tests::wire::{Era, assert_fails, call, content, job_of, names, text};
use gangway_tests::{App, DEADLINE, Peer, Process, Scratch, TestBridge, binary};
use serde_json::{Value, json};

use crate::answer;
use crate::approvals::{confirming_with, prompt};

/// How long a slow call takes. That is longer than common clients wait, and longer than a prompt
/// stays open for a call that has not become a job.
const SLOW: Duration = Duration::from_secs(62);
const CLIENT_LIMIT: Duration = Duration::from_secs(60);

/// The next line, which may take as long as a slow call does.
#[track_caller]
fn slow_line(peer: &mut Peer) -> Value {
    serde_json::from_slice(&peer.line_within(SLOW + DEADLINE).expect("no line came")).unwrap()
}

/// The next message with an id, which may take as long as a slow call does.
#[track_caller]
fn slow_answer(peer: &mut Peer) -> Value {
    std::iter::repeat_with(|| slow_line(peer)).find(|it| it.get("id").is_some()).unwrap()
}

/// All cases are in one test, so that they wait out the same minute.
#[test]
fn a_slow_call_is_a_job_unless_its_client_just_waits() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let arguments = json!({"ms": SLOW.as_millis()});
    let sleep = call(1, "sleep", arguments.clone());
    let mut children = [scratch.connect(&[]), scratch.managed(app.spawn())];
    let mut patient = scratch.connect(&["--detach-after", "0"]);
    for child in children.iter_mut().chain([&mut patient]) {
        child.open(Era::Legacy);
    }
    let (mut rig, prompts) = confirming_with(GrantOptions::new());

    let start = Instant::now();
    let prompt = prompt(&mut rig, &prompts, call(1, "render", json!({})));
    children.iter_mut().chain([&mut patient]).for_each(|child| child.send(&sleep));
    let words = ["call", "lab", "sleep", &arguments.to_string(), "--json"];
    let mut command = Process::start(&mut scratch.gangway(&words));

    let jobs = children.each_mut().map(|child| {
        let job = job_of(&slow_answer(child)).expect("no job").to_owned();
        assert_fails(&child.ask(sleep.clone()), "not_sent", &job);
        job
    });
    assert!((Duration::from_secs(45)..CLIENT_LIMIT).contains(&start.elapsed()));
    for (child, job) in children.iter_mut().zip(&jobs) {
        assert_eq!(text(&child.await_job(Era::Legacy, job)), "done");
    }
    assert_eq!(text(&slow_answer(&mut patient)), "done");
    assert_eq!(slow_line(&mut command)["content"][0]["text"], "done");
    assert!(command.wait().success());
    assert_eq!(scratch.calls("sleep").len(), 4);

    let job = job_of(&rig.child.reply_to(1)).expect("no job").to_owned();
    prompt.send(Approval::Once).expect("the prompt was withdrawn");
    answer(&mut rig.app, "tools/call", content("rendered"));
    assert_eq!(text(&rig.result_of(&job)), "rendered");
}

#[test]
fn a_grant_turns_jobs_off_with_zero() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let off = GrantOptions::new().detach_after(Duration::ZERO);
    for (options, expected) in [(GrantOptions::new(), vec!["gangway_job"]), (off, vec![])] {
        let (_grant, mut child, mut app) = bridge.managed(&scratch, options);
        child.send(Era::Legacy.request(1, "tools/list", json!({})));
        answer(&mut app, "tools/list", json!({"tools": []}));
        assert_eq!(names(&child.reply_to(1), "tools"), expected);
    }
}

#[test]
fn serve_passes_on_only_a_time_that_it_was_given() {
    for (flags, expected) in [
        (&[][..], json!(["managed"])),
        (&["--detach-after", "0"], json!(["managed", "--detach-after", "0"])),
    ] {
        let scratch = Scratch::new();
        let mut serve = scratch.command(binary("gangway-bridge"));
        serve.args(["serve", "lab", "--json"]).args(flags).arg("--").arg(binary("sloppy"));
        assert_eq!(App::start(serve.arg("tidy")).spawn()["args"], expected);
    }
}
