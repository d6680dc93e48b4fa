//! The arguments that `gangway tools` and `gangway call` share.

use clap::Args;
use gangway_protocol::limits::{DEFAULT_MAX_MESSAGE, DEFAULT_MAX_REPLY};

use super::UsageError;
use crate::connect_args::{AppInstance, ConnectArgs, MessageSize};
use crate::url_args::UrlArgs;

#[derive(Args)]
pub(super) struct ClientArgs {
    #[command(flatten)]
    pub(super) choice: AppInstance,
    #[command(flatten)]
    http: UrlArgs,
    #[command(flatten)]
    pub(super) size: MessageSize,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl ClientArgs {
    /// The arguments of the `gangway connect` that serves the command.
    pub(super) fn connect_args(&self, command: &'static str) -> Result<ConnectArgs, UsageError> {
        self.http.endpoint().map_err(|error| UsageError::new(command, error))?;
        let defaults = ConnectArgs::new(&self.choice.app, self.choice.instance.as_ref());
        // Nothing is fitted for these commands, so by default they take all that an app may send.
        let max_message = match self.size.max_message {
            DEFAULT_MAX_MESSAGE => DEFAULT_MAX_REPLY,
            chosen => chosen,
        };
        Ok(ConnectArgs { size: MessageSize { max_message }, http: self.http.clone(), ..defaults })
    }
}
