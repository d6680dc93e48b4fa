//! Each client's config file and its format, and the cases in which a client fails although its
//! entry is correct.

use std::fs;

use gangway_tests::Scratch;
use serde_json::json;

use crate::{copy, finish, gangway, read, run, write};

/// Each client, its file on Linux, and the key of its servers.
const CLIENTS: [(&str, &str, &str); 29] = [
    ("claude-desktop", ".config/Claude/claude_desktop_config.json", "mcpServers"),
    ("claude-code", ".claude.json", "mcpServers"),
    ("cursor", ".cursor/mcp.json", "mcpServers"),
    ("vscode", ".config/Code/User/mcp.json", "servers"),
    ("codex", ".codex/config.toml", "[mcp_servers.other]"),
    ("gemini", ".gemini/settings.json", "mcpServers"),
    ("windsurf", ".codeium/windsurf/mcp_config.json", "mcpServers"),
    ("zed", ".config/zed/settings.json", "context_servers"),
    ("opencode", ".config/opencode/opencode.json", "mcp"),
    ("amp", ".config/amp/settings.json", "amp.mcpServers"),
    ("antigravity", ".gemini/config/mcp_config.json", "mcpServers"),
    ("augment", ".augment/settings.json", "mcpServers"),
    ("cline", ".cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    ("continue", ".continue/mcpServers/gangway.json", "mcpServers"),
    ("copilot", ".copilot/mcp-config.json", "mcpServers"),
    ("crush", ".config/crush/crush.json", "mcp"),
    ("devin", ".config/devin/mcp_config.json", "mcpServers"),
    ("droid", ".factory/mcp.json", "mcpServers"),
    ("junie", ".junie/mcp/mcp.json", "mcpServers"),
    ("kilo", ".config/kilo/kilo.json", "mcp"),
    ("kimi", ".kimi/mcp.json", "mcpServers"),
    ("kimi-code", ".kimi-code/mcp.json", "mcpServers"),
    ("kiro", ".kiro/settings/mcp.json", "mcpServers"),
    ("lm-studio", ".lmstudio/mcp.json", "mcpServers"),
    ("qwen", ".qwen/settings.json", "mcpServers"),
    ("trae", ".config/Trae/User/mcp.json", "mcpServers"),
    ("vibe", ".vibe/config.toml", "[[mcp_servers]]\nname = 'other'"),
    ("vscode-insiders", ".config/Code - Insiders/User/mcp.json", "servers"),
    ("warp", ".warp/.mcp.json", "mcpServers"),
];

/// The value of `--client` that names them all.
pub(crate) fn all() -> String {
    CLIENTS.map(|(name, ..)| name).join(",")
}

#[cfg(target_os = "linux")]
#[test]
fn every_client_is_found_and_keeps_its_other_content() {
    let scratch = Scratch::new();
    let original = |file: &str, key: &str| match file.ends_with(".toml") {
        true => format!("theme = 'dark'\n\n{key}\ncommand = 'x'\n"),
        false => format!("{{\n  \"theme\": 1,\n  \"{key}\": {{\n    \"other\": {{}}\n  }}\n}}\n"),
    };
    let paths = CLIENTS.map(|(_, file, key)| write(&scratch, file, original(file, key)));
    let report = run(&scratch, "install lab --json").exits(0).json();
    assert_eq!(report["clients"].as_array().unwrap().len(), CLIENTS.len());
    for (at, ((name, file, key), path)) in CLIENTS.iter().zip(&paths).enumerate() {
        let outcome = &report["clients"][at];
        assert_eq!([&outcome["client"], &outcome["config"]], [&json!(name), &json!(path)]);
        assert_eq!(outcome["action"], "add");
        if file.ends_with(".json") {
            let servers = read(path)[key].take();
            assert!(servers["lab"].is_object() && servers["other"].is_object(), "{name}");
        }
    }
    run(&scratch, "uninstall lab").exits(0);
    for ((_, file, key), path) in CLIENTS.iter().zip(paths) {
        assert_eq!(fs::read_to_string(path).unwrap(), original(file, key));
    }
}

#[test]
fn an_entry_of_vibe_is_an_item_that_can_be_updated() {
    let scratch = Scratch::new();
    let command = json!(copy(&scratch));
    let members = format!(
        "name = \"lab\"\ntransport = \"stdio\"\ncommand = [{command}]\n\
         args = [\"connect\", \"lab\", \"--detach-after\", \"9\"]"
    );
    let inline = format!("mcp_servers = [{{ {} }}]\n", members.replace('\n', ", "));
    for (text, expected) in
        [("", format!("[[mcp_servers]]\n{members}\n")), ("mcp_servers = []\n", inline)]
    {
        let path = write(&scratch, ".vibe/config.toml", text);
        finish(gangway(&scratch, "install lab").env("GANGWAY_HOME", "elsewhere")).exits(0);
        run(&scratch, "install lab --detach-after 9").exits(0);
        let now = fs::read_to_string(&path).unwrap();
        assert_eq!(now.replace("env = {  }\n", "").replace(", env = {  }", ""), expected);
    }
    write(&scratch, ".vibe/config.toml", "[mcp_servers.a]\n");
    assert!(run(&scratch, "install lab").exits(1).err.contains("[[mcp_servers]]"));
}

#[test]
fn a_client_with_yaml_gets_a_snippet_in_its_form() {
    let scratch = Scratch::new();
    let path = write(&scratch, ".hermes/config.yaml", "model: x\n");
    let command = json!(copy(&scratch));
    let out = run(&scratch, "install lab").exits(0).out;
    assert!(out.contains(&format!("mcp_servers:\n  \"lab\":\n    command: {command}\n")), "{out}");
    assert!(!run(&scratch, "install lab --refresh").exits(0).out.contains("Hermes"));
    assert!(run(&scratch, "uninstall lab").exits(0).out.contains("In Hermes, remove any entry"));
    assert_eq!(fs::read_to_string(path).unwrap(), "model: x\n");
    let out = run(&scratch, "install lab --client goose").exits(0).out;
    assert!(out.contains("extensions:\n") && out.contains(&format!("cmd: {command}")), "{out}");
}

#[test]
fn a_named_file_gets_the_key_that_its_client_reads() {
    let scratch = Scratch::new();
    write(&scratch, ".gemini/trustedFolders.json", r#"{"/p": "TRUST_FOLDER"}"#);
    let cases = [
        ("p/.vscode/mcp.json", r#"{"mcpServers": {}}"#, "servers"),
        ("p/.amp/settings.json", "{}", "amp.mcpServers"),
        ("p/a.json", r#"{"amp.mcpServers": {}}"#, "amp.mcpServers"),
        ("p/.crush.json", "{}", "mcp"),
        ("p/kilo.jsonc", "{}", "mcp"),
        ("p/b.json", r#"{"$schema": "https://opencode.ai/config.json"}"#, "mcp"),
        ("p/.gemini/settings.json", r#"{"mcp": {}}"#, "mcpServers"),
    ];
    for (name, text, key) in cases {
        let path = write(&scratch, name, text);
        assert_eq!(run(&scratch, &format!("install lab --config {name}")).exits(0).err, "");
        assert!(read(&path)[key]["lab"].is_object(), "{name}");
    }
    let refused = [
        ("p/.vscode/settings.json", "{}", "Use .vscode/mcp.json"),
        ("p/a.code-workspace", "{}", "Use .vscode/mcp.json"),
        ("p/.claude/settings.json", "{}", "Use .mcp.json"),
        ("p/c.json", r#"{"mcp": {"servers": {}}}"#, "Name the client"),
    ];
    for (name, text, words) in refused {
        let path = write(&scratch, name, text);
        let ran = run(&scratch, &format!("install lab --config {name}")).exits(1);
        assert!(ran.err.contains(words) && !ran.out.contains("added"), "{ran:?}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
        // What an earlier release wrote there can still be taken out.
        let entry = json!({"command": "gangway", "args": ["connect", "lab"]});
        fs::write(&path, json!({"mcpServers": {"lab": entry}}).to_string()).unwrap();
        assert!(run(&scratch, &format!("uninstall lab --config {name}")).out.contains("removed"));
    }
    let err = run(&scratch, "install lab --config unknown.json").exits(0).err;
    assert!(err.contains("nothing shows which client reads it"), "{err}");
}

#[test]
fn text_that_a_client_would_expand_is_refused() {
    let scratch = Scratch::new();
    for (client, folder) in [("crush", "$(id)"), ("gemini", "$a"), ("opencode", "{file:a}")] {
        let err = run(&scratch, &format!("install lab --client {client} --workspace /{folder}"));
        assert!(err.exits(1).err.contains("for the start of a variable or a command"));
        run(&scratch, &format!("install lab --client zed --workspace /{folder}")).exits(0);
    }
    let mut install = gangway(&scratch, "install lab --client cursor");
    finish(install.env("GANGWAY_HOME", "${a}")).exits(1);
}

#[test]
fn an_entry_that_the_clients_settings_block_is_found() {
    let cases = [
        ("gemini", "settings.json", json!({"mcp": {"excluded": ["lab"]}}), "FAIL"),
        ("qwen", "settings.json", json!({"mcp": {"allowed": ["other"]}}), "FAIL"),
        ("qwen", "settings.json", json!({"mcp": {"allowed": ["lab"], "excluded": ["a"]}}), "ok"),
        ("gemini", "mcp-server-enablement.json", json!({"lab": {"enabled": false}}), "FAIL"),
        ("vscode", "settings.json", json!({"chat.mcp.access": "none"}), "FAIL"),
        ("copilot", "settings.json", json!({"disabledMcpServers": ["lab"]}), "FAIL"),
        (
            "claude-code",
            ".claude/settings.json",
            json!({"deniedMcpServers": [{"serverName": "lab"}]}),
            "FAIL",
        ),
        (
            "claude-code",
            ".claude.json",
            json!({"projects": {"/p": {"disabledMcpServers": ["lab"]}}}),
            "warn",
        ),
    ];
    for (client, file, settings, status) in cases {
        let scratch = Scratch::new();
        let _app = scratch.lab(&[]);
        let install = format!("install lab --client {client}");
        let report = run(&scratch, &format!("{install} --dry-run --json")).json();
        let config = std::path::Path::new(report["clients"][0]["config"].as_str().unwrap());
        write(&scratch, config.with_file_name(file).to_str().unwrap(), settings.to_string());
        assert_eq!(
            run(&scratch, &install).exits(0).err.contains("does not start lab"),
            status != "ok"
        );
        let out = run(&scratch, "doctor lab").out;
        assert!(out.contains(&format!("  {status:4}  {client}")), "{settings}: {out}");
    }
}

#[test]
fn tools_that_one_client_cannot_take_are_found() {
    let scratch = Scratch::new();
    let names: Vec<_> = (0..130).map(|n| format!("--tool=a.{n}")).collect();
    let _app = scratch.lab(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let err = run(&scratch, "install lab --client claude-desktop,windsurf,vscode").exits(0).err;
    let out = run(&scratch, "doctor lab").exits(1).out;
    let words = "Claude Desktop may drop all of the app's tools";
    assert!(err.contains(words) && out.contains(words), "{err}{out}");
    // A list that is too long for a client needs no warning, since the child offers a search tool
    // in its place.
    assert!(out.contains("ok    windsurf") && !err.contains("Switch some off"), "{err}{out}");
    assert!(out.contains("ok    vscode") && err.contains("If it is running, quit it"), "{out}");
}

#[test]
fn an_entry_of_opencode_is_found_in_either_form() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let file = ".config/opencode/opencode.json";
    let original = r#"{"mcp": {"timeout": {}, "servers": {"other": {"type": "remote"}}}}"#;
    let path = write(&scratch, file, original);
    run(&scratch, "install lab").exits(0);
    let entry = read(&path)["mcp"]["servers"]["lab"].take();
    assert!(entry["type"] == "local" && read(&path)["mcp"]["lab"].is_null());
    assert!(run(&scratch, "install lab").exits(0).out.contains("already installed"));
    assert!(run(&scratch, "doctor lab").exits(0).out.contains("ok    opencode"));
    run(&scratch, "uninstall lab").exits(0);
    assert_eq!(fs::read_to_string(&path).unwrap(), original);

    for group in [json!({}), json!({"lab": entry})] {
        write(&scratch, file, json!({"mcp": {"lab": entry, "servers": group}}).to_string());
        assert!(run(&scratch, "install lab").exits(0).out.contains("already installed"));
        run(&scratch, "uninstall lab").exits(0);
        assert_eq!(read(&path), json!({"mcp": {"servers": {}}}));
    }
    write(&scratch, file, r#"{"mcp": {"servers": {"type": "remote"}}}"#);
    run(&scratch, "install lab").exits(0);
    assert_eq!(read(&path)["mcp"]["lab"], entry);
}

#[test]
fn each_file_of_antigravity_gets_the_entry() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let paths = [("config", ""), ("antigravity", r#"{"mcpServers": {"other": {}}}"#)]
        .map(|(folder, text)| write(&scratch, &format!(".gemini/{folder}/mcp_config.json"), text));
    let has_entry = || paths.each_ref().map(|path| read(path)["mcpServers"]["lab"].is_object());
    run(&scratch, "install lab --client antigravity").exits(0);
    assert_eq!(has_entry(), [true, true]);
    assert_eq!(run(&scratch, "doctor lab").exits(0).out.matches("ok    antigravity").count(), 4);
    run(&scratch, "uninstall lab").exits(0);
    assert_eq!(has_entry(), [false, false]);
}

#[test]
fn lm_studio_is_found_where_it_looks_itself() {
    let scratch = Scratch::new();
    let homes = [".lmstudio", ".cache/lm-studio", "moved"];
    for home in homes {
        let path = write(&scratch, &format!("{home}/mcp.json"), "{}");
        if home == "moved" {
            let pointer = format!("{}\n", path.parent().unwrap().display());
            write(&scratch, ".lmstudio-home-pointer", pointer);
        }
        run(&scratch, "install lab").exits(0);
        assert!(read(&path)["mcpServers"]["lab"].is_object(), "{home}");
    }
    run(&scratch, "uninstall lab").exits(0);
    for home in homes {
        assert_eq!(read(&scratch.path().join(home).join("mcp.json"))["mcpServers"], json!({}));
    }
}

#[test]
fn a_folder_that_gemini_does_not_trust_is_named() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let project = scratch.path().join("work").join("boat");
    fs::create_dir_all(&project).unwrap();
    let warns = |folder: &std::path::Path| {
        let [install, doctor] = ["install lab --client gemini", "doctor lab"]
            .map(|line| finish(gangway(&scratch, line).current_dir(folder)).exits(0));
        let words = "only in folders that are trusted";
        assert_eq!(install.err.contains(words), doctor.out.contains(words));
        doctor.out.contains(words)
    };
    assert!(warns(scratch.path()));
    let [own, other] =
        [&project, &project.with_file_name("a")].map(|it| it.to_str().unwrap().to_owned());
    for (rules, is_trusted) in [
        (json!({&other: "TRUST_FOLDER"}), false),
        (json!({&other: "TRUST_PARENT"}), true),
        (json!({&other: "TRUST_PARENT", &own: "DO_NOT_TRUST"}), false),
    ] {
        write(&scratch, ".gemini/trustedFolders.json", rules.to_string());
        assert_eq!([warns(&project), warns(scratch.path())], [!is_trusted, false], "{rules}");
    }
    let settings = r#"{"security": {"folderTrust": {"enabled": false}}}"#;
    write(&scratch, ".gemini/settings.json", settings);
    assert!(!warns(&project));
}

#[test]
fn an_app_that_vs_code_would_list_twice_is_found() {
    let scratch = Scratch::new();
    let is_found = || run(&scratch, "doctor").out.contains("may list the app twice");
    let report = run(&scratch, "install lab --client vscode,copilot --json").exits(0).json();
    assert!(!is_found());
    let config = std::path::Path::new(report["clients"][0]["config"].as_str().unwrap());
    let settings = config.with_file_name("settings.json");
    fs::write(&settings, r#"{"chat.mcp.collisionBehavior": "suffix"}"#).unwrap();
    assert!(is_found());
    fs::remove_file(settings).unwrap();
    run(&scratch, "install lab --client copilot --name other").exits(0);
    assert!(is_found());
    run(&scratch, "uninstall lab --client vscode").exits(0);
    assert!(!is_found());
}

#[test]
fn half_an_emoji_is_read_past_and_kept() {
    let scratch = Scratch::new();
    let _app = scratch.lab(&[]);
    let original = r#"{"lastPrompt": "fix it \ud83d", "\uDE00": 1, "mcpServers": {"a": {"args": ["\ud83d"]}}}"#;
    let path = write(&scratch, ".claude.json", original);
    assert_eq!(run(&scratch, "install lab").exits(0).err, "");
    assert!(run(&scratch, "doctor lab").exits(0).out.contains("Warnings: 0"));
    write(&scratch, ".claude/settings.json", r#"{"a": "\ud83d", "deniedMcpServers": ["lab"]}"#);
    assert!(run(&scratch, "doctor lab").exits(1).out.contains("does not start lab"));
    run(&scratch, "uninstall lab").exits(0);
    assert_eq!(fs::read_to_string(path).unwrap(), original);
}
