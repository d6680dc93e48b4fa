//! A session that goes on while the app restarts, in the same version or in another.

use gangway_tests::wire::{Era, assert_fails, names, text};
use gangway_tests::{App, Process, Scratch, eventually};
use serde_json::json;

use self::Version::{New, Old};
use crate::{assert_reaches, external, managed, old_and_new};

const URI: &str = "lab://default";
const ENDINGS: [fn(&mut App); 2] = [|app| app.kill(), |app| app.quit()];

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Old,
    New,
}

/// Asks for the updates of one resource, and for changes of the tool list.
fn subscribe(child: &mut Process, era: Era) {
    if era == Era::Legacy {
        let reply = child.ask(era.request("stream", "resources/subscribe", json!({"uri": URI})));
        return assert_eq!(reply["result"], json!({}));
    }
    let filter = json!({"resourceSubscriptions": [URI], "toolsListChanged": true});
    child.send(era.request("stream", "subscriptions/listen", json!({"notifications": filter})));
    child.method("notifications/subscriptions/acknowledged");
}

#[track_caller]
fn assert_subscribed(child: &mut Process, era: Era) {
    // After a reconnect, a child reports each subscribed resource as updated. That report must not
    // be mistaken for the app's own update.
    child.ask(era.call("link", "whoami", json!({})));
    let is_update = |it: &serde_json::Value| it["method"] == "notifications/resources/updated";
    child.discard_skipped(is_update);
    assert_eq!(text(&child.ask(era.call("touch", "touch", json!({"uri": URI})))), "done");
    assert_eq!(child.method("notifications/resources/updated")["params"]["uri"], URI);
}

/// Replaces the app of one version with that of another, which has one more tool, while both kinds
/// of child are in mid-session. It does so in each era, by a crash and by a quit.
fn replace_app(children: Version, before: Version, after: Version) {
    for era in Era::BOTH {
        for end in ENDINGS {
            let (old, new) = old_and_new();
            let side = |version| if version == Old { &old } else { &new };
            replace_app_once([children, before, after].map(side), era, end);
        }
    }
}

fn replace_app_once([children, before, after]: [&Scratch; 3], era: Era, end: fn(&mut App)) {
    let mut first = before.lab(&[]);
    let mut outside = external(children, era);
    let mut inside = managed(children, &first, era);
    for child in [&mut outside, &mut inside] {
        let list = child.ask(era.request("list", "tools/list", json!({})));
        assert!(!names(&list, "tools").contains(&"added"));
        subscribe(child, era);
        assert_subscribed(child, era);
        child.send(era.call("open call", "hang", json!({})));
    }
    eventually("both calls arrive", || before.calls("hang").len() == 2);

    end(&mut first);
    assert_fails(&outside.reply_to("open call"), "unknown", "TCP connection lost");
    assert_fails(&inside.reply_to("open call"), "unknown", "Not connected to Lab");
    outside.send(era.call("waiting", "whoami", json!({})));
    let second = after.lab(&["--tool", "added"]);
    assert_eq!(text(&outside.reply_to("waiting")), format!("default {}", second.pid()));
    assert_subscribed(&mut outside, era);
    outside.method("notifications/tools/list_changed");
    let list = outside.ask(era.request("list", "tools/list", json!({})));
    assert!(names(&list, "tools").contains(&"added"), "{list}");

    let late = inside.ask(era.call("late", "write", json!({})));
    assert_fails(&late, "not_sent", "Not connected to Lab");
    assert_reaches(&mut managed(children, &second, era), era, &second);
    assert_eq!((after.calls("hang").len(), after.calls("write").len()), (2, 0));
}

#[test]
fn an_old_child_outlives_a_new_apps_restart() {
    replace_app(Old, New, New);
}

#[test]
fn a_new_child_outlives_an_old_apps_restart() {
    replace_app(New, Old, Old);
}

#[test]
fn an_old_child_outlives_the_apps_upgrade() {
    replace_app(Old, Old, New);
}

#[test]
fn a_new_child_outlives_the_apps_upgrade() {
    replace_app(New, Old, New);
}

#[test]
fn a_new_child_outlives_a_return_to_the_old_app() {
    replace_app(New, New, Old);
}
