//! Client entries and the copy in `bin/`, as the release's `install` left them.

use std::fs;

use gangway_tests::wire::Era;
use gangway_tests::{Process, Scratch, finish};
use serde_json::Value;

use crate::{assert_reaches, old_and_new, opened};

const CLIENTS: &str = "claude-desktop,claude-code,cursor,vscode,codex,gemini,windsurf,zed,opencode";

/// Runs `install` or `uninstall` for every client, and returns the report.
#[track_caller]
pub(crate) fn set_up(side: &Scratch, args: &[&str]) -> Value {
    finish(side.gangway(args).args(["lab", "--json", "--client", CLIENTS])).exits(0).json()
}

pub(crate) fn column<'a>(report: &'a Value, key: &str) -> Vec<&'a str> {
    report["clients"].as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

fn configs(report: &Value) -> Vec<String> {
    column(report, "config").into_iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn copy_is_from(side: &Scratch) -> bool {
    fs::read(side.copy()).unwrap() == fs::read(side.binary("gangway")).unwrap()
}

/// Starts a child as a client does from the entry in a report.
pub(crate) fn start_entry(scratch: &Scratch, report: &Value) -> Process {
    let entry = &report["entry"];
    let args = entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
    let mut command = scratch.command(entry["command"].as_str().unwrap());
    opened(Process::start(command.args(args)), Era::Legacy)
}

#[test]
fn install_replaces_the_old_copy_and_keeps_the_entries() {
    let (old, new) = old_and_new();
    let app = new.lab(&[]);
    let installed = set_up(&old, &["install"]);
    let written = configs(&installed);
    assert!(copy_is_from(&old));
    let mut old_child = start_entry(&old, &installed);
    assert_eq!(column(&set_up(&new, &["install", "--dry-run"]), "state"), ["outdated"; 9]);

    let upgraded = set_up(&new, &["install"]);
    assert_eq!(upgraded["copied"], true);
    assert_eq!(upgraded["entry"]["command"], installed["entry"]["command"]);
    assert!(copy_is_from(&new));
    assert_eq!(configs(&upgraded), written);
    assert_eq!(column(&set_up(&new, &["install", "--dry-run"]), "state"), ["installed"; 9]);
    assert_reaches(&mut old_child, Era::Legacy, &app);
    assert_reaches(&mut start_entry(&new, &installed), Era::Legacy, &app);

    let checks = finish(&mut new.gangway(&["doctor", "lab", "--json"])).exits(0).json();
    let works = |check: &&Value| check["check"] == "entry" && check["status"] == "ok";
    assert_eq!(checks["checks"].as_array().unwrap().iter().filter(works).count(), 9, "{checks}");
}

#[test]
fn an_old_install_keeps_the_new_copy_and_its_entries() {
    let (old, new) = old_and_new();
    let written = configs(&set_up(&new, &["install"]));
    let report = set_up(&old, &["install"]);
    assert_eq!(column(&report, "state"), ["installed"; 9]);
    assert_eq!(configs(&report), written);
    assert!(copy_is_from(&new));
}

#[test]
fn uninstall_removes_the_old_entries() {
    let (old, new) = old_and_new();
    set_up(&old, &["install"]);
    assert_eq!(column(&set_up(&new, &["uninstall"]), "action"), ["remove"; 9]);
    assert_eq!(column(&set_up(&old, &["install", "--dry-run"]), "state"), ["absent"; 9]);
}
