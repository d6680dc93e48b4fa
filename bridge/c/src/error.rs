//! Errors of the library's own, with the codes that every binding has.

use gangway_bridge::embed::{Error, ErrorCode};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error { code: ErrorCode::InvalidOption, message: message.into() }
}

pub(crate) fn closed(message: &str) -> Error {
    Error { code: ErrorCode::Closed, message: message.into() }
}

/// Each error of declared tools is about something that the app passed.
pub(crate) fn of_tools(error: gangway_tools::Error) -> Error {
    invalid(error.to_string())
}
