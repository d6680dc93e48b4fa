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
    /// A failure goes to stdout, where the child reads it apart from any log.
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let Err(error) = starter::run(&self.launch_file, &self.stamp) else {
            return Ok(ExitCode::SUCCESS);
        };
        output::line(error.to_string())?;
        Ok(ExitCode::FAILURE)
    }
}
