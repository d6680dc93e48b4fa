//! Where an app's new code finds the bridge that its old code had open.
//!
//! The library stays loaded while a host such as Unity unloads the app's code, so the static tables
//! here outlast every handle that the old code had.

use std::sync::{Arc, Mutex, Weak, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, process};

use gangway_bridge::internal::Kept;
use gangway_protocol::locked;

use crate::options::BridgeOptions;
use crate::polled::{Open, Polled};

/// How long clients are told to wait for the bridge that takes the place of a closed one.
const BACK_IN: Duration = Duration::from_secs(10);

/// The suspended bridges. There is at most one entry for each bridge that the app had open at the
/// same time, since each opening removes an entry of its name.
static SUSPENDED: Mutex<Vec<Suspended>> = Mutex::new(Vec::new());

/// The bridges that have been opened, each with the id of its process.
static OPENED: Mutex<Vec<(u32, Weak<Polled>)>> = Mutex::new(Vec::new());

/// What the app's old code has left.
pub(crate) enum Left {
    /// A bridge that the new code can go on with.
    Open(Open),
    /// The decisions of a bridge that has closed, if they apply to the new one.
    Closed(Option<Kept>),
}

struct Suspended {
    /// The id of the process that suspended the bridge. A forked process has a copy of the table
    /// but none of the threads, so it must not take this entry.
    process: u32,
    options: BridgeOptions,
    /// Dropping this makes the keeper return.
    is_unwanted: mpsc::Sender<()>,
    /// The thread that holds the bridge, and closes it if the new code does not come in time.
    keeper: JoinHandle<Left>,
}

/// Keeps a bridge open for up to `limit`.
pub(crate) fn keep(options: BridgeOptions, open: Open, limit: Duration) -> io::Result<()> {
    let (is_unwanted, wanted) = mpsc::channel();
    let hold = move || match wanted.recv_timeout(limit) {
        Err(mpsc::RecvTimeoutError::Timeout) => Left::Closed(open.close(None)),
        _ => Left::Open(open),
    };
    let keeper = thread::Builder::new().name("gangway-reload".into()).spawn(hold)?;
    locked(&SUSPENDED).push(Suspended { process: process::id(), options, is_unwanted, keeper });
    Ok(())
}

/// Notes a bridge that has opened, in case its code is replaced without suspending it.
pub(crate) fn note_opened(bridge: &Arc<Polled>) {
    let (mut opened, bridge) = (locked(&OPENED), Arc::downgrade(bridge));
    opened.retain(|(_, other)| other.strong_count() > 0 && !other.ptr_eq(&bridge));
    opened.push((process::id(), bridge));
}

/// Takes the suspended bridge that has the name which `options` ask for.
pub(crate) fn take_suspended(options: &BridgeOptions) -> Option<Left> {
    let mut all = locked(&SUSPENDED);
    let find = |fits: &dyn Fn(&BridgeOptions) -> bool| {
        all.iter().position(|it| it.process == process::id() && fits(&it.options))
    };
    let place = find(&|it| it == options).or_else(|| find(&|it| it.has_name_of(options)))?;
    let Suspended { options: earlier, is_unwanted, keeper, .. } = all.remove(place);
    drop((all, is_unwanted));
    Some(keeper.join().ok()?.for_options(&earlier, options))
}

/// Takes the bridge of that name from old code that has neither suspended nor closed it.
pub(crate) fn take_forsaken(options: &BridgeOptions) -> Option<Left> {
    // With the instance name `auto`, the old code's bridge cannot be told from another window's. It
    // does not keep the new bridge from opening either, so it is left alone.
    if options.takes_any_name() {
        return None;
    }
    let opened = locked(&OPENED).clone();
    let own = opened.iter().filter(|it| it.0 == process::id()).filter_map(|it| it.1.upgrade());
    own.filter(|bridge| bridge.options().has_name_of(options)).find_map(|bridge| {
        Some(Left::Open(bridge.detach().ok()?).for_options(bridge.options(), options))
    })
}

impl Left {
    /// Closes the bridge to make way for another that opens at once, and returns its decisions.
    pub(crate) fn close(self) -> Option<Kept> {
        match self {
            Self::Open(open) => open.close(Some(BACK_IN)),
            Self::Closed(kept) => kept,
        }
    }

    /// Keeps what was left only if the new options equal the earlier ones. An open bridge cannot
    /// change its options, and its decisions would overrule the new ones. So code with other
    /// options begins as after a restart.
    fn for_options(self, earlier: &BridgeOptions, options: &BridgeOptions) -> Self {
        if earlier == options {
            return self;
        }
        self.close();
        Self::Closed(None)
    }
}
