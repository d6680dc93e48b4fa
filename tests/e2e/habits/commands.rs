//! What `doctor`, `tools`, `call` and `install` make of a server's habits.

use clap::ValueEnum;
use gangway_tests::wire::request;
use gangway_tests::{Process, Ran, Scratch, finish};
use serde_json::json;

use crate::habit::Habit;
use crate::{OBSERVE, saved_tools, serve};

fn run(scratch: &Scratch, args: &[&str]) -> Ran {
    finish(scratch.gangway(args).stdin(std::process::Stdio::null()))
}

/// Each finding of `doctor` about the running app that is not `ok`, with its remedy.
fn findings(scratch: &Scratch) -> Vec<String> {
    let report = run(scratch, &["doctor", "lab", "--json"]).json();
    let checks = report["checks"].as_array().unwrap().iter();
    let found = checks.filter(|check| check["status"] != "ok" && check["instance"].is_string());
    found.map(ToString::to_string).collect()
}

#[test]
fn doctor_names_each_habit_that_it_sees() {
    let habits = [
        ("quotes-ids", "changes the type of ids"),
        ("answers-notifications", "answers notifications"),
        ("refuses-notifications", "answers notifications"),
        ("null-error", "writes null"),
        ("batches", "in batches"),
        ("empty-cursor", "nextCursor"),
        ("refused-cursor", "nextCursor"),
        ("repeats-list-changed", "list_changed"),
        ("no-hints", "no tool has readOnlyHint"),
        ("latin1", "UTF-8"),
        ("banner", "other text"),
        ("content-length", "Content-Length"),
        ("pretty", "pretty-prints"),
    ];
    for (habit, words) in habits {
        let scratch = Scratch::new();
        let _app = serve(&scratch, OBSERVE, habit);
        let found = findings(&scratch);
        assert!(matches!(&found[..], [one] if one.contains(words)), "{habit}: {found:?}");
    }
}

#[test]
fn doctor_finds_nothing_in_a_sound_server() {
    for habit in ["tidy", "real-empty-cursor", "crlf"] {
        let scratch = Scratch::new();
        let _app = serve(&scratch, OBSERVE, habit);
        assert_eq!(findings(&scratch), [""; 0], "{habit}");
    }
}

#[test]
fn doctor_says_that_a_list_is_too_large_to_save() {
    let scratch = Scratch::new();
    let _app = serve(&scratch, &[], "many-tools");
    let found = findings(&scratch);
    assert!(matches!(&found[..], [one] if one.contains("too large to save")), "{found:?}");
}

#[test]
fn every_command_works_with_every_habit() {
    for habit in Habit::value_variants() {
        let name = habit.to_possible_value().unwrap().get_name().to_owned();
        println!("{name}");
        let scratch = Scratch::new();
        let mut app = serve(&scratch, &[], &name);
        let count = match habit {
            // The relay passes on nothing of this server, and each command has to say why.
            Habit::Pretty => {
                for args in [&["tools", "lab"][..], &["call", "lab", "read"]] {
                    assert!(run(&scratch, args).exits(1).err.contains("pretty-prints"));
                }
                continue;
            }
            Habit::NoTools => 0,
            Habit::ManyTools => 12,
            _ => 3,
        };
        let tools = run(&scratch, &["tools", "lab", "--json"]).exits(0);
        assert_eq!(tools.out.matches("inputSchema").count(), count);

        let called = run(&scratch, &["call", "lab", "read", r#"{"text":"hi"}"#]);
        match habit {
            // The relay refuses this too.
            Habit::NotANumber => assert!(called.exits(1).err.contains("may have run")),
            _ => assert!(called.exits(0).out.starts_with("hi ")),
        }

        let config = scratch.path().join("client.json");
        let install = ["install", "lab", "--json", "--config", config.to_str().unwrap()];
        let installed = run(&scratch, &install).exits(0);
        run(&scratch, &["doctor", "lab"]).exits(0);
        if count == 3 {
            assert_eq!(installed.json()["catalog"], true, "{installed:?}");
            app.kill();
            let saved = run(&scratch, &["tools", "lab", "--json"]);
            assert_eq!(saved.out.matches("inputSchema").count(), 3, "{saved:?}");
        }
    }
}

#[test]
fn call_and_install_wait_for_a_server_that_takes_25_seconds_to_start() {
    let scratch = Scratch::new();
    let mut app = serve(&scratch, &[], "tidy --start 25");
    let config = scratch.path().join("client.json");
    let lines = [
        &["call", "lab", "read", "--json"][..],
        &["install", "lab", "--config", config.to_str().unwrap()],
    ];
    let mut commands = lines.map(|args| Process::start(&mut scratch.gangway(args)));
    for command in &commands {
        command.await_stderr("Waiting for the app to answer initialize");
    }
    // This ping waits until the slow server has started, so that each wait below has a whole
    // deadline to itself.
    scratch.managed(app.spawn()).ask(request(1, "ping", json!({})));
    let [call, install] = &mut commands;
    assert!(call.line().unwrap().contains("measure"));
    while install.line().is_some() {}
    assert!(call.wait().success() && install.wait().success());
    app.kill();
    assert_eq!(saved_tools(&scratch), ["write", "ask", "read"]);
}
