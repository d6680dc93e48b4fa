//! Which clients `install` changes, and that the entry works.

use std::fs;

use gangway_tests::wire::{self, Era};
use gangway_tests::{App, Process, Scratch, binary};
use serde_json::{Value, json};

use crate::{clients, copy, finish, gangway, run, write};

fn client<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["clients"].as_array().unwrap().iter().find(|row| row["client"] == name).unwrap()
}

#[test]
fn only_detected_clients_change_and_a_broken_one_stops_no_other() {
    let scratch = Scratch::new();
    write(&scratch, ".cursor/mcp.json", "{");
    write(&scratch, ".codex/history", "");
    let report = run(&scratch, "install lab --json").exits(1).json();
    assert_eq!(client(&report, "cursor")["state"], "broken");
    assert_eq!(client(&report, "codex")["action"], "add");
    assert_eq!(client(&report, "gemini")["detected"], false);
    assert!(!scratch.path().join(".gemini").exists());

    let state = || run(&scratch, "install lab --dry-run --json").json();
    assert_eq!(client(&state(), "codex")["state"], "installed");
    fs::remove_file(copy(&scratch)).unwrap();
    assert_eq!(client(&state(), "codex")["state"], "outdated");
}

#[test]
fn a_dry_run_shows_the_diff_and_writes_nothing() {
    let (scratch, text) = (Scratch::new(), "key = 'secret'\n");
    let path = write(&scratch, ".codex/config.toml", text);
    let out = run(&scratch, "install lab --dry-run").exits(0).out;
    assert!(out.contains("@@ -1,0 +2,4 @@\n+\n+[mcp_servers.lab]\n"), "{out}");
    assert!(!out.contains("secret") && !scratch.home().exists());
    assert_eq!(fs::read_to_string(path).unwrap(), text);
}

#[test]
fn any_other_client_gets_the_entry_to_paste() {
    let scratch = Scratch::new();
    for line in ["install lab", "install lab --client newcomer"] {
        let out = run(&scratch, line).exits(0).out;
        let snippet = &out[out.find('{').unwrap()..=out.rfind('}').unwrap()];
        let snippet: Value = serde_json::from_str(snippet).unwrap();
        assert_eq!(snippet["mcpServers"]["lab"]["command"], json!(copy(&scratch)));
    }
}

#[test]
fn every_dialect_holds_an_awkward_path_and_starts() {
    let scratch = Scratch::new();
    let name = if cfg!(windows) { "it's a hömé" } else { "it's a \"hömé\" \\n\t" };
    let home = scratch.path().join(name);
    let _app = App::start(scratch.command(binary("lab")).env("GANGWAY_HOME", &home));
    let run =
        |line: &str| finish(gangway(&scratch, line).env("GANGWAY_HOME", &home)).exits(0).json();
    let report = run(&format!("install lab --json --client {}", clients::all()));
    let config = fs::read(client(&report, "opencode")["config"].as_str().unwrap()).unwrap();
    let config: Value = serde_json::from_slice(&config).unwrap();
    let command = json!([report["entry"]["command"], "connect", "lab"]);
    let entry = json!({"type": "local", "command": command, "environment": {"GANGWAY_HOME": home}});
    assert_eq!(config["mcp"]["lab"], entry);

    let checks = run("doctor lab --json")["checks"].take();
    let works = |check: &&Value| check["check"] == "entry" && check["status"] == "ok";
    let working = checks.as_array().unwrap().iter().filter(works).count();
    assert_eq!(working, clients::all().split(',').count(), "{checks}");
    let report = run("uninstall lab --json");
    assert!(
        clients::all().split(',').all(|name| client(&report, name)["action"] == "remove"),
        "{report}"
    );
}

#[test]
fn the_catalog_is_filled_for_both_eras() {
    let scratch = Scratch::new();
    assert_eq!(run(&scratch, "install lab --json").json()["catalog"], false);
    let mut app = scratch.lab(&[]);
    assert_eq!(run(&scratch, "install lab --json").json()["catalog"], true);
    app.quit();
    for era in Era::BOTH {
        let mut child = Process::start(scratch.command(copy(&scratch)).args(["connect", "lab"]));
        assert!(child.open(era).get("error").is_none());
        let list = child.ask(era.request(1, "tools/list", json!({})));
        assert!(wire::names(&list, "tools").contains(&"echo"), "{list}");
    }
}

#[test]
fn the_copy_is_replaced_while_a_child_runs() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let install = || run(&scratch, "install lab --json").exits(0).json()["copied"].take();
    assert_eq!([install(), install()], [true, false]);
    // Make the copy another build of the same version. A subprocess writes the file, since a
    // descriptor of ours could leak into another test's fork and make the file busy.
    let other =
        write(&scratch, "gangway.exe", [fs::read(copy(&scratch)).unwrap(), vec![0]].concat());
    if cfg!(unix) {
        let mut cp = scratch.command("cp");
        assert!(cp.arg(other).arg(copy(&scratch)).status().unwrap().success());
    } else {
        fs::copy(other, copy(&scratch)).unwrap();
    }
    let mut child = Process::start(scratch.command(copy(&scratch)).args(["connect", "lab"]));
    child.open(Era::Legacy);
    assert_eq!(install(), true);
    assert!(fs::read(copy(&scratch)).unwrap() == fs::read(binary("gangway")).unwrap());
    assert_eq!(wire::text(&child.ask(wire::call(1, "echo", json!({"text": "on"})))), "on");
}

#[cfg(unix)]
#[test]
fn the_copy_is_never_replaced_by_an_older_version() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.home().join("bin")).unwrap();
    let prerelease = concat!(env!("CARGO_PKG_VERSION"), "-rc.1");
    for (version, is_replaced) in [("999.0.0", false), (prerelease, true), ("junk", true)] {
        let script =
            format!("printf '#!/bin/sh\\necho gangway {version}' >\"$0\"; chmod +x \"$0\"");
        let mut shell = scratch.command("sh");
        assert!(shell.args(["-c", &script]).arg(copy(&scratch)).status().unwrap().success());
        assert_eq!(run(&scratch, "install lab --json").json()["copied"], is_replaced);
        assert_eq!(fs::read(copy(&scratch)).unwrap().starts_with(b"#!"), !is_replaced);
    }
}

#[test]
fn installs_at_the_same_time_lose_no_entry() {
    let scratch = &Scratch::new();
    std::thread::scope(|scope| {
        for app in 0..4 {
            scope
                .spawn(move || run(scratch, &format!("install app{app} --config c.json")).exits(0));
        }
    });
    let config = fs::read(scratch.path().join("c.json")).unwrap();
    let config: Value = serde_json::from_slice(&config).unwrap();
    assert_eq!(config["mcpServers"].as_object().unwrap().len(), 4);
}

#[test]
fn a_clients_own_file_gets_its_own_key() {
    let scratch = Scratch::new();
    let report = run(&scratch, "install lab --dry-run --json").json();
    for name in clients::all().split(',') {
        let path = client(&report, name)["config"].as_str().unwrap();
        let ran = finish(gangway(&scratch, "install lab --dry-run --json --config").arg(path));
        assert_eq!(ran.json()["clients"][0]["client"], name);
    }
}

#[test]
fn a_file_whose_servers_are_not_for_mcp_is_not_taken_for_vs_codes() {
    let scratch = Scratch::new();
    for content in [r#"{"servers":{"prod":{"host":"a"}}}"#, r#"{"servers":["a"]}"#] {
        let path = write(&scratch, "hosts.json", content);
        let ran = run(&scratch, "install lab --config hosts.json").exits(1);
        assert!(ran.err.contains("does not show the form"), "{}", ran.err);
        assert!(!ran.out.contains("not known yet"), "{}", ran.out);
        assert_eq!(fs::read_to_string(path).unwrap(), content);
    }
}

#[test]
fn an_entry_that_goes_through_another_command_needs_no_catalog_here() {
    let scratch = Scratch::new();
    finish(gangway(&scratch, "install lab --client cursor --via").arg("env gangway")).exits(0);
    assert!(!run(&scratch, "install lab --refresh").exits(0).out.contains("not known yet"));
    assert!(run(&scratch, "install lab --client codex").exits(0).out.contains("not known yet"));
    let ran = run(&scratch, "uninstall lab --client cursor --purge").exits(0);
    assert!(ran.out.contains("another client stays"), "{}", ran.out);
}

#[test]
fn a_slip_is_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    let cases = [
        ("--client claude", "did you mean claude-desktop or claude-code"),
        ("--client vs-code --config c.json", "did you mean vscode"),
        ("--client cursr", "did you mean cursor"),
        ("--client claud-code", "did you mean claude-code"),
        ("--client newcomer --config c.json", "not known"),
        ("--client codex --config c.json", "does not read a file of this format"),
        ("--config c.yaml", "JSON or TOML"),
    ];
    for (flags, words) in cases {
        assert!(run(&scratch, &format!("install lab {flags}")).exits(2).err.contains(words));
    }
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[test]
fn a_twin_and_a_disabled_entry_are_warned_of() {
    let scratch = Scratch::new();
    let entry = json!({"command": "gangway", "args": ["connect", "lab"], "disabled": true});
    let config = json!({"mcpServers": {"Lab": entry, "lab": entry}});
    write(&scratch, "c.json", config.to_string());
    let err = run(&scratch, "install lab --config c.json").exits(0).err;
    assert!(err.contains("\"Lab\" connects to lab too") && err.contains("disabled"), "{err}");
}
