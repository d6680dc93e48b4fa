//! A client's roots decide which window of the app it reaches.

use std::path::Path;

use gangway_protocol::mcp;
use gangway_tests::wire::{Era, assert_fails, call, notification, reply, text};
use gangway_tests::{Peer, Scratch, TestBridge};
use serde_json::{Value, json};

use crate::{child_in, folder, open_as, run, window};

fn two_windows(scratch: &Scratch) -> [TestBridge; 2] {
    ["my boat", "shed"].map(|it| {
        window(scratch, it, |app| app.instance(it.replace(' ', "-")).workspace(folder(scratch, it)))
    })
}

fn roots(folder: &Path) -> Value {
    let path = folder.to_str().unwrap().replace('\\', "/").replace(' ', "%20");
    json!({"roots": [{"uri": format!("file:///{}", path.trim_start_matches('/'))}]})
}

/// Sends a call, answers the child's `roots/list` with this folder, and returns the call's reply.
#[track_caller]
fn call_from(child: &mut Peer, folder: &Path) -> Value {
    child.send(call(1, "write", json!({})));
    let question = child.method("roots/list");
    child.send(reply(&question, roots(folder)));
    child.reply_to(1)
}

#[test]
fn a_client_reaches_the_window_of_its_roots_and_follows_their_change() {
    let scratch = Scratch::new();
    let _windows = two_windows(&scratch);
    let mut child = scratch.connect(&[]);
    open_as(&mut child, "editor", json!({"roots": {"listChanged": true}}));
    assert_eq!(text(&call_from(&mut child, &folder(&scratch, "my boat"))), "my boat");
    for name in ["shed", "my boat"] {
        child.send(notification("notifications/roots/list_changed", json!({})));
        assert_eq!(text(&call_from(&mut child, &folder(&scratch, name))), name);
    }
    child.send(notification("notifications/roots/list_changed", json!({})));
    assert_fails(&call_from(&mut child, &folder(&scratch, "attic")), "not_sent", "attic");
}

/// Like `call_from`, under 2026-07-28, where the child asks for the roots by ending a round of the
/// call.
#[track_caller]
fn modern_call_from(child: &mut Peer, folder: &Path) -> Value {
    let mut request = Era::Modern.call(1, "write", json!({}));
    request["params"]["_meta"][mcp::CLIENT_CAPABILITIES] = json!({"roots": {}});
    let question = child.ask(request.clone())["result"].take();
    let (key, asked) = question["inputRequests"].as_object().unwrap().iter().next().unwrap();
    assert_eq!(asked["method"], "roots/list");
    request["params"]["requestState"] = question["requestState"].clone();
    request["params"]["inputResponses"] = json!({key: roots(folder)});
    child.ask(request)
}

#[test]
fn a_modern_client_is_asked_in_a_round_of_each_call() {
    let scratch = Scratch::new();
    let _windows = two_windows(&scratch);
    for start in [scratch.path().to_owned(), folder(&scratch, "my boat")] {
        let mut child = child_in(&scratch, &start);
        for name in ["shed", "shed", "my boat", "shed"] {
            assert_eq!(text(&modern_call_from(&mut child, &folder(&scratch, name))), name);
        }
    }
}

#[test]
fn a_modern_client_does_not_reach_the_only_window_if_that_has_another_project() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| folder(&scratch, name));
    let bridge = window(&scratch, "ran", |builder| builder.workspace(&boat));
    let mut child = scratch.connect(&["--wait", "0"]);
    assert_fails(&modern_call_from(&mut child, &shed), "not_sent", "shed");
    assert_eq!(text(&modern_call_from(&mut child, &boat)), "ran");
    bridge.set_workspaces([&shed]).unwrap();
    assert_fails(&modern_call_from(&mut child, &boat), "not_sent", "");
}

#[test]
fn no_call_goes_to_the_old_window_while_the_new_roots_are_unknown_or_elsewhere() {
    let scratch = Scratch::new();
    let _window = window(&scratch, "ran", |builder| builder.workspace(folder(&scratch, "boat")));
    let mut child = scratch.connect(&[]);
    open_as(&mut child, "editor", json!({"roots": {"listChanged": true}}));
    assert_eq!(text(&call_from(&mut child, &folder(&scratch, "boat"))), "ran");
    child.send(notification("notifications/roots/list_changed", json!({})));
    let question = child.method("roots/list");
    assert_fails(&run(&mut child, "write"), "not_sent", "has not yet said");
    child.send(reply(&question, json!({"roots": [{"uri": "vscode-remote://ssh/shed"}]})));
    assert_fails(&run(&mut child, "write"), "not_sent", "vscode-remote://ssh/shed");
}

#[test]
fn a_client_that_never_gives_its_roots_is_still_served() {
    let scratch = Scratch::new();
    let _window = window(&scratch, "ran", |builder| builder.workspace(folder(&scratch, "boat")));
    let mut child = scratch.connect(&[]);
    open_as(&mut child, "editor", json!({"roots": {}}));
    assert_eq!(text(&run(&mut child, "write")), "ran");
}

#[test]
fn the_workspace_flag_overrules_them() {
    let scratch = Scratch::new();
    let _windows = two_windows(&scratch);
    let mut child = scratch.connect(&["--workspace", "shed"]);
    open_as(&mut child, "editor", json!({"roots": {}}));
    assert_eq!(text(&run(&mut child, "write")), "shed");
    assert!(child.finish().iter().all(|message| message["method"] != "roots/list"));
}
