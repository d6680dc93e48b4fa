//! An embedded bridge, driven as by an app that polls.

use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::{BridgeOptions, ErrorCode, Polled, Serving};

const DEADLINE: Duration = Duration::from_secs(20);

fn status(bridge: &Polled) -> Value {
    serde_json::from_str(&bridge.opening().unwrap().status()).unwrap()
}

#[test]
fn an_app_that_polls_is_woken_for_each_notice() {
    let (home, (wake, woken)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let options = json!({"app": "notes", "home": home.path().join("home")});
    let bridge = Polled::new(&options.to_string(), move || _ = wake.send(())).unwrap();
    bridge.open(Serving::Raw, |_| ()).unwrap();
    let opening = bridge.opening().unwrap();
    opening.set_external_access(false).unwrap();
    let notice = std::iter::repeat_with(|| woken.recv_timeout(DEADLINE).unwrap())
        .find_map(|()| bridge.next_notice(true));
    assert_eq!(notice.unwrap().text, r#"[{"event":"external_access","on":false,"lapsed":false}]"#);
    bridge.close("{}").unwrap();
    assert_eq!(opening.grant("{}").unwrap_err().code, ErrorCode::Closed);
}

#[test]
fn what_was_decided_outlasts_a_close() {
    let home = tempfile::tempdir().unwrap();
    let options = json!({"app": "notes", "home": home.path().join("home")});
    let bridge = Polled::new(&options.to_string(), || {}).unwrap();
    let reopen = || {
        bridge.close("{}").unwrap();
        bridge.open(Serving::Raw, |_| ()).unwrap();
        bridge.opening().unwrap()
    };
    reopen();
    // Opening the bridge again does not count as a decision of the app's about external access, so
    // a restricted grant still narrows that access.
    reopen().grant(r#"{"permission": "observe"}"#).unwrap();
    let earlier = status(&bridge)["external"]["id"].as_u64().unwrap();
    let opening = reopen();
    assert_eq!(status(&bridge)["external"]["permission"], "observe");
    assert_eq!(opening.grant_info(earlier), "null");
    let id = status(&bridge)["external"]["id"].as_u64().unwrap();
    opening.set_permission(id, r#""auto""#).unwrap();
    opening.set_external_access(false).unwrap();
    let opening = reopen();
    assert_eq!(status(&bridge)["external"], Value::Null);
    opening.set_external_access(true).unwrap();
    assert_eq!(status(&bridge)["external"]["permission"], "auto");
}

#[test]
fn new_code_goes_on_with_a_bridge_only_under_the_same_options() {
    let home = tempfile::tempdir().unwrap();
    let load = |title: &str| {
        let options = json!({"app": "notes", "title": title, "home": home.path().join("home")});
        Polled::new(&options.to_string(), || {}).unwrap()
    };
    let first = load("Notes");
    assert_eq!(first.suspend("{}").unwrap_err().code, ErrorCode::Closed);
    assert!(!first.resume(|_| ()).unwrap());
    first.opening().unwrap().set_external_access(false).unwrap();
    let port = first.address().unwrap().port;
    assert_eq!(first.suspend(r#"{"timeoutMs": 0}"#).unwrap_err().code, ErrorCode::InvalidOption);
    first.suspend("{}").unwrap();
    first.close("{}").unwrap();

    // The second code finds a suspended bridge, and the third finds one that is still in use.
    let (second, third) = (load("Notes"), load("Notes"));
    assert!(second.resume(|_| ()).unwrap() && third.resume(|_| ()).unwrap());
    assert_eq!(second.address().unwrap_err().code, ErrorCode::Closed);
    assert_eq!(third.address().unwrap().port, port);

    third.suspend("{}").unwrap();
    let opened = load("Notes");
    opened.open(Serving::Declared, |_| ()).unwrap();
    assert_eq!(status(&opened)["external"], Value::Null);

    opened.suspend("{}").unwrap();
    let changed = load("Other");
    assert!(!changed.resume(|_| ()).unwrap());
    assert_eq!(status(&changed)["external"]["permission"], "auto");

    changed.close("{}").unwrap();
    changed.open(Serving::Raw, |_| ()).unwrap();
    assert_eq!(changed.suspend("{}").unwrap_err().code, ErrorCode::InvalidOption);
    changed.close("{}").unwrap();
}

#[test]
fn a_bad_option_is_named_as_the_app_spells_it() {
    let snake = "snake_case";
    let rows = [
        (json!({"maxMessage": 1.5}), "options.maxMessage must be a whole number above 0"),
        (json!({"workspaces": ["a", ""]}), "options.workspaces[1] must be a path"),
        (json!({"launch": {}}), "options.launch.command is missing"),
        (json!({"title": null}), "options.title must be a string"),
        (json!({"externalGrant": false}), "options.externalGrant must be an object"),
        (
            json!({"externalGrant": {"allowedTools": []}}),
            "options.externalGrant.allowedTools is not an option; use permission, allowTools, \
             context, detachAfterMs",
        ),
        (
            json!({"externalGrant": {"permission": "all"}}),
            r#"options.externalGrant.permission must be one of "observe", "confirm", "auto""#,
        ),
        (
            json!({"spelling": snake, "title": null, "queue_timeout": 0}),
            "options.queue_timeout must be a number of seconds above 0",
        ),
        (
            json!({"spelling": snake, "external_grant": {"allow_tools": "read"}}),
            "options.external_grant.allow_tools must be an array",
        ),
    ];
    for (mut options, message) in rows {
        options["app"] = "notes".into();
        let error = BridgeOptions::read(&options.to_string()).err().unwrap();
        assert_eq!((error.code, error.message.as_str()), (ErrorCode::InvalidOption, message));
    }
}
