//! The failures that both the child and the gate report, and their words.

use bytes::Bytes;

use super::fault::Fault;
use super::form::{self, Delivery, Form};
use crate::wire::id::Id;
use crate::wire::{code, message};

/// Why a request of the client failed on the way.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum RelayFailure<'a> {
    /// Another request has its id.
    #[error("A request with this id is already in flight; give each its own id.")]
    IdInUse,
    /// Its method is one of Gangway's own.
    #[error("Method not found")]
    ReservedMethod,
    /// The link carries as many requests as it can.
    #[error("Too many requests are in flight; wait for some to finish.")]
    TooManyInFlight,
    /// The request's line is bad. The string is the app's title.
    #[error("The message was not sent to {0}: {1}.")]
    BadRequest(&'a str, &'a Fault),
    /// The line of the request's reply is bad. The string is the app's title.
    #[error("The reply from {0} was not delivered: {1}. The request may have run.")]
    BadReply(&'a str, &'a Fault),
}

impl RelayFailure<'_> {
    /// The answer to the request `id`, which expects a failure in `form`.
    pub fn answer(&self, id: &Id, form: Form) -> Bytes {
        let (form, delivery) = match self {
            Self::IdInUse | Self::ReservedMethod => (Form::Error, Delivery::NotSent),
            Self::TooManyInFlight | Self::BadRequest(..) => (form, Delivery::NotSent),
            Self::BadReply(..) => (form, Delivery::Unknown),
        };
        form::answer(id, form, self.code(), delivery, &self.to_string())
    }

    /// The error for a line whose id is unknown or cannot be used.
    pub fn without_id(&self, null_id: bool) -> Bytes {
        // JSON-RPC knows only two errors without an id.
        let is_json = self.code() != code::PARSE_ERROR;
        let code = if is_json { code::INVALID_REQUEST } else { code::PARSE_ERROR };
        form::anonymous_error(null_id, code, &self.to_string())
    }

    fn code(&self) -> i64 {
        match self {
            Self::IdInUse => code::INVALID_REQUEST,
            Self::ReservedMethod => code::METHOD_NOT_FOUND,
            Self::TooManyInFlight => code::REFUSED,
            Self::BadRequest(_, fault) => fault.code(),
            Self::BadReply(..) => code::BAD_MESSAGE,
        }
    }
}

/// Why a request that the app made of the client failed on the way.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum AppError<'a> {
    /// Its method is one of Gangway's own.
    #[error("Method not found")]
    ReservedMethod,
    /// Its line is bad.
    #[error("The request was not sent to the client: {0}.")]
    BadQuestion(&'a Fault),
    /// The line of the client's answer is bad.
    #[error("The client's answer was not delivered: {0}.")]
    BadAnswer(&'a Fault),
}

impl AppError<'_> {
    /// The answer to the app's request `id`.
    pub fn answer(&self, id: &Id) -> Bytes {
        let code = match self {
            Self::ReservedMethod => code::METHOD_NOT_FOUND,
            Self::BadQuestion(_) | Self::BadAnswer(_) => code::BAD_MESSAGE,
        };
        message::error(id, code, &self.to_string())
    }
}

/// Why a link closes when a reply is lost and nobody can tell whose it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a reply with no readable id was lost: {0}")]
pub struct UnownedReply(pub Fault);
