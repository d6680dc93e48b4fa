//! An app that is open more than once.

use std::path::PathBuf;

use gangway_tests::wire::{Era, assert_fails, call, names, request, text};
use gangway_tests::{App, Process, Scratch};
use serde_json::{Value, json};

fn folder(scratch: &Scratch, name: &str) -> PathBuf {
    let path = scratch.path().join(name);
    std::fs::create_dir_all(&path).unwrap();
    path
}

fn open(scratch: &Scratch, instance: &str, workspace: &str) -> App {
    scratch.lab(&[
        "--instance",
        instance,
        "--workspace",
        folder(scratch, workspace).to_str().unwrap(),
    ])
}

fn child_in(scratch: &Scratch, cwd: &str, flags: &[&str]) -> Process {
    let mut command = scratch.gangway(&["connect", "lab", "--wait", "0"]);
    let mut child = Process::start(command.args(flags).current_dir(folder(scratch, cwd)));
    child.open(Era::Legacy);
    child
}

fn whoami(child: &mut Process) -> Value {
    child.ask(call("who", "whoami", json!({})))
}

#[track_caller]
fn assert_reaches(child: &mut Process, instance: &str) {
    let reply = whoami(child);
    assert!(text(&reply).starts_with(&format!("{instance} ")), "{reply}");
}

#[test]
fn the_flag_wins_and_then_the_closest_workspace() {
    let scratch = Scratch::new();
    let _apps = [open(&scratch, "outer", "p"), open(&scratch, "inner", "p/sub")];
    assert_reaches(&mut child_in(&scratch, "p/sub/src", &[]), "inner");
    assert_reaches(&mut child_in(&scratch, "p/subway", &[]), "outer");
    let mut fixed = child_in(&scratch, "p/sub", &["--instance", "OUTER"]);
    assert_reaches(&mut fixed, "outer");
    assert_fails(
        &fixed.ask(call(1, "gangway_connect", json!({"instance": "inner"}))),
        "not_sent",
        "fixes the instance",
    );
}

#[cfg(unix)]
#[test]
fn a_workspace_matches_through_a_symbolic_link() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(folder(&scratch, "real"), scratch.path().join("link")).unwrap();
    let _apps = [open(&scratch, "a", "link"), open(&scratch, "b", "other")];
    assert_reaches(&mut child_in(&scratch, "real", &[]), "a");
}

#[test]
fn a_child_stays_with_its_instance_and_its_workspace() {
    let scratch = Scratch::new();
    let mut mine = open(&scratch, "a", "p/sub");
    let other = open(&scratch, "b", "p");
    let mut child = child_in(&scratch, "p/sub", &[]);
    assert_reaches(&mut child, "a");
    mine.quit();
    assert_fails(
        &whoami(&mut child),
        "not_sent",
        r#"its instance "a" is closed, while another is"#,
    );
    let mut same_name = open(&scratch, "a", "elsewhere");
    assert_fails(&whoami(&mut child), "not_sent", "has another workspace now");
    assert_eq!((scratch.connections(other.pid()), scratch.connections(same_name.pid())), (0, 0));
    same_name.kill();
    let _back = open(&scratch, "a", "p/sub");
    assert_reaches(&mut child, "a");
}

#[test]
fn with_no_clear_choice_the_child_lists_them_and_the_tool_picks() {
    let scratch = Scratch::new();
    let (mut a, _b) = (scratch.lab(&["--instance", "a"]), scratch.lab(&["--instance", "b"]));
    child_in(&scratch, "q", &["--instance", "b"]).finish();
    let mut child = child_in(&scratch, "q", &[]);
    let tools = |child: &mut Process| child.ask(request("list", "tools/list", json!({})));
    assert_eq!(names(&tools(&mut child), "tools")[..2], ["gangway_connect", "echo"]);
    assert_fails(&whoami(&mut child), "not_sent", r#"Open instances: "a", "b""#);
    let pick = |child: &mut Process, name| {
        child.ask(call("pick", "gangway_connect", json!({"instance": name})))
    };

    assert!(text(&pick(&mut child, "a")).starts_with(r#"Connected to Lab, instance "a""#));
    child.method("notifications/tools/list_changed");
    assert_eq!(names(&tools(&mut child), "tools")[0], "echo");
    assert_fails(&pick(&mut child, "nobody"), "not_sent", "is closed, while others are running");
    assert_fails(&pick(&mut child, "../a"), "not_sent", "not a valid name");
    assert_reaches(&mut child, "a");

    a.kill();
    let refusal = whoami(&mut child);
    assert_fails(&refusal, "not_sent", r#"its instance "a" is closed, while another is running"#);
    assert_fails(&refusal, "not_sent", r#"Open instances: "b". To use one, call"#);
    assert!(!text(&refusal).contains("not running"), "{refusal}");
    pick(&mut child, "b");
    assert_reaches(&mut child, "b");
    child.send(call("slow", "hang", json!({})));
    assert_fails(&pick(&mut child, "a"), "not_sent", "Calls are in flight");
}

#[test]
fn a_lone_instance_of_another_project_is_not_chosen() {
    let scratch = Scratch::new();
    let app = open(&scratch, "a", "p");
    assert_fails(&whoami(&mut child_in(&scratch, "q", &[])), "not_sent", "no single instance");
    assert_eq!(scratch.connections(app.pid()), 0);
}

#[test]
fn the_catalog_never_shows_another_instances_resources() {
    let scratch = Scratch::new();
    let mut app = open(&scratch, "a", "p");
    child_in(&scratch, "p", &[]).finish();
    app.quit();
    let cases: [(_, &[&str], &[&str]); 4] = [
        ("p", &[], &["a"]),
        ("q", &["--instance", "a"], &["a"]),
        ("q", &[], &[]),
        ("p", &["--instance", "b"], &[]),
    ];
    for (cwd, flags, expected) in cases {
        let mut child = child_in(&scratch, cwd, flags);
        assert_eq!(
            names(&child.ask(request(1, "resources/list", json!({}))), "resources"),
            expected
        );
        assert_eq!(names(&child.ask(request(2, "tools/list", json!({}))), "tools")[0], "echo");
    }
}

#[test]
fn an_instance_with_no_record_is_not_passed_over_for_an_outer_one() {
    let scratch = Scratch::new();
    let outer = open(&scratch, "outer", "p");
    let inner = folder(&scratch, "p/sub");
    let _off = gangway_tests::TestBridge::with(&scratch, |b| {
        b.instance("inner").workspace(inner).external_access(false)
    });
    assert_fails(&whoami(&mut child_in(&scratch, "p/sub", &[])), "not_sent", "no single instance");
    assert_eq!(scratch.connections(outer.pid()), 0);
    assert_reaches(&mut child_in(&scratch, "p", &[]), "outer");
}

#[test]
fn a_pick_that_connects_and_then_fails_leaves_the_child_where_it_was() {
    let scratch = Scratch::new();
    let _a = scratch.lab(&["--instance", "a"]);
    let mut child = child_in(&scratch, "q", &[]);
    let _b = scratch.lab(&["--instance", "b", "--broken"]);
    assert_fails(
        &child.ask(call(1, "gangway_connect", json!({"instance": "b"}))),
        "not_sent",
        "then fails",
    );
    assert_reaches(&mut child, "a");
}

#[test]
fn a_client_outside_any_project_stays_with_the_folder_that_it_picked() {
    for is_connected_before in [false, true] {
        let scratch = Scratch::new();
        let pick = |name| call("pick", "gangway_connect", json!({"instance": name}));
        let mut boat = open(&scratch, "a", "boat");
        let early = is_connected_before.then(|| {
            let mut child = child_in(&scratch, "", &[]);
            assert_reaches(&mut child, "a");
            child
        });
        let mut garden = open(&scratch, "b", "garden");
        let mut child = early.unwrap_or_else(|| child_in(&scratch, "", &[]));
        assert!(text(&child.ask(pick("a"))).starts_with("Connected"));
        assert_reaches(&mut child, "a");

        boat.quit();
        garden.quit();
        let swapped = [open(&scratch, "a", "garden"), open(&scratch, "b", "boat")];
        let refusal = whoami(&mut child);
        assert_fails(&refusal, "not_sent", "has another workspace now");
        assert_fails(&refusal, "not_sent", "call the gangway_connect tool");
        assert_eq!(scratch.connections(swapped[0].pid()), 0);
        child.ask(pick("b"));
        assert_reaches(&mut child, "b");
    }
}

#[test]
fn the_flag_holds_outside_any_project_whatever_the_instance_opens() {
    let scratch = Scratch::new();
    let mut boat = open(&scratch, "a", "boat");
    let mut child = child_in(&scratch, "", &["--instance", "a"]);
    child.ask(call("pick", "gangway_connect", json!({"instance": "a"})));
    assert_reaches(&mut child, "a");
    boat.quit();
    let _garden = open(&scratch, "a", "garden");
    assert_reaches(&mut child, "a");
}

#[test]
fn a_refusal_names_the_switch_if_windows_have_external_access_off() {
    let scratch = Scratch::new();
    let _off = ["boat", "garden"].map(|name| {
        gangway_tests::TestBridge::with(&scratch, |builder| {
            builder.instance(name).workspace(folder(&scratch, name)).external_access(false)
        })
    });
    let refusal = whoami(&mut child_in(&scratch, "boat", &[]));
    assert_fails(&refusal, "not_sent", "external access may be off; switch that on");
}
