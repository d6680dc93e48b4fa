//! `doctor` finds the broken step between a client and an app.

use std::fs;

use gangway_tests::Scratch;
use serde_json::{Value, json};

use crate::{copy, finish, gangway, run, write};

/// Runs a command, and returns each finding with this status as "check: detail". It also asserts
/// that every finding that is not `ok` has a remedy.
fn findings(scratch: &Scratch, line: &str, status: &str) -> Vec<String> {
    let ran = run(scratch, &format!("{line} --json"));
    let checks = ran.json()["checks"].as_array().unwrap().clone();
    assert!(checks.iter().all(|check| check["remedy"].is_string() == (check["status"] != "ok")));
    assert_eq!(ran.code, i32::from(checks.iter().any(|check| check["status"] == "fail")));
    let text = |check: &Value, key| check[key].as_str().unwrap().to_owned();
    let checks = checks.iter().filter(|check| check["status"] == status);
    checks.map(|check| format!("{}: {}", text(check, "check"), text(check, "detail"))).collect()
}

#[track_caller]
fn assert_finds(scratch: &Scratch, status: &str, check: &str, words: &str) {
    let found = findings(scratch, "doctor lab", status);
    assert!(
        matches!(&found[..], [one] if one.starts_with(check) && one.contains(words)),
        "{found:?}"
    );
}

#[test]
fn doctor_says_how_calls_are_fitted_for_each_client() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    run(&scratch, "install lab --client codex --max-image 900").exits(0);
    run(&scratch, "install lab --client claude-desktop").exits(0);
    run(&scratch, "install lab --client cursor --fit off").exits(0);
    let said = findings(&scratch, "doctor", "ok").join("\n");
    for words in ["codex, measured", "to 900 pixels", "claude-desktop, going by", "is off"] {
        assert!(said.contains(words), "no {words:?} in {said}");
    }
}

#[test]
fn a_sound_chain_passes_and_shows_no_token() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    run(&scratch, "install lab --client cursor").exits(0);
    let passed = findings(&scratch, "doctor", "ok");
    let names: Vec<_> = passed.iter().map(|text| text.split(':').next().unwrap()).collect();
    assert_eq!(names.join(" "), "home record mode lock connect handshake mcp tools entry fitting");
    let record: Value = serde_json::from_slice(&fs::read(scratch.record()).unwrap()).unwrap();
    let ran = finish(gangway(&scratch, "doctor lab").env("GANGWAY_LOG", "trace")).exits(0);
    assert!(ran.out.ends_with("Failures: 0. Warnings: 0.\n"), "{ran:?}");
    assert!(!format!("{ran:?}").contains(record["token"].as_str().unwrap()));
}

#[test]
fn a_closed_app_fails_only_when_it_is_named() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    run(&scratch, "install lab --client cursor").exits(0);
    app.kill();
    assert_finds(&scratch, "fail", "app", "not running (Gangway looked in");
    assert_finds(&scratch, "warn", "record", "forced to quit");
    assert!(run(&scratch, "doctor").exits(0).out.contains("tools from the catalog: 9"));
}

#[test]
fn a_bad_record_fails_at_its_own_step() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let sound: Value = serde_json::from_slice(&fs::read(scratch.record()).unwrap()).unwrap();
    // The test damages a copy of the record, since the app would repair its own.
    let copy = scratch.record().with_file_name("copy.json");
    let cases = [
        ("version", json!(2), "record", "newer"),
        ("version", json!("1"), "record", "not a whole number"),
        ("port", json!("x"), "record", "damaged"),
        ("token", json!("0".repeat(64)), "handshake", "token is wrong"),
    ];
    for (key, value, check, words) in cases {
        let mut record = sound.clone();
        record[key] = value;
        gangway_protocol::discovery::files::write_atomic(&copy, record.to_string().as_bytes())
            .unwrap();
        assert_finds(&scratch, "fail", check, words);
    }
}

#[test]
fn half_an_emoji_does_not_damage_a_record() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let mut record: Value = serde_json::from_slice(&fs::read(scratch.record()).unwrap()).unwrap();
    record["title"] = "HALF".into();
    let text = record.to_string().replace("HALF", r"Lab \ud83d");
    let copy = scratch.record().with_file_name("copy.json");
    gangway_protocol::discovery::files::write_atomic(&copy, text.as_bytes()).unwrap();
    assert_eq!(gangway_protocol::discovery::Record::read(&copy).unwrap().title, "Lab \u{fffd}");
}

#[test]
fn a_full_stop_in_a_path_keeps_cause_and_remedy_apart() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let mut record: Value = serde_json::from_slice(&fs::read(scratch.record()).unwrap()).unwrap();
    record["token"] = "0".repeat(64).into();
    let home = gangway_protocol::discovery::Home::at(scratch.path().join("Dr. Who"));
    let path = home.app(&"lab".parse().unwrap()).record(&"default".parse().unwrap());
    gangway_protocol::discovery::files::write_atomic(&path, record.to_string().as_bytes()).unwrap();

    let ran = finish(gangway(&scratch, "doctor lab --json").env("GANGWAY_HOME", home.path()));
    let checks = ran.exits(1).json()["checks"].take();
    let check = checks.as_array().unwrap().iter().find(|one| one["check"] == "handshake").unwrap();
    assert!(check["detail"].as_str().unwrap().ends_with("wrong or out of date"), "{check}");
    let remedy = format!("Restart the app, so that it writes {} again.", path.display());
    assert_eq!(check["remedy"], remedy);
}

#[test]
fn a_port_that_nobody_holds_fails_to_connect() {
    let scratch = Scratch::new();
    scratch.lab(&[]).kill();
    fs::remove_file(scratch.record().with_extension("lock")).unwrap();
    let port = gangway_tests::RefusingPort::reserve();
    let mut record: Value = serde_json::from_slice(&fs::read(scratch.record()).unwrap()).unwrap();
    record["port"] = port.number().into();
    fs::write(scratch.record(), record.to_string()).unwrap();
    // Windows retries a refused connection for about as long as a handshake may take.
    assert_finds(&scratch, "fail", if cfg!(windows) { "" } else { "connect" }, "127.0.0.1");
}

#[test]
fn the_apps_server_and_its_tools_are_checked() {
    let scratch = Scratch::new();
    run(&scratch, "install lab --client cursor").exits(0);
    let mut app = scratch.lab(&["--broken"]);
    assert_finds(&scratch, "fail", "mcp", "");
    app.quit();
    let _app = scratch.lab(&["--tool", "bad name"]);
    assert_finds(&scratch, "warn", "schema", "bad name");
}

#[test]
fn each_entry_is_really_started() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let install = "install lab --client cursor";
    finish(gangway(&scratch, install).env("GANGWAY_HOME", "elsewhere")).exits(0);
    assert_finds(&scratch, "fail", "entry", "does not reach the app");

    run(&scratch, install).exits(0);
    let config = fs::read_to_string(scratch.path().join(".cursor/mcp.json")).unwrap();
    write(&scratch, ".cursor/mcp.json", config.replace(r#""lab"]"#, r#""lab", "--bogus"]"#));
    assert_finds(&scratch, "fail", "entry", "unexpected argument '--bogus'");
    assert!(run(&scratch, "doctor lab").out.contains("Correct the entry's flags"));
    write(&scratch, ".cursor/mcp.json", config.replace(r#""lab"]"#, r#""lab", "--instance=old"]"#));
    assert_finds(&scratch, "fail", "entry", "does not reach the app");

    let command = format!("${{userHome}}/.gangway/bin/gangway{}", std::env::consts::EXE_SUFFIX);
    write(
        &scratch,
        ".cursor/mcp.json",
        config.replace(&json!(copy(&scratch)).to_string(), &json!(command).to_string()),
    );
    assert!(run(&scratch, "doctor lab").exits(0).out.contains("Warnings: 0"));
    assert!(run(&scratch, install).out.contains("already installed"));
    fs::remove_file(copy(&scratch)).unwrap();
    assert_finds(&scratch, "fail", "entry", "cannot be started");
    write(&scratch, ".cursor/mcp.json", config + "}");
    assert_finds(&scratch, "fail", "config", "not valid JSON");
}

#[test]
fn an_entry_is_judged_by_whether_it_reaches_the_app() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let command = gangway_tests::binary("gangway");
    let install = |args: &[&str]| {
        let config = json!({"mcpServers": {"lab": {"command": command, "args": args}}});
        write(&scratch, ".cursor/mcp.json", config.to_string());
    };
    install(&["connect", "lab"]);
    assert!(run(&scratch, "doctor lab").exits(0).out.contains("tools from the app: 9"));
    install(&["connect", "lab", "--instance", "closed"]);
    assert_finds(&scratch, "fail", "entry", "does not reach the app");
}

#[test]
fn calls_that_would_be_refused_for_their_folder_are_found() {
    let scratch = Scratch::new();
    let [boat, shed] = ["boat", "shed"].map(|name| scratch.path().join(name));
    fs::create_dir(&boat).and_then(|()| fs::create_dir(&shed)).unwrap();
    let _app = scratch.lab(&["--workspace", boat.to_str().unwrap()]);
    run(&scratch, "install lab --client claude-desktop,codex").exits(0);
    let from = |folder| finish(gangway(&scratch, "doctor lab").current_dir(folder)).exits(0).out;
    assert!(from(&boat).contains("Warnings: 0"));
    assert!(from(&shed).contains("shed has its calls refused"));

    let _second = scratch.lab(&["--instance", "2", "--workspace", shed.to_str().unwrap()]);
    assert_finds(&scratch, "fail", "entry", "claude_desktop_config.json: it starts, but does not");
    run(&scratch, "install lab --client claude-desktop --instance 2").exits(0);
    assert!(from(&shed).contains("Warnings: 0"));
}

#[test]
fn a_name_that_is_there_twice_fails_only_its_own_app() {
    let scratch = Scratch::new();
    write(&scratch, ".cursor/mcp.json", r#"{"mcpServers": {"a": {}, "a": {}}}"#);
    run(&scratch, "install lab").exits(0);
    assert!(run(&scratch, "doctor a").exits(1).out.contains("is there twice"));
    run(&scratch, "doctor").exits(0);
}

#[test]
fn a_config_that_its_own_client_refuses_is_found() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let cases = [
        ("{\n// mine\n}", "a comment", "delete the comment that starts at line 2, column 1"),
        ("{\n\"a\": [1,]\n}", "trailing comma", "delete the comma at line 2, column 8"),
    ];
    for (text, words, remedy) in cases {
        write(&scratch, ".claude.json", text);
        assert!(run(&scratch, "install lab").exits(0).err.contains(remedy));
        assert!(run(&scratch, "doctor lab").exits(1).out.contains(remedy));
        assert_finds(&scratch, "fail", "config", words);
    }
}

#[cfg(unix)]
#[test]
fn loose_permissions_are_found() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    run(&scratch, "install lab --client cursor").exits(0);
    fs::set_permissions(scratch.home(), fs::Permissions::from_mode(0o777)).unwrap();
    assert_finds(&scratch, "warn", "home", "other users");
}
