//! What an external child sets up again on each new link.

use gangway_tests::wire::{
    Era, assert_fails, call, content, initialize, notification, reply, request, text,
};
use gangway_tests::{App, FakeBridge, Peer, Process, Scratch};
use serde_json::{Value, json};

use crate::echo;

const ACK: &str = "notifications/subscriptions/acknowledged";
const UPDATED: &str = "notifications/resources/updated";

fn opening(revision: &str) -> Value {
    json!({"protocolVersion": revision, "capabilities": {}, "serverInfo": {"name": "x", "version": "1"}})
}

/// Plays an app with no lists up to the end of the legacy opening.
fn accept_legacy(bridge: &FakeBridge) -> Peer {
    let mut app = bridge.accept();
    let initialize = app.method("initialize");
    app.send(reply(&initialize, opening("2025-11-25")));
    app
}

/// A legacy client and its app, both past `notifications/initialized`.
fn legacy_pair(scratch: &Scratch, bridge: &FakeBridge, flags: &[&str]) -> (Process, Peer) {
    let mut child = scratch.connect(flags);
    child.send(initialize("open", "2025-11-25"));
    let mut app = accept_legacy(bridge);
    child.reply_to("open");
    child.send(notification("notifications/initialized", json!({})));
    app.method("notifications/initialized");
    (child, app)
}

#[test]
fn legacy_state_is_restored_in_order_before_any_call() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    let mut child = scratch.connect(&["--wait", "30"]);
    child.open(Era::Legacy);
    child.ask(request(1, "logging/setLevel", json!({"level": "debug"})));
    child.ask(request(2, "resources/subscribe", json!({"uri": "lab://kept"})));
    child.ask(request(3, "resources/subscribe", json!({"uri": "lab://left"})));
    child.ask(request(4, "resources/unsubscribe", json!({"uri": "lab://left"})));
    app.kill();
    child.send(call(5, "touch", json!({"uri": "lab://kept"})));
    let app = scratch.lab(&[]);
    child.reply_to(5);
    // The child reports one update for the time without a link, and the new server sends the other.
    let updates = child.take_skipped().into_iter().filter(|it| it["method"] == UPDATED);
    let uris: Vec<_> = updates.map(|mut it| it["params"]["uri"].take()).collect();
    assert_eq!(uris, ["lab://kept"; 2]);

    let journal = scratch.journal().into_iter().filter(|entry| entry["app"] == app.pid());
    let seen: Vec<_> =
        journal.map(|entry| entry["message"].clone()).filter(Value::is_object).take(5).collect();
    let methods: Vec<_> = seen.iter().map(|message| message["method"].as_str().unwrap()).collect();
    assert_eq!(
        methods,
        [
            "initialize",
            "notifications/initialized",
            "logging/setLevel",
            "resources/subscribe",
            "tools/call"
        ]
    );
    assert_eq!(seen[0]["params"], initialize(0, "2025-11-25")["params"]);
    assert_eq!(
        (&seen[2]["params"]["level"], &seen[3]["params"]["uri"]),
        (&json!("debug"), &json!("lab://kept"))
    );
    assert!(
        child.finish().iter().all(|message| message.get("id").is_none()),
        "a reply was not swallowed"
    );
}

#[test]
fn subscriptions_opened_with_the_app_closed_deliver_after_each_restart() {
    for era in Era::BOTH {
        let scratch = Scratch::new();
        let mut child = scratch.connect(&[]);
        if era == Era::Legacy {
            child.open(era);
            assert_eq!(
                child.ask(request(1, "resources/subscribe", json!({"uri": "u"})))["result"],
                json!({})
            );
        } else {
            let filter = json!({"resourceSubscriptions": ["u"]});
            child.send(era.request(1, "subscriptions/listen", json!({"notifications": filter})));
            assert_eq!(child.method(ACK)["params"]["notifications"], filter);
        }
        for close in
            [|app: &mut App| app.kill(), |app: &mut App| app.quit(), |app: &mut App| app.kill()]
        {
            let mut app = scratch.lab(&[]);
            // The resource may have changed while the link was down, so it is reported unasked.
            let missed = child.method(UPDATED);
            assert_eq!(text(&child.ask(era.call(2, "touch", json!({"uri": "u"})))), "done");
            for update in [missed, child.method(UPDATED)] {
                let stream = &update["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"];
                assert_eq!(
                    (&update["params"]["uri"], *stream == 1),
                    (&json!("u"), era == Era::Modern)
                );
            }
            close(&mut app);
        }
        assert!(
            child.finish().iter().all(|message| message["method"] != ACK && message["id"] != 1)
        );
    }
}

#[test]
fn a_stream_outlives_the_final_result_of_a_server_that_shuts_down() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = scratch.connect(&[]);
    let filter = json!({"resourceSubscriptions": ["u"]});
    child.send(Era::Modern.request(7, "subscriptions/listen", json!({"notifications": filter})));
    let meta = json!({"io.modelcontextprotocol/subscriptionId": 7});
    let serve = |is_first: bool| {
        let mut app = bridge.accept();
        if !is_first {
            let discover = app.method("server/discover");
            app.send(reply(
                &discover,
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {}}),
            ));
        }
        let listen = app.method("subscriptions/listen");
        app.send(notification(ACK, json!({"notifications": filter, "_meta": meta})));
        app.send(notification(UPDATED, json!({"uri": "u", "_meta": meta})));
        app.send(reply(&listen, json!({"resultType": "complete", "_meta": meta})));
        app
    };
    let app = serve(true);
    assert_eq!([&child.recv()["method"], &child.recv()["method"]], [ACK, UPDATED]);
    drop(app);
    let _app = serve(false);
    assert_eq!([&child.recv()["method"], &child.recv()["method"]], [UPDATED; 2]);
    // This server stays up, so it meant to end the stream, and the client has to hear that.
    assert_eq!(child.recv()["id"], 7);
}

#[test]
fn an_old_question_cannot_answer_a_new_one() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let (mut child, mut app) = legacy_pair(&scratch, &bridge, &[]);
    app.send(request(0, "elicitation/create", json!({"message": "Keep the file?"})));
    let old = child.method("elicitation/create");
    drop(app);
    assert_eq!(child.method("notifications/cancelled")["params"]["requestId"], old["id"]);

    let mut app = accept_legacy(&bridge);
    app.method("notifications/initialized");
    app.send(request(0, "elicitation/create", json!({"message": "Delete everything?"})));
    let new = child.method("elicitation/create");
    child.send(reply(&old, json!({"action": "accept"})));
    child.send(reply(&new, json!({"action": "decline"})));
    assert_eq!(app.recv(), json!({"jsonrpc": "2.0", "id": 0, "result": {"action": "decline"}}));
}

#[test]
fn the_link_is_down_until_it_is_restored() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let (mut child, mut app) = legacy_pair(&scratch, &bridge, &["--wait", "0"]);
    child.send(call("old", "x", json!({})));
    app.recv();
    drop(app);
    assert_fails(&child.reply_to("old"), "unknown", "TCP connection lost");
    let mut app = bridge.accept();
    let initialize = app.recv();
    child.send(gangway_tests::wire::cancel("old"));
    child.send(call("cancelled", "x", json!({})));
    child.send(gangway_tests::wire::cancel("cancelled"));
    assert_fails(
        &child.ask(call("expired", "x", json!({}))),
        "not_sent",
        "has not finished starting",
    );

    app.send(reply(&initialize, opening("2025-11-25")));
    child.send(call("new", "x", json!({})));
    assert_eq!(app.recv()["method"], "notifications/initialized");
    let first_call = app.recv();
    assert_eq!(first_call["id"], "new");
    app.send(reply(&first_call, content("fine")));
    assert_eq!(text(&child.recv()), "fine");
}

#[test]
fn an_app_that_lost_the_revision_or_always_fails_gives_a_clear_error_and_no_busy_loop() {
    let cases = [
        (
            Era::Legacy,
            &["--revision", "2024-11-05"][..],
            "revision 2025-11-25, which this client negotiated (it offers 2024-11-05)",
        ),
        (
            Era::Modern,
            &["--revision", "2025-11-25"],
            "revision 2026-07-28, which this client negotiated",
        ),
        (Era::Legacy, &["--broken"], "accepts connections and then fails"),
        (Era::Modern, &["--broken"], "accepts connections and then fails"),
    ];
    for (era, flags, cause) in cases {
        let scratch = Scratch::new();
        let mut app = scratch.lab(&[]);
        let mut child = scratch.connect(&["--wait", "1.5"]);
        child.open(era);
        child.ask(era.call(1, "echo", json!({})));
        app.kill();
        let mut app = scratch.lab(flags);
        assert_fails(&child.ask(era.call(2, "write", json!({}))), "not_sent", cause);
        // With the pause doubling from 100 ms, ten attempts take more than a minute.
        assert!(scratch.connections(app.pid()) < 12 && scratch.calls("write").is_empty());
        app.kill();
        let _app = scratch.lab(&[]);
        assert_eq!(text(&child.ask(era.call(3, "write", json!({})))), "done");
    }
}

#[test]
fn a_revision_that_the_child_guessed_gives_way_to_an_older_app() {
    let scratch = Scratch::new();
    let mut child = scratch.connect(&[]);
    assert_eq!(child.open(Era::Legacy)["protocolVersion"], "2025-11-25");
    let mut app = scratch.lab(&["--revision", "2025-03-26"]);
    echo(&mut child);
    child.finish();
    app.kill();
    assert_eq!(scratch.connect(&[]).open(Era::Legacy)["protocolVersion"], "2025-03-26");
}

#[test]
fn requests_of_the_childs_own_that_go_unanswered_hold_up_nothing_for_good() {
    let scratch = Scratch::new();
    let mut child = scratch.connect(&["--wait", "30"]);
    child.open(Era::Legacy);
    child.ask(request(1, "resources/subscribe", json!({"uri": "u"})));
    let bridge = FakeBridge::new(&scratch);
    let mut app = bridge.accept();
    let initialize = app.recv();
    let mut result = opening("2025-11-25");
    result["capabilities"] = json!({"tools": {}, "resources": {}});
    app.send(reply(&initialize, result));
    child.send(call(2, "x", json!({})));
    // The subscription and the list of resources get no answer.
    assert_eq!(app.method("tools/call")["id"], 2);
    let list = app.method("tools/list");
    app.send(reply(&list, json!({"tools": [{"name": "x"}]})));
    child.method("notifications/tools/list_changed");
    assert_eq!(std::fs::read_dir(scratch.home().join("apps/lab/catalog")).unwrap().count(), 1);
}

#[test]
fn a_fall_back_to_initialize_does_not_wait_for_the_check_of_the_revision() {
    let scratch = Scratch::new();
    let bridge = FakeBridge::new(&scratch);
    let mut child = scratch.connect(&[]);
    child.send(Era::Modern.request(0, "server/discover", json!({})));
    let mut app = bridge.accept();
    let discover = app.recv();
    app.send(reply(&discover, json!({"supportedVersions": ["2026-07-28"], "capabilities": {}})));
    child.reply_to(0);
    drop(app);
    let mut app = bridge.accept();
    app.method("server/discover");
    child.send(initialize(1, "2025-11-25"));
    assert_eq!(app.recv()["id"], 1);
}
