//! The app's MCP server for one link, and the checks on what it receives.

use std::collections::{BTreeMap, VecDeque};

use gangway_protocol::mcp::{self, method};
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::app::HIDDEN;
use super::referee::{ROUND, Referee, Seen};

pub(super) struct Server {
    instance: String,
    /// How many tools go on one page.
    page_size: usize,
    is_initialized: bool,
    unanswered: Vec<Value>,
    /// The `subscriptions/listen` requests that it has acknowledged and not ended.
    streams: Vec<Value>,
    /// The serials of its open questions, by id.
    questions: BTreeMap<u64, u64>,
    asked: u64,
    output: VecDeque<Value>,
}

impl Server {
    pub(super) fn new(instance: String, page_size: usize) -> Self {
        Self {
            instance,
            page_size,
            is_initialized: false,
            unanswered: Vec::new(),
            streams: Vec::new(),
            questions: BTreeMap::new(),
            asked: 0,
            output: VecDeque::new(),
        }
    }

    pub(super) fn instance(&self) -> &str {
        &self.instance
    }

    pub(super) fn next_output(&mut self) -> Option<Value> {
        self.output.pop_front()
    }

    pub(super) fn receive(&mut self, message: Value, referee: &mut Referee<'_>) {
        let Some(name) = message["method"].as_str() else {
            let asked = self.questions.remove(&message["id"].as_u64().unwrap());
            let answered = message["result"]["serial"].as_u64();
            let is_ours = asked.is_some() && (asked == answered || message["error"].is_object());
            referee.count(Seen::Question);
            return referee.check(is_ours, "another question's answer");
        };
        referee.check(!mcp::is_reserved(name), "the server saw a gangway/ method");
        self.is_initialized |= name == method::INITIALIZED;
        if matches!(name, method::CALL_TOOL | "resources/read") {
            let is_modern = message["params"]["_meta"][mcp::PROTOCOL_VERSION].is_string();
            let is_ready = self.is_initialized || is_modern;
            referee.check(is_ready, "a call came before the session was restored");
            let (tool, wrapper) = (&message["params"]["name"], &message["params"]["wrapper"]);
            referee.check(tool != HIDDEN, "a call got past the allow-list");
            if wrapper == mcp::LOOK_TOOL {
                referee.check(tool == "read", "a look reached a tool that writes");
                referee.count(Seen::Look);
            } else if wrapper == mcp::CALL_ANY_TOOL {
                referee.check(tool == "read" || tool == "write", "a call was not unwrapped");
                referee.count(Seen::WrappedCall);
            }
            let arguments = &message["params"]["arguments"];
            if let Some(count) = arguments.get("count") {
                referee.check(arguments["label"] == "7", "a valid argument was changed");
                referee.check(*count == 7 || *count == "7", "a repair changed a value");
                referee.count(if *count == 7 { Seen::Repair } else { Seen::LateSchema });
            }
            let mut serial = message["params"]["serial"].as_u64().unwrap();
            if let Some(state) = message["params"].get("requestState") {
                referee.check(*state == serial, "a round continued another call");
                referee.count(Seen::JobRound);
                serial += ROUND;
            }
            referee.on_run(serial, &self.instance);
        }
        if message.get("id").is_some() {
            let mut open = self.unanswered.iter().chain(&self.streams);
            let is_taken = open.any(|other| other["id"] == message["id"]);
            referee.check(!is_taken, "an id that the app still works on was used again");
            self.unanswered.push(message);
        }
    }

    /// Answers any one request, and takes no notice of cancellations. Returns whether it had one.
    pub(super) fn answer(&mut self, tools: &[Value], rng: &mut StdRng) -> bool {
        if self.unanswered.is_empty() {
            return false;
        }
        let request = self.unanswered.swap_remove(rng.random_range(0..self.unanswered.len()));
        let params = &request["params"];
        let is_modern = params["_meta"][mcp::PROTOCOL_VERSION].is_string();
        let may_ask = is_modern && params["requestState"].is_null();
        let result = match request["method"].as_str().unwrap() {
            method::LISTEN => {
                let filter = json!({"notifications": params["notifications"]});
                self.output.push_back(on_stream(&request, method::ACKNOWLEDGED, filter));
                self.streams.push(request);
                return true;
            }
            method::INITIALIZE | method::DISCOVER => json!({
                "protocolVersion": mcp::LATEST_LEGACY,
                "supportedVersions": [mcp::FIRST_MODERN],
                "capabilities": {"tools": {"listChanged": true}, "resources": {}},
            }),
            method::LIST_TOOLS => self.page(tools, params["cursor"].as_str()),
            method::LIST_RESOURCES => json!({"resources": [{"name": self.instance}]}),
            method::LIST_TEMPLATES => json!({"resourceTemplates": []}),
            method::CALL_TOOL if may_ask && params["name"] == "write" && rng.random_bool(0.7) => {
                let serial = &params["serial"];
                json!({"resultType": "input_required", "requestState": serial, "serial": serial})
            }
            method::CALL_TOOL => {
                let (token, serial) = (&params["_meta"]["progressToken"], &params["serial"]);
                let progress = json!({"progressToken": token, "serial": serial});
                self.output.push_back(json!({"method": method::PROGRESS, "params": progress}));
                json!({"serial": serial, "instance": self.instance})
            }
            _ => json!({"serial": params["serial"]}),
        };
        self.output.push_back(json!({"id": request["id"], "result": result}));
        true
    }

    pub(super) fn ask(&mut self, serial: u64) {
        self.asked += 1;
        self.questions.insert(self.asked, serial);
        let params = json!({"serial": serial});
        self.output.push_back(json!({"id": self.asked, "method": "roots/list", "params": params}));
    }

    pub(super) fn report_change(&mut self) {
        if self.is_initialized {
            self.output.push_back(json!({"method": method::TOOLS_CHANGED}));
        }
        let reports = self.streams.iter().map(|it| on_stream(it, method::TOOLS_CHANGED, json!({})));
        self.output.extend(reports);
    }

    pub(super) fn end_stream(&mut self) {
        let end = self.streams.pop().map(|stream| json!({"id": stream["id"], "result": {}}));
        self.output.extend(end);
    }

    fn page(&self, tools: &[Value], cursor: Option<&str>) -> Value {
        let start = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let end = tools.len().min(start + self.page_size);
        let next = (end < tools.len()).then(|| end.to_string());
        json!({"tools": tools[start..end], "nextCursor": next, "live": true})
    }
}

fn on_stream(stream: &Value, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({mcp::SUBSCRIPTION_ID: stream["id"]});
    json!({"method": method, "params": params})
}
