//! Declared tools behind a real bridge, with the test as both the app and the client.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use gangway_bridge::{Bridge, GrantOptions, ManagedGrant, Permission};
use gangway_protocol::link::Token;
use gangway_protocol::link::handshake::{Hello, Nonce, Role};
use gangway_tools::{List, Reply, ReplyKind, Request, Settings, Tools};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::timeout;

const DEADLINE: Duration = Duration::from_secs(20);
const MAX_MESSAGE: usize = 1 << 20;

/// An app with the tool `tool`, and one initialized link to it.
struct App {
    tools: Tools,
    woken: Arc<Notify>,
    grant: ManagedGrant,
    link: BufReader<TcpStream>,
    bridge: Bridge,
    _home: tempfile::TempDir,
}

impl App {
    async fn start() -> Self {
        let (home, woken) = (tempfile::tempdir().unwrap(), Arc::new(Notify::new()));
        let builder = Bridge::builder("studio").home(home.path().join("home"));
        let bridge = builder.max_message(MAX_MESSAGE).bind().await.unwrap();
        let (settings, wake) =
            (Settings { app: "studio".into(), ..Settings::default() }, woken.clone());
        let tools = Tools::new(settings, move || wake.notify_one());
        tools.declare(List::Tools, r#"{"name": "tool"}"#).unwrap();
        tools.open();

        let grant = bridge.grant(GrantOptions::new()).unwrap();
        let token: Token =
            serde_json::from_value(json!(grant.spawn().env["GANGWAY_TOKEN"])).unwrap();
        let port = bridge.port();
        let link = BufReader::new(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.unwrap());
        let mut app = Self { tools, woken, grant, link, bridge, _home: home };
        let hello = Hello::new(&token, Role::Managed, Nonce::generate());
        app.write(&hello.to_line()).await;
        let challenge = app.line().await;
        app.write(&hello.answer(&token, port, challenge.as_bytes()).unwrap()).await;
        app.line().await;

        // The opening is on its way before there is a server, as it often is.
        let client = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        app.request("initialize", &params.to_string()).await;
        tokio::spawn(app.tools.serve(app.bridge.accept().await.unwrap()));
        assert_eq!(app.result().await["serverInfo"]["name"], "studio");
        app
    }

    async fn write(&mut self, line: &[u8]) {
        self.link.write_all(line).await.unwrap();
    }

    async fn request(&mut self, method: &str, params: &str) {
        let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        self.write((line + "\n").as_bytes()).await;
    }

    async fn call(&mut self, arguments: &str) {
        self.request("tools/call", &format!(r#"{{"arguments": {arguments}, "name": "tool"}}"#))
            .await;
    }

    async fn line(&mut self) -> String {
        let mut line = String::new();
        timeout(DEADLINE, self.link.read_line(&mut line)).await.unwrap().unwrap();
        line
    }

    /// The result of the next line, which has to be an answer.
    async fn result(&mut self) -> Value {
        let mut answer: Value = serde_json::from_str(&self.line().await).unwrap();
        assert!(answer["result"].is_object(), "{answer}");
        answer["result"].take()
    }

    async fn failure(&mut self) -> String {
        let result = self.result().await;
        assert_eq!(result["isError"], true);
        result["content"][0]["text"].as_str().unwrap().into()
    }

    async fn wait(&self) {
        timeout(DEADLINE, self.woken.notified()).await.unwrap();
    }

    async fn take(&self) -> Request {
        self.wait().await;
        self.tools.take().unwrap()
    }

    fn reply(&self, request: &Request, kind: ReplyKind, data: &str) {
        let reply = Reply { kind, data: data.as_bytes(), mime_type: None };
        self.tools.reply(request.id, reply).unwrap();
    }
}

#[tokio::test]
async fn arguments_and_structured_content_cross_as_they_were_written() {
    let mut app = App::start().await;
    let json = r#"{"z": 1180591620717411303425, "é": {"$serde_json::private::RawValue": "[1]"}}"#;
    // The gate turns a bare CR into a space, which must not shift the place of the arguments.
    app.call(&format!("\r{json}")).await;
    let request = app.take().await;
    assert!(request.text.starts_with(&format!(r#"{{"arguments":{json},"#)), "{}", request.text);
    let text: Value = serde_json::from_str(&request.text).unwrap();
    assert_eq!(text["name"], "tool");
    assert_eq!(text["connection"]["client"]["name"], "test");
    app.reply(&request, ReplyKind::Json, json);
    let line = app.line().await;
    assert!(line.contains(&format!(r#""structuredContent":{json},"#)), "{line}");
    let answer: Value = serde_json::from_str(&line).unwrap();
    assert_eq!((&answer["id"], &answer["result"]["content"][0]["text"]), (&json!(1), &json!(json)));
}

#[tokio::test]
async fn a_call_without_arguments_has_an_empty_object() {
    let mut app = App::start().await;
    app.request("tools/call", r#"{"name": "tool"}"#).await;
    assert!(app.take().await.text.starts_with(r#"{"arguments":{},"#));
}

#[tokio::test]
async fn a_call_that_parsers_would_read_differently_does_not_run() {
    let mut app = App::start().await;
    app.call(r#"{"a": 1, "a": 2}"#).await;
    assert!(app.failure().await.contains(r#"the key "a" twice"#));
    let params =
        r#"{"name": "tool", "_meta": {"a": {"\u0024serde_json::private::RawValue": "1"}}}"#;
    app.request("tools/call", params).await;
    assert!(app.failure().await.contains("$serde_json::private"));
    app.call("[1]").await;
    assert!(app.line().await.contains(r#""error":"#));
    assert!(app.tools.take().is_none());
}

#[tokio::test]
async fn a_reply_over_the_limit_fails_its_own_call_and_no_other() {
    let mut app = App::start().await;
    app.call("{}").await;
    app.reply(&app.take().await, ReplyKind::Text, &"a".repeat(MAX_MESSAGE));
    let failure = app.failure().await;
    assert!(failure.contains(&MAX_MESSAGE.to_string()), "{failure}");
    app.call("{}").await;
    app.reply(&app.take().await, ReplyKind::Text, "Done.");
    assert_eq!(app.result().await["content"][0]["text"], "Done.");
}

#[tokio::test]
async fn a_right_that_is_withdrawn_while_a_call_waits_keeps_the_call_from_the_app() {
    let mut app = App::start().await;
    app.call("{}").await;
    app.wait().await;
    app.grant.set_permission(Permission::Observe).unwrap();
    assert!(app.tools.take().is_none());
    let answer = loop {
        let message: Value = serde_json::from_str(&app.line().await).unwrap();
        if message["id"] == 1 {
            break message.to_string();
        }
    };
    assert!(answer.contains("observe mode") && answer.contains("not_sent"), "{answer}");
}
