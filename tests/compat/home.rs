//! Files that one version writes in the home, and the other reads.

use std::fs;

use gangway_tests::wire::{Era, assert_fails, call, names, text};
use gangway_tests::{Launched, Process, Scratch, finish};
use serde_json::{Value, json};

use crate::{assert_reaches, both_ways, both_ways_and_eras, external, items_of_app, opened};

fn listed_instances(children: &Scratch) -> Value {
    finish(&mut children.gangway(&["list", "--json"])).exits(0).json()["apps"][0]["instances"]
        .take()
}

#[test]
fn a_record_is_read_while_it_is_live_and_when_it_is_stale() {
    both_ways(|children, apps| {
        let workspace = apps.path().to_str().unwrap();
        let mut app = apps.lab(&["--workspace", workspace]);
        let live = &listed_instances(children)[0];
        assert_eq!((&live["state"], &live["pid"]), (&json!("running"), &json!(app.pid())));
        assert_eq!(live["port"], app.ready["port"]);
        assert_eq!(live["workspaces"].as_array().unwrap().len(), 1);
        assert_reaches(&mut external(children, Era::Legacy), Era::Legacy, &app);
        app.kill();
        assert_eq!(listed_instances(children)[0]["state"], "stale");
    });
}

#[test]
fn a_bridge_respects_the_other_versions_lock() {
    both_ways(|second, first| {
        let app = first.lab(&[]);
        let record = fs::read(first.record()).unwrap();
        let mut intruder = Process::start(&mut second.command(second.binary("lab")));
        assert!(!intruder.wait().success());
        assert_eq!(fs::read(first.record()).unwrap(), record);
        assert_reaches(&mut external(second, Era::Legacy), Era::Legacy, &app);
    });
}

#[test]
fn a_catalog_is_served_with_the_app_closed() {
    const LISTS: [&str; 3] = ["tools", "prompts", "resources"];
    let list = |child: &mut Process, era: Era, kind: &str| {
        child.ask(era.request(kind, &format!("{kind}/list"), json!({})))
    };
    both_ways_and_eras(|reader, writer, era| {
        let mut app = writer.lab(&["--tool", "saved"]);
        let mut child = external(writer, era);
        let live = LISTS.map(|kind| list(&mut child, era, kind));
        assert!(names(&live[0], "tools").contains(&"saved"));
        child.finish();
        app.quit();

        let mut child = opened(reader.connect(&[]), era);
        for (kind, live) in LISTS.into_iter().zip(live) {
            assert_eq!(items_of_app(&list(&mut child, era, kind), kind), items_of_app(&live, kind));
        }
        let reply = child.ask(era.call(1, "saved", json!({})));
        assert_fails(&reply, "not_sent", "Lab is temporarily unavailable");
    });
}

#[test]
fn a_launch_command_starts_the_app() {
    both_ways(|children, apps| {
        apps.lab(&["--launchable"]).quit();
        let mut child = children.connect(&["--launch"]);
        let _launched = Launched(apps);
        assert_eq!(text(&child.ask(call(1, "write", json!({})))), "done");
        // The app journals only if it got its arguments.
        assert_eq!(apps.calls("write").len(), 1);
    });
}

/// Windows has no ledger.
#[cfg(unix)]
#[test]
fn a_ledger_ends_what_a_killed_bridge_left() {
    use gangway_tests::pids::runs;

    use crate::{managed, serve};

    both_ways(|reader, writer| {
        let mut killed = serve(writer, &[], "unruly", "--stay");
        let mut child = managed(writer, &killed, Era::Legacy);
        let server: u32 = text(&child.ask(call(1, "pid", json!({})))).parse().unwrap();
        writer.await_ledger_entry(server);
        killed.kill();
        assert!(runs(server));

        let _next = serve(reader, &[], "unruly", "--stay");
        assert!(!runs(server));
        assert_eq!(writer.ledgers().len(), 0);
    });
}
