//! The size benchmark's app in Rust, as interfaces.py describes it. With `stdio` in place of the
//! options, it serves one client. It uses no SDK, so that nearly all of its time is the bridge's.

use std::fs;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use gangway_bridge::{Approval, Bridge};
use gangway_protocol::wire::envelope::{self, Envelope, Fields, Kind};
use gangway_tests::wire::{content, notification};
use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let argument = std::env::args().nth(1).context("expected options or stdio")?;
    if argument == "stdio" {
        return serve(io::join(io::stdin(), io::stdout()), None).await;
    }
    let mut builder = Bridge::builder("sizes");
    for (name, value) in serde_json::from_str::<serde_json::Map<_, _>>(&argument)? {
        let text = value.as_str().unwrap_or_default();
        let folders = value.as_array().into_iter().flatten().filter_map(Value::as_str);
        builder = match name.as_str() {
            "approve" => builder.approver(|_| async { Ok(Approval::Once) }),
            "instance" => builder.instance(text),
            "rightsFile" => builder.rights_file(text),
            "historyFile" => builder.history_file(text),
            _ => folders.fold(builder, |builder, folder| builder.workspace(folder)),
        };
    }
    let bridge = builder.bind().await?;
    println!("ready");
    while let Some(connection) = bridge.accept().await {
        tokio::spawn(serve(connection, Some(bridge.clone())));
    }
    Ok(())
}

async fn serve(stream: impl AsyncRead + AsyncWrite, bridge: Option<Bridge>) -> anyhow::Result<()> {
    let (reader, mut writer) = io::split(stream);
    let mut lines = BufReader::with_capacity(1 << 16, reader).lines();
    while let Some(line) = lines.next_line().await? {
        let Ok(Envelope { kind: Kind::Request(id, method), fields, .. }) =
            Envelope::read(line.as_bytes())
        else {
            continue;
        };
        let mut output = String::new();
        let result = match &*method {
            "initialize" => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {"listChanged": true}, "resources": {}, "logging": {}},
                "serverInfo": {"name": "sizes", "version": "1"},
            })
            .to_string(),
            "tools/list" => list("tools")?,
            "resources/list" => list("resources")?,
            "resources/read" => {
                json!({"contents": [{"uri": "sizes://0", "text": fs::read_to_string("text")?}]})
                    .to_string()
            }
            "tools/call" if fields.name == Some(r#""hang""#) => continue,
            "tools/call" => call(&fields, bridge.as_ref(), &mut output)?,
            _ => "{}".into(),
        };
        output += &format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{result}}}\n");
        writer.write_all(output.as_bytes()).await?;
        writer.flush().await?;
    }
    Ok(())
}

fn list(name: &str) -> io::Result<String> {
    Ok(format!(r#"{{"{name}":[{}]}}"#, fs::read_to_string(name)?.trim().replace('\n', ",")))
}

/// Adds a call's notifications to `output`, and returns its result.
fn call(call: &Fields<'_>, bridge: Option<&Bridge>, output: &mut String) -> anyhow::Result<String> {
    let argument = |key| envelope::member(call.arguments?, key);
    let tool = call.name.and_then(envelope::string).unwrap_or_default();
    let result = match &*tool {
        "echo" => {
            let text = argument("text").context("expected a text")?;
            return Ok(format!(r#"{{"content":[{{"type":"text","text":{text}}}]}}"#));
        }
        "data" => {
            let data = fs::read_to_string("data")?;
            let content = &content(data.as_str())["content"];
            return Ok(format!(r#"{{"content":{content},"structuredContent":{data}}}"#));
        }
        "text" => content(fs::read_to_string("text")?),
        "picture" => {
            let data = BASE64_STANDARD.encode(fs::read("picture")?);
            json!({"content": [{"type": "image", "mimeType": "image/png", "data": data}]})
        }
        "status" => content(bridge.context("no bridge")?.status().calls.len().to_string()),
        "steps" | "chatter" => {
            for step in 1..=argument("count").context("expected a count")?.parse::<u32>()? {
                let (method, params) = match tool == "steps" {
                    true => ("progress", json!({"progressToken": "steps", "progress": step})),
                    false => ("message", json!({"level": "info", "data": "working"})),
                };
                *output +=
                    &format!("{}\n", notification(&format!("notifications/{method}"), params));
            }
            content("done")
        }
        _ => content("done"),
    };
    Ok(result.to_string())
}
