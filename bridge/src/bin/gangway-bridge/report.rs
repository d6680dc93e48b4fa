//! Prints the bridge's events: JSON lines on stdout for a program, or a log for a person.

use std::io::Write;
use std::time::Duration;

use gangway_bridge::{Bridge, Call, Decision, Event, Outcome, Spawn};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::args::Serve;

/// How long further events may gather after one is shown, so that a run of calls does not wake the
/// thread for each.
const PAUSE: Duration = Duration::from_millis(5);

/// The first event of `--json`, and the only one that holds a token.
#[derive(Serialize)]
#[serde(tag = "event", rename = "ready")]
struct Ready {
    port: u16,
    discovery: String,
    managed: Spawn,
}

pub struct Reporter(oneshot::Receiver<()>);

/// Starts to print events, from a thread of its own, so that a stalled reader holds up no call.
pub fn start(bridge: &Bridge, managed: &Spawn, args: &Serve) -> Reporter {
    let (json, connect) = (args.json, args.connect_command(bridge.instance()));
    let discovery = bridge.discovery_path().to_string_lossy().into_owned();
    let ready = Ready { port: bridge.port(), discovery, managed: managed.clone() };
    let mut events = if json { bridge.events().with_call_starts() } else { bridge.events() };
    let (done, finished) = oneshot::channel();
    std::thread::spawn(move || {
        match json {
            true => print(&ready),
            false => {
                tracing::info!("listening on port {}; wrote {}", ready.port, ready.discovery);
                tracing::info!("give your MCP client this command: {connect}");
            }
        }
        let show = |event: Event| if json { print(&event) } else { log(&event) };
        while let Some(first) = events.blocking_next() {
            show(first);
            std::thread::sleep(PAUSE);
            std::iter::from_fn(|| events.try_next()).for_each(show);
        }
        let _ = done.send(());
    });
    Reporter(finished)
}

impl Reporter {
    /// Gives the last events a moment to get out.
    pub async fn finish(self) {
        let _ = tokio::time::timeout(Duration::from_millis(500), self.0).await;
    }
}

fn print(event: &impl Serialize) {
    if let Ok(line) = serde_json::to_string(event) {
        // A failed write is ignored. An app that has closed the pipe wants no more events, but its
        // clients still want the bridge.
        let _ = writeln!(std::io::stdout(), "{line}");
    }
}

fn log(event: &Event) {
    match event {
        Event::Connected { connection, .. } => {
            tracing::info!("#{} connected ({})", connection.id, connection.grant.kind.as_str());
        }
        Event::Identified { connection, .. } => {
            let client = connection.client.clone().unwrap_or_default();
            tracing::info!(
                "#{} is {} {}",
                connection.id,
                client.name.escape_debug(),
                client.version.escape_debug()
            );
        }
        Event::Disconnected { connection, reason, .. } => {
            tracing::info!("#{} closed: {reason}", connection.id);
        }
        Event::CallFinished(call) => {
            let Call { connection, tool, duration, .. } = call;
            tracing::info!("#{connection} called {tool:?}: {} in {duration:.1?}", ending(call));
        }
        Event::Lagged { missed, .. } => tracing::warn!("{missed} events were not logged"),
        other => tracing::debug!("{other:?}"),
    }
}

fn ending(call: &Call) -> &'static str {
    match (call.outcome, call.decision) {
        (Outcome::Ok, _) => "ok",
        (Outcome::Error, _) => "failed",
        (Outcome::InputRequired, _) => "asked for input",
        (Outcome::Cancelled, _) => "cancelled",
        (Outcome::Interrupted, _) => "interrupted",
        (_, Decision::Refused) => "refused",
        _ => "not run",
    }
}
