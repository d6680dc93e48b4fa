//! `serve` as a person or an app runs it.

use std::process::Stdio;

use gangway_tests::wire::{self, Era, text};
use gangway_tests::{Process, Scratch, eventually};
use serde_json::json;

use crate::{call, serve_command, unruly};

#[test]
fn the_log_tells_a_person_what_happens() {
    let scratch = Scratch::new();
    let mut app = Process::start(&mut serve_command(&scratch, &[], &[&unruly()]));
    app.await_stderr("this command: gangway connect lab\n");
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    call(&mut child, "echo", json!({"text": "a secret"}));
    call(&mut child, "die", json!({}));
    for words in [
        "#1 connected (external)",
        "#1 started process",
        "#1 is test 1",
        "#1 called \"echo\": ok in",
        "#1 stderr: out of memory",
        "#1 closed: the server exited with status 3",
    ] {
        app.await_stderr(words);
    }
    assert!(!app.stderr().contains("a secret"));
    app.kill();
    assert_eq!(app.line(), None);
}

#[test]
fn the_history_has_a_line_for_each_call() {
    let (scratch, folder) = (Scratch::new(), tempfile::tempdir().unwrap());
    let file = folder.path().join("history.jsonl");
    let flags = ["--history-file", file.to_str().unwrap()];
    let app = Process::start(&mut serve_command(&scratch, &flags, &[&unruly()]));
    app.await_stderr("this command: gangway connect lab\n");
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    call(&mut child, "echo", json!({"text": "hi"}));
    call(&mut child, "die", json!({}));
    let history = || std::fs::read_to_string(&file).unwrap_or_default();
    eventually("both calls are written", || history().matches('\n').count() == 2);
    let brief = |line: &str| {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        json!([line["tool"], line["arguments"], line["outcome"]])
    };
    let lines: Vec<_> = history().lines().map(brief).collect();
    assert_eq!(lines, [json!(["echo", {"text": "hi"}, "ok"]), json!(["die", {}, "interrupted"])]);
}

#[test]
fn output_that_nobody_reads_holds_up_neither_calls_nor_the_exit() {
    struct Bridge(std::process::Child);
    impl Drop for Bridge {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
    let scratch = Scratch::new();
    let mut command = serve_command(&scratch, &["--json", "--exit-with-stdin"], &[&unruly()]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut app = Bridge(command.spawn().unwrap());
    eventually("the record is there", || scratch.record().exists());
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    assert_eq!(text(&call(&mut child, "flood", json!({"bytes": 2 << 20}))), "done");
    // Each call's event holds the tool's name, so these fill stdout.
    for id in 0..200 {
        assert_eq!(text(&child.ask(wire::call(id, &"t".repeat(1000), json!({})))), "done");
    }
    app.0.stdin = None;
    eventually("the bridge exits", || app.0.try_wait().unwrap().is_some());
    assert!(app.0.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn a_low_descriptor_limit_is_raised() {
    let scratch = Scratch::new();
    let mut command = scratch.command("sh");
    command.args(["-c", r#"ulimit -Sn 32; exec "$0" serve lab --json -- "$1""#]);
    command.arg(gangway_tests::binary("gangway-bridge")).arg(unruly());
    let app = gangway_tests::App::start(&mut command);
    let mut children: Vec<_> = (0..12).map(|_| crate::client(&scratch, &app)).collect();
    assert!(children.iter_mut().all(|child| crate::runs(crate::pid_from(child, "pid"))));
}

#[cfg(target_os = "linux")]
#[test]
fn idle_hosting_never_wakes() {
    let scratch = Scratch::new();
    let app = crate::serve(&scratch, &[&unruly(), "--launch"]);
    let _child = crate::client(&scratch, &app);
    let switches = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", app.pid())).unwrap();
        status.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    eventually("the bridge sleeps for longer than any of its timers", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_millis(1500));
        switches() == before
    });
}
