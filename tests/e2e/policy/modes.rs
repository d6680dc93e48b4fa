//! What each permission mode does with each kind of tool, and the allow-list.

use gangway_bridge::{Approval, Error, GrantOptions, Permission};
use gangway_tests::wire::{Era, assert_fails, call, notification, reply, request, tools_but_job};
use gangway_tests::{Scratch, TestBridge};
use serde_json::json;

use crate::{Rig, tool};

const WRITES: [&str; 4] = ["write", "plain", "sloppy", "unlisted"];

/// The client never lists, and `read` is on the last of four pages.
#[test]
fn each_cell_of_the_table_in_both_eras() {
    for era in Era::BOTH {
        let mut rig = Rig::new(era, Permission::Observe);
        rig.assert_runs("read");
        WRITES.iter().for_each(|tool| rig.assert_refused(tool, "observe mode"));
        assert!(rig.listings <= 2, "the list is asked for once its changes are reported");

        rig.grant.set_permission(Permission::Confirm).unwrap();
        rig.assert_runs("read");
        rig.assert_refused("unlisted", "no such tool");
        for tool in WRITES.into_iter().filter(|tool| *tool != "unlisted") {
            let (prompt, answer) = rig.prompt("held", tool);
            assert_eq!(prompt.tool, tool);
            let call = rig.allow(answer, Approval::Once);
            rig.complete(call);
        }

        let mut rig = Rig::new(era, Permission::Auto);
        WRITES.iter().chain(&["read"]).for_each(|tool| rig.assert_runs(tool));
        assert!(rig.listings == 0 && rig.prompts.try_recv().is_err());
        assert_eq!(rig.child.finish().len(), 0, "the client saw the gate's own traffic");
    }
}

#[test]
fn a_changed_annotation_counts_from_the_next_call() {
    for (era, reports_changes) in [(Era::Legacy, true), (Era::Modern, true), (Era::Modern, false)] {
        let mut rig = Rig::new(era, Permission::Observe);
        rig.reports_changes = reports_changes;
        rig.assert_runs("read");
        rig.assert_refused("write", "observe mode");
        rig.tools = vec![tool("read", json!(false)), tool("write", json!(true))];
        if reports_changes {
            let params = rig.stream.as_ref().map_or(json!({}), |meta| json!({"_meta": meta}));
            rig.app.send(notification("notifications/tools/list_changed", params));
            rig.serve();
        }
        rig.assert_refused("read", "observe mode");
        rig.assert_runs("write");
        // Under 2026-07-28 the client asked for no notification, so it must get none.
        assert_eq!(rig.child.finish().len(), usize::from(era == Era::Legacy));
    }
}

#[test]
fn a_list_that_the_client_reads_makes_the_gate_ask_again() {
    let mut rig = Rig::new(Era::Legacy, Permission::Observe);
    rig.assert_runs("read");
    rig.tools = vec![tool("read", json!(false))];
    rig.child.send(request(1, "tools/list", json!({})));
    rig.serve();
    rig.assert_refused("read", "observe mode");
}

#[test]
fn what_cannot_be_learned_counts_as_a_write() {
    let mut rig = Rig::new(Era::Legacy, Permission::Observe);
    rig.child.send(call(1, "read", json!({})));
    let list = rig.app.method("tools/list");
    rig.app.send(
        json!({"jsonrpc": "2.0", "id": list["id"], "error": {"code": -32603, "message": "broken"}}),
    );
    assert_fails(&rig.child.reply_to(1), "not_sent", "observe mode");
    rig.tools.push(tool("write", json!(true)));
    rig.assert_refused("write", "observe mode");
    rig.assert_runs("read");

    // Before `notifications/initialized`, the gate may not ask the app for its tools.
    let mut rig = Rig::new(Era::Modern, Permission::Observe);
    rig.era = Era::Legacy;
    rig.assert_refused("read", "observe mode");
    assert_eq!(rig.listings, 0);
}

#[test]
fn two_children_see_only_their_own_tools_and_context() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let mut pairs = [("doc_*", 1), ("mail_?", 2)].map(|(pattern, chat)| {
        let grant = bridge
            .grant(GrantOptions::new().allow_tools([pattern]).context(json!({"chat": chat})))
            .unwrap();
        let child = scratch.managed(&json!(grant.spawn()));
        let connection = bridge.connection();
        assert_eq!(*connection.context(), json!({"chat": chat}));
        (child, bridge.peer(connection))
    });
    let all = json!({"tools": [{"name": "doc_read"}, {"name": "mail_a"}, {"name": "mail_all"}], "nextCursor": "c"});
    for ((child, app), (mine, theirs)) in
        pairs.iter_mut().zip([("doc_read", "mail_a"), ("mail_a", "doc_read")])
    {
        child.send(request(1, "tools/list", json!({})));
        let list = app.recv();
        app.send(reply(&list, all.clone()));
        let list = child.recv();
        assert_eq!(
            (tools_but_job(&list), &list["result"]["nextCursor"]),
            (vec![mine], &json!("c"))
        );

        let claims = json!({"gangway/permission": "auto", "gangway/allowTools": ["*"], "context": {"chat": 0}});
        child.send(notification("gangway/grant", claims.clone()));
        child.send(notification("tools/call", json!({"name": theirs})));
        assert_fails(
            &child.ask(request(2, "tools/call", json!({"name": theirs, "_meta": claims}))),
            "not_sent",
            "may use",
        );
        child.send(call(3, mine, json!({})));
        assert_eq!(app.recv()["id"], 3);
    }
    assert!(!scratch.home().join("apps/lab/catalog").exists());
}

#[test]
fn the_default_mode_depends_on_the_approver() {
    let rig = Rig::with(Era::Modern, GrantOptions::new(), |builder| builder);
    assert_eq!(rig.grant.info().permission, Permission::Confirm);
    assert_eq!(rig.bridge.external_grant().unwrap().info().permission, Permission::Confirm);

    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let grant = bridge.grant(GrantOptions::new()).unwrap();
    assert_eq!(grant.info().permission, Permission::Auto);
    assert!(matches!(grant.set_permission(Permission::Confirm), Err(Error::NoApprover)));
    assert!(matches!(
        bridge.grant(GrantOptions::new().permission(Permission::Confirm)),
        Err(Error::NoApprover)
    ));
}

#[test]
fn a_list_that_is_never_answered_is_asked_for_again_after_a_cancel() {
    let mut rig = Rig::new(Era::Legacy, Permission::Observe);
    rig.child.send(call(1, "read", json!({})));
    rig.app.method("tools/list");
    rig.child.send(gangway_tests::wire::cancel(1));
    rig.assert_runs("read");
}

#[test]
fn the_list_of_an_app_that_reports_no_changes_goes_stale() {
    let mut rig = Rig::new(Era::Legacy, Permission::Observe);
    rig.child.send(gangway_tests::wire::initialize("again", "2025-11-25"));
    let initialize = rig.app.recv();
    rig.app.send(reply(&initialize, json!({"capabilities": {"tools": {}}})));
    rig.child.reply_to("again");
    rig.assert_runs("read");
    rig.tools = vec![tool("read", json!(false))];
    gangway_tests::eventually("the tool is refused", || {
        rig.offer("call", "read").map(|call| rig.complete(Some(call))).is_none()
    });
    assert_fails(&rig.child.reply_to("call"), "not_sent", "observe mode");
}
