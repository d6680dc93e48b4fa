//! What passes between the machine and its driver, apart from the lines in the two queues.

use std::time::Duration;

use gangway_protocol::Name;
use gangway_protocol::limits::DEFAULT_MAX_REPLY;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::frame::Frame;

use super::fit::Settings;
use super::fit::result::Fitted;
use super::link::Unsent;
use super::results::Task;
use crate::catalog::Entry;
use crate::reach::client_workspace::{ClientWorkspace, Whereabouts};
use crate::reach::http::fault::{Fault, Lapse};
use crate::reach::instance::{Choice, Instance};
use crate::reach::launch::LaunchError;
use crate::reach::unreachable::Unreachable;

/// The settings of any child.
pub(crate) struct Config {
    /// What messages call the app until it has given its title.
    pub(crate) title: String,
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) detach: Option<Detach>,
    pub(crate) max_message: usize,
    pub(crate) fit: Settings,
}

impl Config {
    /// The size limit of a message from the app. Only a call's result may be over `max_message`.
    pub(crate) fn max_from_app(&self) -> usize {
        let can_fit = self.fit.for_client(None).is_on;
        if can_fit { self.max_message.max(DEFAULT_MAX_REPLY) } else { self.max_message }
    }
}

/// The settings for jobs, which `--detach-after` turns on.
pub(crate) struct Detach {
    pub(crate) after: Duration,
    /// Random text, from which the ids of jobs are made.
    pub(crate) secret: String,
}

/// The further settings of an external child.
pub(crate) struct External {
    /// The instance that the command line fixes.
    pub(crate) instance: Option<Name>,
    pub(crate) client_workspace: ClientWorkspace,
    /// Whether the command line gives the client's workspace, so that the client's roots do not count.
    pub(crate) is_workspace_fixed: bool,
    /// Whether the client with this `clientInfo.name` never starts its servers in a project.
    pub(crate) starts_anywhere: fn(&str) -> bool,
    /// How long a call waits for an app that is restarting.
    pub(crate) wait: Duration,
    /// The longest pause between two attempts that fail.
    pub(crate) max_backoff: Duration,
    /// With `--launch`, how long a call waits for the app that it started.
    pub(crate) launch_wait: Option<Duration>,
    /// Whether to wait for a blocked app, and not to serve the catalog in its place.
    pub(crate) wants_live_lists: bool,
    /// Whether the child serves `gangway call`. It then reads the app's lists only if the catalog has
    /// not seen the app's opening, since a long list takes far more time than the call.
    pub(crate) is_for_one_call: bool,
    /// Whether another child reported [`Action::NoteBlocked`] a moment ago.
    pub(crate) was_just_blocked: bool,
}

/// What the record of a bridge says.
pub(crate) struct Found {
    pub(crate) instance: Instance,
    pub(crate) title: String,
    /// Whether the bridge wants to be told of the client's workspace.
    pub(crate) takes_claim: bool,
}

/// What the driver reports.
pub(crate) enum Event {
    FromClient(Frame),
    /// Stdin is closed. Unless it is `drained`, some of it is still to be read.
    ClientClosed {
        drained: bool,
    },
    FromApp(Frame),
    /// The handshake succeeded. The value is `None` for a managed child, which reads no record.
    Connected(Option<Found>),
    DialFailed(Unreachable),
    /// The socket ended, and all that it held has been read.
    LinkLost,
    /// An HTTP link can send no more. Replies may still come, until [`Event::LinkLost`].
    Closing(Lapse),
    /// The app on HTTP has forgotten the session, and calls of that session still run. The link stays
    /// for their answers, and has to be set up anew.
    SessionLost,
    /// The app opens no new session after [`Event::SessionLost`]. The link tries again by itself.
    RenewalFailed(Fault),
    /// A request that an HTTP link had taken has not reached the app.
    NotSeen(Unsent),
    /// The request with this wire id gets no reply, and the link goes on.
    RequestFailed(Id, Fault),
    /// The app is there, and no session can be opened with it.
    OpeningFailed(Fault),
    DiscoveryChanged,
    LaunchFailed(LaunchError),
    /// Whether the instance of [`Action::Find`] has a live record.
    Found(Result<(), Unreachable>),
    /// The outcome of [`Action::Locate`].
    Located(Location),
    /// The outcome of [`Action::Fit`].
    Fitted(Fitted),
    /// The machine's deadline has come.
    Time,
}

/// Where the client works, and what the app has open.
#[derive(Debug)]
pub(crate) struct Location {
    pub(crate) client_workspace: ClientWorkspace,
    /// The instance that the choice means in that workspace.
    pub(crate) chosen: Option<Instance>,
    pub(crate) running: Vec<Instance>,
}

/// What the driver has to do.
#[derive(Debug)]
pub(crate) enum Action {
    /// Dial, then report [`Event::Connected`] or [`Event::DialFailed`]. A managed child has one
    /// address, and so no choice.
    Dial(Option<Choice>),
    /// Drop the socket or the attempt, and report nothing more of it.
    Close,
    /// Look an instance up in discovery, and report [`Event::Found`] before any other event.
    Find(Choice),
    /// Make the client's workspace from its whereabouts, if given, and look up the instance that
    /// the choice means there. Report [`Event::Located`] before any other event.
    Locate(Option<Whereabouts>, Choice),
    /// Start the app, and report [`Event::LaunchFailed`] if that fails.
    Launch(Choice),
    /// Run this on another thread, and report [`Event::Fitted`].
    Fit(Task),
    SaveCatalog(Box<Entry>),
    ForgetCatalog(Box<Entry>),
    /// Leave word for the client's next child that the app does not answer.
    NoteBlocked,
}
