//! MCP Apps: tools that bring a page, and tools that only a page may call.

use gangway_protocol::mcp;
use gangway_tests::wire::{self, Era, call, notification, request, tools_but_job};
use gangway_tests::{Launched, Process, Scratch, TestBridge};
use serde_json::{Value, json};

use crate::{answer, await_catalog};

fn open(scratch: &Scratch, capabilities: Value) -> Process {
    let mut child = scratch.connect(&[]);
    let mut initialize = wire::initialize(0, "2025-11-25");
    initialize["params"]["capabilities"] = capabilities;
    child.send(initialize);
    child.send(notification("notifications/initialized", json!({})));
    child
}

/// Fills the catalog with these tools, through a client that has these capabilities.
fn save(scratch: &Scratch, capabilities: Value, tools: Value) {
    let bridge = TestBridge::new(scratch);
    let _child = open(scratch, capabilities);
    let mut app = bridge.accept();
    let opening = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
    answer(&mut app, "initialize", opening);
    answer(&mut app, "tools/list", json!({"tools": tools}));
    await_catalog(scratch, tools[0]["name"].as_str().unwrap());
    bridge.close();
}

fn listed(scratch: &Scratch, capabilities: Value) -> Vec<String> {
    let list = open(scratch, capabilities).ask(request(1, "tools/list", json!({})));
    tools_but_job(&list).into_iter().map(String::from).collect()
}

#[test]
fn each_client_gets_the_list_that_was_made_for_its_kind() {
    let scratch = Scratch::new();
    let page = json!({"name": "chart_page", "_meta": {"ui": {"resourceUri": "ui://chart"}}});
    let button = json!({"name": "redraw", "_meta": {"ui": {"visibility": ["app"]}}});
    save(&scratch, mcp::app_capabilities(), json!([page, button]));
    assert_eq!(listed(&scratch, json!({})), ["chart_page"]);

    save(&scratch, json!({}), json!([{"name": "chart_text"}]));
    let mut with_more = mcp::app_capabilities();
    with_more["roots"] = json!({});
    assert_eq!(listed(&scratch, with_more), ["chart_page", "redraw"]);
    assert_eq!(listed(&scratch, json!({"roots": {}})), ["chart_text"]);
}

#[test]
fn the_read_of_a_page_waits_for_the_launch_of_its_call() {
    for is_read_first in [false, true] {
        let scratch = Scratch::new();
        scratch.lab(&["--launchable"]).quit();
        let mut child = scratch.connect(&["--launch"]);
        child.open(Era::Legacy);
        let _launched = Launched(&scratch);
        let mut lines = [
            call(1, "whoami", json!({})),
            request(2, "resources/read", json!({"uri": "ui://chart"})),
        ];
        lines.rotate_left(usize::from(is_read_first));
        child.send(format!("{}\n{}", lines[0], lines[1]));
        assert_eq!([1, 2].map(|id| wire::delivery(&child.reply_to(id)).is_some()), [false; 2]);
        assert_eq!(crate::count(&scratch, "resources/read"), 1);
    }
}
