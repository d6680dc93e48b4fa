//! `gangway list`.

use std::process::ExitCode;

use clap::Args;
use gangway_protocol::discovery::Home;
use serde_json::json;

use super::apps::{self, App};
use super::output;

#[derive(Args)]
pub(super) struct Apps {
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl Apps {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let home = Home::from_env()?;
        let apps = apps::read_all(&home)?;
        if self.json {
            output::json(&json!({"apps": apps}))?;
        } else if apps.is_empty() {
            let home = home.path().display();
            output::line(format_args!("No app has run with the Gangway home {home} yet."))?;
        } else {
            let head = ["APP", "TITLE", "INSTANCE", "STATE", "PID", "WORKSPACES"].map(String::from);
            let rows = [head].into_iter().chain(apps.iter().flat_map(rows));
            output::table(&rows.collect::<Vec<_>>())?;
            for app in &apps {
                for error in app.instances.iter().filter_map(|found| found.error.as_ref()) {
                    output::note(format_args!("{}: {error}", app.app));
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// One row for each instance, or a single row for an app that has none.
fn rows(app: &App) -> Vec<[String; 6]> {
    let row = |instance: &str, state: &str, pid: Option<u32>, workspaces: String| {
        let pid = pid.map(|pid| pid.to_string()).unwrap_or_default();
        [app.app.to_string(), app.title.clone(), instance.into(), state.into(), pid, workspaces]
    };
    if app.instances.is_empty() {
        return vec![row("", app.state_without_instance(), None, String::new())];
    }
    let all = app.instances.iter();
    all.map(|one| row(one.instance.as_str(), one.state, one.pid, one.workspaces.join(", ")))
        .collect()
}
