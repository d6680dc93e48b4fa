//! The flags of `gangway connect` that say how to reach an app, which `tools` and `call` have too.

use std::path::PathBuf;

use clap::Args;
use gangway_protocol::limits::{DEFAULT_MAX_MESSAGE, DEFAULT_MAX_REPLY};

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
        let max_message = match self.size.max_message {
            DEFAULT_MAX_MESSAGE => DEFAULT_MAX_REPLY,
            chosen => chosen,
        };
        ConnectArgs {
            workspace: self.workspace.clone(),
            discovery_file: self.discovery_file.clone(),
            http: self.http.clone(),
            size: MessageSize { max_message },
            ..ConnectArgs::new(&self.choice.app, self.choice.instance.as_ref())
        }
    }
}
