//! `install --skill`. `tests/clients/skill.mjs` gives the skill to a validator and to real clients.

use std::fs;
use std::path::PathBuf;

use gangway_tests::Scratch;
use serde_json::{Value, json};

#[cfg(unix)]
use crate::{finish, gangway};
use crate::{run, write};

fn shared(scratch: &Scratch, name: &str) -> PathBuf {
    scratch.path().join(".agents").join("skills").join(name).join("SKILL.md")
}

/// Runs a command, and returns the action that it reports for each skill.
fn actions(scratch: &Scratch, line: &str) -> Value {
    let report = run(scratch, &format!("{line} --json")).exits(0).json();
    report["skills"].as_array().into_iter().flatten().map(|it| it["action"].clone()).collect()
}

#[test]
fn each_folder_of_the_found_clients_gets_one_skill() {
    let scratch = Scratch::new();
    for folder in [".claude", ".codex", ".gemini", ".lmstudio"] {
        fs::create_dir(scratch.path().join(folder)).unwrap();
    }
    let (_app, skill) = (scratch.lab(&[]), shared(&scratch, "lab"));
    assert_eq!(actions(&scratch, "install lab"), json!([]));
    assert_eq!(actions(&scratch, "install lab --refresh --skill"), json!([]));
    assert_eq!(actions(&scratch, "install lab --skill --dry-run"), json!(["add", "add"]));
    assert!(!scratch.path().join(".agents").exists());

    assert_eq!(actions(&scratch, "install lab --skill"), json!(["add", "add"]));
    assert!(fs::read_to_string(&skill).unwrap().contains("\n# Lab\n"));
    assert!(scratch.path().join(".claude/skills/lab/SKILL.md").exists());
    assert_eq!(actions(&scratch, "install lab --skill"), json!(["none", "none"]));

    let ran = run(&scratch, "uninstall lab --client codex").exits(0);
    assert!(ran.err.contains("Gemini CLI reads it too") && skill.exists(), "{ran:?}");
    assert_eq!(actions(&scratch, "uninstall lab"), json!(["remove", "remove"]));
    assert!(!skill.parent().unwrap().exists());
}

#[cfg(unix)]
#[test]
fn the_command_in_a_skill_reaches_the_instance_and_the_home_of_its_entry() {
    let scratch = Scratch::new();
    let home = scratch.path().join("it's $here");
    let [_a, b] = ["a", "b"].map(|instance| {
        let mut lab = scratch.command(scratch.binary("lab"));
        lab.args(["--instance", instance, "--journal"]).arg(scratch.journal_path());
        gangway_tests::App::start(lab.env("GANGWAY_HOME", &home))
    });
    for flags in ["--name Lab_b --instance b --wait 1", "--name Lab_b --skill", "--refresh"] {
        let mut command = gangway(&scratch, &format!("install lab --client codex {flags}"));
        finish(command.env("GANGWAY_HOME", &home)).exits(0);
    }
    let skill = fs::read_to_string(shared(&scratch, "lab-b")).unwrap();
    let call = skill.lines().find_map(|line| line.strip_suffix("TOOL KEY=VALUE")).unwrap();
    let ran = finish(scratch.command("sh").args(["-c", &format!("{call} echo text=hi")]));
    assert_eq!(ran.exits(0).out, "hi\n");
    assert_eq!(scratch.calls("echo")[0]["app"], b.pid());
}

#[test]
fn a_refresh_updates_a_skill_until_the_user_edits_it() {
    let scratch = Scratch::new();
    let skill = shared(&scratch, "lab");
    run(&scratch, "install lab --skill --client codex --instance a").exits(0);
    fs::remove_file(scratch.path().join(".codex/config.toml")).unwrap();
    let _app = scratch.lab(&["--instance", "a"]);
    assert_eq!(actions(&scratch, "install lab --refresh"), json!(["update"]));
    let text = fs::read_to_string(&skill).unwrap();
    assert!(text.contains("# Lab\n") && text.contains(" call lab --instance a TOOL"), "{text}");

    let edited = text.replace("Find a tool", "Ask me first");
    fs::write(&skill, &edited).unwrap();
    for line in ["install lab --refresh --instance b", "install lab --skill", "uninstall lab"] {
        assert!(run(&scratch, line).exits(0).err.contains("it has been edited"), "{line}");
        assert_eq!(fs::read_to_string(&skill).unwrap(), edited);
    }
}

#[test]
fn a_skill_of_someone_else_is_left_alone() {
    let scratch = Scratch::new();
    write(&scratch, ".agents/skills/lab/SKILL.md", "---\nname: lab\n---\n");
    run(&scratch, "install my_lab --skill --client codex").exits(0);
    for app in ["lab", "my-lab"] {
        let before = fs::read(shared(&scratch, app)).unwrap();
        let ran = run(&scratch, &format!("install {app} --skill --client codex")).exits(1);
        assert!(ran.err.contains("another skill has this name"), "{ran:?}");
        assert_eq!(actions(&scratch, &format!("install {app} --refresh")), json!([]));
        assert_eq!(actions(&scratch, &format!("uninstall {app}")), json!([]));
        assert_eq!(fs::read(shared(&scratch, app)).unwrap(), before);
    }
    let note = write(&scratch, ".agents/skills/my-lab/notes.md", "mine");
    assert_eq!(actions(&scratch, "uninstall my_lab"), json!(["remove"]));
    assert!(note.exists());
}

#[test]
fn the_rule_for_a_sandbox_is_printed_and_not_written() {
    let scratch = Scratch::new();
    let install = || run(&scratch, "install lab --skill --client codex,claude-code").exits(0).out;
    let out = install();
    assert!(out.contains(r#"["tools", "call"], "lab"], decision = "allow")"#), "{out}");
    assert!(!out.contains("excludedCommands") && !scratch.path().join(".codex/rules").exists());

    let settings = r#"{"sandbox": {"enabled": true}}"#;
    let path = write(&scratch, ".claude/settings.json", settings);
    assert!(install().contains("excludedCommands"));
    assert_eq!(fs::read_to_string(path).unwrap(), settings);
}

#[test]
fn no_skill_holds_a_secret_or_a_command_for_another_machine() {
    let scratch = Scratch::new();
    let line = "install lab --skill --client codex --dry-run --url http://127.0.0.1:1/mcp";
    let ran = run(&scratch, &format!("{line} --header Key:hush")).exits(1);
    assert!(ran.err.contains("may be a secret"), "{ran:?}");
    run(&scratch, &format!("{line} --bearer-env TOKEN")).exits(0);
    run(&scratch, "install lab --skill --via gangway").exits(2);
    run(&scratch, "install lab --skill --config mcp.json").exits(2);
}
