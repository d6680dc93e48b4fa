//! Sessions that open in an unusual way, hold much state, or reconnect to a different server.

use gangway_tests::wire::{self, Era, assert_fails, call, request, text};
use gangway_tests::{Scratch, TestBridge};
use serde_json::{Value, json};

use crate::{OBSERVE, answer, assert_reads, await_catalog, client, count, restart, serve};

#[test]
fn a_client_that_sends_no_initialized_is_served_and_restored() {
    let scratch = Scratch::new();
    let app = serve(&scratch, OBSERVE, "tidy");
    let mut child = scratch.connect(&["--wait", "30"]);
    child.ask(wire::initialize(0, "2025-11-25"));
    assert_reads(&mut child, Era::Legacy, 1);
    await_catalog(&scratch, "readOnlyHint");
    let _app = restart(&scratch, app, OBSERVE, "tidy");
    assert_reads(&mut child, Era::Legacy, 2);
}

#[test]
fn a_call_before_initialize_is_refused_for_its_true_cause() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, OBSERVE, "tidy");
    let refused = scratch.connect(&[]).ask(call(1, "read", json!({})));
    assert_fails(&refused, "not_sent", "has not sent initialize");
}

#[test]
fn a_mistyped_instance_changes_nothing() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, &[], "tidy");
    let mut child = client(&scratch, Era::Legacy);
    let refused = child.ask(call(1, "gangway_connect", json!({"instance": "defualt"})));
    assert_fails(&refused, "not_sent", "Nothing has changed");
    assert!(text(&refused).contains("default"), "{refused}");
    assert_reads(&mut child, Era::Legacy, 2);
    assert_eq!(count(&scratch, "initialize"), 1);
}

#[test]
fn each_subscription_that_is_accepted_is_restored() {
    let scratch = Scratch::new();
    let mut child = client(&scratch, Era::Legacy);
    let subscribe = |id: usize| {
        let uri = format!("file:///{}/{id}", "folder/".repeat(130));
        child.ask(request(id, "resources/subscribe", json!({"uri": uri})))
    };
    let (accepted, refused): (Vec<Value>, Vec<Value>) =
        (1..=10_000).map(subscribe).partition(|reply| reply["result"].is_object());
    assert!(accepted.len() > 7000 && !refused.is_empty(), "{}", accepted.len());
    refused.iter().for_each(|reply| assert_fails(reply, "not_sent", "unsubscribe from some"));

    let bridge = TestBridge::new(&scratch);
    let mut app = bridge.accept();
    answer(&mut app, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
    let restored = |_| answer(&mut app, "resources/subscribe", json!({}))["params"].to_string();
    let restored: std::collections::HashSet<_> = accepted.iter().map(restored).collect();
    assert_eq!(restored.len(), accepted.len());
}

#[test]
fn a_server_that_ignores_discover_is_named_with_the_revision_and_the_remedy() {
    let scratch = Scratch::new();
    let app = serve(&scratch, &[], "tidy");
    let mut child = scratch.connect(&["--wait", "1"]);
    assert_reads(&mut child, Era::Modern, 1);
    let before = count(&scratch, "server/discover");
    let mut app = restart(&scratch, app, &[], "ignores-unknown");
    app.until(|event| event["event"] == "identified");
    let failed = child.ask(Era::Modern.call(2, "read", json!({})));
    assert_fails(&failed, "not_sent", "revision 2026-07-28");
    assert!(text(&failed).contains("Restart this MCP client"), "{failed}");
    assert!(count(&scratch, "server/discover") > before && scratch.calls("read").len() == 1);
}

#[test]
fn a_stream_that_is_acknowledged_while_down_promises_only_what_the_app_has() {
    let scratch = Scratch::new();
    let mut app = serve(&scratch, &[], "tidy");
    assert_reads(&mut client(&scratch, Era::Modern), Era::Modern, 1);
    await_catalog(&scratch, "supportedVersions");
    app.kill();
    let mut child = scratch.connect(&[]);
    let filter = json!({
        "toolsListChanged": true,
        "promptsListChanged": true,
        "resourceSubscriptions": ["file:///a"],
    });
    child.send(Era::Modern.request(1, "subscriptions/listen", json!({"notifications": filter})));
    let acknowledged = child.method("notifications/subscriptions/acknowledged");
    assert_eq!(acknowledged["params"]["notifications"], json!({"toolsListChanged": true}));
}
