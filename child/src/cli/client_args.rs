//! The arguments that `gangway tools` and `gangway call` share.

use std::path::PathBuf;

use clap::Args;
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;

use super::UsageError;
use crate::connect_args::{CallTimeout, ConnectArgs};
use crate::probe::route::RouteArgs;
use crate::probe::tools::ToolClient;
use crate::reach::scan::Scan;
use crate::setup::installed_url;
use crate::setup::places::Places;
use crate::url_args::UrlArgs;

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
        let mut args = ConnectArgs { timeout, ..self.route.connect_args() };
        if let Some(http) = self.installed_url(&home)? {
            args.http = http;
        }
        ToolClient::open(&home, &args, command == "call")
    }

    /// The URL that `install` was given for the app. It counts only if no flag says where the app
    /// is, and no instance of that name is running.
    fn installed_url(&self, home: &Home) -> anyhow::Result<Option<UrlArgs>> {
        if self.route.is_fixed() || Scan::of(&home.app(self.app())).live().next().is_some() {
            return Ok(None);
        }
        let Ok(places) = Places::from_env() else { return Ok(None) };
        Ok(installed_url::find(&places, self.app())?)
    }
}
