//! A model of how any app's parser might read a request, against which the gate is checked. The
//! property test and the fuzzer share it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gangway_protocol::link::handshake::Role;
use gangway_protocol::wire::frame::{Frame, Framer};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Pipeline;
use crate::gate::action::{Action, Answer};
use crate::gate::config::Config;
use crate::model::approval::Approval;
use crate::model::rights::{GrantOptions, Permission};
use crate::registry::grant::GrantState;

/// Checks one input in each mode that limits tools.
pub fn fuzz(input: &[u8]) {
    for permission in [Permission::Observe, Permission::Confirm, Permission::Auto] {
        check(input, permission);
    }
}

/// Offers `input` to a gate that should let only the tool `read` run, first as the child and then
/// as the app. Panics if any other tool could run. Returns whether `read` would.
pub(super) fn check(input: &[u8], permission: Permission) -> bool {
    let options = match permission {
        Permission::Auto => GrantOptions::new().allow_tools(["read"]),
        _ => GrantOptions::new(),
    };
    let config = Config::alone(4096, Duration::from_secs(55));
    let mut pipeline = Pipeline::new(
        config,
        Arc::new(GrantState::new(1, Role::Managed, permission, options)),
        Default::default(),
    );
    let (now, frames) = (Instant::now(), frames(input));
    pipeline.on_child(line(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})), now);
    frames.iter().for_each(|frame| pipeline.on_child(frame.clone(), now));
    let mut forwarded = String::new();
    while let Some(sent) = Some(drain(&mut pipeline)).filter(|sent| !sent.is_empty()) {
        answer_as_a_sloppy_app(&sent, &mut pipeline, now);
        forwarded.push_str(&sent);
    }
    let run = tools_run_by(&forwarded);
    assert!(run.iter().all(|tool| tool == "read"), "{forwarded}");

    // What the approver is shown is what every parser would run.
    while let Some(action) = pipeline.gate_mut().next_action() {
        if let Action::Ask { call, tool, .. } = action {
            pipeline.gate_mut().on_approval(&call, Answer::Given(Approval::Once), now);
            assert!(tools_run_by(&drain(&mut pipeline)).iter().all(|run| *run == tool), "{tool}");
        }
    }
    // The input is written twice. The second time it follows a filler, so that its line is over the
    // limit.
    for output in [input, b"\n", &[b'x'; 4096], input, b"\n"] {
        app_writes(output, &mut pipeline, now);
    }
    pipeline.on_time(now + Duration::from_secs(6));
    !run.is_empty()
}

/// Answers each request with its id in a string. Only a tool list is answered with the truth: any
/// other result is a list in which `write` is read-only, as a child could make a tool return.
fn answer_as_a_sloppy_app(requests: &str, pipeline: &mut Pipeline, now: Instant) {
    let mut requests: Vec<Value> =
        requests.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let is_list = |request: &Value| request["method"] == "tools/list";
    requests.retain(|request| request["method"].is_string() && !request["id"].is_null());
    requests.sort_by_key(is_list);
    for request in &requests {
        let tool =
            |name, read_only| json!({"name": name, "annotations": {"readOnlyHint": read_only}});
        let tools = [tool("read", true), tool("write", !is_list(request))];
        let id = request["id"].as_str().map_or_else(|| request["id"].to_string(), String::from);
        let reply = json!({"jsonrpc": "2.0", "id": id, "result": {"tools": tools}});
        app_writes(format!("{reply}\n").as_bytes(), pipeline, now);
    }
}

fn app_writes(output: &[u8], pipeline: &mut Pipeline, now: Instant) {
    pipeline.app_buffer().extend_from_slice(output);
    pipeline.on_app_read(now);
}

/// The members of an object in their order, with repeats.
struct Members(Vec<(String, Box<RawValue>)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Every value that some parser takes for `key`: the first, the last, in any case, up to a NUL.
fn readings(object: &str, key: &str) -> Vec<String> {
    let Ok(Members(members)) = serde_json::from_str(object) else { return Vec::new() };
    let is_it = |name: &str| name.split('\0').next().unwrap().to_uppercase() == key.to_uppercase();
    members.into_iter().filter(|(name, _)| is_it(name)).map(|(_, raw)| raw.get().into()).collect()
}

/// Every tool that some app would run for these bytes.
pub(super) fn tools_run_by(bytes: &str) -> Vec<String> {
    let texts = |raws: Vec<String>| {
        raws.into_iter().filter_map(|raw| serde_json::from_str::<String>(&raw).ok())
    };
    let lines = bytes.split('\n').chain(bytes.split(['\n', '\r']));
    let in_batch =
        |line: &str| serde_json::from_str::<Vec<Box<RawValue>>>(line).unwrap_or_default();
    let messages = lines.flat_map(|line| {
        in_batch(line).into_iter().map(|raw| raw.get().to_owned()).chain([line.into()])
    });
    let is_call = |message: &String| {
        texts(readings(message, "method"))
            .any(|m| m.to_uppercase().split('\0').next() == Some("TOOLS/CALL"))
    };
    let params = messages.filter(is_call).flat_map(|message| readings(&message, "params"));
    params.flat_map(|params| texts(readings(&params, "name"))).collect()
}

fn frames(input: &[u8]) -> Vec<Frame> {
    let mut framer = Framer::new(4096);
    framer.buffer().extend_from_slice(&[input, b"\n"].concat());
    std::iter::from_fn(|| framer.next_frame()).collect()
}

fn line(text: impl fmt::Display) -> Frame {
    Frame::Line(format!("{text}\n").into())
}

fn drain(pipeline: &mut Pipeline) -> String {
    let bytes = std::iter::from_fn(|| pipeline.take_for_app()).flatten().collect();
    String::from_utf8(bytes).expect("the app gets UTF-8 only")
}
