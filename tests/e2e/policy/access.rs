//! External access, revocation, the status and the events.

use std::time::Duration;

use gangway_bridge::{Error, GrantOptions, Permission};
use gangway_protocol::discovery::files;
use gangway_tests::wire::{assert_fails, call, content, initialize, reply, text};
use gangway_tests::{Scratch, TestBridge};
use serde_json::json;

#[test]
fn off_closes_connections_and_ends_the_token_and_on_brings_children_back() {
    let scratch = Scratch::new();
    let mut bridge = TestBridge::new(&scratch);
    let old_record = scratch.path().join("old.json");
    files::write_atomic(&old_record, &std::fs::read(scratch.record()).unwrap()).unwrap();
    let mut external = scratch.connect(&["--wait", "0"]);
    let mut app = bridge.accept();
    let (_, mut managed, mut managed_app) = bridge.managed(&scratch, GrantOptions::new());
    bridge.external_grant().unwrap().set_permission(Permission::Observe).unwrap();

    bridge.set_external_access(false).unwrap();
    assert_eq!((app.line(), scratch.record().exists()), (None, false));
    assert_eq!(bridge.event("external_access")["on"], false);
    assert_fails(&external.ask(call(1, "x", json!({}))), "not_sent", "external access");
    managed.send(call(1, "x", json!({})));
    assert_eq!(managed_app.recv()["id"], 1);

    bridge.set_external_access(true).unwrap();
    // The child comes back with no call to prompt it.
    assert_eq!(bridge.connection().info().grant.permission, Permission::Observe);
    let mut stale = scratch.connect(&["--discovery-file", old_record.to_str().unwrap()]);
    assert_fails(&stale.ask(call(1, "x", json!({}))), "not_sent", "token is wrong");
}

#[test]
fn external_access_can_start_off_and_lapses_only_when_idle() {
    let scratch = Scratch::new();
    let idle = Duration::from_millis(1500);
    let mut bridge =
        TestBridge::with(&scratch, |b| b.external_access(false).external_idle_timeout(idle));
    assert!(!scratch.record().exists() && bridge.status().external.is_none());
    let mut child = scratch.connect(&[]);
    assert_fails(&child.ask(call(1, "x", json!({}))), "not_sent", "external access may be off");
    bridge.set_external_access(true).unwrap();
    child.send(call(2, "slow", json!({})));
    let mut app = bridge.accept();
    let slow = app.recv();

    // A second bridge, which nobody uses, serves as a clock: it lapses once the idle time is over.
    let clock = Scratch::new();
    TestBridge::with(&clock, |builder| builder.external_idle_timeout(idle))
        .event("external_access");
    assert!(bridge.status().external.is_some(), "it lapsed during a call");
    app.send(reply(&slow, content("done")));
    assert_eq!(text(&child.reply_to(2)), "done");
    assert_eq!([0, 1].map(|_| bridge.event("external_access")["lapsed"] == true), [false, true]);
    assert_eq!((app.line(), scratch.record().exists()), (None, false));
}

#[test]
fn a_revoked_grant_closes_its_connections_and_its_token_is_useless() {
    let scratch = Scratch::new();
    let mut bridge = TestBridge::new(&scratch);
    let (grant, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(call(1, "slow", json!({})));
    app.recv();
    grant.revoke();
    assert_fails(&child.reply_to(1), "unknown", "Not connected to Lab: the app revoked");
    assert_eq!(bridge.event("call_finished")["outcome"], "interrupted");
    assert!(bridge.event("disconnected")["reason"].as_str().unwrap().contains("revoked"));
    assert_eq!(scratch.managed(&json!(grant.spawn())).wait().code(), Some(1));
    assert!(grant.is_revoked() && bridge.status().grants.is_empty());
    bridge.close();
    assert!(matches!(bridge.grant(GrantOptions::new()), Err(Error::Closed)));
    assert!(
        matches!(bridge.set_external_access(true), Err(Error::Closed))
            && !scratch.record().exists()
    );
}

#[test]
fn the_status_says_who_is_connected_and_nothing_shows_a_token() {
    let scratch = Scratch::new();
    let mut bridge = TestBridge::new(&scratch);
    let before = std::time::SystemTime::now();
    let (grant, mut child, _app) =
        bridge.managed(&scratch, GrantOptions::new().context(json!({"chat": 7})));
    child.send(initialize(0, "2025-11-25"));
    assert_eq!(bridge.event("identified")["connection"]["client"]["name"], "test");
    let status = bridge.status();
    let [connection] = &status.connections[..] else { panic!("{status:?}") };
    assert_eq!((connection.grant.id, &connection.grant.context), (grant.id(), &json!({"chat": 7})));
    assert!(connection.since >= before && connection.client.is_some());

    let shown = format!(
        "{status:?} {} {grant:?} {:?} {:?}",
        json!(status),
        *bridge,
        bridge.external_grant()
    );
    let external = gangway_protocol::discovery::Record::read(&scratch.record()).unwrap().token;
    assert!(
        !shown.contains(&grant.spawn().env["GANGWAY_TOKEN"]) && !shown.contains(external.expose())
    );
    child.kill();
    bridge.event("disconnected");
    assert_eq!(bridge.status().connections.len(), 0);
}
