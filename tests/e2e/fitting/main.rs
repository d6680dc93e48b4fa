//! Fitting calls and results to a client, through real children and a real bridge.

mod arguments;
mod results;

use gangway_bridge::{Builder, GrantOptions};
use gangway_protocol::mcp::CLIENT_INFO;
use gangway_tests::wire::{self, Era, reply};
use gangway_tests::{Peer, Process, Scratch, TestBridge};
use serde_json::{Value, json};

const CODEX: &str = "codex-mcp-client";
const GEMINI: &str = "gemini-cli-mcp-client";

#[derive(Clone, Copy, Debug)]
enum Kind {
    Managed,
    External,
}

const KINDS: [Kind; 2] = [Kind::Managed, Kind::External];

/// A child whose client and whose app are both played by the test.
struct Rig {
    child: Process,
    app: Peer,
    tools: Value,
    era: Era,
    name: &'static str,
    bridge: TestBridge,
    scratch: Scratch,
}

impl Rig {
    fn new(kind: Kind, name: &'static str, flags: &[&str]) -> Self {
        Self::with(kind, Era::Legacy, name, flags, GrantOptions::new(), |builder| builder)
    }

    fn with(
        kind: Kind,
        era: Era,
        name: &'static str,
        flags: &[&str],
        options: GrantOptions,
        configure: impl FnOnce(Builder) -> Builder,
    ) -> Self {
        let scratch = Scratch::new();
        let bridge = TestBridge::with(&scratch, |builder| {
            configure(builder.external_grant(options.clone()))
        });
        let child = match kind {
            Kind::External => scratch.connect(flags),
            Kind::Managed => {
                let spawn = serde_json::to_value(bridge.grant(options).unwrap().spawn()).unwrap();
                Process::start(scratch.managed_command(&spawn).args(flags))
            }
        };
        let input = json!({
            "type": "object",
            "properties": {"size": {"type": "integer"}, "name": {"type": "string"}},
            "additionalProperties": false,
        });
        let output = json!({"type": "object"});
        let tools = json!([{"name": "render", "inputSchema": input, "outputSchema": output}]);
        let mut rig = Self { child, app: bridge.accept(), tools, era, name, bridge, scratch };
        if era == Era::Legacy {
            let mut opening = wire::initialize("open", "2025-11-25");
            opening["params"]["clientInfo"]["name"] = name.into();
            rig.child.send(opening);
            rig.serve_until("initialize");
            rig.child.reply_to("open");
            rig.child.send(wire::notification("notifications/initialized", json!({})));
        }
        rig
    }

    fn send(&mut self, id: u32, method: &str, params: Value) {
        let mut request = self.era.request(id, method, params);
        if self.era == Era::Modern {
            request["params"]["_meta"][CLIENT_INFO]["name"] = self.name.into();
        }
        self.child.send(request);
    }

    fn call(&mut self, id: u32, tool: &str, arguments: Value) {
        self.send(id, "tools/call", json!({"name": tool, "arguments": arguments}));
    }

    /// Answers the app's openings, lists and pings, up to and including a request with this method,
    /// which it returns. A tool call is left for the test to answer.
    fn serve_until(&mut self, method: &str) -> Value {
        loop {
            let request = self.app.recv();
            let result = match request["method"].as_str().unwrap() {
                "tools/list" => Some(json!({"tools": self.tools})),
                "initialize" | "server/discover" => Some(json!({
                    "protocolVersion": "2025-11-25",
                    "supportedVersions": ["2026-07-28"],
                    "capabilities": {"tools": {"listChanged": true}},
                    "serverInfo": {"name": "app", "version": "1"},
                })),
                "ping" => Some(json!({})),
                _ => None,
            };
            if let Some(result) = result {
                self.app.send(reply(&request, result));
            }
            if request["method"] == method {
                return request;
            }
        }
    }

    /// The tools that the client is shown.
    fn list(&mut self) -> Value {
        self.send(900, "tools/list", json!({}));
        self.send(901, "ping", json!({}));
        self.serve_until("ping");
        self.child.reply_to(900)
    }

    /// The reply that the client gets for a call to which the app gives `result`.
    fn result_of(&mut self, result: Value) -> Value {
        self.call(1, "render", json!({}));
        let call = self.serve_until("tools/call");
        self.app.send(reply(&call, result));
        self.child.reply_to(1)
    }
}
