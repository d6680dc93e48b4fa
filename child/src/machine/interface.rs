//! What passes between the machine and its driver, apart from the lines in the two queues.

use std::path::PathBuf;
use std::time::Duration;

use gangway_protocol::Name;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::frame::Frame;

use super::link::Unsent;
use crate::catalog::Entry;
use crate::reach::failure::Failure;
use crate::reach::http::fault::{Fault, Lapse};
use crate::reach::instance::{Instance, Target};
use crate::reach::launch::LaunchError;
use crate::reach::place::Place;

/// The settings of any child.
pub(crate) struct Config {
    /// What messages call the app until it has given its title.
    pub(crate) title: String,
    pub(crate) call_timeout: Option<Duration>,
    pub(crate) detach: Option<Detach>,
    pub(crate) max_message: usize,
}

/// `--detach-after`.
pub(crate) struct Detach {
    pub(crate) after: Duration,
    /// Random text, from which the ids of jobs are made.
    pub(crate) secret: String,
}

/// The further settings of an external child.
pub(crate) struct External {
    /// The instance that the command line fixes.
    pub(crate) instance: Option<Name>,
    pub(crate) place: Place,
    /// Whether the command line gives the place, so that the client's roots do not count.
    pub(crate) is_place_fixed: bool,
    /// How long a call waits for an app that is restarting.
    pub(crate) wait: Duration,
    /// The longest pause between two attempts that fail.
    pub(crate) max_backoff: Duration,
    /// With `--launch`, how long a call waits for the app that it started.
    pub(crate) launch_wait: Option<Duration>,
    /// Whether to wait for a blocked app, and not to serve the catalog in its place.
    pub(crate) wants_live_lists: bool,
    /// Whether another child reported [`Action::NoteBlocked`] a moment ago.
    pub(crate) was_just_blocked: bool,
}

/// What the record of a bridge says.
pub(crate) struct Found {
    pub(crate) instance: Instance,
    pub(crate) title: String,
    pub(crate) takes_binding: bool,
}

/// What the driver reports.
pub(crate) enum Event {
    FromClient(Frame),
    /// Stdin is closed. Unless it is `drained`, some of it is still to be read.
    ClientClosed {
        drained: bool,
    },
    FromApp(Frame),
    /// The handshake succeeded. A managed child has read no record.
    Connected(Option<Found>),
    DialFailed(Failure),
    /// The socket ended, and all that it held has been read.
    LinkLost,
    /// An HTTP link can send no more. Replies may still come, until [`Event::LinkLost`].
    Closing(Lapse),
    /// A request that such a link had taken has not reached the app.
    NotSeen(Unsent),
    /// The request with this wire id gets no reply, and the link goes on.
    RequestFailed(Id, Fault),
    /// The app is there, and no session can be opened with it.
    OpeningFailed(Fault),
    DiscoveryChanged,
    LaunchFailed(LaunchError),
    /// Whether the instance of [`Action::Find`] has a live record.
    Found(Result<(), Failure>),
    /// The place that the roots of [`Action::Locate`] make, and the instance that is meant there.
    Located(Place, Option<Instance>),
    /// The machine's deadline has come.
    Time,
}

/// What the driver has to do.
#[derive(Debug)]
pub(crate) enum Action {
    /// Dial, then report [`Event::Connected`] or [`Event::DialFailed`]. A managed child has one
    /// address, and so no target.
    Dial(Option<Target>),
    /// Drop the socket or the attempt, and report nothing more of it.
    Close,
    /// Look an instance up in discovery, and report [`Event::Found`] before any other event.
    Find(Target),
    /// Dial from these roots, if any, from now on, and report [`Event::Located`] before any other event.
    Locate(Option<Vec<PathBuf>>, Target),
    /// Start the app, and report [`Event::LaunchFailed`] if that fails.
    Launch(Target),
    SaveCatalog(Box<Entry>),
    ForgetCatalog(Box<Entry>),
    /// Leave word for the client's next child that the app does not answer.
    NoteBlocked,
}
