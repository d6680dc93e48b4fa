//! A hand-written stdio MCP server with one bad habit. It serves both eras, and refuses work in
//! a session that was never opened.
//!
//! | Tool | Does |
//! |---|---|
//! | `read` | returns `text`, after one progress notification |
//! | `ask` | up to 2025-11-25, asks for the client's roots under the call's id; returns how many |
//! | `write` | is not read-only |

mod habit;
mod output;

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use gangway_protocol::mcp;
use gangway_tests::wire::{content, notification, reply, request};
use serde_json::{Value, json};

use self::habit::Habit;
use self::output::{LAST_LETTER, MEASURE};

#[derive(Parser)]
struct Options {
    habit: Habit,
    /// Append each message that comes to this file
    #[arg(long)]
    journal: Option<PathBuf>,
    /// Take this many seconds to start
    #[arg(long, default_value_t = 0)]
    start: u64,
}

struct Server {
    habit: Habit,
    is_opened: bool,
    /// The call of `ask` that waits for the client's answer.
    asking: Option<Value>,
    /// The `_meta` that names each subscription stream.
    streams: Vec<Value>,
    lists: usize,
}

fn main() -> io::Result<()> {
    let Options { habit, journal, start } = Options::parse();
    std::thread::sleep(Duration::from_secs(start));
    let open = |path| OpenOptions::new().create(true).append(true).open(path);
    let mut journal = journal.map(open).transpose()?;
    let mut server =
        Server { habit, is_opened: false, asking: None, streams: Vec::new(), lists: 0 };
    output::begin(habit);
    for line in io::stdin().lines() {
        let line = line?;
        let message: Value = serde_json::from_str(&line)?;
        if let Some(journal) = &mut journal {
            let entry = json!({"app": std::process::id(), "message": message});
            journal.write_all(format!("{entry}\n").as_bytes())?;
        }
        output::input(habit, &line, &message);
        match (message["method"].as_str(), &message["id"]) {
            (Some(_), Value::Null) => server.on_notification(),
            (Some(_), Value::String(_)) if habit == Habit::IntegerIds => {}
            (Some(method), _) => server.on_request(method, &message),
            (None, _) => server.on_answer(&message),
        }
    }
    Ok(())
}

impl Server {
    fn on_notification(&self) {
        let unknown = json!({"code": -32601, "message": "Method not found"});
        self.send(&match self.habit {
            Habit::AnswersNotifications => json!({"jsonrpc": "2.0", "id": null, "result": {}}),
            Habit::RefusesNotifications => json!({"jsonrpc": "2.0", "id": null, "error": unknown}),
            Habit::AnswersWithoutId => json!({"jsonrpc": "2.0", "result": {}}),
            Habit::ScoldsNotifications => json!({"jsonrpc": "2.0", "id": null, "error": "What?"}),
            _ => return,
        });
    }

    fn on_request(&mut self, method: &str, asked: &Value) {
        let is_legacy_only = matches!(self.habit, Habit::Oldest | Habit::IgnoresUnknown);
        let is_modern = is_modern(asked) && !is_legacy_only;
        match method {
            "initialize" => self.initialize(asked),
            "server/discover" if is_modern => self.discover(asked),
            "subscriptions/listen" if is_modern => self.listen(asked),
            "tools/list" | "tools/call" if !is_modern && !self.is_opened => {
                output::error(self.habit, asked, -32002, "The server is not initialized");
            }
            "tools/list" => self.list(asked),
            "tools/call" => self.call(asked),
            _ if self.habit == Habit::IgnoresUnknown => {}
            _ if self.habit == Habit::SilentLists && method.ends_with("/list") => {}
            "ping" => self.answer(asked, json!({})),
            _ => output::error(self.habit, asked, -32601, "Method not found"),
        }
    }

    fn on_answer(&mut self, answer: &Value) {
        if let Some(call) = self.asking.take_if(|call| call["id"] == answer["id"]) {
            let roots = answer["result"]["roots"].as_array().map_or(0, Vec::len);
            self.answer(&call, content(format!("{roots} roots")));
        }
    }

    fn initialize(&mut self, asked: &Value) {
        self.is_opened = true;
        if self.habit == Habit::TalksEarly {
            self.send(&notification("notifications/message", json!({"level": "info", "data": 1})));
            self.send(&request("early", "ping", json!({})));
        }
        let mut result = self.opening();
        result["serverInfo"] = info();
        result["protocolVersion"] = match self.habit {
            Habit::Oldest => "2024-11-05".into(),
            _ => asked["params"]["protocolVersion"].clone(),
        };
        self.answer(asked, result);
    }

    fn discover(&self, asked: &Value) {
        let mut result = self.opening();
        result["supportedVersions"] = json!([mcp::FIRST_MODERN]);
        result["_meta"][mcp::SERVER_INFO] = info();
        self.answer(asked, result);
    }

    fn opening(&self) -> Value {
        let mut capabilities = json!({"tools": {"listChanged": true}, "logging": {}});
        if self.habit == Habit::SilentLists {
            (capabilities["prompts"], capabilities["resources"]) = (json!({}), json!({}));
        }
        json!({"capabilities": capabilities, "instructions": format!("Be brief {LAST_LETTER}")})
    }

    fn listen(&mut self, asked: &Value) {
        let stream = json!({mcp::SUBSCRIPTION_ID: output::id(self.habit, &asked["id"])});
        let params = json!({"notifications": {"toolsListChanged": true}, "_meta": stream});
        self.send(&notification("notifications/subscriptions/acknowledged", params));
        self.streams.push(stream);
    }

    fn list(&mut self, asked: &Value) {
        let tool = |name: &str| {
            let is_read_only = name != "write" && self.habit != Habit::NoHints;
            json!({
                "name": name,
                "description": format!("A tool {LAST_LETTER}"),
                "inputSchema": {"type": "object"},
                "annotations": {"readOnlyHint": is_read_only},
            })
        };
        let mut tools = ["write", "ask", "read"].map(tool);
        if self.habit == Habit::RepeatsListChanged {
            tools.rotate_left(self.lists % 3);
            self.lists += 1;
        }
        let page = match (self.habit, asked["params"]["cursor"].as_str()) {
            (Habit::RealEmptyCursor, None) => json!({"tools": tools[..1], "nextCursor": ""}),
            (Habit::RealEmptyCursor, Some("")) => json!({"tools": tools[1..2], "nextCursor": "2"}),
            (Habit::RealEmptyCursor, Some(_)) => json!({"tools": tools[2..]}),
            (Habit::RefusedCursor, Some(_)) => {
                return output::error(self.habit, asked, -32602, "Invalid cursor");
            }
            (Habit::NullLastPage, Some(_)) => json!({"tools": null}),
            (Habit::EmptyCursor | Habit::RefusedCursor | Habit::NullLastPage, _) => {
                json!({"tools": tools, "nextCursor": ""})
            }
            (Habit::NullMeta, _) => json!({"tools": tools, "nextCursor": null}),
            (Habit::ManyTools, cursor) => {
                let number: u32 = cursor.map_or(1, |cursor| cursor.parse().unwrap());
                let mut tool = tool(&format!("tool{number}"));
                tool["description"] = "x".repeat(1_000_000).into();
                let next = (number < 12).then(|| (number + 1).to_string());
                json!({"tools": [tool], "nextCursor": next})
            }
            (Habit::NoTools, _) => json!({"tools": []}),
            _ => json!({"tools": tools}),
        };
        self.answer(asked, page);
        if self.habit == Habit::RepeatsListChanged {
            (0..2).for_each(|_| self.report_change());
        }
    }

    fn report_change(&self) {
        let changed = |params| self.send(&notification("notifications/tools/list_changed", params));
        self.streams.iter().for_each(|stream| changed(json!({"_meta": stream})));
        if self.is_opened {
            changed(json!({}));
        }
    }

    fn call(&mut self, call: &Value) {
        let params = &call["params"];
        if params["name"] == "ask" && !is_modern(call) {
            self.send(&request(call["id"].clone(), "roots/list", json!({})));
            self.asking = Some(call.clone());
            return;
        }
        if let Some(token) = params["_meta"].get("progressToken") {
            let progress = json!({"progressToken": output::id(self.habit, token), "progress": 1});
            self.send(&notification("notifications/progress", progress));
        }
        if self.habit == Habit::LogsUpstream {
            output::print(format!("upstream replied: {}\n", reply(call, content("upstream"))));
        }
        if self.habit == Habit::LogsDrafts {
            output::print(format!("draft: {}\n", reply(call, content("draft"))));
            let delay = params["arguments"]["delay"].as_u64().unwrap_or_default();
            std::thread::sleep(Duration::from_millis(delay));
        }
        let text = params["arguments"]["text"].as_str().unwrap_or_default();
        let mut result = content(format!("{text} {LAST_LETTER}"));
        result["structuredContent"] = json!({"measure": MEASURE});
        if self.habit == Habit::ToolsInResults {
            result["tools"] = json!([{"name": "hammer"}]);
        }
        self.answer(call, result);
    }

    fn answer(&self, asked: &Value, mut result: Value) {
        if is_modern(asked) {
            result["resultType"] = "complete".into();
            if asked["method"] != "tools/call" {
                (result["ttlMs"], result["cacheScope"]) = (0.into(), "public".into());
            }
        }
        output::result(self.habit, asked, result);
    }

    fn send(&self, message: &Value) {
        output::message(self.habit, message);
    }
}

fn is_modern(request: &Value) -> bool {
    request["params"]["_meta"][mcp::PROTOCOL_VERSION].is_string()
}

fn info() -> Value {
    json!({"name": "sloppy", "version": "1"})
}
