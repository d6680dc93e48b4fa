//! Races that are set up by suspending a process. `GANGWAY_TEST_ROUNDS` repeats them.

use std::time::{Duration, Instant};

use gangway_tests::wire::{assert_fails, call, delivery, text};
use gangway_tests::{App, FakeBridge, Process, Scratch, eventually, wire};
use serde_json::{Value, json};

use crate::echo;

fn rounds() -> usize {
    std::env::var("GANGWAY_TEST_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

fn each_round(race: impl Fn(fn(&mut App))) {
    for _ in 0..rounds() {
        race(|app| app.kill());
        race(|app| app.quit());
    }
}

#[test]
fn a_stopped_managed_child_sees_the_close_before_it_writes() {
    each_round(|close| {
        let scratch = Scratch::new();
        let mut old = scratch.lab(&[]);
        let mut child = scratch.managed(old.spawn());
        echo(&mut child);
        child.stop();
        close(&mut old);
        let new = scratch.lab(&[]);
        child.send(call(1, "write", json!({})));
        let resumed = Instant::now();
        child.resume();
        let reply = child.reply_to(1);
        // The bound is part of the contract: a managed child does not wait for anything here.
        assert!(resumed.elapsed() < Duration::from_secs(1));
        assert_fails(&reply, "not_sent", "Not connected to Lab");
        assert_fails(&child.ask(call(2, "write", json!({}))), "not_sent", "Not connected to Lab");
        assert_eq!(child.finish().len(), 0);
        assert_eq!((scratch.connections(new.pid()), scratch.calls("write").len()), (0, 0));
    });
}

#[test]
fn a_stopped_external_child_sends_the_call_to_the_new_bridge_once() {
    each_round(|close| {
        let scratch = Scratch::new();
        let mut old = scratch.lab(&[]);
        let mut child = scratch.connect(&[]);
        child.open(wire::Era::Legacy);
        echo(&mut child);
        child.stop();
        close(&mut old);
        let new = scratch.lab(&[]);
        child.send(call(1, "write", json!({})));
        child.resume();
        assert_eq!(text(&child.reply_to(1)), "done");
        assert!(child.finish().iter().all(|message| message["id"] != 1));
        let calls = scratch.calls("write");
        assert!(calls.len() == 1 && calls[0]["app"] == new.pid(), "{calls:?}");
    });
}

#[test]
fn a_call_written_before_the_close_is_unknown_and_not_sent_again() {
    each_round(|close| {
        let scratch = Scratch::new();
        let mut old = scratch.lab(&[]);
        let (mut managed, mut external) = (scratch.managed(old.spawn()), scratch.connect(&[]));
        managed.send(call(1, "hang", json!({})));
        external.send(call(1, "hang", json!({})));
        eventually("both calls arrive", || scratch.calls("hang").len() == 2);
        managed.stop();
        external.stop();
        close(&mut old);
        let new = scratch.lab(&[]);
        managed.resume();
        external.resume();
        assert_fails(&managed.reply_to(1), "unknown", "Not connected to Lab");
        assert_fails(&external.reply_to(1), "unknown", "TCP connection lost");
        echo(&mut external);
        assert_eq!((scratch.calls("hang").len(), scratch.connections(new.pid())), (2, 1));
    });
}

/// Stops the app, and has a managed and an external child each write call 1 to it. A call's
/// argument `child` is its child's index.
fn call_stopped_app(scratch: &Scratch, app: &App) -> [Process; 2] {
    let mut children = [scratch.managed(app.spawn()), scratch.connect(&[])];
    children.iter_mut().for_each(echo);
    app.stop();
    for (index, child) in children.iter_mut().enumerate() {
        child.send(call(1, "write", json!({"child": index})));
        // The child writes to the app before it writes this answer to the client.
        child.ask(wire::request("fence", "gangway/fence", json!({})));
    }
    children
}

#[test]
fn a_call_to_a_bridge_that_is_stopped_and_then_killed_is_unknown() {
    for _ in 0..rounds() {
        let scratch = Scratch::new();
        let mut old = scratch.lab(&[]);
        let children = call_stopped_app(&scratch, &old);
        old.kill();
        let _new = scratch.lab(&[]);
        let [mut managed, mut external] = children;
        assert_fails(&managed.reply_to(1), "unknown", "Not connected to Lab");
        assert_fails(&external.reply_to(1), "unknown", "TCP connection lost");
        echo(&mut external);
        assert_eq!(scratch.calls("write").len(), 0);
    }
}

/// The app wakes up to both the calls and the order to quit, and may take either first.
#[test]
fn a_call_to_a_bridge_that_is_stopped_and_then_quits_is_answered_truthfully() {
    for _ in 0..rounds() {
        let scratch = Scratch::new();
        let mut old = scratch.lab(&[]);
        let mut children = call_stopped_app(&scratch, &old);
        old.send("quit");
        old.resume();
        assert!(old.wait().success());
        let _new = scratch.lab(&[]);
        let replies = children.each_mut().map(|child| child.reply_to(1));
        echo(&mut children[1]);
        let calls = scratch.calls("write");
        assert!(calls.iter().all(|call| call["app"] == old.pid()), "{calls:?}");
        for (index, reply) in replies.iter().enumerate() {
            let is_its = |call: &&Value| call["message"]["params"]["arguments"]["child"] == index;
            let runs = calls.iter().filter(is_its).count();
            if delivery(reply).is_some() {
                assert_fails(reply, "unknown", "the app quit");
                assert!(runs <= 1, "{calls:?}");
            } else {
                assert_eq!((text(reply), runs), ("done", 1));
            }
        }
    }
}

#[test]
fn the_close_is_seen_behind_unread_replies() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = scratch.managed(&bridge.spawn());
    let mut app = bridge.accept();
    (0..8).for_each(|id| child.send(call(id, "big", json!({}))));
    let requests: Vec<_> = (0..8).map(|_| app.recv()).collect();
    child.stop();
    for request in &requests {
        app.send(wire::reply(request, wire::content("x".repeat(6000))));
    }
    drop(app);
    child.send(call("late", "write", json!({})));
    child.resume();
    assert_fails(&child.reply_to("late"), "not_sent", "Not connected to Lab");
    (0..8).for_each(|id| assert_eq!(text(&child.reply_to(id)).len(), 6000));
}

#[test]
fn a_stopped_app_that_resumes_loses_no_call() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let mut children = vec![scratch.managed(app.spawn()), scratch.connect(&[])];
    children.iter_mut().for_each(echo);
    app.stop();
    children.push(scratch.managed(app.spawn()));
    for child in &mut children {
        (0..20).for_each(|id| child.send(call(id, "write", json!({}))));
    }
    // A new external child gives up at the handshake deadline. Its failure shows that this much
    // time has passed for the other children too.
    let reply = scratch.connect(&[]).ask(call(1, "write", json!({})));
    assert_fails(&reply, "not_sent", "did not answer the handshake");
    app.resume();
    for child in &mut children {
        (0..20).for_each(|id| assert_eq!(text(&child.reply_to(id)), "done"));
    }
    assert_eq!(scratch.calls("write").len(), 60);
}

#[test]
fn the_call_timeout_works_behind_a_large_call_that_a_stopped_app_does_not_take() {
    let scratch = Scratch::new();
    let app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--call-timeout", "2"]);
    echo(&mut child);
    app.stop();
    child.send(call(1, "write", json!({"pad": "x".repeat(9 << 20)})));
    assert_fails(&child.ask(call(2, "write", json!({}))), "not_sent", "timed out");
    assert_fails(&child.reply_to(1), "unknown", "timed out");
}
