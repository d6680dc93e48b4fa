//! Errors, with the code that an app in another language sees.

use std::fmt::Display;

use crate::model::error::Error as BridgeError;

/// An error for a binding to throw or return. None holds a token.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What an app can act on.
    pub code: ErrorCode,
    /// The cause and the remedy, in words.
    pub message: String,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    /// An option or an argument is misspelt, or has a wrong value.
    InvalidOption,
    /// The Gangway home cannot be found.
    NoHome,
    /// Another bridge has the same app and instance name.
    AlreadyRunning,
    /// The system gave no port.
    Listen,
    /// The Gangway home cannot be written.
    Publish,
    /// `confirm` was asked for without an approver.
    NoApprover,
    /// The bridge is closed.
    Closed,
    /// The bridge could not start for another reason, such as a lack of threads.
    Failed,
}

impl ErrorCode {
    /// The code that [`Self::as_str`] gives this name.
    pub fn named(name: &str) -> Self {
        use ErrorCode::*;
        let all = [InvalidOption, NoHome, AlreadyRunning, Listen, Publish, NoApprover, Closed];
        all.into_iter().find(|code| code.as_str() == name).unwrap_or(Failed)
    }

    /// The code as apps see it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidOption => "GANGWAY_INVALID_OPTION",
            Self::NoHome => "GANGWAY_NO_HOME",
            Self::AlreadyRunning => "GANGWAY_ALREADY_RUNNING",
            Self::Listen => "GANGWAY_LISTEN",
            Self::Publish => "GANGWAY_PUBLISH",
            Self::NoApprover => "GANGWAY_NO_APPROVER",
            Self::Closed => "GANGWAY_CLOSED",
            Self::Failed => "GANGWAY_FAILED",
        }
    }
}

impl Error {
    /// The bridge, or the binding around it, could not be set up.
    pub fn cannot_start(cause: impl Display) -> Self {
        Self { code: ErrorCode::Failed, message: format!("cannot start the bridge: {cause}") }
    }

    pub(super) fn invalid_option(message: String) -> Self {
        Self { code: ErrorCode::InvalidOption, message }
    }

    pub(super) fn unusable_option(cause: serde_json::Error) -> Self {
        Self::invalid_option(format!("an option cannot be used: {cause}"))
    }
}

impl From<BridgeError> for Error {
    fn from(error: BridgeError) -> Self {
        let code = match error {
            BridgeError::Name(_) | BridgeError::MaxMessage => ErrorCode::InvalidOption,
            BridgeError::NoHome(_) => ErrorCode::NoHome,
            BridgeError::AlreadyRunning { .. } => ErrorCode::AlreadyRunning,
            BridgeError::Listen(_) => ErrorCode::Listen,
            BridgeError::Publish { .. } => ErrorCode::Publish,
            BridgeError::NoApprover => ErrorCode::NoApprover,
            BridgeError::Closed => ErrorCode::Closed,
        };
        Self { code, message: error.to_string() }
    }
}
