//! The hidden command by which `--launch` starts an app.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::output;
use crate::reach::launch::starter;

#[derive(Args)]
pub(super) struct StartApp {
    launch_file: PathBuf,
    stamp: PathBuf,
}

impl StartApp {
    /// Starts the app. A failure is printed on stdout, so that the child can read it without any
    /// log lines mixed in.
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let Err(error) = starter::run(&self.launch_file, &self.stamp) else {
            return Ok(ExitCode::SUCCESS);
        };
        output::line(error.to_string())?;
        Ok(ExitCode::FAILURE)
    }
}
