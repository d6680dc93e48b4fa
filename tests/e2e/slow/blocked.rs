//! When an app is connected and answers nothing, the child answers from the catalog.

use std::time::Duration;

use gangway_tests::wire::{
    self, Era, assert_fails, call, content, names, notification, request, text, tools_but_job,
};
use gangway_tests::{App, Peer, Process, Scratch, TestBridge, binary, finish};
use serde_json::{Value, json};

use crate::{answer, is_full_scale, opening};

const CHANGED: &str = "notifications/tools/list_changed";

/// A home whose catalog has the tools of `lab` in these eras.
fn with_catalog(eras: &[Era]) -> Scratch {
    let scratch = Scratch::new();
    let mut app = scratch.lab(&["--tools-only"]);
    for era in eras {
        let mut child = scratch.connect(&[]);
        child.open(*era);
        child.ask(era.request(1, "tools/list", json!({})));
        child.finish();
    }
    app.quit();
    scratch
}

#[track_caller]
fn tools(child: &mut Peer, era: Era) -> Vec<String> {
    let list = child.ask(era.request("list", "tools/list", json!({})));
    tools_but_job(&list).into_iter().map(String::from).collect()
}

fn listen(child: &mut Peer) {
    let filter = json!({"notifications": {"toolsListChanged": true}});
    child.send(Era::Modern.request("stream", "subscriptions/listen", filter));
    child.method("notifications/subscriptions/acknowledged");
}

/// Plays an app with the one tool `new`, until it has had a call. Returns each method that it got.
fn wake(app: &mut Peer) -> Vec<Value> {
    let mut methods = Vec::new();
    while !(methods.contains(&json!("tools/call")) && methods.last() == Some(&json!("tools/list")))
    {
        let message = app.recv();
        match message["method"].as_str().unwrap() {
            "initialize" | "server/discover" => app.send(wire::reply(&message, opening())),
            "tools/list" => app.send(wire::reply(&message, json!({"tools": [{"name": "new"}]}))),
            "subscriptions/listen" => {
                let meta = json!({"io.modelcontextprotocol/subscriptionId": message["id"]});
                let params = json!({"notifications": {"toolsListChanged": true}, "_meta": meta});
                app.send(notification("notifications/subscriptions/acknowledged", params));
            }
            "notifications/initialized" => {}
            _ => app.send(wire::reply(&message, content("ran"))),
        }
        methods.push(message["method"].clone());
    }
    methods
}

#[test]
fn a_new_client_gets_the_saved_tools_and_then_the_change() {
    std::thread::scope(|scope| {
        for era in Era::BOTH {
            scope.spawn(move || {
                let scratch = with_catalog(&[era]);
                let bridge = TestBridge::new(&scratch);
                let mut child = scratch.connect(&["--wait", "30"]);
                assert!(child.open(era)["capabilities"]["tools"].is_object());
                match era {
                    Era::Legacy => {
                        drop(child.ask(request(1, "logging/setLevel", json!({"level": "info"}))))
                    }
                    Era::Modern => listen(&mut child),
                }
                assert!(tools(&mut child, era).contains(&"echo".into()));
                let report = child.ask(era.call(2, "gangway_connect", json!({})));
                assert!(text(&report).contains("it is connected, but"), "{report}");

                child.send(era.call(3, "new", json!({})));
                let mut app = bridge.accept();
                let methods = wake(&mut app);
                if era == Era::Legacy {
                    let restore = ["initialize", "notifications/initialized", "logging/setLevel"];
                    assert_eq!(methods[..3], restore);
                }
                assert_eq!(text(&child.reply_to(3)), "ran");
                child.method(CHANGED);
                assert_eq!(child.finish(), [Value::Null; 0]);
            });
        }
    });
}

#[test]
fn a_list_that_the_app_leaves_unanswered_is_served_and_read_again() {
    let scratch = with_catalog(&[Era::Legacy]);
    let bridge = TestBridge::new(&scratch);
    let mut child = scratch.connect(&[]);
    child.send(wire::initialize(0, "2025-11-25"));
    let mut app = bridge.accept();
    answer(&mut app, "initialize", opening());
    child.reply_to(0);
    child.send(notification("notifications/initialized", json!({})));
    for _ in 0..20 {
        assert!(tools(&mut child, Era::Legacy).contains(&"echo".into()));
    }
    // The child's own request and the client's first are all that the app has got.
    (0..2).for_each(|_| drop(answer(&mut app, "tools/list", json!({"tools": [{"name": "new"}]}))));
    child.method(CHANGED);
    child.send(request(1, "tools/list", json!({})));
    answer(&mut app, "tools/list", json!({"tools": [{"name": "newer"}]}));
    assert_eq!(names(&child.reply_to(1), "tools"), ["newer", "gangway_job"]);
    assert_eq!(child.finish(), [Value::Null; 0]);
}

#[test]
fn a_client_that_probes_falls_back_if_the_app_has_only_ever_been_initialized() {
    let scratch = with_catalog(&[Era::Legacy]);
    let _bridge = TestBridge::new(&scratch);
    let mut child = scratch.connect(&[]);
    let probe = child.ask(Era::Modern.request(0, "server/discover", json!({})));
    assert_eq!(probe["error"]["code"], -32601);
    // Some clients start another child for the session.
    for child in [&mut scratch.connect(&[]), &mut child] {
        child.open(Era::Legacy);
        assert!(tools(child, Era::Legacy).contains(&"echo".into()));
    }
}

#[test]
fn an_app_that_now_ignores_discover_is_not_taken_for_a_blocked_one() {
    let scratch = with_catalog(&Era::BOTH);
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "lab", "--json", "--"]).arg(binary("sloppy")).arg("ignores-unknown");
    let _app = App::start(&mut command);
    let mut child = scratch.connect(&[]);
    assert!(child.open(Era::Modern).is_object());
    let failed = child.ask(Era::Modern.call(1, "read", json!({})));
    assert_fails(&failed, "not_sent", "does not speak MCP protocol revision 2026-07-28");
    // The next client falls back to `initialize`.
    let probe = scratch.connect(&[]).ask(Era::Modern.request(0, "server/discover", json!({})));
    assert_eq!(probe["error"]["code"], -32601);
}

#[test]
fn a_hosted_server_that_starts_slowly_is_listed_and_a_call_waits_for_it() {
    let scratch = with_catalog(&[Era::Legacy]);
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "lab", "--json", "--"]).arg(binary("sloppy"));
    let _app =
        App::start(command.args(["tidy", "--start", if is_full_scale() { "40" } else { "9" }]));
    let mut live = Process::start(&mut scratch.gangway(&["tools", "lab"]));
    let mut child = scratch.connect(&["--wait", "0"]);
    child.open(Era::Legacy);
    assert!(tools(&mut child, Era::Legacy).contains(&"echo".into()));
    child.send(call(1, "read", json!({"text": "hi"})));
    if is_full_scale() {
        live.await_stderr("23 of at most");
    }
    assert_eq!(text(&child.reply_to(1)), "hi é");
    child.method(CHANGED);
    assert_eq!(tools(&mut child, Era::Legacy), ["write", "ask", "read"]);
    assert_eq!(live.line().unwrap(), "write()");
}

#[test]
fn a_call_does_not_wait_for_a_blocked_app_that_says_it_is_busy() {
    let scratch = with_catalog(&[Era::Legacy]);
    let bridge = TestBridge::new(&scratch);
    bridge.set_busy(Some("a scene is loading"));
    let mut child = scratch.connect(&["--wait", "0"]);
    child.open(Era::Legacy);
    assert_fails(
        &child.ask(call(1, "x", json!({}))),
        "not_sent",
        "Lab is busy: a scene is loading",
    );
    drop(bridge);
    assert!(finish(&mut scratch.gangway(&["tools", "lab"])).out.contains("echo"));
}

#[test]
fn a_request_that_is_no_call_waits_for_a_blocked_app_that_is_busy() {
    let scratch = with_catalog(&[Era::Legacy]);
    let bridge = TestBridge::new(&scratch);
    bridge.set_busy(Some("a scene is loading"));
    let mut child = scratch.connect(&["--wait", "0"]);
    child.open(Era::Legacy);
    child.send(request(1, "resources/read", json!({"uri": "lab://a"})));
    assert_fails(&child.ask(call(2, "x", json!({}))), "not_sent", "The request was not sent");
    let mut app = bridge.accept();
    answer(&mut app, "initialize", opening());
    answer(&mut app, "resources/read", json!({"contents": []}));
    assert_eq!(child.reply_to(1)["result"], json!({"contents": []}));
}

#[test]
fn a_call_that_waits_for_a_blocked_app_outlasts_its_announced_restart() {
    let scratch = with_catalog(&[Era::Legacy]);
    let bridge = TestBridge::new(&scratch);
    let mut child = scratch.connect(&["--wait", "0"]);
    child.open(Era::Legacy);
    child.send(call(1, "write", json!({})));
    tools(&mut child, Era::Legacy);
    bridge.wait(bridge.close_for_restart(Duration::from_secs(25)));
    // This list is answered only after an attempt to connect has failed.
    tools(&mut child, Era::Legacy);
    let _app = scratch.lab(&[]);
    assert_eq!(text(&child.reply_to(1)), "done");
    assert_eq!(scratch.calls("write").len(), 1);
}

#[test]
fn the_newer_revision_of_an_upgraded_app_is_learnt_from_its_late_answer() {
    let scratch = Scratch::new();
    let bridge = TestBridge::new(&scratch);
    let mut older = opening();
    older["protocolVersion"] = "2025-06-18".into();
    let serve_older = |child: &mut Process| {
        let mut app = bridge.accept();
        answer(&mut app, "initialize", older.clone());
        answer(&mut app, "tools/list", json!({"tools": [{"name": "a"}]}));
        child.send(request(1, "x/fence", json!({})));
        answer(&mut app, "x/fence", json!({}));
        child.reply_to(1);
        child.finish();
    };
    let mut child = scratch.connect(&[]);
    child.send(wire::initialize(0, "2025-11-25"));
    child.send(notification("notifications/initialized", json!({})));
    serve_older(&mut child);

    let mut child = scratch.connect(&[]);
    assert_eq!(child.open(Era::Legacy)["protocolVersion"], "2025-06-18");
    let mut upgraded = bridge.accept();
    answer(&mut upgraded, "initialize", opening());
    serve_older(&mut child);

    assert_eq!(scratch.connect(&[]).open(Era::Legacy)["protocolVersion"], "2025-11-25");
}
