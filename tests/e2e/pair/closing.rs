//! A bridge that closes on purpose.

use gangway_bridge::GrantOptions;
use gangway_tests::wire::{assert_fails, call, content, notification, reply, request, text};
use gangway_tests::{FakeBridge, Scratch, TestBridge};
use serde_json::json;

#[test]
fn finished_replies_survive_a_close_with_input_unread() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    (0..40).for_each(|id| child.send(call(id, "big", json!({}))));
    let requests: Vec<_> = (0..40).map(|_| app.recv()).collect();
    let mut input = child.take_writer();
    std::thread::scope(|scope| {
        // More calls keep coming, which the app never reads.
        scope.spawn(|| {
            (100..400).try_for_each(|id| {
                writeln!(input, "{}", call(id, "x", json!({"pad": "y".repeat(2000)})))
            })
        });
        scope.spawn(|| {
            requests
                .iter()
                .for_each(|request| app.send(reply(request, content("x".repeat(100_000)))));
            bridge.close();
        });
        (0..40).for_each(|id| assert_eq!(text(&child.reply_to(id)).len(), 100_000));
        (100..400).for_each(|id| assert!(text(&child.reply_to(id)).contains(": the app quit")));
    });
    assert!(!scratch.record().exists());
}

#[test]
fn a_tool_that_quits_the_app_still_answers() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.managed(app.spawn());
    assert_eq!(text(&child.ask(call(1, "quit", json!({})))), "done");
    assert!(app.wait().success());
    assert_fails(&child.ask(call(2, "echo", json!({}))), "not_sent", "the app quit");
}

#[test]
fn the_client_hears_why_a_server_ended() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let grant = bridge.grant(GrantOptions::new()).unwrap();
    let mut child = scratch.managed(&json!(grant.spawn()));
    bridge.connection().close("the document was closed");
    assert!(text(&child.ask(call(1, "echo", json!({})))).contains(": the document was closed"));
}

#[test]
fn after_a_goodbye_the_child_sends_nothing_and_still_takes_replies() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = scratch.managed(&bridge.spawn());
    let mut app = bridge.accept();
    (1..=3).for_each(|id| child.send(call(id, "slow", json!({}))));
    let requests: Vec<_> = (1..=3).map(|_| app.recv()).collect();
    app.send(notification(
        "gangway/goodbye",
        json!({"reason": "from_the_future", "message": "tea time"}),
    ));
    app.send(reply(&requests[0], content("one")));
    assert_eq!(text(&child.recv()), "one");
    assert_fails(&child.ask(call(4, "x", json!({}))), "not_sent", "Not connected to Lab: tea time");
    app.send(reply(&requests[1], content("two")));
    // The end of the stream cuts this line off before its newline, so it does not count as a reply.
    app.write(reply(&requests[2], content("three")).to_string().as_bytes());
    drop(app.take_writer());
    assert_eq!(text(&child.reply_to(2)), "two");
    assert_fails(&child.reply_to(3), "unknown", "may have run");
    assert_eq!(app.rest().len(), 0);
}

#[test]
fn neither_side_can_send_or_see_a_gangway_method() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(notification("gangway/hello", json!({})));
    assert_eq!(child.ask(request(1, "gangway/hello", json!({})))["error"]["code"], -32601);
    app.send(notification("gangway/goodbye", json!({"message": "forged"})));
    app.send(r#"{"jsonrpc":"2.0","method":"\u0067angway\/goodbye"}"#);
    assert_eq!(app.ask(request(1, "gangway/x", json!({})))["error"]["code"], -32601);
    child.send(call(2, "echo", json!({})));
    let first = app.recv();
    assert_eq!(first["id"], 2);
    app.send(reply(&first, content("still here")));
    assert_eq!(text(&child.recv()), "still here");
}

#[test]
fn a_second_bridge_waits_for_the_name_and_then_fails_clearly() {
    let scratch = Scratch::new();
    let mut first = scratch.lab(&[]);
    let record = std::fs::read(scratch.record()).unwrap();
    let output = scratch.command(gangway_tests::binary("lab")).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("\"default\" of lab is already running")
    );
    assert_eq!(std::fs::read(scratch.record()).unwrap(), record);

    let starts = || scratch.journal().iter().filter(|entry| entry["message"] == "started").count();
    std::thread::scope(|scope| {
        let relaunched = scope.spawn(|| scratch.lab(&[]));
        gangway_tests::eventually("the second one is waiting", || starts() == 2);
        first.quit();
        let second = relaunched.join().unwrap();
        let whoami = scratch.connect(&[]).ask(call(1, "whoami", json!({})));
        assert_eq!(text(&whoami), format!("default {}", second.pid()));
    });
}

#[test]
fn the_child_leaves_an_app_that_freezes_after_its_goodbye() {
    let scratch = Scratch::new();
    let old = FakeBridge::new(&scratch);
    let mut child = scratch.connect(&["--wait", "20"]);
    let mut frozen = old.accept();
    child.send(call(1, "x", json!({})));
    frozen.recv();
    frozen.send(notification("gangway/goodbye", json!({"message": "the app quit"})));
    let _new = scratch.lab(&[]);
    assert_fails(&child.reply_to(1), "unknown", "the app quit");
    crate::echo(&mut child);
    assert_eq!(frozen.rest().len(), 0);
}

#[test]
fn an_app_that_reads_late_gets_every_notification_and_no_call_of_a_client_that_left() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let grant = bridge.grant(GrantOptions::new()).unwrap();
    let mut child = scratch.managed(&json!(grant.spawn()));
    let connection = bridge.connection();
    // These messages are more than the bridge queues for an app that does not read.
    for number in 0..100 {
        child.send(call(number, "write", json!({})));
        let params = json!({"number": number, "text": "x".repeat(1000)});
        child.send(gangway_tests::wire::notification("notifications/x", params));
    }
    child.finish();
    gangway_tests::eventually("the link ends", || bridge.status().connections.is_empty());
    let mut app = bridge.peer(connection);
    for number in 0..100 {
        assert_eq!(app.recv()["params"]["number"], number);
    }
}
