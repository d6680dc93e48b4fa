//! Servers and clients with bad habits work through Gangway as they would directly.

mod apps;
mod commands;
mod events;
#[path = "../../apps/sloppy/habit.rs"]
mod habit;
mod ids;
mod lists;
mod messages;
mod sessions;
mod stray;
mod tasks;

use gangway_bridge::{GrantOptions, Permission};
use gangway_tests::wire::{self, Era, call, notification, reply, text};
use gangway_tests::{App, Peer, Process, Scratch, TestBridge, binary, eventually};
use serde_json::{Value, json};

const OBSERVE: &[&str] = &["--permission", "observe"];

/// `gangway-bridge serve lab` with these flags, for the server `sloppy` with this habit.
fn serve(scratch: &Scratch, flags: &[&str], habit: &str) -> App {
    let mut command = scratch.command(binary("gangway-bridge"));
    command.args(["serve", "lab", "--json"]).args(flags).arg("--").arg(binary("sloppy"));
    App::start(command.args(habit.split(' ')).arg("--journal").arg(scratch.journal_path()))
}

/// An external child whose client has opened a session, and uses only integers as ids.
fn client(scratch: &Scratch, era: Era) -> Process {
    let mut child = scratch.connect(&["--wait", "30"]);
    if era == Era::Modern {
        child.ask(era.request(0, "server/discover", json!({})));
    } else {
        child.ask(wire::initialize(0, "2025-11-25"));
        child.send(notification("notifications/initialized", json!({})));
    }
    child
}

/// Ends the app as a crash would, and starts it again.
fn restart(scratch: &Scratch, mut app: App, flags: &[&str], habit: &str) -> App {
    app.kill();
    serve(scratch, flags, habit)
}

#[track_caller]
fn assert_reads(child: &mut Peer, era: Era, id: i64) {
    let reply = child.ask(era.call(id, "read", json!({"text": "hi"})));
    assert_eq!(text(&reply), "hi é");
}

/// How many requests with this method the servers have had.
fn count(scratch: &Scratch, method: &str) -> usize {
    scratch.journal().iter().filter(|entry| entry["message"]["method"] == method).count()
}

/// Waits until a file of the catalog holds `words`.
#[track_caller]
fn await_catalog(scratch: &Scratch, words: &str) {
    eventually(&format!("the catalog holds {words}"), || {
        let files =
            std::fs::read_dir(scratch.home().join("apps/lab/catalog")).into_iter().flatten();
        let mut paths = files.flatten().map(|file| file.path());
        paths.any(|path| {
            path.extension().is_some_and(|it| it == "json")
                && std::fs::read_to_string(path).is_ok_and(|text| text.contains(words))
        })
    });
}

/// The tools that a new client gets while the app is closed.
fn saved_tools(scratch: &Scratch) -> Vec<String> {
    let list = client(scratch, Era::Legacy).ask(wire::request(1, "tools/list", json!({})));
    wire::tools_but_job(&list).into_iter().map(String::from).collect()
}

/// A managed child with an open session, whose app the test plays.
struct Played {
    child: Process,
    app: Peer,
    bridge: TestBridge,
    _kept: (gangway_bridge::ManagedGrant, Scratch),
}

impl Played {
    fn new() -> Self {
        Self::with(GrantOptions::new().permission(Permission::Auto), "2025-11-25")
    }

    fn with(options: GrantOptions, revision: &str) -> Self {
        let scratch = Scratch::new();
        let bridge = TestBridge::new(&scratch);
        let (grant, mut child, mut app) = bridge.managed(&scratch, options);
        child.send(wire::initialize(0, revision));
        let capabilities = json!({"tools": {"listChanged": true}});
        let opening = json!({"protocolVersion": revision, "capabilities": capabilities});
        answer(&mut app, "initialize", opening);
        child.reply_to(0);
        Self { child, app, bridge, _kept: (grant, scratch) }
    }

    /// Sends a call, and returns it as the app gets it.
    fn call(&mut self, id: impl Into<Value>) -> Value {
        self.child.send(call(id, "solve", json!({})));
        self.app.method("tools/call")
    }

    /// Returns all that the client gets before the answer to a new request.
    fn drain(&mut self) -> Vec<Value> {
        self.child.send(wire::request(999, "ping", json!({})));
        answer(&mut self.app, "ping", json!({}));
        self.child.reply_to(999);
        self.child.take_skipped()
    }
}

/// Answers the next request with this method, and returns the request.
#[track_caller]
fn answer(app: &mut Peer, method: &str, result: Value) -> Value {
    let request = app.method(method);
    app.send(reply(&request, result));
    request
}
