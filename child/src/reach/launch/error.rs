//! Why `--launch` did not start the app.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use gangway_protocol::discovery::ReadError;

/// Why a launch failed. It displays as a sentence.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum LaunchError {
    #[error(
        "--launch cannot start it: the app has registered no launch command for this instance."
    )]
    NotRegistered,
    #[error("--launch cannot start it: {} cannot be used: {error}.", path.display())]
    UnusableCommand { path: PathBuf, error: Arc<ReadError> },
    #[error("--launch cannot write to {}: {error}.", path.display())]
    Unwritable { path: PathBuf, error: Arc<io::Error> },
    #[error("--launch could not run {}: {error}.", program.display())]
    NotStarted { program: PathBuf, error: Arc<io::Error> },
    #[error("--launch ran {}, which ended with {status}.", program.display())]
    Exited { program: PathBuf, status: ExitStatus },
    #[error(
        "--launch did not start it, because this MCP client's Job Object would end the app with the \
         client, and unsaved work with it. Start the app yourself."
    )]
    #[cfg(windows)]
    KillingJob,
    #[error(
        "--launch did not start it, because the app would save its data in this MCP client's private \
         AppData folder. Start the app yourself."
    )]
    #[cfg(windows)]
    PrivateAppData,
    /// One of the other errors, as the starter process printed it.
    #[error("{0}")]
    Printed(String),
}

#[cfg(test)]
impl LaunchError {
    /// An example of a launch error, for tests.
    pub(crate) fn sample() -> Self {
        Self::NotStarted { program: "app".into(), error: Arc::new(io::ErrorKind::NotFound.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_a_sentence_that_names_the_program() {
        let text = LaunchError::sample().to_string();
        assert!(text.starts_with("--launch could not run app: ") && text.ends_with('.'), "{text}");
    }
}
