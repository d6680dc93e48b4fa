//! What external clients may do when the app has not thought about them.

use std::sync::{Arc, Mutex};

use gangway_bridge::{Approval, Builder, GrantOptions, Permission};
use gangway_tests::wire::{assert_fails, text};
use gangway_tests::{Scratch, TestBridge};
use serde_json::json;

use crate::{client, open_as, run, window};

#[test]
fn always_belongs_to_the_client_that_the_prompt_named() {
    let (scratch, asked) = (Scratch::new(), Arc::new(Mutex::new(Vec::new())));
    let names = asked.clone();
    let _bridge = window(&scratch, "ran", |builder| {
        builder.approver(move |request| {
            names.lock().unwrap().push(request.client.unwrap().name);
            async { Ok(Approval::Always) }
        })
    });
    // Two clients that give no name cannot be told apart, so each is asked.
    for name in ["one", "two", "one", "", ""] {
        let mut child = client(&scratch, name);
        (0..2).for_each(|_| assert_eq!(text(&run(&mut child, "write")), "ran"));
    }
    assert_eq!(*asked.lock().unwrap(), ["one", "two", "", ""]);
}

#[test]
fn always_for_a_client_without_a_name_ends_with_its_connection() {
    let scratch = Scratch::new();
    let mut bridge =
        window(&scratch, "ran", |builder| builder.approver(|_| async { Ok(Approval::Always) }));
    let mut children = Vec::from(["one", "", ""].map(|name| client(&scratch, name)));
    children.iter_mut().for_each(|child| assert_eq!(text(&run(child, "write")), "ran"));
    for left in [&["one", ""][..], &["one"], &["one"]] {
        children.pop();
        bridge.event("disconnected");
        let approvals = bridge.status().external.unwrap().approvals;
        assert_eq!(approvals.iter().map(|it| &it.client).collect::<Vec<_>>(), left);
    }
}

fn with_own_grants(scratch: &Scratch) -> TestBridge {
    let choose = |_| async { Some(GrantOptions::new()) };
    window(scratch, "ran", |builder| builder.external_grant_for(choose))
}

#[test]
fn a_revoked_client_stays_out_until_the_app_lets_it_back() {
    let ways_back: [fn(&TestBridge); 2] = [
        |bridge| bridge.forget_client("one"),
        |bridge| [false, true].into_iter().for_each(|on| bridge.set_external_access(on).unwrap()),
    ];
    for let_back in ways_back {
        let scratch = Scratch::new();
        let mut bridge = with_own_grants(&scratch);
        let mut child = client(&scratch, "one");
        bridge.find_grant(bridge.status().external_clients[0].id).unwrap().revoke();
        bridge.event("disconnected");
        for child in [&mut child, &mut client(&scratch, "one")] {
            assert_fails(&run(child, "read"), "not_sent", "revoked");
        }
        assert_eq!(text(&run(&mut client(&scratch, "two"), "write")), "ran");
        assert_eq!(bridge.status().revoked_clients, ["one"]);
        let_back(&bridge);
        assert_eq!(text(&run(&mut client(&scratch, "one"), "write")), "ran");
        assert!(bridge.status().revoked_clients.is_empty());
    }
}

#[test]
fn a_new_client_starts_in_the_mode_that_external_access_has_now() {
    let scratch = Scratch::new();
    let bridge = with_own_grants(&scratch);
    bridge.external_grant().unwrap().set_permission(Permission::Observe).unwrap();
    assert_fails(&run(&mut client(&scratch, "late"), "write"), "not_sent", "observe mode");
}

/// What an agent's shell gets for a call of this tool.
fn from_a_shell(scratch: &Scratch, tool: &str) -> String {
    let output = scratch.gangway(&["call", "lab", tool]).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn an_agent_that_the_app_has_restricted_cannot_write_from_its_shell() {
    let restrictions: [fn(&TestBridge); 3] = [
        |app| drop(app.grant(GrantOptions::new().permission(Permission::Observe))),
        |app| drop(app.grant(GrantOptions::new().allow_tools(["!write"]))),
        |app| app.grant(GrantOptions::new()).unwrap().set_permission(Permission::Observe).unwrap(),
    ];
    for restrict in restrictions {
        let scratch = Scratch::new();
        let bridge = window(&scratch, "done", |builder| builder);
        bridge.grant(GrantOptions::new()).unwrap();
        assert_eq!(from_a_shell(&scratch, "write"), "done\n");
        restrict(&bridge);
        for _ in 0..2 {
            assert!(from_a_shell(&scratch, "write").contains("the option externalGrant"));
            assert_eq!(from_a_shell(&scratch, "read"), "done\n");
            [false, true].into_iter().for_each(|on| bridge.set_external_access(on).unwrap());
        }
        bridge.external_grant().unwrap().set_permission(Permission::Auto).unwrap();
        restrict(&bridge);
        assert_eq!(from_a_shell(&scratch, "write"), "done\n");
    }
}

#[test]
fn an_app_that_has_chosen_for_external_clients_keeps_its_choice() {
    let choices: [fn(Builder) -> Builder; 3] = [
        |builder| builder.external_access(true),
        |builder| builder.external_grant(GrantOptions::new()),
        |builder| builder.approver(|_| async { Ok(Approval::Once) }),
    ];
    for choose in choices {
        let scratch = Scratch::new();
        let bridge = window(&scratch, "done", choose);
        bridge.grant(GrantOptions::new().permission(Permission::Observe)).unwrap();
        assert!(from_a_shell(&scratch, "write").contains("done\n"));
    }
}

#[test]
fn a_revoked_client_is_refused_without_a_wait() {
    let scratch = Scratch::new();
    let mut bridge = with_own_grants(&scratch);
    // A call that was held for a restart would outlast the test's deadline.
    let mut child = scratch.connect(&["--wait", "600", "--detach-after", "0"]);
    open_as(&mut child, "one", json!({}));
    bridge.find_grant(bridge.status().external_clients[0].id).unwrap().revoke();
    bridge.event("disconnected");
    for _ in 0..3 {
        assert_fails(&run(&mut child, "read"), "not_sent", "revoked");
    }
    bridge.forget_client("one");
    assert_eq!(text(&run(&mut child, "read")), "ran");
}
