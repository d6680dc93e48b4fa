//! Replies to nothing, nulls, batches and odd text.

use gangway_bridge::{GrantOptions, Permission};
use gangway_tests::wire::{
    self, Era, assert_fails, call, content, reply, request, text, tools_but_job,
};
use gangway_tests::{FakeBridge, Scratch};
use serde_json::{Value, json};

use crate::{OBSERVE, Played, answer, assert_reads, await_catalog, client, count, restart, serve};

#[test]
fn an_answer_to_a_notification_is_ignored() {
    let habits = ["answers", "refuses", "scolds"].map(|verb| format!("{verb}-notifications"));
    for habit in habits.iter().map(String::as_str).chain(["answers-without-id"]) {
        let scratch = Scratch::new();
        let app = serve(&scratch, OBSERVE, habit);
        let mut child = client(&scratch, Era::Legacy);
        assert_reads(&mut child, Era::Legacy, 1);
        let _app = restart(&scratch, app, OBSERVE, habit);
        assert_reads(&mut child, Era::Legacy, 2);
        assert_eq!(count(&scratch, "initialize"), 2, "{habit}");
        assert!(child.finish().iter().all(|message| message["method"].is_string()), "{habit}");
    }
}

#[test]
fn the_child_ignores_one_that_a_bridge_in_another_language_passes_on() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = scratch.managed(&bridge.spawn());
    let mut app = bridge.accept();
    child.send(wire::notification("notifications/initialized", json!({})));
    child.send(call(1, "solve", json!({})));
    let solve = app.method("tools/call");
    app.send(r#"{"jsonrpc":"2.0","id":null,"result":{}}"#);
    app.send(reply(&solve, content("42")));
    assert_eq!(text(&child.recv()), "42");
}

#[test]
fn a_late_answer_to_a_notification_fails_no_call() {
    let mut played = Played::new();
    played.child.send(wire::notification("notifications/initialized", json!({})));
    played.drain();
    let solve = played.call(1);
    played.app.send(r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"No id"}}"#);
    played.app.send(reply(&solve, content("42")));
    assert_eq!(text(&played.child.reply_to(1)), "42");
}

#[test]
fn the_clients_answer_to_a_notification_is_ignored_too() {
    let mut played = Played::new();
    played.child.send(r#"{"jsonrpc":"2.0","id":null,"result":{}}"#);
    assert_eq!(played.drain(), [Value::Null; 0]);
}

#[test]
fn a_result_that_has_lost_its_id_still_fails_its_call() {
    let mut played = Played::new();
    played.call(1);
    played.app.send(reply(&json!({}), content("whose?")));
    assert_fails(&played.child.reply_to(1), "unknown", "no id");
}

#[test]
fn a_null_that_means_absent_does_not_reach_the_app() {
    let mut played = Played::new();
    played.child.send(request(1, "tools/list", Value::Null));
    assert_eq!(played.app.recv(), json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
    played.child.send(wire::notification("notifications/initialized", Value::Null));
    assert_eq!(played.app.recv(), json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    played.child.send(request(2, "tools/call", json!({"name": "solve", "_meta": null})));
    assert_eq!(played.app.recv(), request(2, "tools/call", json!({"name": "solve"})));
}

#[test]
fn a_null_that_means_absent_does_not_cost_a_reply() {
    for habit in ["null-error", "null-meta"] {
        let scratch = Scratch::new();
        let _app = serve(&scratch, OBSERVE, habit);
        assert_reads(&mut client(&scratch, Era::Legacy), Era::Legacy, 1);
    }
}

#[test]
fn a_refused_notification_is_logged_and_never_answered() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, &[], "tidy");
    let mut child = client(&scratch, Era::Legacy);
    child.send(wire::notification("notifications/progress", json!([1])));
    child.send(wire::notification("x/custom", json!({"_meta": 1})));
    child.send(r#"{"jsonrpc":"2.0","method":"notifications/progress","params":{"#);
    assert_reads(&mut child, Era::Legacy, 1);
    child.await_stderr("dropped a notification");
    assert_eq!(child.finish(), [Value::Null; 0]);
}

#[test]
fn each_request_of_a_batch_is_judged_and_answered() {
    let options = GrantOptions::new().permission(Permission::Auto).allow_tools(["read"]);
    let Played { child, app, .. } = &mut Played::with(options, "2025-03-26");
    let ping = |id| request(id, "ping", json!({}));
    child.send(json!([
        ping(1),
        call(3, "write", json!({})),
        ping(2),
        request(4, "x", json!(1)),
        null
    ]));
    assert_eq!([0; 2].map(|_| answer(app, "ping", json!({}))), [ping(1), ping(2)]);
    assert_eq!([1, 2].map(|id| child.reply_to(id)["result"].take()), [json!({}), json!({})]);
    assert_fails(&child.reply_to(3), "not_sent", "may use");
    assert_eq!(child.reply_to(4)["error"]["code"], -32600);
    assert_eq!(app.take_skipped(), [Value::Null; 0]);
}

#[test]
fn replies_in_a_batch_are_delivered() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, OBSERVE, "batches");
    assert_reads(&mut client(&scratch, Era::Legacy), Era::Legacy, 1);
}

#[test]
fn half_a_surrogate_pair_stops_neither_the_restore_nor_the_catalog() {
    let scratch = Scratch::new();
    let app = serve(&scratch, OBSERVE, "cut-text");
    let mut child = scratch.connect(&["--wait", "30"]);
    child.send(wire::initialize(0, "2025-11-25"));
    assert!(child.line().unwrap().contains(r"Be brief \ud83d"));
    child.send(wire::notification("notifications/initialized", json!({})));
    await_catalog(&scratch, "readOnlyHint");
    let mut app = restart(&scratch, app, OBSERVE, "cut-text");
    child.send(call(1, "read", json!({"text": "hi"})));
    let line = child.line().unwrap();
    assert!(line.contains(r#""hi \ud83d""#), "{line}");

    app.kill();
    let mut child = client(&scratch, Era::Legacy);
    child.send(request(1, "tools/list", json!({})));
    let list = serde_json::from_str(&child.line().unwrap().replace(r"\ud83d", "")).unwrap();
    assert_eq!(tools_but_job(&list), ["write", "ask", "read"]);
}

#[test]
fn a_reply_in_another_encoding_arrives_with_its_odd_bytes_replaced() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, OBSERVE, "latin1");
    let reply = client(&scratch, Era::Legacy).ask(call(1, "read", json!({"text": "hi"})));
    assert_eq!(text(&reply), "hi \u{fffd}");
}
