//! The answers that a binding gives in its server's place.

use gangway_protocol::failure::{self, Delivery, Form};
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::{Id, code};

use gangway_bridge::internal::bad_reply_words;

/// Why a binding answers a request that the gate has let through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerFault {
    /// The server's SDK would drop the request without an answer.
    InvalidParams,
    /// The app could not make a server for the request.
    NoServer,
    /// The request ran, and its reply cannot be written as a message.
    BadReply,
}

impl ServerFault {
    /// The fault with this name in snake case.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "invalid_params" => Some(Self::InvalidParams),
            "no_server" => Some(Self::NoServer),
            "bad_reply" => Some(Self::BadReply),
            _ => None,
        }
    }

    /// The answer, or `None` if no request can wait for it. `about` is the line of the request, or
    /// for a bad reply the JSON of its id.
    pub(crate) fn line(self, about: &str, title: &str, why: &str) -> Option<String> {
        let (id, form) = match (self, Envelope::read(about.as_bytes())) {
            (Self::BadReply, _) => (Id::from_json(about)?, Form::Error),
            (_, request) => {
                let request = request.ok()?;
                let Kind::Request(id, method) = &request.kind else { return None };
                // JSON-RPC prescribes an error for an invalid request, even for a tool call.
                (
                    id.clone(),
                    if self == Self::InvalidParams { Form::Error } else { request.form(method) },
                )
            }
        };
        let not_sent = format!("The request was not sent to {title}");
        let (code, delivery, text) = match self {
            Self::InvalidParams => {
                (code::INVALID_PARAMS, Delivery::NotSent, format!("{not_sent}: {why}."))
            }
            Self::NoServer => {
                let text = format!("{not_sent}: its MCP server did not start: {why}.");
                (code::INTERNAL_ERROR, Delivery::NotSent, text)
            }
            Self::BadReply => (code::INTERNAL_ERROR, Delivery::Unknown, bad_reply_words(why)),
        };
        let line = failure::answer(&id, form, code, delivery, &text);
        Some(String::from_utf8_lossy(&line).into_owned())
    }
}
