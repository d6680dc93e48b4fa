//! An external child while the link is down.

use std::fs;

use gangway_protocol::discovery::files;
use gangway_tests::wire::{Era, assert_fails, call, request, text};
use gangway_tests::{Process, Scratch, eventually};
use serde_json::{Value, json};

use crate::echo;

#[test]
fn twenty_waiting_calls_follow_a_new_port_and_token_on_one_connection() {
    let scratch = Scratch::new();
    let mut old = scratch.lab(&[]);
    let before = fs::read_to_string(scratch.record()).unwrap();
    let mut child = scratch.connect(&["--wait", "30"]);
    child.open(Era::Legacy);
    echo(&mut child);
    old.kill();
    (0..20).for_each(|id| child.send(call(id, "write", json!({"n": id}))));
    assert_eq!(child.ask(request("ping", "ping", json!({})))["result"], json!({}));
    let new = scratch.lab(&[]);
    (0..20).for_each(|id| assert_eq!(text(&child.reply_to(id)), "done"));

    let token = |record: &str| serde_json::from_str::<Value>(record).unwrap()["token"].take();
    assert_ne!(token(&before), token(&fs::read_to_string(scratch.record()).unwrap()));
    assert_eq!(scratch.connections(new.pid()), 1);
    let order: Vec<_> =
        scratch.calls("write").iter().map(|entry| entry["message"]["id"].clone()).collect();
    assert_eq!(order, (0..20).map(Value::from).collect::<Vec<_>>());
    let is_initialize =
        |e: &&Value| e["app"] == new.pid() && e["message"]["method"] == "initialize";
    assert_eq!(scratch.journal().iter().filter(is_initialize).count(), 1);
}

#[test]
fn each_bad_record_is_named_and_the_next_call_recovers() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let good = fs::read_to_string(scratch.record()).unwrap();
    let token = serde_json::from_str::<Value>(&good).unwrap()["token"].as_str().unwrap().to_owned();
    let copy = scratch.path().join("copy.json");
    let cases = [
        (None, "is missing"),
        (Some(good[..good.len() / 2].to_owned()), "half-written"),
        (Some(good.replace(&token, &"0".repeat(64))), "token is wrong"),
        (Some(good.replace("\"version\": 1", "\"version\": 9")), "version 9"),
        (Some(good.replace("127.0.0.1", "example.invalid")), "not a loopback"),
    ];
    for (content, cause) in cases {
        let _ = fs::remove_file(&copy);
        content.inspect(|content| files::write_atomic(&copy, content.as_bytes()).unwrap());
        let mut child = scratch.connect(&["--discovery-file", copy.to_str().unwrap()]);
        let reply = child.ask(call(1, "write", json!({})));
        assert_fails(&reply, "not_sent", " is temporarily unavailable: ");
        assert!(text(&reply).contains(cause) && !text(&reply).contains(&token), "{reply}");
        files::write_atomic(&copy, good.as_bytes()).unwrap();
        echo(&mut child);
    }
    assert_eq!(scratch.calls("write").len(), 0);
}

#[test]
fn a_failure_has_the_form_that_its_request_expects() {
    let scratch = Scratch::new();
    let mut child = scratch.connect(&[]);
    for era in Era::BOTH {
        let reply = child.ask(era.call(1, "write", json!({})));
        assert_fails(&reply, "not_sent", "lab is temporarily unavailable: it is not running");
        assert_eq!(reply["result"]["isError"], true);
        assert_eq!(reply["result"]["resultType"] == "complete", era == Era::Modern);
        let reply = child.ask(era.request(2, "resources/read", json!({"uri": "lab://x"})));
        assert_fails(&reply, "not_sent", "is temporarily unavailable");
        assert!(!(-32768..=-32000).contains(&reply["error"]["code"].as_i64().unwrap()));
    }
}

#[test]
fn a_call_after_a_drop_fails_when_the_wait_is_over() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--wait", "0.2"]);
    echo(&mut child);
    app.quit();
    assert!(!scratch.record().exists());
    let reply = child.ask(call(1, "write", json!({})));
    assert_fails(&reply, "not_sent", "Lab is temporarily unavailable: it is not running");
    assert!(text(&reply).contains("the app quit"), "{reply}");
}

#[test]
fn a_waiting_call_can_be_cancelled() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--wait", "30"]);
    echo(&mut child);
    app.kill();
    child.send(call(1, "write", json!({})));
    child.send(gangway_tests::wire::cancel(1));
    child.ask(request("fence", "ping", json!({})));
    let _app = scratch.lab(&[]);
    echo(&mut child);
    assert_eq!((child.finish().len(), scratch.calls("write").len()), (0, 0));
}

#[test]
fn the_subcommand_alone_selects_the_mode() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let mut connect = scratch.gangway(&["connect", "LAB"]);
    echo(&mut Process::start(connect.env("GANGWAY_PORT", "1").env("GANGWAY_TOKEN", "stale")));

    let elsewhere = scratch.path().join("unused");
    let mut child =
        Process::start(scratch.managed_command(app.spawn()).env("GANGWAY_HOME", &elsewhere));
    child.open(Era::Legacy);
    child.ask(request(1, "tools/list", json!({})));
    child.finish();
    assert!(!elsewhere.exists() && !scratch.home().join("apps/lab/catalog").exists());
}

#[test]
fn a_managed_child_with_no_bridge_exits_1() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut wrong_token = app.spawn().clone();
    wrong_token["env"]["GANGWAY_TOKEN"] = "wrong".into();
    let run = |spawn: &Value| {
        let output = scratch.managed_command(spawn).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
        assert!(output.stderr.starts_with(b"Not connected to Lab"), "{output:?}");
    };
    run(&wrong_token);
    app.kill();
    run(app.spawn());
}

#[test]
fn a_deleted_record_is_published_again() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let record = fs::read(scratch.record()).unwrap();
    fs::remove_file(scratch.record()).unwrap();
    eventually("the record is back", || fs::read(scratch.record()).is_ok_and(|now| now == record));
    echo(&mut scratch.connect(&[]));
}

#[test]
#[cfg_attr(windows, ignore = "Windows cannot rename a folder that holds an open file")]
fn a_home_that_has_gone_is_made_again() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    fs::rename(scratch.home(), scratch.path().join("moved")).unwrap();
    eventually("the home is back", || scratch.record().exists());
    echo(&mut scratch.connect(&[]));
    let lock = gangway_protocol::discovery::lock::probe(&scratch.record().with_extension("lock"));
    assert_eq!(lock, gangway_protocol::discovery::lock::Liveness::Alive);
}
