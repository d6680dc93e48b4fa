//! The next `serve` ends the processes that a killed `serve` left behind, and no others.

use std::os::unix::process::CommandExt;

use gangway_tests::{App, Process, Scratch, eventually};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{STUBBORN, await_gone, client, pid_from, runs, serve, serve_command, signal, unruly};

/// Kills a bridge that hosts `server`, once its ledger lists the process id that `tool` returns.
/// Returns that id.
fn crash(scratch: &Scratch, server: &[&str], tool: &str) -> u32 {
    let mut app = serve(scratch, server);
    let mut child = client(scratch, &app);
    let pid = pid_from(&mut child, tool);
    scratch.await_ledger_entry(pid);
    app.kill();
    assert!(runs(pid));
    pid
}

fn edit(scratch: &Scratch, change: impl FnOnce(&mut Value)) {
    let [path] = &scratch.ledgers()[..] else { panic!("there is not one ledger") };
    let mut page = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    change(&mut page);
    std::fs::write(path, page.to_string()).unwrap();
}

/// Crashes a bridge that hosts `server`, and checks that the next bridge ends the process whose id
/// `tool` returns.
fn assert_reaped(server: &[&str], tool: &str) {
    let scratch = Scratch::new();
    let pid = crash(&scratch, server, tool);
    let app = serve(&scratch, &[&unruly()]);
    assert!(!runs(pid) && scratch.ledgers().is_empty(), "{server:?}");
    app.await_stderr("left behind (processes: 1)");
}

#[test]
fn leftovers_are_gone_before_the_next_serve_is_ready() {
    assert_reaped(&STUBBORN, "pid");
    assert_reaped(&[&unruly(), "--launch", "--stay"], "pid");
    assert_reaped(&[&unruly()], "helper");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has the program setsid")]
fn a_leftover_in_a_session_of_its_own_is_gone_too() {
    assert_reaped(&["setsid", &unruly(), "--stay"], "pid");
}

#[test]
fn a_helper_that_the_ledger_missed_goes_with_its_group() {
    let scratch = Scratch::new();
    let helper = crash(&scratch, &[&unruly(), "--stay"], "helper");
    edit(&scratch, |page| {
        let members = page["servers"][0]["members"].as_array_mut().unwrap();
        members.retain(|member| member["pid"] != helper);
    });
    let _app = serve(&scratch, &[&unruly()]);
    assert!(!runs(helper));
}

#[test]
fn an_id_that_now_belongs_to_another_process_is_left_alone() {
    let scratch = Scratch::new();
    let old = crash(&scratch, &[&unruly(), "--stay"], "pid");
    signal(old, Signal::KILL);
    let mut bystander = Process::start(scratch.command(unruly()).process_group(0));
    edit(&scratch, |page| {
        let start = page["servers"][0]["members"][0]["start"].as_u64().unwrap() - 1;
        let entry = json!([{"pid": bystander.pid(), "start": start}]);
        page["servers"] = json!([{"group": bystander.pid(), "members": entry, "outside": entry}]);
    });
    let _app = serve(&scratch, &[&unruly()]);
    assert_eq!(pid_from(&mut bystander, "pid"), bystander.pid());
    assert!(scratch.ledgers().is_empty());
}

#[test]
fn the_servers_of_a_living_instance_are_left_alone() {
    let scratch = Scratch::new();
    let first = serve(&scratch, &[&unruly()]);
    let mut child = client(&scratch, &first);
    let pid = pid_from(&mut child, "pid");
    scratch.await_ledger_entry(pid);
    first.stop();
    let flags = ["--json", "--instance", "second"];
    let _second = App::start(&mut serve_command(&scratch, &flags, &[&unruly()]));
    first.resume();
    assert_eq!((pid_from(&mut child, "pid"), scratch.ledgers().len()), (pid, 1));
    child.finish();
    eventually("the empty ledger is removed", || scratch.ledgers().is_empty());
}

#[test]
fn a_ledger_that_cannot_be_relied_on_ends_nothing() {
    let scratch = Scratch::new();
    let pid = crash(&scratch, &[&unruly(), "--stay"], "pid");
    let path = scratch.ledgers().remove(0);
    let original = std::fs::read(&path).unwrap();
    let cases = [
        ("version", json!(2), "its version is 2"),
        ("servers", json!("damaged"), "is left alone"),
        ("scope", json!("another boot"), ""),
    ];
    for (key, value, warning) in cases {
        edit(&scratch, |page| page[key] = value);
        serve(&scratch, &[&unruly()]).await_stderr(warning);
        assert!(runs(pid) && path.exists(), "{key}");
        std::fs::write(&path, &original).unwrap();
    }
    let _app = serve(&scratch, &[&unruly()]);
    await_gone(&[pid]);
}

#[test]
fn a_ledger_that_cannot_be_written_stops_no_call() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[&unruly()]);
    std::fs::write(scratch.home().join("apps/lab/servers"), "in the way").unwrap();
    let mut child = client(&scratch, &app);
    app.await_stderr("its servers may stay");
    assert!(runs(pid_from(&mut child, "pid")));
}
