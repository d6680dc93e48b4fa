//! What goes into an entry, and `--refresh` and `--purge`.

use std::fs;

use gangway_tests::wire::{self, Era};
use gangway_tests::{Process, Scratch, binary};
use serde_json::{Value, json};

use crate::{copy, finish, gangway, read, run, write};

fn servers(scratch: &Scratch) -> Value {
    read(&scratch.path().join(".cursor/mcp.json"))["mcpServers"].take()
}

fn line(entry: &Value) -> String {
    let words: Vec<_> = entry["args"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
    words.join(" ")
}

#[test]
fn a_flag_that_is_given_replaces_its_like_and_the_others_stay() {
    let scratch = Scratch::new();
    let install = |flags: &str| {
        run(&scratch, &format!("install lab {flags}--client cursor")).exits(0);
        line(&servers(&scratch)["lab"])
    };
    assert_eq!(install("--wait=9 --launch "), "connect lab --wait 9 --launch");
    assert_eq!(install("--detach-after 0 "), "connect lab --wait 9 --launch --detach-after 0");
    assert_eq!(install(""), "connect lab --wait 9 --launch --detach-after 0");
    assert!(install("--workspace ${workspaceFolder} ").ends_with("--workspace ${workspaceFolder}"));
    let relative = install("--workspace project ");
    let folder = std::path::Path::new(relative.split_once("--workspace ").unwrap().1);
    assert!(folder.is_absolute() && folder.ends_with("project"), "{relative}");

    let err = run(&scratch, "install lab --client cursor --discovery-file a.json").exits(1).err;
    assert!(err.contains("--launch") && err.contains("cannot go with"), "{err}");
    run(&scratch, "install lab --wait soon").exits(2);
    run(&scratch, "install lab --name a/b").exits(2);
    assert_eq!(line(&servers(&scratch)["lab"]), relative);
}

#[test]
fn an_instance_beside_a_discovery_file_is_warned_of() {
    let scratch = Scratch::new();
    for command in ["connect", "install --dry-run"] {
        let err = run(&scratch, &format!("{command} lab --instance a --discovery-file b")).err;
        assert!(err.contains("--instance is ignored"), "{err}");
    }
}

#[test]
fn named_entries_stand_side_by_side_and_go_together() {
    let scratch = Scratch::new();
    let _apps = ["a", "b"].map(|name| scratch.lab(&["--instance", name]));
    let foreign = json!({"lab": {"url": "http://localhost"}});
    write(&scratch, ".cursor/mcp.json", json!({"mcpServers": foreign}).to_string());
    assert!(run(&scratch, "install lab").exits(1).err.contains("--name"));
    for name in ["a", "b", "b"] {
        let ran = run(&scratch, &format!("install lab --name Lab-{name} --instance {name}"));
        assert_eq!(ran.exits(0).err, "");
    }
    let out = run(&scratch, "doctor lab").exits(0).out;
    assert!(out.contains("entry Lab-b: it starts") && out.contains("Warnings: 0"), "{out}");
    run(&scratch, "install lab --name third").exits(0);
    run(&scratch, "uninstall lab --name third").exits(0);
    assert_eq!(servers(&scratch).as_object().unwrap().len(), 3);
    run(&scratch, "uninstall lab").exits(0);
    assert_eq!(servers(&scratch), foreign);
}

#[test]
fn an_entry_of_via_works_and_a_plain_install_keeps_it() {
    let (desk, laptop) = (Scratch::new(), Scratch::new());
    let mut app = desk.lab(&[]);
    let (program, home) = (binary("gangway"), desk.home());
    #[cfg(unix)]
    let via = format!("env 'GANGWAY_HOME={}' '{}'", home.display(), program.display());
    #[cfg(windows)]
    let via = {
        let script = format!(
            "@set \"GANGWAY_HOME={}\"\r\n@\"{}\" %*\r\n",
            home.display(),
            program.display()
        );
        write(&laptop, "on desk.cmd", script).display().to_string()
    };
    let install = finish(gangway(&laptop, "install lab --client cursor --json --via").arg(&via));
    let report = install.exits(0).json();
    assert_eq!((&report["catalog"], &report["copied"]), (&json!(true), &json!(false)), "{report}");
    let entry = servers(&laptop)["lab"].take();
    let args = entry["args"].as_array().unwrap().iter().flat_map(Value::as_str);
    let mut child = Process::start(laptop.command(entry["command"].as_str().unwrap()).args(args));
    child.open(Era::Legacy);
    assert_eq!(wire::text(&child.ask(wire::call(1, "echo", json!({"text": "far"})))), "far");

    for line in ["install lab", "install lab --refresh"] {
        assert!(run(&laptop, line).exits(0).out.contains("already installed"));
        assert_eq!(servers(&laptop)["lab"], entry);
    }
    assert!(run(&laptop, "doctor lab").exits(0).out.contains("Warnings: 0"));
    app.quit();
    assert!(run(&laptop, "doctor lab").exits(1).out.contains("on its side"));
    run(&laptop, "doctor").exits(0);
    run(&laptop, "uninstall lab").exits(0);
    assert_eq!(servers(&laptop), json!({}));
}

#[test]
fn each_kind_of_via_is_known_again() {
    let scratch = Scratch::new();
    let install = |via: &str| {
        let mut command = gangway(&scratch, "install lab --client cursor --json --via");
        finish(command.args([via, "--workspace", "my project"])).exits(0).json()
    };
    let cases = [
        ("/missing/ssh -T desk bin/gangway", "\"my project\""),
        ("/missing/docker exec -i box gangway", "my project"),
        ("/missing/gangway.exe", "my project"),
        ("/missing/gangway", "my project"),
        ("/missing/script --flag", "my project"),
    ];
    for (via, workspace) in cases {
        assert!(install(via)["warning"].as_str().unwrap().contains("cannot be started"));
        let entry = servers(&scratch)["lab"].take();
        let written = format!("{} {}", entry["command"].as_str().unwrap(), line(&entry));
        assert_eq!(written, format!("{via} connect lab --workspace {workspace}"));
        run(&scratch, "install lab").exits(0);
        assert_eq!(servers(&scratch)["lab"], entry);
    }
    assert!(run(&scratch, "doctor lab").exits(1).out.contains("--via COMMAND"));
    run(&scratch, "uninstall lab").exits(0);
    assert_eq!(servers(&scratch), json!({}));
}

#[test]
fn a_refresh_updates_what_exists_and_adds_nothing() {
    let scratch = Scratch::new();
    run(&scratch, "install lab --client cursor,codex").exits(0);
    run(&scratch, "install lab --config project/mcp.json --name mine").exits(0);
    run(&scratch, "uninstall lab --client codex").exits(0);
    let paths = [".cursor/mcp.json", "project/mcp.json"].map(|name| scratch.path().join(name));
    let written = paths.clone().map(|path| fs::read_to_string(path).unwrap());
    for (path, text) in paths.iter().zip(&written) {
        fs::write(path, text.replace(&json!(copy(&scratch)).to_string(), "\"/old/gangway\""))
            .unwrap();
    }
    fs::remove_file(copy(&scratch)).unwrap();

    let _app = scratch.lab(&[]);
    let report = run(&scratch, "install lab --refresh --json").exits(0).json();
    assert_eq!((&report["copied"], &report["catalog"]), (&json!(true), &json!(true)));
    assert_eq!(paths.map(|path| fs::read_to_string(path).unwrap()), written);
    run(&scratch, "install lab --refresh --client codex,zed").exits(0);
    assert_eq!(fs::read_to_string(scratch.path().join(".codex/config.toml")).unwrap(), "");
    assert!(!scratch.path().join(".config").exists());
}

#[test]
fn a_purge_forgets_one_app_and_spares_the_others() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&["--launchable"]);
    for app in ["lab", "lab.old"] {
        run(&scratch, &format!("install {app} --client cursor")).exits(0);
        run(&scratch, &format!("install {app} --config project/x.json --client zed")).exits(0);
    }
    let kept = ["apps/lab.old/catalog/a", "logs/lab.old.jsonl"]
        .map(|name| write(&scratch, &format!(".gangway/{name}"), ""));
    assert!(run(&scratch, "uninstall lab --purge").exits(1).err.contains("Quit it"));
    app.quit();
    assert!(run(&scratch, "uninstall lab --purge --dry-run").exits(0).out.contains("Would remove"));
    assert!(servers(&scratch)["lab"].is_object() && scratch.home().join("apps/lab").exists());

    run(&scratch, "uninstall lab --purge").exits(0);
    let project = read(&scratch.path().join("project/x.json"))["context_servers"].take();
    for servers in [project, servers(&scratch)] {
        assert_eq!(servers.as_object().unwrap().keys().collect::<Vec<_>>(), ["lab.old"]);
    }
    for line in ["list --json", "doctor --json"] {
        let out = run(&scratch, line).out;
        assert!(out.contains("\"lab.old\"") && !out.contains("\"lab\""), "{out}");
    }
    for gone in ["logs/lab.jsonl", "configs/lab.json"] {
        assert!(!scratch.home().join(gone).exists(), "{gone}");
    }
    assert!(kept.iter().chain([&copy(&scratch)]).all(|path| path.exists()));
}
