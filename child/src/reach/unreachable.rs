//! Why the app could not be reached, and what to do about it.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use gangway_protocol::Name;
use gangway_protocol::discovery::ReadError;
use gangway_protocol::link::handshake;

use super::client_workspace::ClientWorkspace;
use super::dial::DialError;
use super::http::dialer::OpenError;
use super::http::tls::TlsError;
use super::instance::Instance;
use super::sandbox::{self, Sandbox};

/// How many open instances a remedy names.
const MAX_NAMED: usize = 50;

/// A failed attempt to reach the app. It displays as the cause and then the remedy, in a form that
/// can follow "… is temporarily unavailable: ".
#[derive(Clone, Debug)]
pub(crate) struct Unreachable {
    cause: Cause,
    title: Option<String>,
    /// The running instances that the user could choose instead.
    alternatives: Vec<Instance>,
}

/// What a failure means for the next attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnreachableKind {
    /// The app is not running, so `--launch` may start it.
    Absent,
    /// The app runs and has no record: it is starting, or external access is off.
    Unpublished,
    /// The user has to say which instance is meant.
    Undecided,
    /// No attempt can succeed until a discovery file changes.
    Blocked,
    /// The app is there, and a later attempt may succeed.
    Transient,
}

/// What went wrong. A field named `record` is the path of a discovery record.
#[derive(Clone, Debug)]
pub(crate) enum Cause {
    /// The folder of records cannot be listed.
    UnreadableFolder { folder: PathBuf, error: Arc<io::Error> },
    /// There is no record, and no bridge holds the lock.
    NotRunning { record: PathBuf },
    /// The app ended without removing its record.
    StaleRecord { record: PathBuf },
    /// The chosen instance has quit or was never opened, and others are running.
    InstanceClosed { instance: Name },
    /// A bridge holds the lock, and has no record.
    Unpublished { record: PathBuf },
    /// The record is damaged, too new or not to be trusted.
    UnusableRecord { record: PathBuf, error: Arc<ReadError>, may_be_live: bool },
    /// The client's workspace points to no instance, or to several. `has_unpublished` is true if
    /// some running instance has no record, so that its workspaces are unknown.
    Undecided { client_workspace: ClientWorkspace, has_unpublished: bool },
    /// The instance that the child was connected to has another workspace now.
    Moved { before: Instance },
    /// An external child could not dial the address in a record.
    Dial { record: PathBuf, error: Arc<DialError> },
    /// The app holds its lock, and this process cannot get to its port.
    CutOff(Arc<DialError>),
    /// A managed child could not dial the app that started it.
    ManagedDial(Arc<DialError>),
    /// No connection that may be used could be opened to `--url`.
    Url { url: String, error: Arc<OpenError> },
    /// The variable that `--bearer-env` names holds no token.
    MissingToken(String),
}

impl Unreachable {
    pub(crate) fn with_title(self, title: Option<&str>) -> Self {
        Self { title: title.map(String::from), ..self }
    }

    pub(crate) fn with_alternatives(self, alternatives: Vec<Instance>) -> Self {
        Self { alternatives, ..self }
    }

    pub(crate) fn kind(&self) -> UnreachableKind {
        match &self.cause {
            Cause::NotRunning { .. }
            | Cause::StaleRecord { .. }
            | Cause::InstanceClosed { .. }
            | Cause::UnusableRecord { may_be_live: false, .. }
            | Cause::ManagedDial(_) => UnreachableKind::Absent,
            Cause::Unpublished { .. } => UnreachableKind::Unpublished,
            Cause::Undecided { .. } | Cause::Moved { .. } => UnreachableKind::Undecided,
            Cause::UnusableRecord { may_be_live: true, .. } => UnreachableKind::Blocked,
            Cause::UnreadableFolder { .. } | Cause::CutOff(_) => UnreachableKind::Transient,
            // An app on HTTP publishes no record, so only another attempt can show that it has
            // started.
            Cause::Url { .. } => UnreachableKind::Transient,
            Cause::MissingToken(_) => UnreachableKind::Blocked,
            Cause::Dial { error, .. } => match **error {
                // A bridge listens before it publishes, so a refusal means that it is gone.
                DialError::Connect(..) if error.is_refusal() => UnreachableKind::Absent,
                DialError::Handshake(_, handshake::Error::Version(_)) => UnreachableKind::Blocked,
                _ => UnreachableKind::Transient,
            },
        }
    }

    /// Whether nothing takes connections at `--url`.
    pub(crate) fn is_closed_url(&self) -> bool {
        matches!(&self.cause, Cause::Url { error, .. } if matches!(**error, OpenError::Dial(_)))
    }

    /// The app's title, if the attempt got far enough to learn it.
    pub(crate) fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// What went wrong, as a clause about the app, without a full stop.
    pub(crate) fn cause(&self) -> String {
        match &self.cause {
            Cause::UnreadableFolder { folder, error } => {
                format!("its discovery folder cannot be read ({}: {error})", folder.display())
            }
            Cause::NotRunning { record } => {
                format!("it is not running (its discovery record {} is missing)", record.display())
            }
            Cause::StaleRecord { record } => {
                format!("it is not running (its discovery record {} is stale)", record.display())
            }
            Cause::InstanceClosed { instance } => {
                let others = if self.alternatives.len() > 1 { "others are" } else { "another is" };
                format!("its instance \"{instance}\" is closed, while {others} running")
            }
            Cause::Unpublished { record } => {
                format!("it is running, but its discovery record {} is missing", record.display())
            }
            Cause::UnusableRecord { record, error, .. } => {
                format!("its discovery record {} cannot be used: {error}", record.display())
            }
            Cause::Undecided { client_workspace, .. } => {
                format!("no single instance belongs to the working folder {client_workspace}")
            }
            Cause::Moved { before } => {
                format!("this client was working in {before}, which has another workspace now")
            }
            Cause::CutOff(error) => format!("it is running, but from here {error}"),
            Cause::Dial { record, error } if error.is_refusal() => {
                format!("{error}. It is not running, and {} is stale", record.display())
            }
            Cause::Dial { error, .. } | Cause::ManagedDial(error) => error.to_string(),
            Cause::Url { url, error } => match &**error {
                OpenError::Dial(error) if error.is_refusal() => {
                    format!("it is not running (nothing listens at {url})")
                }
                OpenError::Dial(error) => format!("{url} cannot be reached: {error}"),
                _ => format!("{url} is not used: {error}"),
            },
            Cause::MissingToken(variable) => {
                format!("the variable {variable}, which --bearer-env names, holds no token")
            }
        }
    }

    /// What the user can do, in whole sentences.
    pub(crate) fn remedy(&self) -> String {
        let sentences = [self.repair(), self.doubt(), self.offer_alternatives()];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// The advice on how to make the instance that was tried reachable. There is none if the remedy
    /// is to choose an instance.
    fn repair(&self) -> Option<String> {
        let text = match &self.cause {
            Cause::UnreadableFolder { .. } => "Fix that folder.",
            Cause::NotRunning { .. } | Cause::StaleRecord { .. } => "Start it and try again.",
            Cause::InstanceClosed { .. } => {
                "Ask the user whether to open it or to use another, which may hold other work."
            }
            Cause::Unpublished { .. } => {
                "It may be starting, or external access may be off; switch that on in the app."
            }
            Cause::UnusableRecord { error, .. } => match **error {
                ReadError::Newer(_) => "Update gangway, then restart this MCP client.",
                _ => "Delete that file or restart the app, and the app will write it again.",
            },
            Cause::CutOff(_) => &sandbox::no_network(),
            Cause::Dial { error, .. } | Cause::ManagedDial(error) if error.is_barred() => {
                &sandbox::no_network()
            }
            Cause::Dial { record, error } => match **error {
                DialError::Connect(..) if error.is_refusal() => "Start it.",
                DialError::Connect(..) | DialError::Silent(_) => {
                    "It may be busy or paused; try again."
                }
                DialError::Handshake(_, handshake::Error::Version(_)) => {
                    "Update gangway or the app, whichever is older."
                }
                DialError::Rejected(_) | DialError::Handshake(..) => {
                    &format!("Restart the app, so that it writes {} again.", record.display())
                }
            },
            Cause::Url { url, error } => match **error {
                OpenError::Dial(_) => "Start it, switch its MCP server on, and try again.",
                OpenError::Stranger(_) => {
                    "Run the app as this user, on a free port, and put that port in --url. If that \
                     program is the app, forward a port of your own to it, as with `ssh -L`, and put \
                     that one in --url."
                }
                OpenError::Tls(TlsError::Untrusted(_)) => &format!(
                    "If that is the app's certificate, run `gangway install` for the app with --url \
                     {url}, which then trusts it, or name the right one with --ca-file."
                ),
                OpenError::Tls(TlsError::File(..)) => &format!(
                    "Name the app's certificate with --ca-file, or run `gangway install` for the app \
                     with --url {url}, which saves the one that it finds."
                ),
                OpenError::Tls(TlsError::Handshake(_)) => {
                    "If the app serves plain HTTP on that port, start --url with http://."
                }
                OpenError::Unproven | OpenError::Http(_) => "Try again.",
            },
            Cause::MissingToken(_) => "Set it in this MCP client's entry, then restart the client.",
            Cause::ManagedDial(_) => "Start this agent again from the app.",
            Cause::Undecided { has_unpublished: true, .. } => {
                "At least one instance does not say which folders it has open. It may be starting, \
                 or external access may be off; switch that on in the app."
            }
            Cause::Undecided { .. } | Cause::Moved { .. } => return None,
        };
        Some(text.to_owned())
    }

    /// A warning that the app may be running after all. From inside a sandbox, a running app may
    /// look closed.
    fn doubt(&self) -> Option<String> {
        match &self.cause {
            Cause::NotRunning { .. } => Sandbox::current().map(|it| it.may_hide_app()),
            Cause::Dial { error, .. } | Cause::ManagedDial(error) if error.is_refusal() => {
                Sandbox::current().map(|it| it.may_hide_app())
            }
            _ => None,
        }
    }

    fn offer_alternatives(&self) -> Option<String> {
        let names: Vec<_> =
            self.alternatives.iter().take(MAX_NAMED).map(Instance::to_string).collect();
        (!names.is_empty()).then(|| {
            format!(
                "Open instances: {}. To use one, call the gangway_connect tool with its name as \
                 \"instance\", or start gangway with --instance or --workspace.",
                names.join(", ")
            )
        })
    }

    /// An example of a failure of this kind, for tests.
    #[cfg(test)]
    pub(crate) fn sample(kind: UnreachableKind) -> Self {
        let record = PathBuf::from("default.json");
        let failure = Self::from(match kind {
            UnreachableKind::Absent => Cause::NotRunning { record },
            UnreachableKind::Unpublished => Cause::Unpublished { record },
            UnreachableKind::Undecided => {
                let client_workspace = ClientWorkspace::exactly("/project".as_ref());
                Cause::Undecided { client_workspace, has_unpublished: false }
            }
            UnreachableKind::Blocked => {
                let error = Arc::new(ReadError::Newer(2));
                Cause::UnusableRecord { record, error, may_be_live: true }
            }
            UnreachableKind::Transient => {
                let error = Arc::new(DialError::Silent(([127, 0, 0, 1], 1).into()));
                Cause::Dial { record, error }
            }
        });
        let other = Instance { name: "other".parse().unwrap(), workspaces: Vec::new() };
        if kind == UnreachableKind::Undecided {
            failure.with_alternatives(vec![other])
        } else {
            failure
        }
    }
}

impl From<Cause> for Unreachable {
    fn from(cause: Cause) -> Self {
        Self { cause, title: None, alternatives: Vec::new() }
    }
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.cause(), self.remedy())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_a_sample_with_a_cause_and_a_remedy() {
        use UnreachableKind::*;
        for kind in [Absent, Unpublished, Undecided, Blocked, Transient] {
            let failure = Unreachable::sample(kind);
            assert_eq!(failure.kind(), kind);
            assert!(
                !failure.cause().ends_with('.') && failure.remedy().ends_with('.'),
                "{failure}"
            );
        }
    }
}
