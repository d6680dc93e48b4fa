//! What can go wrong in the bridge's API.

use std::io;
use std::path::PathBuf;

use gangway_protocol::NameError;
use gangway_protocol::discovery::NoHome;
use gangway_protocol::limits::MIN_MAX_MESSAGE;

/// An error of the bridge's API. No error contains a token, so all are safe to log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The app or instance name is not valid.
    #[error(transparent)]
    Name(#[from] NameError),
    /// There is no folder to publish the discovery record in.
    #[error(transparent)]
    NoHome(#[from] NoHome),
    /// The size given to [`Builder::max_message`](crate::Builder::max_message) is too low to be of
    /// use.
    #[error("the message limit must be at least {MIN_MAX_MESSAGE} bytes")]
    MaxMessage,
    /// Another bridge has the same app and instance name.
    #[error(
        "instance \"{instance}\" of {app} is already running; quit it, or give this one another \
         instance name"
    )]
    AlreadyRunning {
        /// The app's name.
        app: String,
        /// The instance's name.
        instance: String,
    },
    /// The loopback port could not be opened.
    #[error("cannot listen on 127.0.0.1: {0}")]
    Listen(io::Error),
    /// A file under the Gangway home could not be written.
    #[error("cannot write {}: {cause}; fix that folder, or point GANGWAY_HOME at another", path.display())]
    Publish {
        /// The file.
        path: PathBuf,
        /// The error that the operating system gave.
        cause: io::Error,
    },
    /// The app asked for the `confirm` mode, but the bridge has no
    /// [approver](crate::Builder::approver).
    #[error("the confirm mode needs an approver; give the bridge one, or use observe or auto")]
    NoApprover,
    /// The bridge is closed.
    #[error("the bridge is closed; make a new one")]
    Closed,
}
