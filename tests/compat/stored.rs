//! Today's programs read everything in the homes in `homes/`. The script `store-home` made each of
//! those with a release's programs.

use std::fs;
use std::path::Path;

use gangway_tests::wire::{call, initialize, request, text};
use gangway_tests::{Launched, Process, RefusingPort, Scratch, finish};
use serde_json::{Value, json};

use crate::install::{column, set_up, start_entry};

/// A release's home, put back into a scratch folder.
struct Stored {
    scratch: Scratch,
    version: &'static str,
    /// What the release's own programs read there.
    seen: Value,
    /// The port of the records. It refuses connections, as that of a dead app does.
    port: RefusingPort,
}

impl Stored {
    fn open(version: &'static str) -> Self {
        let path = format!("{}/compat/homes/{version}.json", env!("CARGO_MANIFEST_DIR"));
        let stored = fs::read_to_string(path).expect("run tests/compat/store-home for the release");
        let (scratch, port) = (Scratch::new(), RefusingPort::reserve());
        let stored = stored
            .replace("@HOME@", scratch.path().to_str().unwrap())
            .replace("@BINARIES@", scratch.binary("lab").parent().unwrap().to_str().unwrap());
        let mut stored: Value = serde_json::from_str(&stored).unwrap();
        for (name, content) in stored["files"].as_object().unwrap() {
            let (path, content) = (scratch.path().join(name), content.as_str().unwrap());
            if !name.starts_with(".gangway/") {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, content).unwrap();
                continue;
            }
            gangway_protocol::discovery::files::write_atomic(&path, content.as_bytes()).unwrap();
            if name.ends_with("instances/default.json") {
                let mut record = read(&path);
                record["port"] = port.number().into();
                fs::write(path, record.to_string()).unwrap();
            }
        }
        Self { scratch, version, seen: stored["seen"].take(), port }
    }

    /// The lists that a client of this name gets of a closed app, without the child's own tools.
    fn lists(&self, app: &str, client: &str) -> Value {
        let mut child = Process::start(&mut self.scratch.gangway(&["connect", app]));
        let mut opening = initialize("open", "2025-11-25");
        opening["params"]["clientInfo"]["name"] = client.into();
        child.ask(opening);
        let list = |kind: &str| {
            let reply = child.ask(request(kind, &format!("{kind}/list"), json!({})));
            (kind.to_owned(), crate::items_of_app(&reply, kind))
        };
        Value::Object(["tools", "prompts", "resources"].map(list).into_iter().collect())
    }

    fn run(&self, args: &[&str]) -> gangway_tests::Ran {
        finish(&mut self.scratch.gangway(args)).exits(0)
    }
}

/// The home of each release, oldest first.
fn homes() -> impl Iterator<Item = Stored> {
    let releases = include_str!("../../.ci/releases").lines().filter(|it| !it.starts_with('#'));
    let versions = releases.map(|line| line.split_once(' ').unwrap().1);
    versions.inspect(|version| println!("the home of {version}")).map(Stored::open)
}

/// The homes of the releases after 0.1.0, which had no log, no remembered configs and no catalog
/// for one client.
fn later_homes() -> impl Iterator<Item = Stored> {
    homes().filter(|home| home.version != "0.1.0")
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_record_is_listed() {
    for home in homes() {
        let listed = home.run(&["list", "--json"]).json();
        let lab = listed["apps"].as_array().unwrap().iter().find(|it| it["app"] == "lab").unwrap();
        let instance = &lab["instances"][0];
        assert_eq!([&lab["title"], &instance["state"]], ["Lab", "stale"]);
        assert_eq!(instance["pid"], home.seen["pid"]);
        assert_eq!(instance["port"], home.port.number());
    }
}

#[test]
fn the_catalog_is_served() {
    for home in homes() {
        assert_eq!(home.lists("lab", "anyone"), home.seen["lists"]);
    }
}

#[test]
fn the_catalog_of_one_client_is_served_to_that_client_alone() {
    for home in later_homes() {
        assert_eq!(home.lists("desk", "keeper"), home.seen["listsOfOneClient"]);
        assert_eq!(home.lists("desk", "another")["tools"], json!([]));
    }
}

#[test]
fn the_launch_command_starts_the_app() {
    for Stored { scratch, port: _port, .. } in homes() {
        let mut child = scratch.connect(&["--launch"]);
        let _launched = Launched(&scratch);
        assert_eq!(text(&child.ask(call(1, "write", json!({})))), "done");
        // The app journals there only if it got its arguments and its working folder.
        assert_eq!(scratch.calls("write").len(), 1);
    }
}

#[test]
fn the_log_is_printed() {
    for home in later_homes() {
        let printed = home.run(&["logs", "lab", "--json"]).out;
        let entries: Value = printed.lines().map(|line| line.parse::<Value>().unwrap()).collect();
        assert_eq!(entries, home.seen["log"]);
    }
}

#[test]
fn the_entries_reach_the_app_after_a_refresh() {
    for Stored { scratch, port: _port, .. } in homes() {
        let app = scratch.lab(&[]);
        let report = set_up(&scratch, &["install", "--refresh"]);
        assert_eq!(column(&report, "action"), ["none"; 9]);
        let entry = &read(&scratch.path().join(".cursor/mcp.json"))["mcpServers"]["lab"];
        let mut child = start_entry(&scratch, &json!({"entry": entry}));
        crate::assert_reaches(&mut child, gangway_tests::wire::Era::Legacy, &app);
        assert_eq!(column(&set_up(&scratch, &["uninstall"]), "action"), ["remove"; 9]);
    }
}

#[test]
fn uninstall_finds_the_remembered_config() {
    for home in later_homes() {
        let entry =
            || read(&home.scratch.path().join("project/mcp.json"))["mcpServers"]["lab"].take();
        assert!(entry().is_object());
        home.run(&["uninstall", "lab"]);
        assert_eq!(entry(), Value::Null);
    }
}

/// The stored ledger names processes of another boot, so the test puts the ids of living processes
/// into it.
#[cfg(unix)]
#[test]
fn the_ledger_ends_what_it_lists() {
    use gangway_tests::pids::runs;

    for Stored { scratch, port: _port, .. } in homes() {
        let mut killed = crate::serve(&scratch, &[], "unruly", "--stay");
        let mut child = scratch.managed(killed.spawn());
        let server: u32 = text(&child.ask(call(1, "pid", json!({})))).parse().unwrap();
        scratch.await_ledger_entry(server);
        killed.kill();

        let path = scratch.ledgers().remove(0);
        let mut folder = fs::read_dir(scratch.home().join("apps/shed/servers")).unwrap();
        let (live, mut stored) = (read(&path), read(&folder.next().unwrap().unwrap().path()));
        let member = ["/servers/0/members/0/pid", "/servers/0/members/0/start"];
        for id in ["/scope", "/owner/pid", "/owner/start", "/servers/0/group"].iter().chain(&member)
        {
            *stored.pointer_mut(id).unwrap() = live.pointer(id).unwrap().clone();
        }
        fs::write(path, stored.to_string()).unwrap();
        assert!(runs(server));
        let _next = crate::serve(&scratch, &[], "unruly", "--stay");
        assert!(!runs(server));
    }
}
