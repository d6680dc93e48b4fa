//! The arguments that `gangway tools` and `gangway call` share.

use std::path::PathBuf;

use clap::Args;
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;

use super::UsageError;
use crate::connect_args::{CallTimeout, ConnectArgs};
use crate::probe::route::RouteArgs;
use crate::probe::tools::ToolClient;

#[derive(Args)]
pub(super) struct ClientArgs {
    #[command(flatten)]
    pub(super) route: RouteArgs,
    /// The Gangway home [default: GANGWAY_HOME, or else ~/.gangway]
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl ClientArgs {
    pub(super) fn app(&self) -> &Name {
        &self.route.choice.app
    }

    /// Opens a session with the app, for the subcommand `command`.
    pub(super) fn open(
        &self,
        command: &'static str,
        timeout: CallTimeout,
    ) -> anyhow::Result<ToolClient> {
        self.route.http.endpoint().map_err(|error| UsageError::new(command, error))?;
        let home = self.home.as_ref().map_or_else(Home::from_env, |path| Ok(Home::at(path)))?;
        ToolClient::open(
            &home,
            &ConnectArgs { timeout, ..self.route.connect_args() },
            command == "call",
        )
    }
}
