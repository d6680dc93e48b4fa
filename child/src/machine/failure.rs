//! The reasons for which the child fails a request, as types. They are turned into text only by
//! `Display` and [`RequestFailure::words`].

use std::time::Duration;

use gangway_protocol::failure::{Delivery, UnownedReply};
use gangway_protocol::link::handshake::Role;
use gangway_protocol::wire::code;
use gangway_protocol::{Name, NameError};

use crate::reach::http::fault::Fault;
use crate::reach::launch::LaunchError;
use crate::reach::unreachable::Unreachable;

/// Why a request fails. The failures that the bridge's gate can report too are in
/// `gangway_protocol::failure`.
#[derive(Debug)]
pub(super) enum RequestFailure {
    /// There was no link to send the request on.
    Unavailable(Outage, Launch),
    /// The link ended with the request in flight.
    Interrupted(Ending),
    /// `--call-timeout` expired.
    TimedOut(Duration, Delivery),
    /// `--detach-after` expired while the link had no room for the call.
    NotTaken(Duration),
    /// The HTTP request that carried the request brought no answer.
    Http(Fault),
    TooManyStreams,
    TooManySubscriptions,
    Pick(PickError),
}

/// Why a link, or the attempt at one, ended.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Ending {
    #[error("{0}")]
    DialFailed(Unreachable),
    #[error("the app crashed or was ended")]
    Lost,
    /// The bridge said goodbye, with this reason.
    #[error("{0}")]
    Goodbye(String),
    #[error("{0}")]
    UnownedReply(UnownedReply),
    #[error("the app speaks another protocol revision")]
    Mismatch(Mismatch),
    /// The bridge refused the client for this reason, and passed no request on to the app.
    #[error("{0}")]
    Refused(String),
    /// The HTTP request that opens a session brought no answer.
    #[error("{0}")]
    Http(Fault),
    #[error("the client's folders have changed")]
    Relocated,
    #[error("the client chose another instance")]
    Picked(Name),
    #[error("the choice of another instance was withdrawn")]
    PickWithdrawn,
    #[error("the client closed gangway's input")]
    ClientLeft,
}

/// Why there is no link at the moment.
#[derive(Clone, Debug)]
pub(super) enum Outage {
    /// An attempt is under way, and none has failed since the start or the last link.
    NoAnswerYet,
    Restoring,
    /// The link is restoring, and the app has given this reason for being busy.
    Busy(String),
    /// The server has not said whether it speaks this revision.
    Undiscovered(String),
    /// The bridge closed the last link with this goodbye. Either no attempt has failed since, or
    /// the app has announced a restart and is not running yet.
    Closed(String),
    /// The last attempt failed with this ending. The string is the goodbye of the link before that
    /// attempt, if it had one.
    AttemptFailed(Ending, Option<String>),
    /// The client's workspace no longer belongs to the connected instance. The child leaves that
    /// instance once the calls in flight are done.
    Leaving,
    /// The client has announced a change of its roots, and has not yet answered `roots/list`.
    RootsUnknown,
    /// The link is up, but cannot carry a request in the client's revision.
    Mismatch(Mismatch),
    /// There will be no other link.
    Final(Ending),
}

/// What `--launch` did for a waiting call.
#[derive(Clone, Debug, Default)]
pub(super) enum Launch {
    #[default]
    NotTried,
    Started,
    Failed(LaunchError),
}

/// The app does not speak the revision that the client negotiated.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "it does not speak MCP protocol revision {revision}, which this client negotiated \
     ({answer}). Restart this MCP client while the app is running."
)]
pub(super) struct Mismatch {
    pub(super) revision: String,
    pub(super) answer: OpeningAnswer,
}

/// How the app answered the child's own `initialize` or `server/discover`.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum OpeningAnswer {
    #[error("it offers {0}")]
    Offers(String),
    #[error("it refused {method}: {reason}")]
    Refused { method: &'static str, reason: String },
}

/// Why `gangway_connect` does not try the instance that it was given.
#[derive(Debug, thiserror::Error)]
pub(super) enum PickError {
    #[error("\"instance\" must be a string.")]
    NotAString,
    #[error("{0}.")]
    BadName(NameError),
    #[error("This client's configuration fixes the instance; change it there.")]
    Fixed,
    #[error("Calls are in flight. Choose another instance when they are done.")]
    CallsInFlight,
    #[error("The instance \"{0}\" is unavailable: {1} Nothing has changed.")]
    NotFound(Name, Box<Unreachable>),
}

impl RequestFailure {
    pub(super) fn code(&self) -> i64 {
        match self {
            Self::Interrupted(Ending::Refused(_))
            | Self::Unavailable(Outage::AttemptFailed(Ending::Refused(_), _), _) => code::REFUSED,
            Self::Unavailable(..) | Self::Interrupted(_) => code::UNAVAILABLE,
            Self::Http(fault) => fault.code(),
            Self::TimedOut(..) | Self::NotTaken(_) => code::TIMED_OUT,
            Self::TooManyStreams | Self::TooManySubscriptions | Self::Pick(_) => code::REFUSED,
        }
    }

    pub(super) fn delivery(&self) -> Delivery {
        match self {
            Self::Unavailable(..)
            | Self::NotTaken(_)
            | Self::TooManyStreams
            | Self::TooManySubscriptions
            | Self::Pick(_) => Delivery::NotSent,
            Self::Interrupted(Ending::Refused(_)) => Delivery::NotSent,
            Self::Interrupted(_) => Delivery::Unknown,
            Self::Http(fault) => fault.delivery(),
            Self::TimedOut(_, delivery) => *delivery,
        }
    }

    /// Describes the failure in a clause for the log. The clause holds no text that came from the
    /// app.
    pub(super) fn summary(&self) -> &'static str {
        match self {
            Self::Interrupted(Ending::Refused(_))
            | Self::Unavailable(Outage::AttemptFailed(Ending::Refused(_), _), _) => {
                "the app refuses this client"
            }
            Self::Unavailable(Outage::Busy(_), _) => "the app is busy",
            Self::Unavailable(..) => "there was no working link",
            Self::Interrupted(_) => "the link ended while it was in flight",
            Self::Http(_) => "its HTTP request brought no answer",
            Self::TimedOut(..) | Self::NotTaken(_) => "it timed out",
            Self::TooManyStreams | Self::TooManySubscriptions => "there are too many subscriptions",
            Self::Pick(_) => "that instance cannot be chosen",
        }
    }

    /// Describes the failure for the client. `title` is the app's name.
    pub(super) fn words(&self, title: &str, role: Role) -> String {
        let (down, lost) = match role {
            Role::Managed => (format!("Not connected to {title}"), "Not connected to"),
            Role::External => {
                (format!("{title} is temporarily unavailable"), "TCP connection lost to")
            }
        };
        match self {
            Self::Unavailable(Outage::Final(ending @ Ending::ClientLeft), _) => {
                format!("The request was not sent to {title}: {ending}.")
            }
            Self::Interrupted(Ending::Refused(why))
            | Self::Unavailable(Outage::AttemptFailed(Ending::Refused(why), _), _) => {
                format!("{title} refused this MCP client: {why}. Only its user can change that.")
            }
            Self::Unavailable(outage @ Outage::Busy(_), _) => {
                format!("{title} is busy: {}", outage.words())
            }
            Self::Unavailable(outage, launch) => {
                format!("{down}: {}{}", outage.words(), launch.words())
            }
            Self::Interrupted(ending) => format!(
                "{lost} {title}: {ending}. The request was in flight and may have run; check its \
                 effect before you repeat it."
            ),
            Self::Http(fault) if fault.delivery() == Delivery::NotSent => {
                format!("{title} did not take the request: {fault}.")
            }
            Self::Http(fault) => format!(
                "The request to {title} failed: {fault}. It may have run; check its effect before \
                 you repeat it."
            ),
            Self::TimedOut(limit, delivery) => {
                let effect = match delivery {
                    Delivery::Unknown => "It was cancelled, but may have run",
                    Delivery::NotSent => "It was not sent",
                };
                format!(
                    "The request timed out: {title} did not answer within {limit:?} \
                     (--call-timeout). {effect}."
                )
            }
            Self::NotTaken(limit) => format!(
                "The request was not sent: {title} has not read its input for {limit:?}. It may be \
                 busy or paused; try again."
            ),
            Self::TooManyStreams => "Too many subscription streams are open; close some.".into(),
            Self::TooManySubscriptions => "Too many resources are subscribed to for gangway to \
                                           restore after a restart; unsubscribe from some."
                .into(),
            Self::Pick(error) => error.to_string(),
        }
    }
}

impl Ending {
    /// Describes the ending in a clause for the log. The text of a goodbye is left out, since it
    /// may quote the server's output.
    pub(super) fn summary(&self) -> String {
        match self {
            Self::DialFailed(failure) => failure.cause(),
            Self::Http(fault) => fault.summary(),
            Self::Goodbye(_) => "the app closed the link".into(),
            other => other.to_string(),
        }
    }
}

impl From<Outage> for RequestFailure {
    fn from(outage: Outage) -> Self {
        Self::Unavailable(outage, Launch::NotTried)
    }
}

impl Outage {
    fn words(&self) -> String {
        match self {
            Self::NoAnswerYet => {
                "it has not answered yet. It may be busy or paused; try again.".into()
            }
            Self::Restoring => "it is connected, but has not finished starting its MCP server. It \
                                may be busy or paused; try again."
                .into(),
            Self::Leaving => "this client's folders are no longer those of the window that it is \
                              connected to. Try again when the calls in flight are done."
                .into(),
            Self::RootsUnknown => "this client's folders have changed, and it has not yet said to \
                                   which. Try again in a moment."
                .into(),
            Self::Busy(reason) => {
                format!("{reason}. The request was not sent; try again in a moment.")
            }
            Self::Undiscovered(revision) => format!(
                "it is connected, but has not answered server/discover. If it is busy or still \
                 starting, try again. If not, it does not speak MCP protocol revision {revision}, \
                 which this client negotiated. Restart this MCP client while the app is running."
            ),
            Self::Closed(goodbye) => format!("{goodbye}. Try again in a moment."),
            Self::AttemptFailed(Ending::DialFailed(failure), Some(goodbye)) => {
                format!("{failure} The last connection ended because {goodbye}.")
            }
            Self::AttemptFailed(Ending::DialFailed(failure), None)
            | Self::Final(Ending::DialFailed(failure)) => failure.to_string(),
            Self::AttemptFailed(Ending::Mismatch(mismatch), _) | Self::Mismatch(mismatch) => {
                mismatch.to_string()
            }
            Self::AttemptFailed(Ending::Http(fault), _) => format!("{fault}."),
            Self::AttemptFailed(ending, _) => {
                format!("it accepts connections and then fails: {ending}. Check the app's log.")
            }
            Self::Final(ending) => format!("{ending}. Start this agent again from the app."),
        }
    }
}

impl Launch {
    fn words(&self) -> String {
        match self {
            Self::NotTried => String::new(),
            Self::Started => " --launch started it, but it is not ready yet.".into(),
            Self::Failed(error) => format!(" {error}"),
        }
    }
}
