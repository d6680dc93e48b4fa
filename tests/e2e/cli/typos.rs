//! A typing mistake is named, and its remedy works as it is printed.

use std::fs;

use gangway_tests::{Scratch, binary};
use serde_json::json;

use crate::{finish, gangway, read, run, write};

#[test]
fn a_name_near_that_of_an_app_is_installed_with_a_warning() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    assert!(!run(&scratch, "doctor labb").exits(1).out.contains("gangway install labb"));
    // `--config` makes a folder for the wrong name, which must not pass for an app that has run.
    for flags in ["--dry-run", "--config c.json", "--client cursor"] {
        let out = run(&scratch, &format!("install labb {flags}")).exits(0).out;
        let (_, warning) = out.split_once("\n\nWARNING: ").expect(&out);
        assert!(warning.contains("Did you mean lab?"), "{out}");
        assert!(warning.contains("`gangway uninstall labb`") && !out.contains("Start it"), "{out}");
    }
    for (line, code) in [("doctor labb", 1), ("doctor", 0)] {
        let out = run(&scratch, line).exits(code).out;
        assert!(out.contains("Did you mean lab?") && !out.contains("--refresh"), "{out}");
    }
    assert!(!run(&scratch, "uninstall labb").exits(0).out.contains("WARNING"));
    for file in ["c.json", ".cursor/mcp.json"] {
        assert!(read(&scratch.path().join(file))["mcpServers"]["labb"].is_null());
    }
}

#[test]
fn a_name_that_is_unlike_any_or_has_run_is_not_doubted() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let out = run(&scratch, "install notes --client cursor").exits(0).out;
    assert!(out.contains("not known yet") && !out.contains("WARNING"), "{out}");
    assert!(!run(&scratch, "install lab --client cursor").exits(0).out.contains("WARNING"));
}

#[test]
fn a_mistyped_entry_fails_until_the_named_word_is_changed() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    run(&scratch, "install lab --client cursor").exits(0);
    let path = scratch.path().join(".cursor/mcp.json");
    let sound = fs::read_to_string(&path).unwrap();
    for (right, wrong) in [("connect", "conect"), ("gangway", "gangwy")] {
        let mut config = read(&path);
        let entry = &mut config["mcpServers"]["lab"];
        let word = if right == "connect" { &mut entry["args"][0] } else { &mut entry["command"] };
        let (start, end) = word.as_str().unwrap().rsplit_once(right).unwrap();
        *word = format!("{start}{wrong}{end}").into();
        fs::write(&path, config.to_string()).unwrap();

        let doctor = run(&scratch, "doctor lab").exits(1).out;
        for said in [doctor, run(&scratch, "install lab").exits(1).err] {
            assert!(said.contains(&format!("change {wrong:?} to {right:?}")), "{said}");
            assert!(said.split_once(", but ").unwrap().1.contains("ect lab\""), "{said}");
        }
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(wrong, right)).unwrap();
        assert!(run(&scratch, "doctor lab").exits(0).out.contains("Warnings: 0"));
        fs::write(&path, &sound).unwrap();
    }
}

#[test]
fn another_servers_program_is_shown_without_its_arguments() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let entries = [
        json!({"command": "gateway", "args": ["connect", "lab", "s3cret"]}),
        json!({"command": "gateway --key s3cret"}),
    ];
    for entry in entries {
        write(&scratch, ".cursor/mcp.json", json!({"mcpServers": {"lab": entry}}).to_string());
        let doctor = run(&scratch, "doctor lab").exits(0).out;
        for said in [doctor, run(&scratch, "install lab").exits(1).err] {
            assert!(said.contains("but \"gateway …\"") && said.contains("--name"), "{said}");
            assert!(!said.contains("s3cret"), "{said}");
        }
    }
}

#[test]
fn the_full_path_is_given_only_where_a_remedy_needs_it() {
    let (scratch, program) = (Scratch::new(), binary("gangway"));
    let hint = |line: &str, path| {
        // Windows finds a program by the endings in PATHEXT, which a test's empty environment lacks.
        let out = finish(gangway(&scratch, line).env("PATH", path).env("PATHEXT", ".EXE")).out;
        let last = out.lines().last().unwrap().split_once("in place of the word gangway: ");
        last.map(|(_, typed)| typed.to_owned())
    };
    let lines = ["install lab --client cursor", "doctor lab"];
    for line in lines {
        assert_eq!(hint(line, program.parent().unwrap()), None);
        let typed = hint(line, scratch.path()).unwrap();
        let named = typed.trim_matches(['&', ' ', '\'', '"']);
        assert_eq!(fs::canonicalize(named).unwrap(), fs::canonicalize(&program).unwrap());
    }
    let _app = scratch.lab(&[]);
    for line in lines {
        assert_eq!(hint(line, scratch.path()), None);
    }
}
