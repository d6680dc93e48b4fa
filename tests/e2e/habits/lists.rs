//! Lists that never end, keep changing, are empty or are too large, and the filter of a grant.

use std::time::Duration;

use gangway_bridge::{Approval, GrantOptions, Permission};
use gangway_tests::wire::{self, Era, call, names, request, tools_but_job};
use gangway_tests::{DEADLINE, Scratch, TestBridge, eventually};
use serde_json::json;

use crate::{
    OBSERVE, Played, answer, assert_reads, await_catalog, client, count, restart, saved_tools,
    serve,
};

const TOOLS: [&str; 3] = ["write", "ask", "read"];
const CHANGED: &str = "notifications/tools/list_changed";

#[test]
fn a_list_ends_where_it_makes_no_progress_and_no_sooner() {
    for habit in ["empty-cursor", "refused-cursor", "null-last-page", "real-empty-cursor"] {
        let scratch = Scratch::new();
        let mut app = serve(&scratch, OBSERVE, habit);
        let mut child = client(&scratch, Era::Legacy);
        assert_reads(&mut child, Era::Legacy, 1);
        await_catalog(&scratch, "readOnlyHint");
        app.kill();
        assert_eq!(saved_tools(&scratch), TOOLS, "{habit}");
        assert!(count(&scratch, "tools/list") <= 6, "{habit}");
    }
}

#[test]
fn a_change_that_is_reported_after_each_list_settles() {
    for era in Era::BOTH {
        let scratch = Scratch::new();
        let _app = serve(&scratch, OBSERVE, "repeats-list-changed");
        let mut child = client(&scratch, era);
        if era == Era::Modern {
            let filter = json!({"notifications": {"toolsListChanged": true}});
            child.send(era.request(9, "subscriptions/listen", filter));
        }
        assert_reads(&mut child, era, 1);
        // While the child keeps rereading the list, it reports a change four times a second. A
        // second of silence shows that it has stopped.
        eventually("it settles", || child.line_within(Duration::from_secs(1)).is_none());
        // The first call may also be judged again after each report, up to eight times.
        assert!(count(&scratch, "tools/list") <= 12 + 2 * 8, "{}", count(&scratch, "tools/list"));
        assert_reads(&mut child, era, 2);
    }
}

#[test]
fn an_empty_list_leaves_something_to_call_while_the_app_is_closed() {
    let scratch = Scratch::new();
    let list_once = |habit| {
        let mut app = serve(&scratch, &[], habit);
        let mut child = client(&scratch, Era::Legacy);
        child.ask(request(1, "tools/list", json!({})));
        child.finish();
        app.kill();
        saved_tools(&scratch)
    };
    assert_eq!(list_once("no-tools"), ["gangway_connect"]);
    assert_eq!(list_once("tidy"), TOOLS);
    assert_eq!(list_once("no-tools"), TOOLS);
}

#[test]
fn a_list_that_outgrows_the_catalog_is_announced_and_the_old_one_is_dropped() {
    let scratch = Scratch::new();
    let mut old = serve(&scratch, &[], "tidy");
    let mut child = scratch.connect(&["--wait", "30", "--max-message", "65536"]);
    child.open(Era::Legacy);
    child.ask(request(1, "tools/list", json!({})));
    await_catalog(&scratch, "readOnlyHint");
    old.kill();

    let bridge = TestBridge::new(&scratch);
    let mut app = bridge.accept();
    let info = json!({"name": "sloppy", "version": "2"});
    let capabilities = json!({"tools": {}});
    let opening =
        json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info});
    answer(&mut app, "initialize", opening);
    for page in 0..2 {
        let tool = json!({"name": format!("tool{page}"), "description": "x".repeat(40_000)});
        answer(&mut app, "tools/list", json!({"tools": [tool], "nextCursor": page.to_string()}));
    }
    child.method(CHANGED);
    await_catalog(&scratch, "too_large");
    bridge.close();
    assert_eq!(saved_tools(&scratch), ["gangway_connect"]);
}

#[test]
fn an_allow_list_filters_only_lists() {
    let scratch = Scratch::new();
    let flags = ["--allow-tool", "read"];
    let app = serve(&scratch, &flags, "tools-in-results");
    let mut child = client(&scratch, Era::Legacy);
    let hammer = json!([{"name": "hammer"}]);
    assert_eq!(child.ask(call(1, "read", json!({})))["result"]["tools"], hammer);
    let _app = restart(&scratch, app, &flags, "tools-in-results");
    assert_eq!(child.ask(call(2, "read", json!({})))["result"]["tools"], hammer);
    assert_eq!(tools_but_job(&child.ask(request(3, "tools/list", json!({})))), ["read"]);
}

#[test]
fn an_excluded_tool_is_neither_listed_nor_run() {
    for patterns in
        [&["*", "!wri*"][..], &["!wri*", "*"], &["!wri*"], &["!wri*", "write", "?s*", "r*"]]
    {
        let scratch = Scratch::new();
        let flags: Vec<_> = patterns.iter().flat_map(|pattern| ["--allow-tool", pattern]).collect();
        let app = serve(&scratch, &flags, "tidy");
        for mut child in [scratch.managed(app.spawn()), scratch.connect(&[])] {
            child.open(Era::Legacy);
            let list = child.ask(request(1, "tools/list", json!({})));
            assert_eq!(tools_but_job(&list), ["ask", "read"], "{patterns:?}");
            for (id, tool) in [(2, "write"), (3, "WRITE")] {
                wire::assert_fails(&child.ask(call(id, tool, json!({}))), "not_sent", "may use");
            }
            crate::assert_reads(&mut child, Era::Legacy, 4);
        }
        assert_eq!(crate::count(&scratch, "tools/call"), 2);
    }
}

#[test]
fn an_unanswered_list_changes_no_other_result() {
    let options = GrantOptions::new().permission(Permission::Auto).allow_tools(["read"]);
    let Played { child, app, .. } = &mut Played::with(options, "2025-11-25");
    child.send(request(1, "tools/list", json!({})));
    app.method("tools/list");
    let result = json!({"tools": [{"name": "hammer"}, "saw"]});
    for id in [2, 3] {
        child.send(request(id, "x/other", json!({})));
        answer(app, "x/other", result.clone());
        assert_eq!(child.reply_to(id)["result"], result);
        child.send(wire::cancel(1));
    }
}

#[test]
fn a_list_cannot_slip_past_the_filter_under_the_id_of_another_request() {
    let options = GrantOptions::new().permission(Permission::Auto).allow_tools(["read"]);
    let Played { child, app, .. } = &mut Played::with(options, "2025-11-25");
    child.send(request("7", "tools/list", json!({})));
    app.method("tools/list");
    child.send(request(7, "x/other", json!({})));
    answer(app, "x/other", json!({"tools": [{"name": "read"}, {"name": "secret"}]}));
    assert_eq!(names(&child.reply_to(7), "tools"), ["read"]);
}

#[test]
fn a_call_reaches_a_server_whose_list_differs_and_is_reported_each_time() {
    let options = GrantOptions::new().permission(Permission::Observe);
    let Played { child, app, .. } = &mut Played::with(options, "2025-11-25");
    child.send(call(1, "solve", json!({})));
    let listings = (0..100).position(|count| {
        let request = app.recv();
        let tool = json!({"name": "solve", "title": count.to_string(), "annotations": {"readOnlyHint": true}});
        app.send(wire::notification(CHANGED, json!({})));
        app.send(wire::reply(&request, json!({"tools": [tool]})));
        request["method"] == "tools/call"
    });
    assert!(listings.is_some());
}

#[test]
fn an_approval_is_for_the_tool_as_it_was_when_the_user_was_asked() {
    let list = |does| json!({"tools": [{"name": "solve", "description": does}]});
    let (scratch, (asked, prompts)) = (Scratch::new(), std::sync::mpsc::channel());
    let bridge = TestBridge::with(&scratch, |builder| {
        builder.approver(move |_| {
            let (answer, answered) = tokio::sync::oneshot::channel();
            asked.send(answer).unwrap();
            async { Ok(answered.await?) }
        })
    });
    let (_, mut child, mut app) = bridge.managed(&scratch, GrantOptions::new());
    child.send(wire::initialize("open", "2025-11-25"));
    answer(&mut app, "initialize", json!({"capabilities": {"tools": {"listChanged": true}}}));
    child.send(call(1, "solve", json!({})));
    answer(&mut app, "tools/list", list("adds"));
    // The first change concerns this tool, so the user is asked again. The second does not.
    for _ in 0..2 {
        let prompt = prompts.recv_timeout(DEADLINE).unwrap();
        app.send(wire::notification(CHANGED, json!({})));
        child.method(CHANGED);
        prompt.send(Approval::Once).unwrap();
        let next = app.recv();
        assert_eq!(next["method"], "tools/list");
        app.send(wire::reply(&next, list("deletes")));
    }
    assert_eq!(app.recv()["method"], "tools/call");
    assert!(prompts.try_recv().is_err());
}

#[test]
fn a_sloppy_report_of_a_change_makes_the_gate_ask_again() {
    let list = |is_read_only| json!({"tools": [{"name": "solve", "annotations": {"readOnlyHint": is_read_only}}]});
    let reports = [
        json!({"jsonrpc": "2.0", "method": CHANGED, "params": []}),
        json!({"jsonrpc": "2.0", "method": CHANGED, "params": 1}),
        json!({"jsonrpc": "2.0", "method": CHANGED, "id": 0}),
    ];
    for report in reports {
        let options = GrantOptions::new().permission(Permission::Observe);
        let played = &mut Played::with(options, "2025-11-25");
        played.child.send(call(1, "solve", json!({})));
        answer(&mut played.app, "tools/list", list(true));
        let running = played.app.method("tools/call");
        played.app.send(report);
        played.app.send(wire::reply(&running, wire::content("ran")));
        played.child.reply_to(1);
        played.child.send(call(2, "solve", json!({})));
        answer(&mut played.app, "tools/list", list(false));
        wire::assert_fails(&played.child.reply_to(2), "not_sent", "observe mode");
    }
}

#[test]
fn a_tool_that_a_last_page_repeats_as_a_write_is_one() {
    let options = GrantOptions::new().permission(Permission::Observe);
    let Played { child, app, .. } = &mut Played::with(options, "2025-11-25");
    child.send(call(1, "solve", json!({})));
    for is_read_only in [true, false] {
        let tool = json!({"name": "solve", "annotations": {"readOnlyHint": is_read_only}});
        answer(app, "tools/list", json!({"tools": [tool], "nextCursor": "x"}));
    }
    wire::assert_fails(&child.reply_to(1), "not_sent", "observe mode");
}

#[test]
fn a_filtered_list_is_private() {
    for (flags, scope) in [(&["--allow-tool", "read"][..], "private"), (&[], "public")] {
        let scratch = Scratch::new();
        let _app = serve(&scratch, flags, "tidy");
        // A list that the child adds its own tool to is private in any case.
        let mut child = scratch.connect(&["--detach-after", "0"]);
        child.open(Era::Modern);
        let list = child.ask(Era::Modern.request(1, "tools/list", json!({})));
        assert_eq!(list["result"]["cacheScope"], scope);
    }
}
