//! Apps that are alive and slow: long calls, a blocked or busy app, and an announced restart.
//!
//! The test plays the app, so a call is slow for exactly as long as the test leaves it unanswered.

mod approvals;
mod blocked;
mod busy;
mod defaults;
mod jobs;
mod limits;
mod repeats;
mod restart;
mod rmcp_client;
mod rounds;

use std::time::Duration;

use gangway_bridge::{Builder, GrantOptions, ManagedGrant};
use gangway_tests::wire::{self, Era, assert_fails, job_of, reply};
use gangway_tests::{Peer, Process, Scratch, TestBridge};
use serde_json::{Value, json};

const DETACH_AFTER: Duration = Duration::from_millis(200);

/// Whether to take as long as real apps do, and not only as long as the test needs.
fn is_full_scale() -> bool {
    std::env::var_os("GANGWAY_TEST_FULL").is_some()
}

/// A managed child with an open session and `--detach-after`, and the app's end of its link.
struct Rig {
    era: Era,
    child: Process,
    app: Peer,
    bridge: TestBridge,
    grant: ManagedGrant,
    scratch: Scratch,
}

impl Rig {
    fn new(era: Era) -> Self {
        Self::with(era, GrantOptions::new().detach_after(DETACH_AFTER), |builder| builder)
    }

    fn with(era: Era, options: GrantOptions, configure: impl FnOnce(Builder) -> Builder) -> Self {
        let scratch = Scratch::new();
        let bridge = TestBridge::with(&scratch, configure);
        let (grant, child, app) = bridge.managed(&scratch, options);
        let mut rig = Self { era, child, app, bridge, grant, scratch };
        match era {
            Era::Legacy => rig.pass(wire::initialize("open", "2025-11-25"), opening()),
            Era::Modern => rig.pass(era.request("open", "server/discover", json!({})), opening()),
        };
        rig
    }

    /// Has the app answer a request with this result, and returns the reply as the client gets it.
    #[track_caller]
    fn pass(&mut self, request: Value, result: Value) -> Value {
        self.child.send(&request);
        answer(&mut self.app, request["method"].as_str().unwrap(), result);
        self.child.reply_to(request["id"].clone())
    }

    /// Waits until each end has dealt with all that the other had sent. Returns the messages that
    /// the app got meanwhile.
    #[track_caller]
    fn fence(&mut self) -> Vec<Value> {
        self.pass(self.era.request("fence", "x/fence", json!({})), json!({}));
        self.app.take_skipped()
    }

    /// Sends a request that the app leaves unanswered. Returns its job, and the call that the app has.
    #[track_caller]
    fn detach(&mut self, request: Value) -> (String, Value) {
        let answer = self.child.ask(request);
        assert_fails(&answer, "unknown", "still running");
        (job_of(&answer).unwrap().to_owned(), self.app.method("tools/call"))
    }

    #[track_caller]
    fn start_job(&mut self, arguments: Value) -> (String, Value) {
        self.detach(self.era.call(1, "render", arguments))
    }

    #[track_caller]
    fn ask_job(&mut self, arguments: Value) -> Value {
        self.child.ask(self.era.call(2, "gangway_job", arguments))
    }

    #[track_caller]
    fn result_of(&mut self, job: &str) -> Value {
        self.child.await_job(self.era, job)
    }
}

/// A result that fits both `initialize` and `server/discover`.
fn opening() -> Value {
    json!({
        "protocolVersion": "2025-11-25",
        "supportedVersions": ["2026-07-28"],
        "capabilities": {"tools": {"listChanged": true}},
        "serverInfo": {"name": "lab", "version": "1"},
        "resultType": "complete",
        "ttlMs": 0,
        "cacheScope": "private",
    })
}

/// Answers the next request with this method, and returns the request.
#[track_caller]
fn answer(app: &mut Peer, method: &str, result: Value) -> Value {
    let request = app.method(method);
    app.send(reply(&request, result));
    request
}
