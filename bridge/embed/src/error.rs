//! Errors, with the code that an app in another language sees.

use std::fmt::Display;

use gangway_bridge::Error as BridgeError;

/// An error for a binding to throw or return. No error holds a token.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind of error, on which an app can act.
    pub code: ErrorCode,
    /// The cause and the remedy, in words.
    pub message: String,
}

/// The result of a function: success, or the kind of its failure.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    /// The function succeeded.
    Ok = 0,
    /// An option or an argument is null, not UTF-8, not JSON, misspelt or out of range.
    InvalidOption = 1,
    /// The Gangway home, which is `~/.gangway` by default, cannot be found.
    NoHome = 2,
    /// Another bridge has the same app and instance name.
    AlreadyRunning = 3,
    /// The bridge could not open a loopback port.
    Listen = 4,
    /// The Gangway home cannot be written.
    Publish = 5,
    /// The mode `confirm` was asked for, but the bridge does not have the option `approve`.
    NoApprover = 6,
    /// The bridge is not open, or this process is a fork of the one that made it.
    Closed = 7,
    /// A thread or a socket could not be created, or the library has a bug.
    Failed = 8,
    /// Setting up clients could not begin, or gave no result.
    SetupFailed = 9,
}

impl ErrorCode {
    /// The code as apps see it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "GANGWAY_OK",
            Self::InvalidOption => "GANGWAY_INVALID_OPTION",
            Self::NoHome => "GANGWAY_NO_HOME",
            Self::AlreadyRunning => "GANGWAY_ALREADY_RUNNING",
            Self::Listen => "GANGWAY_LISTEN",
            Self::Publish => "GANGWAY_PUBLISH",
            Self::NoApprover => "GANGWAY_NO_APPROVER",
            Self::Closed => "GANGWAY_CLOSED",
            Self::Failed => "GANGWAY_FAILED",
            Self::SetupFailed => "GANGWAY_SETUP_FAILED",
        }
    }
}

impl Error {
    /// The error for a bridge, or the binding around it, that could not be set up.
    pub fn cannot_start(cause: impl Display) -> Self {
        Self { code: ErrorCode::Failed, message: format!("cannot start the bridge: {cause}") }
    }

    /// The error for an option or an argument of the app's that cannot be used.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { code: ErrorCode::InvalidOption, message: message.into() }
    }
}

impl From<gangway_tools::Error> for Error {
    fn from(error: gangway_tools::Error) -> Self {
        Self::invalid(error.to_string())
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
            _ => ErrorCode::Failed,
        };
        Self { code, message: error.to_string() }
    }
}
