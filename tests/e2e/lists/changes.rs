//! Lists that change, and an app that is closed, restarted or silent.

use gangway_protocol::link::handshake::Role;
use gangway_tests::wire::{Era, assert_fails, cancel, names, text, tools_but_job};
use gangway_tests::{Scratch, eventually};
use serde_json::{Value, json};

use crate::{Client, FOLDED, Studio, cases, tools};

const FLAGS: [&str; 2] = ["--max-tools", "100"];

#[test]
fn a_search_and_a_look_see_a_change_at_once() {
    for (case, listens) in cases().flat_map(|case| [(case, false), (case, true)]) {
        let scratch = Scratch::new();
        let studio = Studio::new(&scratch, tools(200));
        let mut client = studio.client(&scratch, case, &FLAGS);
        if listens && case.0 == Era::Modern {
            let filter = json!({"notifications": {"toolsListChanged": true}});
            client.child.send(case.0.request("stream", "subscriptions/listen", filter));
            client.child.method("notifications/subscriptions/acknowledged");
        }
        assert_eq!(client.find("get_mesh_slot")[0]["annotations"]["readOnlyHint"], true);
        // Only a managed child's listings can be counted. An external child also reads the list for
        // its catalog, at a time of its own.
        if case.1 == Role::Managed && (listens || case.0 == Era::Legacy) {
            let listings = studio.state().listings;
            client.find("mesh");
            client.through("gangway_look", "get_mesh_slot");
            assert_eq!(studio.state().listings, listings);
        }
        client.through("gangway_call", "unlock");
        assert_fails(&client.through("gangway_look", "get_mesh_slot"), "not_sent", "gangway_call");
        assert_eq!(client.find("get_mesh_slot")[0]["annotations"], json!({}));

        studio.state().tools.truncate(3);
        assert_eq!(tools_but_job(&client.list(json!({}))).len(), 3);
    }
}

#[test]
fn the_search_works_while_the_app_is_closed_and_a_look_waits_for_the_app_itself() {
    for era in Era::BOTH {
        let (scratch, flags) = (Scratch::new(), [&FLAGS[..], &["--wait", "30"]].concat());
        let mut early = Client::open(scratch.connect(&flags), Era::Legacy);
        assert!(text(&early.call("gangway_find", json!({"query": "a"}))).contains("not known yet"));
        drop(early);

        let studio = Studio::new(&scratch, tools(200));
        let mut client = studio.client(&scratch, (era, Role::External), &flags);
        client.list(json!({}));
        let is_saved = || {
            let out = scratch.gangway(&["tools", "lab"]).output().unwrap().stdout;
            String::from_utf8_lossy(&out).contains("export_sound_slot")
        };
        eventually("the catalog has the tools", is_saved);
        client.find("mesh");
        studio.bridge.close();
        drop(studio);
        for client in [&mut client, &mut Client::open(scratch.connect(&flags), era)] {
            assert_eq!(client.find("export a sound slot")[0], tools(200)[199]);
            assert_eq!(tools_but_job(&client.list(json!({}))), FOLDED);
        }

        // The saved list calls the tool read-only, and the app that comes back does not.
        client.child.send(era.call("look", "gangway_look", json!({"tool": "get_mesh_group"})));
        let studio = Studio::new(&scratch, vec![json!({"name": "get_mesh_group"})]);
        assert_fails(&client.child.reply_to("look"), "not_sent", "may change something");
        assert_eq!(names(&client.list(json!({})), "tools"), ["get_mesh_group", "gangway_job"]);
        assert_eq!(studio.state().calls, [""; 0]);
    }
}

#[test]
fn a_call_that_waits_for_the_list_can_be_cancelled_and_never_becomes_a_job() {
    let scratch = Scratch::new();
    let studio = Studio::new(&scratch, tools(200));
    studio.state().leaves_lists_unanswered = true;
    for case in cases() {
        let mut client = studio.client(&scratch, case, &["--max-tools=9", "--detach-after=0.3"]);
        let find = case.0.call("gone", "gangway_find", json!({"query": "mesh"}));
        client.child.send(format!("{find}\n{}", cancel("gone")));
        assert_fails(&client.through("gangway_look", "get_mesh_group"), "not_sent", "again");
        assert_fails(&client.call("gangway_find", json!({"query": "mesh"})), "not_sent", "again");
        client.child.discard_skipped(|message| message.get("id").is_none());
        assert_eq!(client.child.take_skipped(), [Value::Null; 0]);
    }
    assert_eq!(studio.state().calls, [""; 0]);
}
