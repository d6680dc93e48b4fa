//! The flags of `gangway connect` that say how to reach an app, which `tools` and `call` have too.

use std::path::PathBuf;

use clap::Args;
use gangway_protocol::limits::DEFAULT_MAX_REPLY;

use crate::connect_args::{AppInstance, ConnectArgs, MessageSize};
use crate::url_args::{URL, UrlArgs};

#[derive(Args)]
pub(crate) struct RouteArgs {
    #[command(flatten)]
    pub(crate) choice: AppInstance,
    /// The folder by which to choose an instance [default: the working folder]
    #[arg(long, value_name = "DIR", conflicts_with = URL)]
    workspace: Option<PathBuf>,
    /// Read this discovery record, and no other
    #[arg(long, value_name = "PATH", conflicts_with = URL)]
    discovery_file: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) http: UrlArgs,
    #[command(flatten)]
    pub(crate) size: MessageSize,
}

impl RouteArgs {
    /// Whether a flag says where the app is.
    pub(crate) fn is_fixed(&self) -> bool {
        self.http.is_given()
            || self.choice.instance.is_some()
            || self.workspace.is_some()
            || self.discovery_file.is_some()
    }

    /// The arguments of the `gangway connect` that takes this route.
    pub(crate) fn connect_args(&self) -> ConnectArgs {
        // Nothing is fitted for these commands, so by default they take all that an app may send.
        let max_message = self.size.max_message.or(Some(DEFAULT_MAX_REPLY));
        ConnectArgs {
            workspace: self.workspace.clone(),
            discovery_file: self.discovery_file.clone(),
            http: self.http.clone(),
            size: MessageSize { max_message },
            ..ConnectArgs::new(&self.choice.app, self.choice.instance.as_ref())
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};
    use gangway_protocol::limits::DEFAULT_MAX_MESSAGE;

    use super::*;

    #[test]
    fn a_size_limit_that_is_given_holds_even_if_it_is_the_default_of_connect() {
        let limit = |line: &str| {
            let command = RouteArgs::augment_args(Command::new("call"));
            let matches = command.get_matches_from(line.split(' '));
            RouteArgs::from_arg_matches(&matches).unwrap().connect_args().size.limit()
        };
        assert_eq!(limit("call notes"), DEFAULT_MAX_REPLY);
        let given = format!("call notes --max-message {DEFAULT_MAX_MESSAGE}");
        assert_eq!(limit(&given), DEFAULT_MAX_MESSAGE);
    }
}
