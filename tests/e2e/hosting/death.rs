//! Which exits of a hosted server's processes fail a call, and which must not.

use gangway_tests::Scratch;
use gangway_tests::wire::{self, Era, assert_fails, text};
use serde_json::{Value, json};

use crate::{await_gone, call, client, pid_from, serve, serve_command, unruly};

#[test]
fn a_death_fails_each_call_in_flight_and_an_external_child_gets_a_fresh_server() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, &[&unruly()]);
    let mut child = scratch.connect(&["--wait", "30"]);
    child.open(Era::Legacy);
    let first = pid_from(&mut child, "pid");
    child.send(wire::call("waiting", "hang", json!({})));
    for reply in [call(&mut child, "die", json!({})), child.reply_to("waiting")] {
        assert_fails(&reply, "unknown", "exited with status 3");
        assert_fails(&reply, "unknown", "loading the model\nout of memory");
    }
    assert_ne!(pid_from(&mut child, "pid"), first);
}

#[test]
fn a_reply_written_just_before_the_exit_arrives() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[&unruly()]);
    let mut helpers = Vec::new();
    for bytes in [1, 60_000, 3_000_000] {
        for with_helper in [false, true] {
            let mut child = client(&scratch, &app);
            helpers.extend(with_helper.then(|| pid_from(&mut child, "helper")));
            assert_eq!(text(&call(&mut child, "last", json!({"bytes": bytes}))).len(), bytes);
        }
    }
    await_gone(&helpers);
}

#[test]
fn a_helper_that_holds_stdout_does_not_hide_the_death() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[&unruly()]);
    let helpers = ["--stay", "--chatter"].map(|flag| {
        let mut child = client(&scratch, &app);
        let helper = text(&call(&mut child, "helper", json!({"flag": flag}))).parse().unwrap();
        assert_fails(&call(&mut child, "die", json!({})), "unknown", "exited with status 3");
        helper
    });
    await_gone(&helpers);
}

/// Asserts that the server still answers after its launcher has exited, and for longer than any
/// wait in the host.
fn assert_outlives_its_launcher(server: &[&str]) {
    let scratch = Scratch::new();
    let app = serve(&scratch, server);
    let mut child = client(&scratch, &app);
    let pid = pid_from(&mut child, "pid");
    app.await_stderr("started process");
    let log = app.stderr();
    let launcher = log.split("started process ").nth(1).unwrap().lines().next().unwrap();
    await_gone(&[launcher.parse().unwrap()]);
    child.send(wire::call("waiting", "hang", json!({})));
    std::thread::sleep(std::time::Duration::from_millis(800));
    assert_eq!(pid_from(&mut child, "pid"), pid);
    assert_eq!(child.take_skipped(), [Value::Null; 0]);
    assert_fails(&call(&mut child, "die", json!({})), "unknown", "out of memory");
}

#[test]
fn a_launcher_that_exits_fails_nothing() {
    assert_outlives_its_launcher(&[&unruly(), "--launch"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_leaves_its_group_is_not_dead() {
    assert_outlives_its_launcher(&["setsid", &unruly()]);
}

#[cfg(unix)]
#[test]
fn a_stopped_server_answers_when_it_runs_again() {
    use rustix::process::Signal;
    let scratch = Scratch::new();
    let app = serve(&scratch, &[&unruly()]);
    let mut child = client(&scratch, &app);
    let pid = pid_from(&mut child, "pid");
    crate::signal(pid, Signal::STOP);
    gangway_tests::eventually("it has stopped", || crate::state(pid) == Some('T'));
    child.send(wire::call(1, "echo", json!({"text": "back"})));
    assert_ne!(pid_from(&mut client(&scratch, &app), "pid"), pid);
    crate::signal(pid, Signal::CONT);
    assert_eq!(text(&child.reply_to(1)), "back");
}

#[cfg(unix)]
#[test]
fn a_signal_and_a_closed_stdout_are_named() {
    let cases = [
        ("read line; kill -KILL $$", "was ended by signal 9 (SIGKILL)"),
        ("read line; exec cat >/dev/null", "closed its stdout"),
        ("read line; no-such-server", "no-such-server"),
    ];
    for (script, words) in cases {
        let scratch = Scratch::new();
        let app = serve(&scratch, &["sh", "-c", script]);
        let mut child = scratch.managed(app.spawn());
        assert_fails(&call(&mut child, "any", json!({})), "unknown", words);
    }
}

#[test]
fn a_missing_command_is_named_at_the_start() {
    let scratch = Scratch::new();
    let output = serve_command(&scratch, &[], &["no-such-server"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(stderr.contains("`no-such-server`") && stderr.contains("full path"), "{stderr}");
    assert!(!scratch.record().exists());
}

#[cfg(unix)]
#[test]
fn a_script_that_is_not_executable_is_named_at_the_start() {
    let scratch = Scratch::new();
    let script = scratch.path().join("server.js");
    std::fs::write(&script, "").unwrap();
    let output = serve_command(&scratch, &[], &[script.to_str().unwrap()]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(stderr.contains("server.js`: it is not executable"), "{stderr}");
}

#[test]
fn a_command_that_goes_missing_is_named_to_the_client() {
    let scratch = Scratch::new();
    let program = scratch.path().join("uninstalled.exe");
    std::fs::copy(gangway_tests::binary("unruly"), &program).unwrap();
    let app = serve(&scratch, &[program.to_str().unwrap()]);
    std::fs::remove_file(&program).unwrap();
    for mut child in [scratch.managed(app.spawn()), scratch.connect(&["--wait", "0"])] {
        let reply = call(&mut child, "any", json!({}));
        assert!(text(&reply).contains("uninstalled.exe`"), "{reply}");
    }
}

#[cfg(windows)]
#[test]
fn a_cmd_launcher_is_found_by_its_bare_name() {
    let scratch = Scratch::new();
    std::fs::write(scratch.path().join("launcher"), "#!/bin/sh\n").unwrap();
    std::fs::write(scratch.path().join("launcher.cmd"), "@\"%UNRULY%\" %*\r\n").unwrap();
    let mut command = serve_command(&scratch, &["--json"], &["launcher", "--stay"]);
    let app = gangway_tests::App::start(command.env("PATH", scratch.path()));
    let mut child = client(&scratch, &app);
    let server = pid_from(&mut child, "pid");
    child.finish();
    await_gone(&[server]);
}
