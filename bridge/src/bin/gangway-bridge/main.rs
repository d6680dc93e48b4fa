//! `gangway-bridge`: gives any stdio MCP server a bridge.

mod args;
mod descriptors;
mod report;
mod stop;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use gangway_bridge::host::Host;
use gangway_protocol::{allocator, stderr};
use tokio_util::task::TaskTracker;
use tracing::level_filters::LevelFilter;

use crate::args::{Cli, Command, Serve};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Command::Serve(args) = Cli::parse().command;
    start_log();
    descriptors::raise_limit();
    allocator::return_large_blocks();
    let outcome = serve(args).await;
    if let Err(error) = &outcome {
        let _ = stderr::Log.write_all(format!("gangway-bridge: {error:#}\n").as_bytes());
    }
    stderr::finish();
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn start_log() {
    let level = std::env::var("GANGWAY_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(|| stderr::Log)
        .with_target(false)
        .with_max_level(level.unwrap_or(LevelFilter::INFO))
        .init();
}

async fn serve(args: Serve) -> anyhow::Result<()> {
    let mut stop = std::pin::pin!(stop::requested(args.exit_with_stdin)?);
    let host = Host::new(&args.command[0], &args.command[1..]);
    host.check()?;
    let bridge = args.builder().bind().await?;
    let host = host.ledger(&bridge);
    // A server that an earlier run left behind may hold a port or a file that a new server needs,
    // so it is ended first.
    if let count @ 1.. = host.reap().await {
        tracing::info!("ended what an earlier run left behind (processes: {count})");
    }
    let managed = bridge.grant(args.grant())?;
    let reporter = report::start(&bridge, managed.spawn(), &args);
    let servers = TaskTracker::new();
    let goodbye = loop {
        tokio::select! {
            goodbye = &mut stop => break goodbye,
            Some(connection) = bridge.accept() => {
                let host = host.clone();
                servers.spawn(async move { host.serve(connection).await });
            }
        }
    };
    bridge.close_with(goodbye).await;
    servers.close();
    servers.wait().await;
    reporter.finish().await;
    Ok(())
}
