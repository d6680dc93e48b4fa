//! The app's rules hold through `gangway_call` and `gangway_look`.

use std::sync::mpsc;

use gangway_bridge::{Approval, ApprovalRequest, GrantOptions, Permission};
use gangway_tests::wire::{Era, assert_fails, job_of, names, text};
use gangway_tests::{App, DEADLINE, Scratch, binary};
use serde_json::json;

use crate::{Client, FOLDED, Studio, cases, tools};

const FLAGS: [&str; 2] = ["--max-tools", "10"];

#[test]
fn an_allow_list_and_observe_hold() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(200));
    for era in Era::BOTH {
        let options =
            GrantOptions::new().permission(Permission::Observe).allow_tools(["!*_bone_*"]);
        let mut client = studio.managed(&scratch, era, options.clone(), &FLAGS);
        assert!(client.find("get_bone_group").iter().all(|it| !it.to_string().contains("bone")));
        assert_fails(&client.through("gangway_call", "get_bone_group"), "not_sent", "may use");
        assert_fails(&client.through("gangway_look", "get_bone_group"), "not_sent", "no tool");
        assert_fails(&client.through("gangway_call", "delete_mesh_group"), "not_sent", "observe");
        assert_fails(
            &client.through("gangway_look", "delete_mesh_group"),
            "not_sent",
            "was not run",
        );
        for wrapper in ["gangway_call", "gangway_look"] {
            assert!(text(&client.through(wrapper, "get_mesh_group")).starts_with("get_mesh"));
        }
        // A child that does not fold the list passes a call of `gangway_call` on unchanged.
        let mut plain = studio.managed(&scratch, era, options.permission(Permission::Auto), &[]);
        assert_fails(&plain.through("gangway_call", "get_bone_group"), "not_sent", "may use");
    }
    assert_eq!(studio.state().calls, ["get_mesh_group"; 4]);
}

#[test]
fn the_approver_sees_the_true_call_and_always_covers_only_that_tool() {
    for era in Era::BOTH {
        let (scratch, (sender, prompts)) = (Scratch::new(), mpsc::channel());
        let approver = move |request: ApprovalRequest| {
            let is_harmless = request.tool.starts_with("create");
            sender.send(format!("{} {}", request.tool, request.arguments)).unwrap();
            async move { Ok(if is_harmless { Approval::Always } else { Approval::Deny }) }
        };
        let studio = Studio::with(&scratch, tools(200), |builder| builder.approver(approver));
        let options = GrantOptions::new().permission(Permission::Confirm);
        let mut client = studio.managed(&scratch, era, options, &FLAGS);
        let ran = client.through("gangway_call", "create_mesh_group");
        assert_eq!(prompts.recv_timeout(DEADLINE).unwrap(), text(&ran));
        client.through("gangway_call", "create_mesh_group");
        assert_fails(&client.through("gangway_look", "create_mesh_group"), "not_sent", "not run");
        assert_fails(&client.through("gangway_call", "delete_mesh_group"), "not_sent", "denied");
        assert_eq!(Vec::from_iter(prompts.try_iter()), [r#"delete_mesh_group {"size":5}"#]);
        assert_eq!(studio.state().calls, ["create_mesh_group"; 2]);
    }
}

#[test]
fn a_repeat_is_refused_however_it_is_wrapped() {
    let (scratch, mut all) = (Scratch::new(), tools(20));
    all[0]["name"] = "hang".into();
    let studio = Studio::new(&scratch, all);
    for case in cases() {
        let mut client = studio.client(&scratch, case, &["--max-tools=10", "--detach-after=0.5"]);
        let running = client.through("gangway_look", "hang");
        assert_fails(&running, "unknown", "hang");
        for repeat in [
            client.through("gangway_call", "hang"),
            client.through("gangway_look", "hang"),
            client.call("hang", json!({"size": 5})),
        ] {
            assert_fails(&repeat, "not_sent", job_of(&running).unwrap());
        }
    }
    assert_eq!(studio.state().calls, ["hang"; 4]);
}

#[test]
fn a_child_that_a_bridge_hosts_shows_the_gate_each_tool() {
    let scratch = Scratch::new();
    let _studio = Studio::new(&scratch, tools(200));
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "outer", "--json", "--permission=auto", "--allow-tool=!delete*", "--"]);
    let outer = App::start(command.arg(binary("gangway")).args(["connect", "lab"]).args(FLAGS));
    let mut command = scratch.managed_command(outer.spawn());
    let mut client = Client::open(gangway_tests::Process::start(command.args(FLAGS)), Era::Legacy);
    assert_eq!(names(&client.list(json!({})), "tools")[..3], FOLDED);
    assert_eq!(client.find("get_bone_slot")[0]["name"], "get_bone_slot");
    assert_fails(&client.through("gangway_call", "delete_mesh_group"), "not_sent", "may use");
}
