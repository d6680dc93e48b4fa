//! A notes app that serves MCP through Gangway, with rmcp.
//!
//! ```sh
//! cargo run --example notes [-- --confirm]
//! ```
//!
//! It prints lines of JSON: first the command by which the app's own agent would connect, then the
//! bridge's events. With `--confirm` it asks before each write, and reads `yes` or `no` from stdin.

mod server;

use std::sync::Arc;

use gangway_bridge::{Approval, ApprovalRequest, ApproverError, Bridge, GrantOptions};
use rmcp::ServiceExt;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;

use crate::server::{Notebook, NotesServer};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let mut builder = Bridge::builder("notes").title("Notes");
    if std::env::args().any(|argument| argument == "--confirm") {
        let answers = Arc::new(Mutex::new(BufReader::new(tokio::io::stdin()).lines()));
        builder = builder.approver(move |request| ask(request, answers.clone()));
    }
    let bridge = builder.bind().await?;

    let mut events = bridge.events();
    let agent = bridge.grant(GrantOptions::new().context(json!({"agent": "built-in"})))?;
    println!("{}", json!({"event": "ready", "port": bridge.port(), "managed": agent.spawn()}));
    tokio::spawn(async move {
        while let Some(event) = events.next().await {
            println!("{}", json!(event));
        }
    });

    let notebook = Notebook::new(Vec::new());
    let serve = async {
        while let Some(connection) = bridge.accept().await {
            let server = NotesServer::new(notebook.clone());
            tokio::spawn(async move {
                server.serve(connection).await?.waiting().await?;
                anyhow::Ok(())
            });
        }
    };
    tokio::select! {
        () = serve => {}
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    bridge.close().await;
    // Exit without returning, because the runtime would wait for any read of stdin that a withdrawn
    // prompt has left unfinished.
    std::process::exit(0)
}

/// Asks for approval on stdout, and reads the answer from stdin. A real app would show a dialog.
async fn ask(
    request: ApprovalRequest,
    answers: Arc<Mutex<Lines<BufReader<Stdin>>>>,
) -> Result<Approval, ApproverError> {
    let mut answers = answers.lock().await;
    println!(
        "{}",
        json!({"event": "approve?", "tool": request.tool, "arguments": request.arguments})
    );
    let answer = answers.next_line().await?.unwrap_or_default();
    Ok(if matches!(answer.trim(), "y" | "yes") { Approval::Once } else { Approval::Deny })
}
