//! A new bridge enforces its open folders and its grant for each client, also with an old child.

use std::fs;

use gangway_bridge::{GrantOptions, Permission};
use gangway_tests::wire::{assert_fails, call, content, delivery, initialize, reply, text};
use gangway_tests::{Process, TestBridge};
use serde_json::json;

use crate::old_and_new;

#[test]
fn no_call_of_an_old_child_reaches_a_closed_folder() {
    let (old, new) = old_and_new();
    let [boat, shed] = ["boat", "shed"].map(|name| new.path().join(name));
    [&boat, &shed].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let bridge = TestBridge::with(&new, |builder| builder.workspace(&boat));
    let mut child = Process::start(old.gangway(&["connect", "lab"]).current_dir(&boat));
    let mut app = bridge.accept();

    bridge.set_workspaces([&boat, &shed]).unwrap();
    child.send(call(1, "write", json!({})));
    let request = app.method("tools/call");
    app.send(reply(&request, content("ran")));
    assert_eq!(text(&child.reply_to(1)), "ran");

    bridge.set_workspaces([&shed]).unwrap();
    assert_ne!(delivery(&child.ask(call(2, "write", json!({})))), None);
    child.finish();
    assert!(app.rest().iter().all(|message| message["method"] != "tools/call"));
}

#[test]
fn an_old_child_gets_the_grant_of_its_clients_name() {
    let (old, new) = old_and_new();
    let bridge = TestBridge::with(&new, |builder| {
        builder.external_grant_for(|client| async move {
            let options = GrantOptions::new().permission(Permission::Auto);
            Some(options.allow_tools([client.name]))
        })
    });
    let mut child = old.connect(&[]);
    let mut opening = initialize("open", "2025-11-25");
    opening["params"]["clientInfo"]["name"] = "read".into();
    child.send(opening);
    let mut app = bridge.accept();
    let request = app.method("initialize");
    app.send(reply(&request, json!({"protocolVersion": "2025-11-25", "capabilities": {}})));
    child.reply_to("open");
    assert_fails(&child.ask(call(1, "write", json!({}))), "not_sent", "may use");
    child.send(call(2, "read", json!({})));
    let request = app.method("tools/call");
    app.send(reply(&request, content("ran")));
    assert_eq!(text(&child.reply_to(2)), "ran");
}
