//! The MCP server of the test app.
//!
//! | Tool | Does |
//! |---|---|
//! | `echo` | returns `text` |
//! | `whoami` | returns the instance and the process id |
//! | `write` | nothing, but is not read-only |
//! | `sleep` | answers after `ms` |
//! | `hang` | never answers |
//! | `big` | returns `bytes` bytes |
//! | `touch` | reports `uri` as updated to this connection's subscribers |
//! | `quit` | closes the bridge gracefully |
//! | `exit` | exits with `code`, without an answer |

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use gangway_protocol::mcp;
use gangway_tests::wire::{content, notification, reply};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{Notify, mpsc};

use crate::Options;

const READS: [&str; 5] = ["echo", "whoami", "sleep", "hang", "big"];
const WRITES: [&str; 4] = ["write", "touch", "quit", "exit"];

pub struct Lab {
    pub options: Options,
    pub quit: Notify,
    journal: Option<File>,
}

struct Session {
    lab: Arc<Lab>,
    out: mpsc::Sender<Value>,
    /// Each subscribed URI, with the id of its stream if it has one.
    subscriptions: Vec<(Value, Option<Value>)>,
}

impl Lab {
    pub fn new(options: Options, journal: Option<File>) -> Self {
        Self { options, quit: Notify::new(), journal }
    }

    pub fn note(&self, connection: u64, message: &Value) {
        if let Some(mut journal) = self.journal.as_ref() {
            let entry =
                json!({"app": std::process::id(), "connection": connection, "message": message});
            journal.write_all(format!("{entry}\n").as_bytes()).expect("cannot write the journal");
        }
    }

    pub async fn serve(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite, id: u64) {
        self.note(id, &Value::Null);
        if self.options.broken {
            return;
        }
        let (reader, mut writer) = tokio::io::split(stream);
        let (out, mut outgoing) = mpsc::channel::<Value>(1024);
        let write = async {
            while let Some(message) = outgoing.recv().await {
                writer.write_all(format!("{message}\n").as_bytes()).await?;
                writer.flush().await?;
            }
            std::io::Result::Ok(())
        };
        let read = async {
            let mut session = Session { lab: self.clone(), out, subscriptions: Vec::new() };
            let mut lines = BufReader::new(reader).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                let Ok(message) = serde_json::from_str(&line) else { continue };
                self.note(id, &message);
                session.handle(message).await;
            }
        };
        let _ = tokio::join!(read, write);
    }

    fn speaks(&self, revision: &str) -> bool {
        self.options.revision.as_deref().is_none_or(|only| only == revision)
    }

    fn capabilities(&self) -> Value {
        match self.options.tools_only {
            true => json!({"tools": {}}),
            false => {
                json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}, "logging": {}})
            }
        }
    }

    fn tools(&self) -> Vec<Value> {
        let tool = |name: &str| {
            let annotations =
                json!({"readOnlyHint": READS.contains(&name) && !self.options.all_write});
            json!({"name": name, "inputSchema": {"type": "object"}, "annotations": annotations})
        };
        READS
            .into_iter()
            .chain(WRITES)
            .chain(self.options.tool.iter().map(String::as_str))
            .map(tool)
            .collect()
    }

    fn page(&self, key: &str, items: Vec<Value>, params: &Value) -> Value {
        let start = params["cursor"].as_str().and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
        let end = items.len().min(start + self.options.page);
        let mut page = json!({key: items[start.min(end)..end]});
        if end < items.len() {
            page["nextCursor"] = end.to_string().into();
        }
        page
    }
}

impl Session {
    async fn handle(&mut self, request: Value) {
        let (Some(method), Some(id)) = (request["method"].as_str(), request.get("id")) else {
            return;
        };
        let (params, lab) = (&request["params"], self.lab.clone());
        let modern = params["_meta"][mcp::PROTOCOL_VERSION].is_string();
        let (info, has_all) = (json!({"name": "lab", "version": "1"}), !lab.options.tools_only);
        let mut result = match method {
            "initialize" => {
                let asked =
                    params["protocolVersion"].as_str().map(|one| one.min(mcp::LATEST_LEGACY));
                let revision = lab.options.revision.as_deref().or(asked);
                json!({"protocolVersion": revision, "capabilities": lab.capabilities(), "serverInfo": info})
            }
            "server/discover" if lab.speaks(mcp::FIRST_MODERN) => json!({
                "supportedVersions": [mcp::FIRST_MODERN],
                "capabilities": lab.capabilities(),
                "_meta": {mcp::SERVER_INFO: info},
            }),
            "tools/list" => lab.page("tools", lab.tools(), params),
            "prompts/list" if has_all => {
                lab.page("prompts", vec![json!({"name": "greet"})], params)
            }
            "resources/list" if has_all => {
                let name = &lab.options.instance;
                lab.page(
                    "resources",
                    vec![json!({"name": name, "uri": format!("lab://{name}")})],
                    params,
                )
            }
            "resources/templates/list" if has_all => {
                lab.page("resourceTemplates", Vec::new(), params)
            }
            "resources/subscribe" => {
                self.subscriptions.push((params["uri"].clone(), None));
                json!({})
            }
            "subscriptions/listen" => return self.listen(id, &params["notifications"]).await,
            "ping" | "logging/setLevel" | "resources/unsubscribe" => json!({}),
            "tools/call" => match self.call(&request, modern).await {
                Some(text) => content(text),
                None => return,
            },
            _ => {
                let error = json!({"code": -32601, "message": "Method not found"});
                return self.send(json!({"jsonrpc": "2.0", "id": id, "error": error})).await;
            }
        };
        if modern {
            result["resultType"] = "complete".into();
            if method != "tools/call" {
                result["ttlMs"] = 1000.into();
                result["cacheScope"] = "public".into();
            }
        }
        self.send(reply(&request, result)).await;
    }

    async fn listen(&mut self, id: &Value, filter: &Value) {
        let uris = filter["resourceSubscriptions"].as_array().cloned().unwrap_or_default();
        self.subscriptions.extend(uris.into_iter().map(|uri| (uri, Some(id.clone()))));
        let params = json!({"notifications": filter, "_meta": {mcp::SUBSCRIPTION_ID: id}});
        self.send(notification("notifications/subscriptions/acknowledged", params)).await;
    }

    /// The tool's text, or `None` if it answers later or never.
    async fn call(&mut self, request: &Value, modern: bool) -> Option<String> {
        let arguments = &request["params"]["arguments"];
        let number = |key: &str| arguments[key].as_u64().unwrap_or(0);
        match request["params"]["name"].as_str()? {
            "echo" => return Some(arguments["text"].as_str().unwrap_or_default().into()),
            "whoami" => {
                return Some(format!("{} {}", self.lab.options.instance, std::process::id()));
            }
            "big" => return Some("x".repeat(number("bytes") as usize)),
            "hang" => return None,
            "sleep" => {
                let mut late = reply(request, content("done"));
                if modern {
                    late["result"]["resultType"] = "complete".into();
                }
                let (pause, out) = (Duration::from_millis(number("ms")), self.out.clone());
                tokio::spawn(async move {
                    tokio::time::sleep(pause).await;
                    out.send(late).await
                });
                return None;
            }
            "touch" => {
                for (uri, stream) in
                    self.subscriptions.iter().filter(|(uri, _)| *uri == arguments["uri"])
                {
                    let mut params = json!({"uri": uri});
                    if let Some(stream) = stream {
                        params["_meta"] = json!({mcp::SUBSCRIPTION_ID: stream});
                    }
                    self.send(notification("notifications/resources/updated", params)).await;
                }
            }
            "quit" => self.lab.quit.notify_one(),
            "exit" => {
                eprintln!("lab: exiting as asked");
                std::process::exit(number("code") as i32)
            }
            _ => {}
        }
        Some("done".into())
    }

    async fn send(&self, message: Value) {
        let _ = self.out.send(message).await;
    }
}
