//! What an external child serves while the app is closed.

use std::fs;
use std::path::PathBuf;

use gangway_protocol::discovery::files;
use gangway_tests::wire::{Era, call, initialize, names, request, tools_but_job};
use gangway_tests::{Process, Scratch};
use serde_json::json;

use crate::echo;

const TOOLS_CHANGED: &str = "notifications/tools/list_changed";

/// Fills the catalog by letting a client of this era use the app once. The client itself lists
/// nothing.
fn fill(scratch: &Scratch, era: Era, flags: &[&str]) {
    let mut app = scratch.lab(flags);
    let mut child = scratch.connect(&[]);
    child.open(era);
    child.ask(era.call(1, "echo", json!({"text": "private-result"})));
    child.finish();
    app.quit();
}

fn catalog_files(scratch: &Scratch) -> Vec<PathBuf> {
    let entries = fs::read_dir(scratch.home().join("apps/lab/catalog")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn tools(child: &mut Process) -> Vec<String> {
    let reply = child.ask(request("list", "tools/list", json!({})));
    tools_but_job(&reply).into_iter().map(String::from).collect()
}

#[test]
fn with_no_catalog_the_child_stands_in_and_reports_the_real_lists_later() {
    let scratch = Scratch::new();
    let mut child = scratch.connect(&[]);
    assert_eq!(
        child.ask(Era::Modern.request(0, "server/discover", json!({})))["error"]["code"],
        -32601
    );
    let capabilities = &child.open(Era::Legacy)["capabilities"];
    for list in ["tools", "prompts", "resources"] {
        assert_eq!(capabilities[list]["listChanged"], true);
    }
    assert_eq!(tools(&mut child), ["gangway_connect"]);
    let report = child.ask(call(1, "gangway_connect", json!({})));
    assert!(gangway_tests::wire::text(&report).contains("not running"));
    assert!(!scratch.home().exists());

    let _app = scratch.lab(&["--tools-only"]);
    child.method(TOOLS_CHANGED);
    assert_eq!(tools(&mut child)[0], "echo");
    assert_eq!(child.ask(request(2, "prompts/list", json!({})))["result"], json!({"prompts": []}));
    assert_eq!(child.finish().len(), 0, "only the tools changed");
}

#[test]
fn all_pages_are_served_to_clients_of_every_revision() {
    for filled_by in Era::BOTH {
        let scratch = Scratch::new();
        fill(&scratch, filled_by, &["--page", "2", "--tool", "last"]);
        for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
            let mut child = scratch.connect(&[]);
            let opening = &child.ask(initialize(0, revision))["result"];
            assert_eq!(
                (&opening["protocolVersion"], &opening["serverInfo"]["name"]),
                (&json!(revision), &json!("lab"))
            );
            assert_eq!(tools(&mut child).len(), 10);
            assert_eq!(
                names(&child.ask(request(1, "prompts/list", json!({}))), "prompts"),
                ["greet"]
            );
            assert_eq!(
                names(&child.ask(request(1, "resources/list", json!({}))), "resources"),
                ["default"]
            );
        }
        let mut child = scratch.connect(&[]);
        let discovery = child.ask(Era::Modern.request(0, "server/discover", json!({})));
        match filled_by {
            Era::Legacy => assert_eq!(discovery["error"]["code"], -32601),
            Era::Modern => assert_eq!(discovery["result"]["ttlMs"], 0),
        }
        let list = &child.ask(Era::Modern.request(1, "tools/list", json!({})))["result"];
        assert_eq!(
            (&list["ttlMs"], &list["resultType"], &list["tools"][9]["name"]),
            (&json!(0), &json!("complete"), &json!("last"))
        );
        let stored: String =
            catalog_files(&scratch).iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        assert!(!stored.contains("private-result"));
    }
}

#[test]
fn only_the_lists_that_changed_are_reported_in_the_eras_own_form() {
    for era in Era::BOTH {
        let scratch = Scratch::new();
        fill(&scratch, era, &[]);
        let mut child = scratch.connect(&[]);
        assert_eq!(child.open(era)["capabilities"]["prompts"]["listChanged"], true);
        child.ask(era.request(1, "tools/list", json!({})));
        if era == Era::Modern {
            for (id, filter) in [("tools", "toolsListChanged"), ("prompts", "promptsListChanged")] {
                child.send(era.request(
                    id,
                    "subscriptions/listen",
                    json!({"notifications": {filter: true}}),
                ));
                child.method("notifications/subscriptions/acknowledged");
            }
        }
        let mut same = scratch.lab(&[]);
        child.ask(era.call(2, "echo", json!({})));
        same.kill();
        let _upgraded = scratch.lab(&["--tool", "new"]);
        let stream = &child.method(TOOLS_CHANGED)["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"];
        assert_eq!(*stream == "tools", era == Era::Modern);
        assert_eq!(child.finish(), Vec::<serde_json::Value>::new());
    }
}

#[test]
fn a_live_app_that_does_not_declare_list_changes_is_said_to() {
    let scratch = Scratch::new();
    let app = scratch.lab(&["--tools-only"]);
    for era in Era::BOTH {
        assert_eq!(
            scratch.connect(&[]).open(era)["capabilities"],
            json!({"tools": {"listChanged": true}})
        );
        assert_eq!(scratch.managed(app.spawn()).open(era)["capabilities"], json!({"tools": {}}));
    }
}

#[test]
fn twenty_children_write_the_catalog_at_once() {
    let scratch = Scratch::new();
    let mut children: Vec<_> = (0..20).map(|_| scratch.connect(&[])).collect();
    children.iter_mut().for_each(|child| drop(child.open(Era::Legacy)));
    let mut app = scratch.lab(&[]);
    for child in &mut children {
        child.method(TOOLS_CHANGED);
        echo(child);
        child.finish();
    }
    app.kill();
    assert_eq!((catalog_files(&scratch).len(), tools(&mut scratch.connect(&[])).len()), (1, 9));
}

#[test]
fn a_damaged_catalog_is_ignored_and_rebuilt() {
    let scratch = Scratch::new();
    fill(&scratch, Era::Legacy, &[]);
    let path = &catalog_files(&scratch)[0];
    let good = fs::read_to_string(path).unwrap();
    for damaged in [&good[..good.len() / 2], "", &good.replace("\"tools\":[", "\"tools\":[7,")] {
        files::write_atomic(path, damaged.as_bytes()).unwrap();
        assert_eq!(tools(&mut scratch.connect(&[])), ["gangway_connect"]);
        fill(&scratch, Era::Legacy, &[]);
        assert_eq!(fs::read_to_string(path).unwrap(), good);
    }
}

#[test]
fn a_version_1_catalog_is_served_even_after_an_editor_reformatted_it() {
    let stored = json!({
        "version": 1, "instance": {"name": "default", "workspaces": []}, "title": "Old Lab",
        "asked": "2026-07-28", "revision": "2026-07-28", "capabilities": {},
        "opening": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "instructions": "Be kind."},
        "lists": {"tools": [{"name": "a", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"}}]},
    });
    let scratch = Scratch::new();
    files::write_atomic(
        &scratch.home().join("apps/lab/catalog/x.json"),
        format!("{stored:#}").as_bytes(),
    )
    .unwrap();
    for era in Era::BOTH {
        let mut child = scratch.connect(&[]);
        assert_eq!(child.open(era)["instructions"], "Be kind.");
        let tool = &child.ask(era.request(1, "tools/list", json!({})))["result"]["tools"][0];
        // Older revisions allow only an object as the output schema.
        assert_eq!(
            (&tool["name"], tool["outputSchema"].is_object()),
            (&json!("a"), era == Era::Modern)
        );
        assert!(
            gangway_tests::wire::text(&child.ask(era.call(2, "a", json!({}))))
                .starts_with("Old Lab is")
        );
    }
}

#[test]
fn a_child_that_cannot_write_the_catalog_still_works() {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&[]);
    // Permissions do not stop root; a file in the folder's place stops anyone.
    fs::write(scratch.home().join("apps/lab/catalog"), "").unwrap();
    let mut child = scratch.connect(&[]);
    child.open(Era::Legacy);
    assert_eq!(tools(&mut child).len(), 9);
    app.quit();
    assert_eq!(tools(&mut child).len(), 9);
}

/// Runs the child in namespaces of its own, where the home is mounted read-only and inotify has
/// no watches or no instances to give.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces; tests/privileged runs it"]
fn a_read_only_home_and_exhausted_inotify_leave_a_working_child() {
    for limit in ["max_inotify_watches", "max_inotify_instances"] {
        let scratch = Scratch::new();
        let script = format!(
            r#"echo 0 > /proc/sys/user/{limit} && mount --bind -o ro "$HOME" "$HOME" && exec "$0" connect lab"#
        );
        let mut command = scratch.command("unshare");
        command
            .args(["--map-root-user", "--mount", "sh", "-c", &script])
            .arg(gangway_tests::binary("gangway"));
        let mut child = Process::start(command.env("GANGWAY_LOG", "info"));
        child.open(Era::Legacy);
        assert_eq!(tools(&mut child), ["gangway_connect"]);
        child.await_stderr("polling it");
        let _app = scratch.lab(&[]);
        child.method(TOOLS_CHANGED);
        echo(&mut child);
        child.await_stderr("Read-only file system");
    }
}
