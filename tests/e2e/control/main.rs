//! An app changes its folders, tells its clients apart and stops calls, and its user reads the log.

mod calls;
mod clients;
mod defaults;
mod folders;
mod logs;
mod roots;

use std::path::{Path, PathBuf};

use gangway_bridge::Builder;
use gangway_protocol::mcp;
use gangway_tests::wire::{self, Era, content, notification, reply};
use gangway_tests::{Peer, Process, Scratch, TestBridge};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// A bridge with a server behind it. Each call of `read`, `write` or `secret` is answered with
/// `label`.
fn window(
    scratch: &Scratch,
    label: &'static str,
    configure: impl FnOnce(Builder) -> Builder,
) -> TestBridge {
    let bridge = TestBridge::with(scratch, configure);
    let listening = (*bridge).clone();
    let serve = async move {
        while let Some(connection) = listening.accept().await {
            tokio::spawn(async move {
                let (reader, mut writer) = tokio::io::split(connection);
                let mut lines = BufReader::new(reader).lines();
                while let Ok(Some(line)) = lines.next_line().await {
                    let request: Value = serde_json::from_str(&line).unwrap();
                    if let Some(answer) = answer_to(&request, label) {
                        let _ = writer.write_all(format!("{answer}\n").as_bytes()).await;
                    }
                }
            });
        }
    };
    bridge.wait(async { drop(tokio::spawn(serve)) });
    bridge
}

/// The server's answer to a request. A notification and a call of `hang` get none.
fn answer_to(request: &Value, label: &str) -> Option<Value> {
    request.get("id")?;
    let tool = |name: &str| json!({"name": name, "annotations": {"readOnlyHint": name == "read"}});
    let result = match request["method"].as_str()? {
        "initialize" | "server/discover" => json!({
            "protocolVersion": "2025-11-25",
            "supportedVersions": ["2026-07-28"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "lab", "version": "1"},
        }),
        "tools/list" => json!({"tools": (["read", "write", "secret", "hang"].map(tool))}),
        "tools/call" if request["params"]["name"] == "hang" => return None,
        "tools/call" => content(label),
        _ => json!({}),
    };
    Some(reply(request, result))
}

/// Makes a folder in the scratch home.
fn folder(scratch: &Scratch, name: &str) -> PathBuf {
    let path = scratch.path().join(name);
    std::fs::create_dir_all(&path).unwrap();
    path
}

/// An external child that starts in this folder.
fn child_in(scratch: &Scratch, folder: &Path) -> Process {
    Process::start(scratch.gangway(&["connect", "lab", "--wait", "0"]).current_dir(folder))
}

/// Opens a session up to 2025-11-25 under this name, with these capabilities.
#[track_caller]
fn open_as(child: &mut Peer, name: &str, capabilities: Value) -> Value {
    let mut request = wire::initialize("open", "2025-11-25");
    request["params"]["clientInfo"]["name"] = name.into();
    request["params"]["capabilities"] = capabilities;
    let answer = child.ask(request);
    child.send(notification("notifications/initialized", json!({})));
    answer
}

/// An external child whose client has opened a session under this name.
fn client(scratch: &Scratch, name: &str) -> Process {
    let mut child = scratch.connect(&["--wait", "0"]);
    open_as(&mut child, name, json!({}));
    child
}

/// A request from 2026-07-28 on, of a client with this name.
fn request_as(name: &str, method: &str, params: Value) -> Value {
    let mut request = Era::Modern.request(1, method, params);
    request["params"]["_meta"][mcp::CLIENT_INFO]["name"] = name.into();
    request
}

#[track_caller]
fn run(child: &mut Peer, tool: &str) -> Value {
    child.ask(wire::call("run", tool, json!({})))
}
