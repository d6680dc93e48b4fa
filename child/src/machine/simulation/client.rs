//! The simulated client, and the checks on what it receives.

use std::collections::{BTreeMap, VecDeque};

use gangway_protocol::failure::DELIVERY;
use gangway_protocol::mcp::{self, JOB, method};
use gangway_protocol::wire::code;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::app::HIDDEN;
use super::jobs::Jobs;
use super::lines;
use super::referee::{Referee, Seen};
use crate::machine::OwnTool;

const OPENING_ID: &str = "open";

pub(super) struct Client {
    modern: bool,
    /// Whether its child has `gangway_find`, `gangway_look` and `gangway_call`.
    wraps_calls: bool,
    is_opened: bool,
    /// The open requests, by the JSON text of their ids.
    open: BTreeMap<String, Open>,
    /// Every question that the client has seen and not answered. It may answer one long after the
    /// question was withdrawn.
    questions: Vec<Value>,
    /// The instance that it works in, once it knows.
    instance: Option<String>,
    /// The tools that the client last got on a single page. They are forgotten when it hears of a
    /// change.
    tools: Option<Vec<Value>>,
    jobs: Jobs,
    output: VecDeque<String>,
}

/// A request that the client waits on.
struct Open {
    serial: u64,
    is_stream: bool,
    acknowledged: bool,
    /// The instance that it names, if it is a call of `gangway_connect`.
    picks: Option<String>,
    params: Value,
}

impl Client {
    pub(super) fn new(modern: bool, wraps_calls: bool, referee: &mut Referee<'_>) -> Self {
        let (open, questions, output) = Default::default();
        let mut client = Self {
            modern,
            wraps_calls,
            is_opened: modern,
            open,
            questions,
            instance: None,
            tools: None,
            jobs: Jobs::default(),
            output,
        };
        client.initialize(referee);
        client
    }

    pub(super) fn next_output(&mut self) -> Option<String> {
        self.output.pop_front()
    }

    pub(super) fn is_opened(&self) -> bool {
        self.is_opened
    }

    /// The ids of the requests that still need an answer. An acknowledged stream needs none.
    pub(super) fn unanswered(&self, with_new_streams: bool) -> Vec<&String> {
        let needs_answer =
            |open: &Open| !open.is_stream || (with_new_streams && !open.acknowledged);
        self.open.iter().filter(|(_, open)| needs_answer(open)).map(|(id, _)| id).collect()
    }

    pub(super) fn has_streams(&self) -> bool {
        self.open.values().any(|open| open.is_stream)
    }

    pub(super) fn wraps_calls(&self) -> bool {
        self.wraps_calls
    }

    /// Whether the client's list agrees with `tools`. This is also true if the client relies on no
    /// list, or cannot expect to hear of a change.
    pub(super) fn knows(&self, tools: &[Value]) -> bool {
        let Some(trusted) = self.tools.as_deref().filter(|_| !self.modern) else { return true };
        let search = trusted.iter().find(|it| it["name"] == OwnTool::Find.name());
        let Some(overview) = search.and_then(|it| it["description"].as_str()) else {
            return trusted == tools;
        };
        let words: Vec<_> = overview.split([' ', ',', '.']).collect();
        tools.iter().all(|tool| words.contains(&tool["name"].as_str().unwrap()))
    }

    /// Sends `initialize`, unless that is done or under way.
    pub(super) fn initialize(&mut self, referee: &mut Referee<'_>) {
        if !self.is_opened && self.open.is_empty() {
            let params = json!({"protocolVersion": mcp::LATEST_LEGACY});
            let request = self.request(json!(OPENING_ID), method::INITIALIZE, params, referee);
            self.output.push_back(lines::text(request));
        }
    }

    /// Makes a random request. `instances` are the names that it may pick from.
    pub(super) fn ask(
        &mut self,
        instances: &[String],
        rng: &mut StdRng,
        referee: &mut Referee<'_>,
    ) {
        let number = rng.random_range(0..12_u64);
        let ids = [
            json!(number),
            json!(number.to_string()),
            json!(number + (1 << 60)),
            json!(format!("gangway:{number}")),
        ];
        let id = ids.choose(rng).unwrap().clone();
        if !self.is_opened {
            return self.initialize(referee);
        } else if self.open.contains_key(&id.to_string()) {
            return;
        }
        if rng.random_bool(0.4)
            && let Some(params) = self.about_a_job(rng)
        {
            let mut request = self.request(id, method::CALL_TOOL, params, referee);
            self.maybe_wrap(&mut request, rng);
            return self.write(request, None, rng);
        }
        let (method, params) = match (rng.random_range(0..24), self.modern) {
            (0..2, _) => (method::LIST_TOOLS, json!({})),
            (2, _) => (method::LIST_RESOURCES, json!({})),
            (3, _) => ("resources/read", json!({"uri": "u"})),
            (4..6, false) => (method::SUBSCRIBE, json!({"uri": number.to_string()})),
            (4..6, true) => (method::LISTEN, json!({"notifications": {"toolsListChanged": true}})),
            (6, false) => (method::PING, json!({})),
            (6, true) => (method::DISCOVER, json!({})),
            (7, _) if !instances.is_empty() => {
                let arguments = json!({"instance": instances.choose(rng)});
                (method::CALL_TOOL, json!({"name": "gangway_connect", "arguments": arguments}))
            }
            (8, _) if self.wraps_calls => {
                let arguments = json!({"query": "reading"});
                (method::CALL_TOOL, json!({"name": OwnTool::Find.name(), "arguments": arguments}))
            }
            (14, _) if self.wraps_calls => (method::CALL_TOOL, json!({"name": HIDDEN})),
            (8..14, _) => (method::CALL_TOOL, json!({"name": "read"})),
            (15..19, _) => {
                let (tool, sloppy) =
                    (["read", "write"].choose(rng), json!({"count": "7", "label": "7"}));
                (method::CALL_TOOL, json!({"name": tool, "arguments": sloppy}))
            }
            _ => (method::CALL_TOOL, json!({"name": "write"})),
        };
        let mut request = self.request(id, method, params, referee);
        self.maybe_wrap(&mut request, rng);
        if self.modern && rng.random_bool(0.02) {
            request["params"]["_meta"][mcp::PROTOCOL_VERSION] = "2099-01-01".into();
        }
        let is_damaged = method == method::CALL_TOOL && rng.random_bool(0.04);
        self.write(request, is_damaged.then_some("params"), rng);
    }

    /// Sometimes wraps a call of the app's tool in `gangway_call` or `gangway_look`, whether or not
    /// the tool writes.
    fn maybe_wrap(&self, request: &mut Value, rng: &mut StdRng) {
        let params = &mut request["params"];
        let is_the_apps = params["name"].as_str().is_some_and(|it| OwnTool::named(it).is_none());
        if self.wraps_calls && is_the_apps && rng.random_bool(0.7) {
            let wrapper = *[mcp::CALL_ANY_TOOL, mcp::LOOK_TOOL].choose(rng).unwrap();
            params["arguments"] = json!({"tool": params["name"], "arguments": params["arguments"]});
            (params["name"], params["wrapper"]) = (wrapper.into(), wrapper.into());
        }
    }

    /// The `params` of a call that repeats a job's, cancels it or waits for it.
    fn about_a_job(&mut self, rng: &mut StdRng) -> Option<Value> {
        let (id, job) = self.jobs.choose(rng)?;
        let choice = rng.random_range(0..12);
        if choice < 2 {
            return Some(json!({"name": job.tool, "arguments": job.arguments}));
        }
        job.was_asked_for = true;
        let arguments = json!({"job": id, "cancel": choice == 2});
        let mut params =
            json!({"name": OwnTool::Job.name(), "arguments": arguments, "job": job.serial});
        if let Some(state) = &job.state {
            (params["requestState"], job.has_round) = (state.clone(), true);
        }
        Some(params)
    }

    /// Calls a tool that every mode allows, under this id.
    pub(super) fn call(&mut self, id: &str, referee: &mut Referee<'_>) {
        let request = self.request(json!(id), method::CALL_TOOL, json!({"name": "read"}), referee);
        self.output.push_back(lines::text(request));
    }

    pub(super) fn cancel(&mut self, rng: &mut StdRng, referee: &mut Referee<'_>) {
        let ids: Vec<_> = self.open.keys().filter(|_| self.is_opened).cloned().collect();
        let Some(id) = ids.choose(rng) else { return };
        self.open.remove(id);
        referee.count(Seen::Cancel);
        let params = json!({"requestId": serde_json::from_str::<Value>(id).unwrap()});
        self.write(json!({"method": method::CANCELLED, "params": params}), None, rng);
    }

    pub(super) fn answer(&mut self, rng: &mut StdRng) {
        if !self.questions.is_empty() {
            let question = self.questions.swap_remove(rng.random_range(0..self.questions.len()));
            let answer = json!({"id": question["id"], "result": question["params"]});
            self.write(answer, rng.random_bool(0.05).then_some("result"), rng);
        }
    }

    pub(super) fn receive(&mut self, message: &Value, referee: &mut Referee<'_>) {
        let params = &message["params"];
        match message["method"].as_str() {
            Some("roots/list") => self.questions.push(message.clone()),
            Some(method::PROGRESS) => {
                let open = self.open.get(&params["progressToken"].to_string());
                // The gate's progress for an approval has no serial.
                let is_about = |open: &Open| {
                    [&Value::Null, &open.params["serial"], &open.params["job"]]
                        .contains(&&params["serial"])
                };
                let is_wanted = open.is_some_and(is_about);
                referee.check(is_wanted, "stray progress");
            }
            Some(method::ACKNOWLEDGED) => {
                let open = self.open.get_mut(&params["_meta"][mcp::SUBSCRIPTION_ID].to_string());
                let is_first =
                    open.is_some_and(|open| !std::mem::replace(&mut open.acknowledged, true));
                referee.check(is_first, "a stray or second acknowledgement");
            }
            Some(method::TOOLS_CHANGED) => {
                self.tools = None;
                referee.count(Seen::ListChange);
            }
            Some(other) => referee.check(!mcp::is_reserved(other), "the client saw gangway/"),
            None => self.on_answer(message, referee),
        }
    }

    fn request(
        &mut self,
        id: Value,
        method: &str,
        mut params: Value,
        referee: &mut Referee<'_>,
    ) -> Value {
        let serial = referee.next_serial();
        params["serial"] = serial.into();
        if params["arguments"]["serial"].is_null() {
            params["arguments"]["serial"] = serial.into();
        }
        params["_meta"]["progressToken"] = id.clone();
        if self.modern {
            params["_meta"][mcp::PROTOCOL_VERSION] = mcp::FIRST_MODERN.into();
        }
        if let Some(instance) = &self.instance {
            let picked = self.open.values().filter_map(|open| open.picks.as_ref());
            referee.expect_in(serial, picked.chain([instance]).cloned().collect());
        }
        let picks = params["arguments"]["instance"].as_str().map(String::from);
        let is_stream = method == method::LISTEN;
        let open = Open { serial, is_stream, acknowledged: false, picks, params: params.clone() };
        self.open.insert(id.to_string(), open);
        json!({"id": id, "method": method, "params": params})
    }

    fn write(&mut self, message: Value, damaged_part: Option<&str>, rng: &mut StdRng) {
        self.output.push_back(match damaged_part {
            Some(part) => lines::damaged(message, part, rng),
            None => lines::text(message),
        });
    }

    fn on_answer(&mut self, reply: &Value, referee: &mut Referee<'_>) {
        let open = self.open.remove(&reply["id"].to_string());
        referee.check(open.is_some(), &format!("an answer that nobody waits for: {reply}"));
        let (open, result) = (open.unwrap(), &reply["result"]);
        let is_invalid = reply["error"]["code"] == code::INVALID_REQUEST;
        referee.check(!is_invalid, &format!("an id was still taken after its answer: {reply}"));
        let delivery =
            result["_meta"][DELIVERY].as_str().or(reply["error"]["data"][DELIVERY].as_str());
        let arguments = &open.params["arguments"];
        match (arguments["job"].as_str(), result["_meta"][JOB].as_str()) {
            (Some(_), _) if arguments["cancel"] == true => return,
            (Some(job), _) => return self.jobs.on_wait(job, result, referee),
            (None, Some(job)) if delivery == Some("not_sent") => {
                self.jobs.on_repeat(job, &open.params, referee);
            }
            (None, Some(job)) => return self.jobs.on_detached(job, &open.params, referee),
            (None, None) => {}
        }
        match delivery {
            Some("not_sent") => referee.on_not_sent(open.serial),
            Some(_) => referee.count(Seen::Unknown),
            None if result.is_object() => self.on_result(open, result, referee),
            None => {}
        }
        if reply["id"] == OPENING_ID && result.is_object() {
            self.is_opened = true;
            self.output.push_back(lines::text(json!({"method": method::INITIALIZED})));
        }
    }

    fn on_result(&mut self, open: Open, result: &Value, referee: &mut Referee<'_>) {
        let is_ours = result.get("serial").is_none_or(|serial| *serial == open.serial);
        referee.check(is_ours, "another request's answer");
        referee.count(Seen::Result);
        self.jobs.on_run(&open.params, referee);
        if let Some(instance) = result["instance"].as_str() {
            self.instance = Some(instance.into());
        } else if open.picks.is_some() {
            self.instance = open.picks;
            referee.count(Seen::Pick);
        }
        if open.params["name"] == OwnTool::Find.name() {
            let text = result["content"][0]["text"].as_str().unwrap();
            let first = &serde_json::from_str::<Value>(text).unwrap()["tools"][0];
            referee.check(first["name"] == "read" || text.contains("not known yet"), text);
            referee.count(Seen::Found);
        }
        if let Some(tools) = result["tools"].as_array() {
            if tools.iter().any(|it| it["name"] == OwnTool::Find.name()) {
                referee.count(Seen::Folded);
            }
            let tools: Vec<_> =
                tools.iter().filter(|it| it["name"] != OwnTool::Job.name()).cloned().collect();
            self.tools = result["nextCursor"].is_null().then(|| tools.clone());
            if result["live"].is_null() && tools.len() > 1 {
                referee.count(Seen::ListFromCatalog);
            }
        }
    }
}
