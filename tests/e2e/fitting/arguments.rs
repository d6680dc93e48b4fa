//! The child's repairs of a call's arguments, and how the gate and jobs treat a repaired call.

use std::sync::mpsc;

use gangway_bridge::{Approval, GrantOptions, Permission};
use gangway_tests::DEADLINE;
use gangway_tests::wire::{Era, assert_fails, cancel, content, job_of, notification, reply, text};
use serde_json::{Value, json};

use crate::{GEMINI, KINDS, Kind, Rig};

fn arguments_of(rig: &mut Rig, id: u32, sent: Value) -> Value {
    rig.call(id, "render", sent);
    rig.serve_until("tools/call")["params"]["arguments"].take()
}

#[test]
fn arguments_are_repaired_although_the_client_has_not_listed() {
    for (kind, era) in KINDS.into_iter().flat_map(|kind| Era::BOTH.map(|era| (kind, era))) {
        let mut rig = Rig::with(kind, era, GEMINI, &[], GrantOptions::new(), |it| it);
        let sent = json!({"size": "5", "name": null, "wait_for_previous": true, "sise": "6"});
        assert_eq!(
            arguments_of(&mut rig, 1, sent),
            json!({"size": 5, "sise": "6"}),
            "{kind:?} {era:?}"
        );
    }
}

#[test]
fn valid_arguments_keep_their_bytes_and_a_large_integer_keeps_its_digits() {
    let mut rig = Rig::new(Kind::Managed, "any", &[]);
    rig.list();
    let line = |id: u32, arguments: &str| {
        format!(
            r#"{{"id":{id}, "jsonrpc":"2.0","method":"tools/call","params":{{"name":"render","arguments":{arguments}}}}}"#
        )
    };
    let valid = line(1, r#"{ "name" : "\u0035", "size":1.0e1 }"#);
    rig.child.send(&valid);
    assert_eq!(rig.app.line().unwrap(), valid);
    rig.child.send(line(2, r#"{"size":"123456789012345678901234567890"}"#));
    assert_eq!(rig.app.line().unwrap(), line(2, r#"{"size":123456789012345678901234567890}"#));
}

#[test]
fn with_fit_off_nothing_is_repaired() {
    let mut rig = Rig::new(Kind::External, GEMINI, &["--fit", "off"]);
    rig.list();
    assert_eq!(arguments_of(&mut rig, 1, json!({"size": "5"})), json!({"size": "5"}));
}

#[test]
fn a_changed_tool_is_not_repaired_by_its_old_schema() {
    for kind in KINDS {
        let mut rig = Rig::new(kind, "any", &[]);
        rig.list();
        rig.tools[0]["inputSchema"]["properties"] =
            json!({"size": {"type": "string"}, "name": {"type": "integer"}});
        rig.app.send(notification("notifications/tools/list_changed", json!({})));
        rig.child.method("notifications/tools/list_changed");
        let got = arguments_of(&mut rig, 1, json!({"size": "5", "name": "6"}));
        assert_eq!(got, json!({"size": "5", "name": 6}));
    }
}

#[test]
fn while_a_changed_list_is_slow_the_old_schema_only_finds_repeats() {
    for kind in KINDS {
        let mut rig = Rig::new(kind, "any", &["--detach-after", "0.5"]);
        rig.list();
        rig.call(1, "render", json!({"size": 4}));
        rig.serve_until("tools/call");
        let job = job_of(&rig.child.reply_to(1)).unwrap().to_owned();
        rig.app.send(notification("notifications/tools/list_changed", json!({})));
        rig.child.method("notifications/tools/list_changed");
        rig.call(2, "render", json!({"size": "4"}));
        assert_fails(&rig.child.reply_to(2), "not_sent", &job);
        rig.call(3, "render", json!({"size": "5"}));
        let call =
            std::iter::repeat_with(|| rig.app.recv()).find(|it| it["method"] == "tools/call");
        assert_eq!(call.unwrap()["params"]["arguments"], json!({"size": "5"}), "{kind:?}");
    }
}

#[test]
fn calls_go_on_in_their_order_if_the_list_does_not_come() {
    let mut rig = Rig::new(Kind::Managed, "any", &[]);
    for (id, size) in [(1, json!("1")), (2, json!("2")), (3, json!(3))] {
        rig.call(id, "render", json!({"size": size}));
    }
    rig.child.send(cancel(2));
    let list = rig.app.method("tools/list");
    let sizes =
        [(); 2].map(|()| rig.app.method("tools/call")["params"]["arguments"]["size"].take());
    assert_eq!(sizes, [json!("1"), json!(3)]);
    rig.app.send(reply(&list, json!({"tools": rig.tools})));
    rig.send(4, "ping", json!({}));
    rig.serve_until("ping");
    rig.child.reply_to(4);
    assert_eq!(arguments_of(&mut rig, 5, json!({"size": "5"})), json!({"size": 5}));
}

#[test]
fn waiting_for_the_list_does_not_use_up_a_calls_own_time() {
    let mut rig = Rig::new(Kind::Managed, "any", &["--detach-after", "0.9"]);
    rig.call(1, "render", json!({"size": "1"}));
    assert_fails(&rig.child.reply_to(1), "unknown", "still running");
}

#[test]
fn a_call_that_waits_for_the_list_fails_as_not_sent_when_the_app_quits() {
    let mut rig = Rig::new(Kind::Managed, "any", &[]);
    rig.call(1, "render", json!({"size": "1"}));
    rig.app.method("tools/list");
    drop(rig.app.take_writer());
    rig.bridge.close();
    assert_fails(&rig.child.reply_to(1), "not_sent", "");
}

#[test]
fn the_approver_sees_what_the_app_gets() {
    let (prompts, asked) = mpsc::channel();
    let confirm = GrantOptions::new().permission(Permission::Confirm);
    let mut rig = Rig::with(Kind::Managed, Era::Legacy, "any", &[], confirm, |builder| {
        builder.approver(move |request| {
            prompts.send(request.arguments.clone()).unwrap();
            async { Ok(Approval::Once) }
        })
    });
    assert_eq!(arguments_of(&mut rig, 1, json!({"size": "5"})), json!({"size": 5}));
    assert_eq!(asked.recv_timeout(DEADLINE).unwrap(), json!({"size": 5}));
}

#[test]
fn a_repeat_is_refused_in_any_spelling() {
    for kind in KINDS {
        let mut rig = Rig::new(kind, GEMINI, &["--detach-after", "0.5"]);
        rig.list();
        rig.call(1, "render", json!({"size": "5"}));
        let call = rig.serve_until("tools/call");
        let job = job_of(&rig.child.reply_to(1)).unwrap().to_owned();
        for spelling in [json!({"size": 5}), json!({"size": "5", "name": null})] {
            rig.call(2, "render", spelling);
            assert_fails(&rig.child.reply_to(2), "not_sent", &job);
        }
        rig.app.send(reply(&call, content("done")));
        assert_eq!(text(&rig.child.await_job(Era::Legacy, &job)), "done");
        rig.call(3, "gangway_job", json!({"wait_for_previous": true}));
        assert!(rig.child.reply_to(3)["result"]["structuredContent"]["jobs"].is_array());
    }
}
