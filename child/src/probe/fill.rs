//! Fills an app's catalog by listing its tools, so that clients see them while the app is closed.

use std::process::Command;
use std::time::{Duration, Instant};

use gangway_protocol::discovery::Home;
use gangway_protocol::mcp;
use serde_json::json;

use super::Session;
use super::tools::Definitions;
use crate::connect_args::ConnectArgs;
use crate::reach::scan::Scan;

/// How long to wait for the answer to `server/discover`, beyond the server's time to start. An
/// older server may never answer it.
const DISCOVER_TIMEOUT: Duration = Duration::from_secs(3);

/// A server that takes longer than this to start is asked for its tools only once, since each
/// session starts a hosted server anew. That one list then serves every kind of client until the
/// client has connected itself.
const SLOW_START: Duration = Duration::from_secs(10);

/// Opens sessions with each running instance that these entries can reach, which makes the child
/// save its lists.
pub(crate) fn catalog(home: &Home, entries: impl Iterator<Item = ConnectArgs>) {
    let mut done = Vec::new();
    for args in entries.flat_map(|entry| routes(home, entry)) {
        if !done.contains(&args) {
            let listed = super::command(&args).and_then(|mut it| list_as_each_client(&mut it));
            if let Err(error) = listed {
                tracing::info!("filling the catalog of {}: {error:#}", args.choice.app);
            }
            done.push(args);
        }
    }
}

/// The arguments of `connect` for each instance that an entry can reach. Of the entry's flags, they
/// keep only those that say how to reach the app.
fn routes(home: &Home, entry: ConnectArgs) -> Vec<ConnectArgs> {
    let app = &entry.choice.app;
    let route = |instance| {
        let ConnectArgs { choice, workspace, wait, launch, timeout, detach, trace, .. } =
            ConnectArgs::new(app, instance);
        ConnectArgs { choice, workspace, wait, launch, timeout, detach, trace, ..entry.clone() }
    };
    if entry.discovery_file.is_some() || entry.http.is_given() {
        return vec![route(None)];
    }
    Scan::of(&home.app(app)).live().map(|files| route(Some(&files.instance.name))).collect()
}

/// Lists the tools as each kind of client, through a command that runs `gangway connect`, and
/// returns the first list. A server's tools may differ between the eras, and for a client that has
/// MCP Apps.
pub(crate) fn list_as_each_client(command: &mut Command) -> anyhow::Result<Definitions> {
    let kinds = [json!({}), mcp::app_capabilities()];
    let (start, mut session) = (Instant::now(), Session::open_as(command, &kinds[0])?);
    let (start_time, is_modern) = (start.elapsed(), session.is_modern());
    let tools = session.tools()?;
    drop(session);
    let mut list_as_others = || {
        Session::open_as(command, &kinds[1])?.tools()?;
        for capabilities in kinds.iter().filter(|_| !is_modern) {
            Session::open_modern(command, capabilities, start_time + DISCOVER_TIMEOUT)?.tools()?;
        }
        anyhow::Ok(())
    };
    if start_time <= SLOW_START
        && let Err(error) = list_as_others()
    {
        tracing::info!("listing the tools as another kind of client: {error:#}");
    }
    Ok(tools)
}
