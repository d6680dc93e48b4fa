//! Folders open and close while the bridge runs.

use std::path::PathBuf;

use gangway_bridge::GrantOptions;
use gangway_tests::wire::{
    Era, assert_fails, call, content, delivery, names, reply, request, text,
};
use gangway_tests::{Process, Scratch, TestBridge, eventually, finish};
use serde_json::json;

use crate::{child_in, folder, open_as, request_as, run, window};

/// An instance that has the folder `project` open, and answers each call with that name.
fn window_on(scratch: &Scratch, instance: &str, project: &'static str) -> TestBridge {
    window(scratch, project, |app| app.instance(instance).workspace(folder(scratch, project)))
}

#[test]
fn a_change_disturbs_no_running_call_and_no_managed_child() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| folder(&scratch, name));
    let bridge = TestBridge::with(&scratch, |builder| builder.workspace(&boat));
    let (_grant, mut agent, mut agents_app) = bridge.managed(&scratch, GrantOptions::new());
    let mut child = child_in(&scratch, &boat);
    let mut app = bridge.accept();
    child.send(call(1, "render", json!({})));
    let running = app.method("tools/call");

    for folders in [vec![boat.clone(), shed.clone()], vec![shed], Vec::new()] {
        bridge.set_workspaces(folders).unwrap();
        agent.send(call(1, "write", json!({})));
        let request = agents_app.method("tools/call");
        agents_app.send(reply(&request, content("ran")));
        assert_eq!(text(&agent.reply_to(1)), "ran");
    }
    app.send(reply(&running, content("rendered")));
    assert_eq!(text(&child.reply_to(1)), "rendered");
}

#[test]
fn a_client_is_refused_while_its_folder_is_closed() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| folder(&scratch, name));
    let bridge = window(&scratch, "ran", |builder| builder.workspace(&boat));
    let mut child = child_in(&scratch, &folder(&scratch, "boat/src"));
    let mut outsider = child_in(&scratch, &shed);
    child.open(Era::Legacy);
    outsider.open(Era::Legacy);
    assert_fails(&run(&mut outsider, "write"), "not_sent", "no single instance");

    // Each call follows its change at once, before the child can hear of the change. So the bridge
    // itself has to refuse the call.
    for _ in 0..20 {
        eventually("the call runs", || text(&run(&mut child, "write")) == "ran");
        bridge.set_workspaces([&shed]).unwrap();
        assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
        bridge.set_workspaces([&boat]).unwrap();
    }
    bridge.set_workspaces([&boat, &shed]).unwrap();
    assert_eq!(text(&run(&mut outsider, "write")), "ran");
    bridge.set_workspaces(Vec::<PathBuf>::new()).unwrap();
    assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
}

#[test]
fn a_held_call_does_not_run_once_its_folder_has_closed() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| folder(&scratch, name));
    let bridge = window(&scratch, "ran", |builder| builder.workspace(&boat));
    let mut child = child_in(&scratch, &boat);
    child.open(Era::Legacy);
    bridge.set_busy(Some("a folder is opening"));
    child.send(call(1, "write", json!({})));
    eventually("the call waits", || !bridge.status().calls.is_empty());
    bridge.set_workspaces([shed]).unwrap();
    bridge.set_busy(None);
    assert_eq!(delivery(&child.reply_to(1)), Some("not_sent"));
}

#[test]
fn a_client_outside_any_project_takes_the_only_window_whatever_it_has_open() {
    let scratch = Scratch::new();
    let bridge = window(&scratch, "ran", |builder| builder.workspace(folder(&scratch, "boat")));
    let root = scratch.path().ancestors().last().unwrap();
    let system = match std::env::var_os("SystemRoot") {
        Some(windows) => PathBuf::from(windows).join("System32"),
        None => "/usr/bin".into(),
    };
    let [installed, bundle] =
        ["AppData/Local/AnthropicClaude/app-1.0", "Claude.app/Contents/MacOS"]
            .map(|name| folder(&scratch, name));
    for start in [scratch.path(), root, &system, &installed, &bundle] {
        let mut child = child_in(&scratch, start);
        child.open(Era::Legacy);
        assert_eq!(text(&run(&mut child, "write")), "ran");
        bridge.set_workspaces([folder(&scratch, "shed")]).unwrap();
        assert_eq!(text(&run(&mut child, "write")), "ran");
    }
}

#[test]
fn a_client_outside_any_project_keeps_its_folder_when_windows_reopen_in_another_order() {
    for has_seen_both in [false, true] {
        let scratch = Scratch::new();
        let first = window_on(&scratch, "default", "boat");
        let mut child = child_in(&scratch, scratch.path());
        child.open(Era::Legacy);
        assert_eq!(text(&run(&mut child, "write")), "boat");
        let second = window_on(&scratch, "2", "garden");
        if has_seen_both {
            assert_eq!(text(&run(&mut child, "write")), "boat");
        }

        drop((first, second));
        let _first = window_on(&scratch, "default", "garden");
        if has_seen_both {
            assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
        }
        let _second = window_on(&scratch, "2", "boat");
        eventually("the child offers the choice", || {
            let reply = run(&mut child, "write");
            assert_eq!(delivery(&reply), Some("not_sent"), "{reply}");
            text(&reply).contains("Open instances")
        });
        child.ask(call(1, "gangway_connect", json!({"instance": "2"})));
        assert_eq!(text(&run(&mut child, "write")), "boat");
    }
}

#[test]
fn a_call_that_waited_for_the_app_counts_as_work_in_the_folder_that_came_up() {
    let scratch = Scratch::new();
    let first = window_on(&scratch, "default", "garden");
    let mut connect = scratch.gangway(&["connect", "lab", "--wait", "30"]);
    let mut child = Process::start(connect.current_dir(scratch.path()).env("GANGWAY_LOG", "info"));
    child.open(Era::Legacy);
    assert_eq!(text(&run(&mut child, "write")), "garden");
    first.close();
    child.await_stderr("lost the link");
    child.send(call(1, "write", json!({})));
    child.ask(request(2, "ping", json!({})));
    let second = window_on(&scratch, "default", "boat");
    assert_eq!(text(&child.reply_to(1)), "boat");

    let _other = window_on(&scratch, "2", "boat");
    second.set_workspaces([folder(&scratch, "garden")]).unwrap();
    assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
}

#[test]
fn a_pick_among_windows_replaces_the_folders_that_the_client_last_worked_in() {
    let scratch = Scratch::new();
    let first = window(&scratch, "first", |app| app.workspace(folder(&scratch, "boat")));
    let mut child = child_in(&scratch, scratch.path());
    child.open(Era::Legacy);
    assert_eq!(text(&run(&mut child, "write")), "first");
    first.set_workspaces([folder(&scratch, "garden")]).unwrap();
    let _second = window(&scratch, "second", |app| app.instance("2"));
    child.ask(call(1, "gangway_connect", json!({"instance": "default"})));
    assert_eq!(text(&run(&mut child, "write")), "first");
}

#[test]
fn a_client_outside_any_project_follows_the_only_window_through_a_restart() {
    let scratch = Scratch::new();
    let mut child = child_in(&scratch, scratch.path());
    for project in ["boat", "garden"] {
        let app = window_on(&scratch, "default", project);
        if project == "boat" {
            child.open(Era::Legacy);
        }
        eventually("the child has connected", || !app.status().connections.is_empty());
        assert_eq!(text(&run(&mut child, "write")), project);
    }
}

#[test]
fn a_project_that_resembles_an_install_folder_reaches_no_other_window() {
    let scratch = Scratch::new();
    let _bridge = window(&scratch, "ran", |builder| builder.workspace(folder(&scratch, "boat")));
    let projects =
        ["browser", "ide/bin", "org.kde.foo.app/contents/ui", "src/extensions/plugins/mcp"]
            .map(|name| folder(&scratch, name));
    for marker in ["browser/resources.pak", "ide/product-info.json"] {
        std::fs::write(scratch.path().join(marker), "").unwrap();
    }
    for project in projects {
        let mut child = child_in(&scratch, &project);
        child.open(Era::Legacy);
        assert_fails(&run(&mut child, "write"), "not_sent", "no single instance");
    }
}

#[test]
fn claude_desktop_takes_the_only_window_from_any_folder() {
    let scratch = Scratch::new();
    let [boat, shed, downloads] = ["boat", "shed", "Downloads"].map(|name| folder(&scratch, name));
    let bridge = window(&scratch, "ran", |builder| builder.workspace(&boat));
    let start = |folder: &PathBuf, flags: &[&str]| {
        Process::start(scratch.gangway(&["connect", "lab"]).args(flags).current_dir(folder))
    };
    let write = || request_as("claude-ai", "tools/call", json!({"name": "write"}));
    for folder in [&downloads, &boat] {
        bridge.set_workspaces([&boat]).unwrap();
        assert_eq!(text(&start(folder, &[]).ask(write())), "ran");
        let mut child = start(folder, &[]);
        open_as(&mut child, "claude-ai", json!({}));
        assert_eq!(text(&run(&mut child, "write")), "ran");
        bridge.set_workspaces([&shed]).unwrap();
        assert_eq!(text(&run(&mut child, "write")), "ran");
    }
    let mut fixed = start(&downloads, &["--workspace", "."]);
    assert_fails(&fixed.ask(write()), "not_sent", "no single instance");
    let _second = window(&scratch, "second", |builder| builder.instance("b").workspace(&boat));
    assert_fails(&start(&downloads, &[]).ask(write()), "not_sent", "no single instance");
}

#[test]
fn a_client_outside_any_project_can_pick_again_when_its_picked_folder_closes() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| folder(&scratch, name));
    let bridge = window(&scratch, "ran", |builder| builder.workspace(&boat));
    let mut child = child_in(&scratch, scratch.path());
    child.open(Era::Legacy);
    let pick = || call(1, "gangway_connect", json!({"instance": "default"}));
    child.ask(pick());
    assert_eq!(text(&run(&mut child, "write")), "ran");

    bridge.set_workspaces([&shed]).unwrap();
    assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
    child.method("notifications/tools/list_changed");
    let tools = child.ask(request(2, "tools/list", json!({})));
    assert_eq!(names(&tools, "tools")[0], "gangway_connect");
    assert_fails(&run(&mut child, "write"), "not_sent", "Open instances");
    child.ask(pick());
    assert_eq!(text(&run(&mut child, "write")), "ran");
}

#[test]
fn the_workspace_flag_chooses_among_windows() {
    let scratch = Scratch::new();
    let _windows = ["boat", "shed"]
        .map(|it| window(&scratch, it, |app| app.instance(it).workspace(folder(&scratch, it))));
    for name in ["boat", "shed"] {
        let mut child =
            Process::start(&mut scratch.gangway(&["connect", "lab", "--workspace", name]));
        child.open(Era::Legacy);
        assert_eq!(text(&run(&mut child, "write")), name);
    }
    assert_fails(&run(&mut scratch.connect(&[]), "write"), "not_sent", "--workspace");
}

#[test]
fn doctor_starts_an_entry_where_its_client_would() {
    let scratch = Scratch::new();
    let lab = |it| {
        scratch.lab(&["--instance", it, "--workspace", folder(&scratch, it).to_str().unwrap()])
    };
    let entries = || {
        let report = finish(&mut scratch.gangway(&["doctor", "lab", "--json"])).json();
        let checks = report["checks"].as_array().unwrap().iter();
        let status = |it: &serde_json::Value| format!("{} {}", it["client"], it["status"]);
        let mut found: Vec<_> = checks.filter(|it| it["check"] == "entry").map(status).collect();
        found.sort();
        found.join(", ").replace('"', "")
    };
    let _boat = lab("boat");
    finish(&mut scratch.gangway(&["install", "lab", "--client", "cursor,claude-code"])).exits(0);
    assert_eq!(entries(), "claude-code ok, cursor ok");
    let _shed = lab("shed");
    assert_eq!(entries(), "claude-code ok, cursor warn");
}

#[test]
fn doctor_only_warns_of_external_access_that_is_off() {
    let scratch = Scratch::new();
    let _bridge = window(&scratch, "ran", |builder| builder.external_access(false));
    let ran = finish(&mut scratch.gangway(&["doctor", "lab"])).exits(0);
    assert!(ran.out.contains("external access off"), "{ran:?}");
}

#[test]
fn a_client_follows_its_folder_to_another_window() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| folder(&scratch, name));
    let first = window(&scratch, "first", |builder| builder.instance("a").workspace(&boat));
    let second = window(&scratch, "second", |builder| builder.instance("b").workspace(&shed));
    let mut child = child_in(&scratch, &boat);
    child.open(Era::Legacy);
    assert_eq!(text(&run(&mut child, "write")), "first");
    first.set_workspaces([folder(&scratch, "attic")]).unwrap();
    assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
    second.set_workspaces([scratch.path()]).unwrap();
    assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
    second.set_workspaces([&shed, &boat]).unwrap();
    assert_eq!(text(&run(&mut child, "write")), "second");
}

#[test]
fn a_client_that_names_its_instance_stays_while_one_of_its_folders_is_open() {
    let scratch = Scratch::new();
    let [boat, shed, attic] = ["boat", "shed", "attic"].map(|name| folder(&scratch, name));
    let bridge = window(&scratch, "ran", |builder| builder.workspace(&boat).workspace(&shed));
    let mut child = scratch.connect(&["--instance", "default", "--workspace", "elsewhere"]);
    child.open(Era::Legacy);
    bridge.set_workspaces([&boat]).unwrap();
    assert_eq!(text(&run(&mut child, "write")), "ran");
    bridge.set_workspaces([&attic]).unwrap();
    assert_eq!(delivery(&run(&mut child, "write")), Some("not_sent"));
}

#[test]
fn closing_a_folder_withdraws_its_prompts() {
    let scratch = Scratch::new();
    let (boat, (sender, prompts)) = (folder(&scratch, "boat"), std::sync::mpsc::channel());
    let bridge = window(&scratch, "ran", |builder| {
        builder.workspace(&boat).approver(move |request| {
            sender.send(request).unwrap();
            std::future::pending()
        })
    });
    let mut child = child_in(&scratch, &boat);
    child.open(Era::Legacy);
    child.send(call(1, "write", json!({})));
    let prompt = prompts.recv_timeout(gangway_tests::DEADLINE).unwrap();
    bridge.set_workspaces([folder(&scratch, "shed")]).unwrap();
    assert_fails(&child.reply_to(1), "not_sent", "not open");
    bridge.wait(prompt.withdrawn());
    assert_eq!(prompt.withdrawal(), Some(gangway_bridge::Withdrawal::WorkspaceClosed));
}
