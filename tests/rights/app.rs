//! The Rust app of withdrawn.test.mjs. Its server reads no further while a tool runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gangway_bridge::{Approval, Bridge, CallState, Connection, GrantOptions, Permission};
use gangway_tests::wire::{notification, reply};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let permission = serde_json::from_value(json!(arguments[0]))?;
    let was_asked = AtomicBool::new(false);
    let bridge = Bridge::builder("notes")
        .workspace(".")
        .external_grant(GrantOptions::new().permission(permission))
        .approver(move |_| {
            let is_first = !was_asked.swap(true, Ordering::SeqCst);
            async move { Ok(if is_first { Approval::Always } else { Approval::Deny }) }
        })
        .bind()
        .await?;
    say("ready");
    let (app, change) = (bridge.clone(), arguments[1].clone());
    tokio::spawn(async move {
        while let Some(connection) = app.accept().await {
            tokio::spawn(serve(connection, app.clone(), change.clone()));
        }
    });
    tokio::io::stdin().read_to_end(&mut Vec::new()).await?;
    bridge.close().await;
    Ok(())
}

async fn serve(connection: Connection, bridge: Bridge, change: String) -> anyhow::Result<()> {
    let (reader, mut writer) = tokio::io::split(connection);
    let (mut lines, mut look_reads) = (BufReader::new(reader).lines(), true);
    while let Some(line) = lines.next_line().await? {
        let request: Value = serde_json::from_str(&line)?;
        let result = match request["method"].as_str() {
            _ if request["id"].is_null() => continue,
            Some("initialize") => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {"listChanged": true}},
                "serverInfo": {"name": "notes", "version": "1"},
            }),
            Some("tools/list") => {
                json!({"tools": [tool("block", true), tool("write", false), tool("look", look_reads)]})
            }
            Some("tools/call") if request["params"]["name"] == "block" => {
                block(&bridge, &change).await?;
                if change == "replace" {
                    look_reads = false;
                    let changed = notification("notifications/tools/list_changed", json!({}));
                    writer.write_all(format!("{changed}\n").as_bytes()).await?;
                }
                json!({"content": []})
            }
            Some("tools/call") => {
                say("ran");
                json!({"content": []})
            }
            _ => json!({}),
        };
        writer.write_all(format!("{}\n", reply(&request, result)).as_bytes()).await?;
    }
    Ok(())
}

async fn block(bridge: &Bridge, change: &str) -> anyhow::Result<()> {
    say("blocked");
    until_calls(bridge, 2).await;
    say("passed");
    let grant = bridge.external_grant().expect("external access is on");
    match change {
        "stop" => grant.cancel_calls(),
        "revoke" => grant.revoke(),
        "external_off" => bridge.set_external_access(false)?,
        "close" => bridge.close().await,
        "observe" => grant.set_permission(Permission::Observe)?,
        "workspace" => bridge.set_workspaces(["/elsewhere"])?,
        "forget" => grant.forget_approvals(),
        "await_cancel" => until_calls(bridge, 1).await,
        _ => {}
    }
    Ok(())
}

async fn until_calls(bridge: &Bridge, count: usize) {
    while bridge.status().calls.iter().filter(|it| it.state == CallState::Running).count() != count
    {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

fn tool(name: &str, read_only: bool) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": read_only}})
}

fn say(event: &str) {
    println!("{}", json!({"event": event}));
}
