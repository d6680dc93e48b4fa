//! A client's config is the user's own file, so editing it must not damage what else it holds.

use std::fs;

use gangway_tests::Scratch;
use serde_json::{Value, json};

use crate::{copy, finish, gangway, run, write};

const JSON: &[&str] = &[
    "{\n  \"mcpServers\": {}\n}\n",
    "{\n  \"mcpServers\": {\n  }\n}\n",
    "{\n  \"mcpServers\": {\n\n  }\n}",
    "{\n  \"mcpServers\": { }\n}\n",
    r#"{"mcpServers":{}}"#,
    r#"{"z":1e999,"mcpServers":{"a":{"command":"x"}},"a":12345678901234567890123}"#,
    "\u{feff}// Grüße 日本語\n{\n\t\"mcpServers\": {\n\t\t\"a\": {}, // mine\n\t},\n}\n",
    "{\n    \"mcpServers\": {\n        \"a\": {} // mine }\n        /* \"lab\": {} */\n    }\n}\n",
    "{\n  \"mcpServers\": {\n    // none yet\n  }\n}\n",
    "{\n  \"mcpServers\": { \"a\": {} // mine\n  }\n}\n",
    "{\n  \"mcpServers\": {\n    \"a\": {} /* x */ , /* y\n z */ }\n}\n",
    "{\"projects\": {\"/p\": {\"mcpServers\": {\"lab\": 1}}},\n \"mcp\\u0053ervers\": {}}",
];

const TOML: &[&str] = &[
    "",
    "\n",
    "model = 'x' # no final line break",
    "\u{feff}# Grüße\n[mcp_servers]\n\n\n",
    "[mcp_servers.a]\ncommand = 'x'\n\n[other]\ntext = '''\n[mcp_servers.lab]\n'''\n# end\n",
    "mcp_servers = {}\n",
    "mcp_servers = { a = { command = 'x' } } # inline\n",
    "mcp_servers.a.command = 'x'\nwhen = 2026-01-01\n",
    "[[list]]\na = 1\n",
];

#[test]
fn install_is_idempotent_and_uninstall_gives_back_the_same_bytes() {
    let scratch = Scratch::new();
    let named = |name, all: &'static [&str]| all.iter().map(move |text| (name, *text));
    for (name, text) in named("c.json", JSON).chain(named("c.toml", TOML)) {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let path = write(&scratch, name, &text);
            let step = |command: &str| {
                let ran = run(&scratch, &format!("{command} lab --json --config {name}")).exits(0);
                (ran.json()["clients"][0].take(), fs::read_to_string(&path).unwrap())
            };
            let (first, installed) = step("install");
            assert_eq!(first["action"], "add", "{text}");
            assert_eq!(fs::read_to_string(first["backup"].as_str().unwrap()).unwrap(), text);
            if text.contains('\r') {
                assert!(!installed.replace("\r\n", "").contains(['\r', '\n']), "{installed:?}");
            }
            let (second, again) = step("install");
            assert_eq!((&second["state"], &again), (&json!("installed"), &installed));
            assert_eq!(step("uninstall").1, text, "from {installed:?}");
        }
    }
}

#[test]
fn the_entry_takes_the_style_of_the_file() {
    let scratch = Scratch::new();
    let command = json!(copy(&scratch));
    let path = write(&scratch, "c.json", "{\n\t\"theme\": \"dark\", // mine\n}\n");
    run(&scratch, "install lab --config c.json --client zed").exits(0);
    let expected = format!(
        "{{\n\t\"theme\": \"dark\", // mine\n\t\"context_servers\": {{\n\t\t\"lab\": {{\n\t\t\t\
         \"command\": {command},\n\t\t\t\"args\": [\"connect\", \"lab\"]\n\t\t}}\n\t}},\n}}\n"
    );
    assert_eq!(fs::read_to_string(path).unwrap(), expected);
}

#[test]
fn a_file_without_servers_works() {
    let scratch = Scratch::new();
    let entry = json!({"command": copy(&scratch), "args": ["connect", "lab"]});
    for text in ["", " \n", "{}", "// nothing", r#"{"mcpServers": null}"#] {
        let path = write(&scratch, "c.json", text);
        run(&scratch, "install lab --config c.json").exits(0);
        let content = fs::read_to_string(path).unwrap().replace("// nothing\n", "");
        let config: Value = serde_json::from_str(&content).unwrap();
        assert_eq!(config, json!({"mcpServers": {"lab": entry}}));
    }
}

#[test]
fn bytes_of_a_windows_code_page_survive() {
    let (scratch, content) = (Scratch::new(), b"{\"name\": \"Jos\xE9\", \"mcpServers\": {}}");
    let path = write(&scratch, "c.json", content);
    run(&scratch, "install lab --config c.json").exits(0);
    run(&scratch, "uninstall lab --config c.json").exits(0);
    assert_eq!(fs::read(path).unwrap(), content);
}

#[test]
fn a_broken_file_or_a_foreign_entry_is_named_and_left_untouched() {
    let scratch = Scratch::new();
    let other_app = br#"{"mcpServers": {"lab": {"command": "gangway", "args": ["connect", "x"]}}}"#;
    let cases: [(&str, &[u8], &str, &str); 12] = [
        ("c.json", b"{\"a\": {\"b\": [1\n2]}}", "broken", "not valid JSON (Expected comma"),
        ("c.json", b"{\n  \"a\": 1\n  \"b\": 2\n}", "broken", "not valid JSON (Expected comma"),
        ("c.json", b"{'a': 1}", "broken", "line 1, column 2: this is not valid JSON"),
        ("c.json", b"[]", "broken", "line 1, column 1: the file must hold one object"),
        ("c.json", b"{\n\"mcpServers\": []}", "broken", "line 2, column 1: \"mcpServers\" must"),
        ("c.json", br#"{"mcpServers": {}, "mcpServers": {}}"#, "broken", "column 20: \"mcpS"),
        ("c.json", b"\xFF\xFE{\0}\0", "broken", "UTF-16"),
        ("c.json", br#"{"mcpServers": {"lab": {"url": "x"}}}"#, "foreign", "line 1, column 17"),
        ("c.json", other_app, "foreign", "does not run `gangway connect lab`"),
        ("c.toml", b"a = 1\na = 2\n", "broken", "line 2, column 1: this is not valid TOML"),
        ("c.toml", b"# Jos\xE9\n", "broken", "line 1, column 6: this is not UTF-8"),
        ("c.toml", b"\n[mcp_servers.lab]\ncommand = 'x'\n", "foreign", "line 2, column 14"),
    ];
    for (name, content, state, words) in cases {
        for command in ["install", "uninstall"] {
            let path = write(&scratch, name, content);
            let report = run(&scratch, &format!("{command} lab --json --config {name}")).exits(1);
            let outcome = &report.json()["clients"][0];
            let error = outcome["error"].as_str().unwrap();
            assert!(error.contains(name) && error.contains(words), "{error}");
            assert_eq!((&outcome["state"], &outcome["action"]), (&json!(state), &json!("none")));
            assert_eq!(fs::read(path).unwrap(), content);
        }
    }
}

#[test]
fn an_update_keeps_what_the_user_added() {
    let scratch = Scratch::new();
    let home = scratch.path().join("elsewhere");
    let cases = [
        ("c.json", r#"{"mcpServers": {"lab": {"command": OLD, "args": ARGS, /* mine */ "t": 9}}}"#),
        ("c.json", r#"{"mcpServers": {"lab": {"command": OLD, "args": ARGS, "env": {"A": "b"}}}}"#),
        ("c.toml", "[mcp_servers.lab]\ncommand = OLD # mine\nargs = ARGS\n\n[next]\n"),
        ("c.toml", "[mcp_servers.lab]\ncommand = OLD\nargs = ARGS\n[mcp_servers.lab.env]\nA = 'b'"),
        ("c.toml", "[mcp_servers]\nlab = { command = OLD, args = ARGS, env = { A = 'b' } }\n"),
        ("c.toml", "[mcp_servers]\nlab.command = OLD\nlab.args = ARGS\nlab.env.A = 'b'\n"),
    ];
    for (name, text) in cases {
        let text = text.replace("ARGS", r#"["connect", "--wait", "9", "lab", "--launch"]"#);
        let path = write(&scratch, name, text.replace("OLD", r#""/moved/gangway""#));
        let line = format!("install lab --json --config {name}");
        let report = finish(gangway(&scratch, &line).env("GANGWAY_HOME", &home)).exits(0).json();
        assert_eq!(report["clients"][0]["state"], "outdated");
        assert!(fs::read_to_string(&path).unwrap().contains("GANGWAY_HOME"));

        run(&scratch, &line).exits(0);
        let now = fs::read_to_string(&path).unwrap().replace(r#", "env": {}"#, "");
        assert_eq!(now, text.replace("OLD", &json!(copy(&scratch)).to_string()));
        run(&scratch, &format!("uninstall lab --config {name}")).exits(0);
        assert!(!fs::read_to_string(&path).unwrap().contains("lab"));
    }
}

#[test]
fn a_diff_shows_nothing_but_the_entry() {
    let scratch = Scratch::new();
    let cases = [
        ("c.json", "{\"mcpServers\": {\n  \"a\": {\"env\": {\"K\": \"secret\"}}\n}}"),
        ("c.json", r#"{"key":"secret","mcpServers":{"a":{"key":"secret"}},"z":"secret"}"#),
        ("c.json", "{\n  \"key\": \"secret\" // secret\n}"),
        ("c.toml", "mcp_servers = { a = { key = 'secret' } }\n"),
        ("c.toml", "key = 'secret'"),
    ];
    for (name, text) in cases {
        write(&scratch, name, text);
        for command in ["install", "install --wait 1", "uninstall"] {
            let line = format!("{command} lab --config {name}");
            let out = run(&scratch, &format!("{line} --dry-run")).exits(0).out;
            assert!(out.contains("\"connect\"") && !out.contains("secret"), "{out}");
            run(&scratch, &line).exits(0);
        }
    }
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let scratch = Scratch::new();
    let path = write(&scratch, "c.json", "{}");
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert!(run(&scratch, "install lab --config c.json").exits(1).err.contains("read-only"));
    assert_eq!(fs::read(path).unwrap(), b"{}");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let scratch = Scratch::new();
    let target = write(&scratch, "dotfiles/old.json", "{}");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    for (name, mode) in [("old.json", 0o640), ("new.json", 0o600)] {
        let link = scratch.path().join(name);
        symlink(format!("dotfiles/{name}"), &link).unwrap();
        run(&scratch, &format!("install lab --config {name}")).exits(0);
        assert!(link.is_symlink() && fs::read_to_string(&link).unwrap().contains("connect"));
        assert_eq!(fs::metadata(&link).unwrap().permissions().mode() & 0o777, mode);
    }
    assert_eq!(fs::read_dir(target.parent().unwrap()).unwrap().count(), 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_megabyte_of_toml_is_edited_in_little_memory_and_checked_whole() {
    let scratch = Scratch::new();
    let table = |n| format!("[projects.\"/home/me/work/{n}\"]\ntrust_level = \"trusted\"\n\n");
    let projects: String = (0..18_000).map(table).collect();
    let path = write(&scratch, ".codex/config.toml", &projects);
    run(&scratch, "install lab").exits(0);
    let mut shell = scratch.command("sh");
    shell.args(["-c", "ulimit -d 32768 && exec \"$0\" uninstall lab"]);
    assert!(finish(shell.arg(scratch.binary("gangway"))).exits(0).out.contains("removed"));
    assert!(fs::read_to_string(&path).unwrap() == projects);

    fs::write(&path, projects + &table(0)).unwrap();
    assert!(run(&scratch, "install lab").exits(1).err.contains("line 54001"));
}
