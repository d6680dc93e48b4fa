//! `gangway doctor`.

use std::process::ExitCode;

use clap::Args;
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;
use serde_json::json;

use super::{UsageError, output, own_path};
use crate::doctor;
use crate::doctor::report::{Check, Status};
use crate::url_args::{URL, UrlArgs};

#[derive(Args)]
#[command(mut_arg(URL, |arg| arg.requires("app")))]
pub(super) struct Doctor {
    /// The app to check, which has to be running [default: every app, where a closed one is no fault]
    app: Option<Name>,
    #[command(flatten)]
    http: UrlArgs,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl Doctor {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        self.http.endpoint().map_err(|error| UsageError::new("doctor", error))?;
        let (mut checks, mut printed) = (Vec::<Check>::new(), Ok(()));
        doctor::examine(&Home::from_env()?, self.app.as_ref(), &self.http, &mut |check| {
            if !self.json && printed.is_ok() {
                printed = print(&check, checks.last());
            }
            checks.push(check);
        })?;
        printed?;
        let count = |status| checks.iter().filter(|check| check.status == status).count();
        let (failures, warnings) = (count(Status::Fail), count(Status::Warn));
        if self.json {
            output::json(&json!({"ok": failures == 0, "checks": checks}))?;
        } else {
            output::line(format_args!("\nFailures: {failures}. Warnings: {warnings}."))?;
            own_path::explain(checks.iter().flat_map(|check| &check.remedy))?;
        }
        Ok(output::status(failures == 0))
    }
}

fn print(check: &Check, previous: Option<&Check>) -> anyhow::Result<()> {
    let heading = |check: &Check| match (&check.app, &check.instance) {
        (Some(app), Some(instance)) => format!("{app}, instance {instance}"),
        (Some(app), None) => app.to_string(),
        (None, _) => format!("gangway {}", env!("CARGO_PKG_VERSION")),
    };
    if previous.map(heading) != Some(heading(check)) {
        output::line(heading(check))?;
    }
    let status = match check.status {
        Status::Ok => "ok",
        Status::Warn => "warn",
        Status::Fail => "FAIL",
    };
    let name = check.client.unwrap_or(check.check);
    output::line(output::printable(&format!("  {status:4}  {name:14}  {}", check.detail)))?;
    let remedy = |remedy| output::line(output::printable(&format!("{:24}Remedy: {remedy}", "")));
    check.remedy.iter().try_for_each(remedy)
}
