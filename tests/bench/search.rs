//! The time of `gangway_find` among 10,000 tools, from the client's request to its answer.

use std::path::Path;
use std::time::Instant;

use gangway_bridge::GrantOptions;
use gangway_tests::wire::{call, reply, text};
use gangway_tests::{Build, Process, Scratch, TestBridge};
use serde_json::{Value, json};

use crate::field::RUST;
use crate::report::{Report, SEARCH};

const TOOLS: usize = 10_000;
const SEARCHES: usize = 100;

const VERBS: [&str; 5] = ["get", "create", "delete", "update", "export"];
const NOUNS: [&str; 10] =
    ["mesh", "camera", "light", "layer", "curve", "bone", "texture", "marker", "brush", "sound"];

/// What tool `n` does, in words that serve as its description and as the query for it. Every tool
/// has most words of every query, so each search has to rank all tools.
fn task(n: usize) -> String {
    let (verb, noun, group) = (VERBS[n % 5], NOUNS[n / 5 % 10], n / 50);
    format!("{verb} the {noun} of group{group} in the open scene")
}

fn name(n: usize) -> String {
    format!("{}_{}_group{}", VERBS[n % 5], NOUNS[n / 5 % 10], n / 50)
}

fn tool(n: usize) -> Value {
    let size = json!({"type": "integer", "description": "The size in pixels, from 1 to 4096."});
    json!({
        "name": name(n),
        "description": format!("Use this to {}. It returns what it has done.", task(n)),
        "inputSchema": {"type": "object", "properties": {"size": size}},
    })
}

/// Searches through a new managed child, whose app is in this process.
pub fn measure(binaries: &Path, report: &mut Report) {
    let scratch = Scratch::new().using(Build::at(binaries.canonicalize().unwrap()));
    let bridge = TestBridge::new(&scratch);
    let grant = bridge.grant(GrantOptions::new()).unwrap();
    let mut command = scratch.managed_command(&json!(grant.spawn()));
    let (mut child, mut app) = (Process::start(command.arg("--max-tools=100")), bridge.accept());
    let find = |n| call(1, "gangway_find", json!({"query": task(n)}));

    // The first search reads the list and builds the index.
    child.send(find(0));
    let request = app.method("tools/list");
    app.send(reply(&request, json!({"tools": Vec::from_iter((0..TOOLS).map(tool))})));
    child.reply_to(1);
    for n in (0..SEARCHES).map(|turn| turn * 97) {
        let (request, began) = (find(n), Instant::now());
        let answer = child.ask(request);
        report.add(SEARCH, RUST, began.elapsed().as_secs_f64() * 1000.0);
        let found: Value = serde_json::from_str(text(&answer)).unwrap();
        assert_eq!(found["tools"][0]["name"], name(n));
    }
}
