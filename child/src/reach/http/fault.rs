//! Why an HTTP request has no MCP answer.

use gangway_protocol::failure::{self, Delivery};
use gangway_protocol::wire::code;

/// Why an HTTP request has no MCP answer. `Display` gives the cause and the remedy, in a form that
/// can follow "… failed: ".
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// Holds the app's own words in brackets, if it gave any.
    #[error(
        "it answers HTTP {0}{1}, and so wants a token or refuses this one. Give the right one with \
         --bearer-env or --header"
    )]
    Denied(u16, String),
    /// Holds the app's own words in brackets.
    #[error(
        "it refuses the request with HTTP 403{0}. If that asks for a header, give it with --header"
    )]
    Forbidden(String),
    /// The app's own words, in brackets, are kept only for [`Self::of_work`], and are not
    /// displayed.
    #[error(
        "it answers HTTP {0}, so it has no MCP endpoint at that path. Check --url; most end in /mcp"
    )]
    NoEndpoint(u16, String),
    #[error(
        "it redirects with HTTP {0} to {1}. Only a 307 or 308 within one server is followed; if \
         that address is right, put it in --url"
    )]
    Redirect(u16, String),
    #[error(
        "it answers with a web page (HTTP 200), not with MCP. Check the port and the path in --url"
    )]
    Page,
    #[error("it answers with a stream of the old HTTP+SSE transport, where no answer comes")]
    OldTransport,
    #[error(
        "its stream says to post messages to another server, and Gangway stays with the one in \
         --url. Check the address in the app's MCP settings"
    )]
    ForeignAddress,
    /// Holds the app's own words in brackets, if it gave any.
    #[error("it answers HTTP {0}{1}. Check the app's log")]
    Status(u16, String),
    #[error("its reply ended without an answer. Check the app's log")]
    NoAnswer,
    #[error("its reply is not JSON-RPC. Check the app's log, and --url")]
    Unreadable,
    #[error("its reply was not delivered: {}", failure::too_large(*.0))]
    TooLarge(usize),
    #[error("the connection ended before its answer, as when it crashes. Check that it runs")]
    Broken,
    #[error("no connection can be opened ({0}). Try again")]
    Connect(String),
    #[error("too many requests are in flight. Wait for some to finish")]
    TooMany,
}

impl Fault {
    pub(crate) fn delivery(&self) -> Delivery {
        match self {
            // These statuses are about the HTTP request itself. Apps give any other, such as 404, 408
            // or 409, for a tool that has run and failed.
            Self::Status(406 | 407 | 411 | 413..=415 | 421 | 426 | 429 | 431, _) => {
                Delivery::NotSent
            }
            // A 303 says that the request was dealt with.
            Self::Redirect(303, _)
            | Self::Status(..)
            | Self::NoAnswer
            | Self::OldTransport
            | Self::Unreadable
            | Self::TooLarge(_)
            | Self::Broken => Delivery::Unknown,
            _ => Delivery::NotSent,
        }
    }

    /// Reinterprets the fault for a request that does work in the app, such as a call. The same
    /// path has already served the opening, so a 404 or a web page may be the tool's own error
    /// and not a sign of a wrong URL.
    pub(super) fn of_work(self) -> Self {
        match self {
            Self::NoEndpoint(404, words) => Self::Status(404, words),
            Self::Page => Self::Status(200, " with a web page, not with MCP".into()),
            other => other,
        }
    }

    pub(crate) fn code(&self) -> i64 {
        match self {
            Self::Unreadable | Self::TooLarge(_) => code::BAD_MESSAGE,
            Self::TooMany => code::REFUSED,
            _ => code::UNAVAILABLE,
        }
    }

    /// Whether a server from before 2026-07-28 might give this fault for a request of a later
    /// revision.
    pub(crate) fn may_be_legacy(&self) -> bool {
        matches!(self, Self::NoEndpoint(..) | Self::Status(400..500, _) | Self::OldTransport)
    }

    /// A clause for the log, with no text of the app's.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::Redirect(status, _) | Self::Status(status, _) => {
                format!("it answers HTTP {status}")
            }
            Self::Denied(status, _) => Self::Denied(*status, String::new()).to_string(),
            Self::Forbidden(_) => "it answers HTTP 403".into(),
            other => other.to_string(),
        }
    }
}

/// Why nothing more can be sent on a link. `Display` gives a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Lapse {
    #[error("the app stopped listening")]
    Gone,
    #[error("the app ended the session")]
    Forgotten,
}
