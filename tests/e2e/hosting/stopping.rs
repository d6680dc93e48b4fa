//! Stopping a hosted server leaves no process behind.

use gangway_tests::{App, Scratch, wire};
use serde_json::json;

use crate::{await_gone, client, pid_from, runs, serve, serve_command, unruly};

#[test]
fn a_disconnect_ends_the_server_and_its_helper_and_no_other() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[&unruly(), "--launch"]);
    let (mut child, mut other) = (client(&scratch, &app), client(&scratch, &app));
    let pids = [pid_from(&mut child, "pid"), pid_from(&mut child, "helper")];
    child.kill();
    await_gone(&pids);
    assert!(runs(pid_from(&mut other, "pid")));
}

#[test]
fn what_a_client_sent_just_before_it_left_is_delivered() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[&unruly()]);
    let mut child = client(&scratch, &app);
    child.send(wire::notification("notifications/farewell", json!({})));
    child.finish();
    app.await_stderr("unruly: got notifications/farewell");
}

#[test]
fn the_end_of_stdin_stops_everything_if_asked_to() {
    let scratch = Scratch::new();
    let flags = ["--json", "--exit-with-stdin"];
    let mut app = App::start(&mut serve_command(&scratch, &flags, &[&unruly(), "--stay"]));
    let mut child = client(&scratch, &app);
    let pid = pid_from(&mut child, "pid");
    app.finish();
    assert!(!runs(pid) && !scratch.record().exists());
}

#[test]
fn the_end_of_stdin_is_otherwise_ignored() {
    let scratch = Scratch::new();
    let mut app = serve(&scratch, &[&unruly()]);
    drop(app.take_writer());
    assert!(runs(pid_from(&mut client(&scratch, &app), "pid")) && app.is_running());
}

#[cfg(windows)]
#[test]
fn a_killed_bridge_takes_its_servers_along() {
    let scratch = Scratch::new();
    let mut app = serve(&scratch, &[&unruly(), "--launch", "--stay"]);
    let mut child = client(&scratch, &app);
    let pids = [pid_from(&mut child, "pid"), pid_from(&mut child, "helper")];
    app.kill();
    await_gone(&pids);
}

#[cfg(unix)]
mod signals {
    use gangway_tests::{eventually, wire::text};
    use rustix::process::Signal;

    use super::*;
    use crate::{STUBBORN, call, signal, state};

    #[test]
    fn sigterm_ends_even_a_server_that_ignores_eof_and_sigterm() {
        let scratch = Scratch::new();
        let flags = ["--json", "--exit-with-stdin"];
        let mut app = App::start(&mut serve_command(&scratch, &flags, &STUBBORN));
        let mut child = client(&scratch, &app);
        let pids = [pid_from(&mut child, "pid"), pid_from(&mut child, "helper")];
        app.signal(Signal::TERM);
        assert!(app.wait().success());
        assert_eq!(pids.map(runs), [false; 2]);
        assert_eq!(scratch.ledgers().len(), 0);
    }

    #[test]
    fn stdin_ends_before_sigterm_and_what_the_server_says_then_is_logged() {
        let script = r#"trap 'echo terminated >&2; exit' TERM
            "$UNRULY"; echo stdin ended >&2; echo bye; sleep 100 & wait"#;
        let scratch = Scratch::new();
        let app = serve(&scratch, &["sh", "-c", script]);
        client(&scratch, &app).finish();
        app.await_stderr("stderr: terminated");
        assert!(app.stderr().split("terminated").next().unwrap().contains("stderr: stdin ended"));
    }

    #[test]
    fn a_stopped_host_delivers_all_that_a_client_sent_before_it_left() {
        let scratch = Scratch::new();
        let app = serve(&scratch, &[&unruly()]);
        let mut child = client(&scratch, &app);
        app.signal(Signal::STOP);
        // The reply to this ping will be written to a socket that the child has closed.
        child.send(wire::request(2, "ping", json!({})));
        // These notifications are more than the bridge hands to a connection at once.
        for number in 1..=100 {
            let params = json!({"text": "x".repeat(1000)});
            child.send(wire::notification(&format!("notifications/{number}"), params));
        }
        child.finish();
        app.signal(Signal::CONT);
        app.await_stderr("unruly: got notifications/100");
    }

    #[test]
    fn a_stopped_server_is_ended_and_leaves_no_zombie() {
        let scratch = Scratch::new();
        let app = serve(&scratch, &[&unruly()]);
        let mut child = client(&scratch, &app);
        let pid = pid_from(&mut child, "pid");
        signal(pid, Signal::STOP);
        // This call is larger than the pipe, so the host is stuck in a write when the client
        // leaves.
        child.send(wire::call(1, "echo", json!({"text": "x".repeat(500_000)})));
        child.finish();
        eventually("the server is reaped", || state(pid).is_none());
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_server_that_left_its_group_is_ended_with_its_helper() {
        let scratch = Scratch::new();
        let app = serve(&scratch, &["setsid", &unruly(), "--stay"]);
        let mut child = client(&scratch, &app);
        let pids = [pid_from(&mut child, "pid"), pid_from(&mut child, "helper")];
        child.finish();
        await_gone(&pids);
    }

    #[test]
    fn a_process_that_detached_on_purpose_is_spared() {
        let scratch = Scratch::new();
        let mut app = serve(&scratch, &[&unruly()]);
        let mut child = client(&scratch, &app);
        let detached = text(&call(&mut child, "helper", json!({"detach": true}))).parse().unwrap();
        app.signal(Signal::TERM);
        app.wait();
        assert!(runs(detached));
        signal(detached, Signal::KILL);
    }
}
