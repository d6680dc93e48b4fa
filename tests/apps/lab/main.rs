//! An app for tests. It speaks both protocol eras by hand, and journals each message it receives.
//!
//! It prints a `ready` event like `gangway-bridge serve --json`. On stdin it takes `quit`, or a
//! [`Change`] in JSON, after which it prints a `changed` event.

mod server;

use std::fs::OpenOptions;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Parser;
use gangway_bridge::{Bridge, GrantOptions, ManagedGrant, Permission};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::server::Lab;

#[derive(Parser)]
struct Options {
    /// Serve one client on stdio, with no bridge
    #[arg(long)]
    stdio: bool,
    /// Append each message to this file before acting on it
    #[arg(long)]
    journal: Option<PathBuf>,
    #[arg(long, default_value = "default")]
    instance: String,
    #[arg(long)]
    workspace: Vec<PathBuf>,
    /// List this tool too
    #[arg(long)]
    tool: Vec<String>,
    /// List this many items on a page
    #[arg(long, default_value_t = 1000)]
    page: usize,
    /// Speak only this revision
    #[arg(long)]
    revision: Option<String>,
    /// Declare no prompts and no resources
    #[arg(long)]
    tools_only: bool,
    /// List no tool as read-only
    #[arg(long)]
    all_write: bool,
    /// Drop each connection at once
    #[arg(long)]
    broken: bool,
    /// Register this command line for `--launch`
    #[arg(long)]
    launchable: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Busy(Option<String>),
    Workspaces(Vec<PathBuf>),
    /// The mode of every grant.
    Mode(Permission),
    /// Ends every grant, or makes new ones.
    Revoked(bool),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let open = |path| OpenOptions::new().create(true).append(true).open(path);
    let journal = options.journal.as_ref().map(open).transpose()?;
    let lab = Arc::new(Lab::new(options, journal));
    if lab.options.stdio {
        lab.serve(tokio::io::join(tokio::io::stdin(), tokio::io::stdout()), 1).await;
    } else {
        serve_bridge(lab).await?;
    }
    std::process::exit(0)
}

async fn serve_bridge(lab: Arc<Lab>) -> anyhow::Result<()> {
    let options = &lab.options;
    lab.note(0, &json!("started"));
    let mut builder = Bridge::builder("lab").title("Lab").instance(&options.instance);
    builder = options.workspace.iter().fold(builder, |builder, folder| builder.workspace(folder));
    if options.launchable {
        builder = builder.launch_command(std::env::current_exe()?, std::env::args().skip(1));
    }
    let bridge = builder.bind().await?;
    let grant = bridge.grant(GrantOptions::new())?;
    println!("{}", json!({"event": "ready", "port": bridge.port(), "managed": grant.spawn()}));
    let accept = async {
        while let Some(connection) = bridge.accept().await {
            let id = connection.id();
            tokio::spawn(lab.clone().serve(connection, id));
        }
    };
    tokio::select! {
        () = accept => {}
        obeyed = obey_until_quit(&bridge, grant) => obeyed?,
        () = lab.quit.notified() => {}
    }
    bridge.close().await;
    Ok(())
}

async fn obey_until_quit(bridge: &Bridge, mut grant: ManagedGrant) -> anyhow::Result<()> {
    let mut commands = BufReader::new(tokio::io::stdin()).lines();
    while let Ok(Some(command)) = commands.next_line().await {
        if command == "quit" {
            return Ok(());
        }
        match serde_json::from_str(&command)? {
            Change::Busy(reason) => bridge.set_busy(reason.as_deref()),
            Change::Workspaces(folders) => bridge.set_workspaces(folders)?,
            Change::Mode(mode) => {
                grant.set_permission(mode)?;
                bridge.external_grant().map_or(Ok(()), |grant| grant.set_permission(mode))?;
            }
            Change::Revoked(is_revoked) => {
                bridge.set_external_access(!is_revoked)?;
                grant.revoke();
                if !is_revoked {
                    grant = bridge.grant(GrantOptions::new())?;
                }
            }
        }
        println!("{}", json!({"event": "changed", "managed": grant.spawn()}));
    }
    // An app that a child has launched has no stdin, so the end of stdin must not end the app.
    std::future::pending().await
}
