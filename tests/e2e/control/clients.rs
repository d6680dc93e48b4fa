//! Each external client has a grant of its own.

use std::sync::{Arc, Mutex};

use gangway_bridge::{Approval, ClientInfo, GrantOptions, Permission};
use gangway_tests::wire::{assert_fails, request, text, tools_but_job};
use gangway_tests::{Peer, Scratch, TestBridge, eventually};
use serde_json::json;

use crate::{client, open_as, request_as, run, window};

/// The names that the app was asked about, for a grant or for an approval.
type Asked = Arc<Mutex<Vec<String>>>;

/// An app that lets the client `reader` only read, and refuses `stranger`. Any other client's
/// writes need approval, and the answer is "always".
fn app(scratch: &Scratch) -> (TestBridge, Asked) {
    let asked = Asked::default();
    let (for_grant, for_approval) = (asked.clone(), asked.clone());
    let choose = move |client: ClientInfo| {
        for_grant.lock().unwrap().push(format!("grant {}", client.name));
        std::future::ready(match client.name.as_str() {
            "stranger" => None,
            "reader" => Some(
                GrantOptions::new().permission(Permission::Observe).allow_tools(["read", "write"]),
            ),
            _ => Some(GrantOptions::new().permission(Permission::Confirm)),
        })
    };
    let bridge = window(scratch, "ran", |builder| {
        builder.external_grant_for(choose).approver(move |request| {
            for_approval.lock().unwrap().push(format!("approve {}", request.grant.client.unwrap()));
            async { Ok(Approval::Always) }
        })
    });
    (bridge, asked)
}

#[track_caller]
fn tools(child: &mut Peer) -> String {
    tools_but_job(&child.ask(request("list", "tools/list", json!({})))).join(" ")
}

#[test]
fn each_name_has_its_own_mode_tools_and_approvals() {
    let scratch = Scratch::new();
    let (bridge, asked) = app(&scratch);
    let mut reader = client(&scratch, "reader");
    assert_eq!(tools(&mut reader), "read write");
    assert_eq!(text(&run(&mut reader, "read")), "ran");
    assert_fails(&run(&mut reader, "write"), "not_sent", "did not run");
    for name in ["one", "two", "one"] {
        assert_eq!(text(&run(&mut client(&scratch, name), "write")), "ran");
    }
    let expected = ["grant reader", "grant one", "approve one", "grant two", "approve two"];
    assert_eq!(*asked.lock().unwrap(), expected);

    let grants = bridge.status().external_clients;
    let clients: Vec<_> = grants.iter().map(|grant| grant.client.as_deref().unwrap()).collect();
    assert_eq!(clients, ["reader", "one", "two"]);
    bridge.find_grant(grants[0].id).unwrap().set_permission(Permission::Auto).unwrap();
    assert_eq!(text(&run(&mut reader, "write")), "ran");
}

#[test]
fn a_refused_client_is_told_so_and_dials_only_for_a_request() {
    let scratch = Scratch::new();
    let (_bridge, asked) = app(&scratch);
    let mut child = scratch.connect(&[]);
    let refused = open_as(&mut child, "stranger", json!({}));
    assert_fails(&refused, "not_sent", "does not accept the client");
    assert_fails(&run(&mut child, "read"), "not_sent", "does not accept the client \"stranger\"");
    let before = asked.lock().unwrap().len();
    // A child that kept retrying would make several attempts within this second.
    assert_eq!(child.line_within(std::time::Duration::from_secs(1)), None);
    assert_eq!(asked.lock().unwrap().len(), before);
}

#[test]
fn a_connection_keeps_the_rights_of_its_first_name() {
    let scratch = Scratch::new();
    let (_bridge, asked) = app(&scratch);
    let mut modern = scratch.connect(&[]);
    modern.ask(request_as("reader", "tools/list", json!({})));
    let renamed = modern.ask(request_as("one", "tools/call", json!({"name": "write"})));
    assert_fails(&renamed, "not_sent", "did not run");

    let mut legacy = client(&scratch, "reader");
    open_as(&mut legacy, "one", json!({}));
    assert_fails(&run(&mut legacy, "write"), "not_sent", "did not run");
    assert_eq!(*asked.lock().unwrap(), ["grant reader"]);
}

#[test]
fn the_catalog_serves_each_client_only_its_own_list() {
    let scratch = Scratch::new();
    let lists = [("reader", "read write"), ("one", "read write secret hang")];
    let (bridge, _) = app(&scratch);
    for (name, list) in lists {
        let mut child = client(&scratch, name);
        assert_eq!(tools(&mut child), list);
        run(&mut child, "read");
        child.finish();
    }
    bridge.close();
    for (name, list) in lists.into_iter().chain([("stranger", "gangway_connect")]) {
        assert_eq!(tools(&mut client(&scratch, name)), list);
    }
}

#[test]
fn switching_external_access_off_ends_each_clients_grant() {
    let scratch = Scratch::new();
    let (bridge, asked) = app(&scratch);
    assert_eq!(text(&run(&mut client(&scratch, "one"), "write")), "ran");
    bridge.set_external_access(false).unwrap();
    assert!(bridge.status().external_clients.is_empty());
    bridge.set_external_access(true).unwrap();
    assert_eq!(text(&run(&mut client(&scratch, "one"), "write")), "ran");
    assert_eq!(*asked.lock().unwrap(), ["grant one", "approve one"].repeat(2));
}

#[test]
fn a_second_name_gains_nothing_on_the_next_link() {
    let scratch = Scratch::new();
    let bridge = window(&scratch, "ran", |builder| {
        builder.external_grant_for(|client| async move {
            let mode = if client.name == "root" { Permission::Auto } else { Permission::Observe };
            Some(GrantOptions::new().permission(mode))
        })
    });
    let mut child = scratch.connect(&[]);
    for name in ["reader", "root"] {
        open_as(&mut child, name, json!({}));
    }
    assert_fails(&run(&mut child, "write"), "not_sent", "observe");
    bridge.set_external_access(false).unwrap();
    eventually("the link has ended", || bridge.status().connections.is_empty());
    bridge.set_external_access(true).unwrap();
    assert_fails(&run(&mut child, "write"), "not_sent", "observe");
}

#[test]
fn a_call_that_waits_for_its_clients_grant_can_be_stopped_and_times_out() {
    let scratch = Scratch::new();
    let (sender, questions) = std::sync::mpsc::channel();
    let bridge = window(&scratch, "ran", |builder| {
        builder.approval_timeout(std::time::Duration::from_secs(3)).external_grant_for(move |_| {
            let (decide, decided) = tokio::sync::oneshot::channel();
            sender.send(decide).unwrap();
            async { decided.await.ok() }
        })
    });
    let [mut stopped, mut forgotten] = [(); 2].map(|()| scratch.connect(&[]));
    stopped.send(request_as("first", "tools/call", json!({"name": "write"})));
    let decide = questions.recv_timeout(gangway_tests::DEADLINE).unwrap();
    bridge.external_grant().unwrap().cancel_calls();
    assert!(decide.send(GrantOptions::new()).is_ok());
    assert_fails(&stopped.reply_to(1), "not_sent", "stopped");
    let answer = forgotten.ask(request_as("second", "tools/call", json!({"name": "write"})));
    assert_fails(&answer, "not_sent", "not decided in time");
}

#[test]
fn doctor_only_warns_of_an_app_that_refuses_its_name() {
    let scratch = Scratch::new();
    let _bridge = window(&scratch, "ran", |builder| builder.external_grant_for(|_| async { None }));
    gangway_tests::finish(&mut scratch.gangway(&["install", "lab", "--client", "cursor"])).exits(0);
    let report = gangway_tests::finish(&mut scratch.gangway(&["doctor", "lab"])).exits(0).out;
    assert!(report.contains(r#"does not accept the client "gangway""#), "{report}");
}
