//! `--tools`, `--max-tools` and the three tools that stand in for a long list, through real children.

mod changes;
mod folding;
mod gate;

use std::sync::{Arc, Mutex, MutexGuard};

use gangway_bridge::{Builder, GrantOptions};
use gangway_protocol::link::handshake::Role;
use gangway_protocol::mcp;
use gangway_tests::wire::{Era, content, notification, reply, text};
use gangway_tests::{Process, Scratch, TestBridge};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

const FOLDED: [&str; 3] = ["gangway_find", "gangway_look", "gangway_call"];

const VERBS: [&str; 5] = ["get", "create", "delete", "rename", "export"];
const NOUNS: [&str; 10] =
    ["mesh", "camera", "light", "layer", "curve", "bone", "texture", "marker", "brush", "sound"];
const PARTS: [&str; 10] =
    ["group", "preset", "link", "slot", "track", "note", "style", "cache", "tag", "state"];

/// An app in this process. It answers a call with the call's own name and arguments, never answers
/// `hang`, and makes every tool writable at a call of `unlock`.
struct Studio {
    bridge: TestBridge,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    tools: Vec<Value>,
    page_size: usize,
    /// The page that starts here gets an error.
    broken_page: Option<usize>,
    leaves_lists_unanswered: bool,
    /// How often the first page was asked for.
    listings: usize,
    /// The name of each tool that was called.
    calls: Vec<String>,
}

/// Makes `count` tools. Those whose name starts with `get` are read-only.
fn tools(count: usize) -> Vec<Value> {
    let define = |n: usize| {
        let (verb, noun, part) = (VERBS[n % 5], NOUNS[n / 5 % 10], PARTS[n / 50]);
        let size = json!({"type": "integer", "description": "The size in pixels, from 1 to 4096."});
        json!({
            "name": format!("{verb}_{noun}_{part}"),
            "description": format!("Use this to {verb} the {part} of a {noun} in the open scene."),
            "inputSchema": {"type": "object", "properties": {"size": size}},
            "annotations": {"readOnlyHint": verb == "get"},
        })
    };
    (0..count).map(define).collect()
}

/// Both eras with both kinds of child.
fn cases() -> impl Iterator<Item = (Era, Role)> {
    Era::BOTH.into_iter().flat_map(|era| [(era, Role::Managed), (era, Role::External)])
}

impl Studio {
    fn new(scratch: &Scratch, tools: Vec<Value>) -> Self {
        Self::with(scratch, tools, |builder| builder)
    }

    fn with(
        scratch: &Scratch,
        tools: Vec<Value>,
        configure: impl FnOnce(Builder) -> Builder,
    ) -> Self {
        let bridge = TestBridge::with(scratch, configure);
        let state = Arc::new(Mutex::new(State { tools, page_size: 64, ..State::default() }));
        let (listening, shared) = ((*bridge).clone(), state.clone());
        let serve = async move {
            while let Some(connection) = listening.accept().await {
                let state = shared.clone();
                tokio::spawn(async move {
                    let (reader, mut writer) = tokio::io::split(connection);
                    let (mut lines, mut streams) = (BufReader::new(reader).lines(), Vec::new());
                    while let Ok(Some(line)) = lines.next_line().await {
                        let request = serde_json::from_str(&line).unwrap();
                        let messages = state.lock().unwrap().answer(&request, &mut streams);
                        for message in messages {
                            let _ = writer.write_all(format!("{message}\n").as_bytes()).await;
                        }
                    }
                });
            }
        };
        bridge.wait(async { drop(tokio::spawn(serve)) });
        Self { bridge, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A client with full rights.
    fn client(&self, scratch: &Scratch, case: (Era, Role), flags: &[&str]) -> Client {
        match case {
            (era, Role::External) => Client::open(scratch.connect(flags), era),
            (era, _) => {
                let options = GrantOptions::new().permission(gangway_bridge::Permission::Auto);
                self.managed(scratch, era, options, flags)
            }
        }
    }

    fn managed(
        &self,
        scratch: &Scratch,
        era: Era,
        options: GrantOptions,
        flags: &[&str],
    ) -> Client {
        let grant = self.bridge.grant(options).unwrap();
        let mut command = scratch.managed_command(&json!(grant.spawn()));
        Client::open(Process::start(command.args(flags)), era)
    }
}

impl State {
    /// The messages that the app sends in answer to a request. `streams` has the `_meta` of each
    /// subscription stream of this connection.
    fn answer(&mut self, request: &Value, streams: &mut Vec<Value>) -> Vec<Value> {
        let params = &request["params"];
        let result = match request["method"].as_str().unwrap() {
            _ if request.get("id").is_none() => return Vec::new(),
            "initialize" | "server/discover" => json!({
                "protocolVersion": "2025-11-25",
                "supportedVersions": ["2026-07-28"],
                "capabilities": {"tools": {"listChanged": true}},
                "serverInfo": {"name": "lab", "version": "1"},
            }),
            "subscriptions/listen" => {
                streams.push(json!({mcp::SUBSCRIPTION_ID: request["id"]}));
                let agreed =
                    json!({"notifications": params["notifications"], "_meta": streams.last()});
                return vec![notification("notifications/subscriptions/acknowledged", agreed)];
            }
            "tools/list" => return self.page(request).into_iter().collect(),
            "tools/call" => return self.call(request, streams),
            _ => json!({}),
        };
        vec![reply(request, result)]
    }

    fn page(&mut self, request: &Value) -> Option<Value> {
        let start = request["params"]["cursor"].as_str().map_or(0, |at| at.parse().unwrap());
        self.listings += usize::from(start == 0);
        if self.broken_page == Some(start) {
            let error = json!({"code": -32603, "message": "the page is torn"});
            return Some(json!({"jsonrpc": "2.0", "id": request["id"], "error": error}));
        }
        let end = self.tools.len().min(start + self.page_size);
        let mut page = json!({"tools": self.tools[start..end], "ttlMs": 0});
        if end < self.tools.len() {
            page["nextCursor"] = end.to_string().into();
        }
        (!self.leaves_lists_unanswered).then(|| reply(request, page))
    }

    fn call(&mut self, request: &Value, streams: &[Value]) -> Vec<Value> {
        let (name, arguments) = (&request["params"]["name"], &request["params"]["arguments"]);
        let (name, mut messages) = (name.as_str().unwrap(), Vec::new());
        self.calls.push(name.into());
        if name == "unlock" {
            self.tools.iter_mut().for_each(|tool| tool["annotations"] = json!({}));
            let changed = |params| notification("notifications/tools/list_changed", params);
            messages.extend(streams.iter().map(|meta| changed(json!({"_meta": meta}))));
            messages.extend(request["params"]["_meta"].is_null().then(|| changed(json!({}))));
        }
        let result = content(format!("{name} {arguments}"));
        messages.extend((name != "hang").then(|| reply(request, result)));
        messages
    }
}

struct Client {
    child: Process,
    era: Era,
}

impl Client {
    fn open(mut child: Process, era: Era) -> Self {
        child.open(era);
        Self { child, era }
    }

    #[track_caller]
    fn list(&mut self, params: Value) -> Value {
        self.child.ask(self.era.request("list", "tools/list", params))
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.child.ask(self.era.call("call", tool, arguments))
    }

    /// Calls `tool` through `gangway_call` or `gangway_look`.
    #[track_caller]
    fn through(&mut self, wrapper: &str, tool: &str) -> Value {
        self.call(wrapper, json!({"tool": tool, "arguments": {"size": 5}}))
    }

    /// The definitions that a search gives.
    #[track_caller]
    fn find(&mut self, query: &str) -> Vec<Value> {
        let answer = self.call("gangway_find", json!({"query": query}));
        assert_eq!(answer["result"]["resultType"] == "complete", self.era == Era::Modern);
        let found: Value =
            serde_json::from_str(text(&answer)).unwrap_or_else(|_| panic!("{answer}"));
        found["tools"].as_array().unwrap().clone()
    }
}
