//! A bridge for an app that polls. It can be opened and closed many times.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, mpsc};
use std::time::Duration;

use gangway_bridge::internal::Kept;
use gangway_protocol::locked;
use gangway_tools::{List, Request, Tools};

use crate::error::{Error, ErrorCode};
use crate::notice::{Address, Notice, NoticeKind, Wake};
use crate::opening::Opening;
use crate::options::{BridgeOptions, CloseOptions, SuspendOptions};
use crate::queue::NoticeQueue;
use crate::reload::{self, Left};
use crate::worker::Server;

type WakeApp = Arc<dyn Fn() + Send + Sync>;

/// A bridge with its options and its declared tools.
///
/// What the app or its user has decided outlasts a close: the workspaces, whether external access
/// is on and in which mode, and which clients are revoked. Grants and connections do not.
pub struct Polled {
    options: BridgeOptions,
    wake: WakeApp,
    /// The app's declarations. They are replaced only in a reload, as the open bridge moves in or
    /// out, and this lock keeps the app from taking a request or declaring an item during that
    /// move. It is locked before `state`.
    declared: RwLock<Declared>,
    state: Mutex<State>,
    /// The decisions that the last opening left. This lock is held while the bridge opens or
    /// closes.
    kept: Mutex<Option<Kept>>,
}

#[derive(Default)]
struct State {
    open: Option<Open>,
    /// Whether the app wants the events of each call's start, and of its end.
    reported: (bool, bool),
}

/// The app's declarations, and the function by which they and their bridge wake the app.
#[derive(Clone)]
struct Declared {
    tools: Tools,
    /// `None` while the bridge is suspended.
    wake: Arc<Mutex<Option<WakeApp>>>,
}

/// An open bridge. In a reload it moves from one [`Polled`] to another.
pub(crate) struct Open {
    opening: Arc<Opening>,
    queue: NoticeQueue,
    address: Address,
    serving: Serving,
    declared: Declared,
    /// What the binding keeps for as long as the bridge is open.
    _guard: Box<dyn Send>,
}

struct ToolsGuard<'a>(RwLockReadGuard<'a, Declared>);

/// Who serves the connections.
#[derive(Clone, Copy, PartialEq)]
pub enum Serving {
    /// The library serves them, with the tools that the app has declared.
    Declared,
    /// The app serves them, and gets their lines as notices.
    Raw,
}

impl Polled {
    /// Makes a closed bridge from JSON options. `wake` is called on any thread when there may be a
    /// notice. It must not block or call the bridge.
    pub fn new(options: &str, wake: impl Fn() + Send + Sync + 'static) -> Result<Arc<Self>, Error> {
        let (options, wake) = (BridgeOptions::read(options)?, Arc::new(wake));
        let declared = RwLock::new(Declared::new(&options, wake.clone()));
        let (state, kept) = Default::default();
        Ok(Arc::new(Self { options, wake, declared, state, kept }))
    }

    /// What the app has declared. The returned value holds a lock, so drop it before any other use
    /// of the bridge.
    pub fn tools(&self) -> impl Deref<Target = Tools> {
        ToolsGuard(self.declared())
    }

    /// The bridge, while it is open.
    pub fn opening(&self) -> Result<Arc<Opening>, Error> {
        locked(&self.state).open.as_ref().map(|open| open.opening.clone()).ok_or_else(not_open)
    }

    /// Where the bridge is, while it is open.
    pub fn address(&self) -> Result<Address, Error> {
        locked(&self.state).open.as_ref().map(|open| open.address.clone()).ok_or_else(not_open)
    }

    /// Starts the bridge's thread, and waits until the bridge is open. A suspended bridge of the
    /// same name is closed first. The value that `guard` returns is kept until the bridge has
    /// closed.
    pub fn open<G: Send + 'static>(
        self: &Arc<Self>,
        serving: Serving,
        guard: impl FnOnce(&Address) -> G,
    ) -> Result<(), Error> {
        let mut kept = locked(&self.kept);
        self.check_closed()?;
        *kept = reload::take_suspended(&self.options).and_then(Left::close).or(kept.take());
        self.start(serving, kept.clone(), guard)
    }

    /// Hands the open bridge to `reload`, where the app's new code finds it. This value is then
    /// closed and has no declarations. `options` is a JSON object.
    pub fn suspend(&self, options: &str) -> Result<(), Error> {
        let options: SuspendOptions = self.options.spelling.read(options, "options")?;
        reload::keep(self.options.clone(), self.detach()?, options.timeout()).map_err(|cause| {
            let message = format!("cannot suspend the bridge, so it has closed: {cause}");
            Error { code: ErrorCode::Failed, message }
        })
    }

    /// Takes over the bridge that the app's earlier code has left, and returns true. If there is
    /// none, or its options differ, this opens a new bridge for the declared tools and returns
    /// false.
    pub fn resume<G: Send + 'static>(
        self: &Arc<Self>,
        guard: impl FnOnce(&Address) -> G,
    ) -> Result<bool, Error> {
        let mut kept = locked(&self.kept);
        self.check_closed()?;
        let options = &self.options;
        match reload::take_suspended(options).or_else(|| reload::take_forsaken(options)) {
            Some(Left::Open(open)) => {
                self.attach(open);
                Ok(true)
            }
            left => {
                *kept = left.and_then(Left::close).or(kept.take());
                self.start(Serving::Declared, kept.clone(), guard).map(|()| false)
            }
        }
    }

    /// Closes the bridge in half a second at most, or does nothing if it is closed. `options` is a
    /// JSON object.
    pub fn close(&self, options: &str) -> Result<(), Error> {
        let options: CloseOptions = self.options.spelling.read(options, "options")?;
        let mut kept = locked(&self.kept);
        let Some(open) = locked(&self.state).open.take() else { return Ok(()) };
        *kept = open.close(options.back_in());
        Ok(())
    }

    /// Chooses which events of calls the app gets, like [`Opening::report_calls`]. Both kinds are
    /// off at first, and the choice outlasts a close.
    pub fn report_calls(&self, started: bool, finished: bool) {
        let mut state = locked(&self.state);
        state.reported = (started, finished);
        if let Some(open) = &state.open {
            open.opening.report_calls(started, finished);
        }
    }

    /// The next notice. Without `takes_requests`, requests for declared tools stay in their queue.
    pub fn next_notice(&self, takes_requests: bool) -> Option<Notice> {
        let tools = self.tools();
        let (queue, opening) =
            locked(&self.state).open.as_ref().map(|it| (it.queue.clone(), it.opening.clone()))?;
        let is_kept_back = |it: &Notice| it.kind == NoticeKind::Lines && it.text.is_empty();
        let cancelled = |id| Notice::new(NoticeKind::Cancelled, id, String::new());
        std::iter::from_fn(|| queue.pop())
            .find(|notice| !is_kept_back(notice) && !opening.is_replaced(notice))
            .or_else(|| tools.next_cancelled().map(cancelled))
            .or_else(|| takes_requests.then(|| tools.take())?.map(notice_of))
    }

    pub(crate) fn options(&self) -> &BridgeOptions {
        &self.options
    }

    /// Takes the open bridge out of this value for a reload. The requests that the app has taken
    /// fail, and open prompts are asked again for the new code.
    pub(crate) fn detach(&self) -> Result<Open, Error> {
        let mut declared = self.declared.write().unwrap_or_else(PoisonError::into_inner);
        let mut state = locked(&self.state);
        if state.open.as_ref().is_some_and(|open| open.serving == Serving::Raw) {
            return Err(Error::invalid(
                "a raw bridge cannot be suspended, since its sessions end with the app's server; \
                 close it with backInMs instead",
            ));
        }
        let open = state.open.take().ok_or_else(not_open)?;
        *declared = Declared::new(&self.options, self.wake.clone());
        *locked(&open.declared.wake) = None;
        open.declared.tools.suspend();
        open.opening.ask_again();
        Ok(open)
    }

    /// Takes in a bridge that [`Self::detach`] gave, which then serves what is declared here.
    fn attach(self: &Arc<Self>, open: Open) {
        let mut declared = self.declared.write().unwrap_or_else(PoisonError::into_inner);
        open.declared.tools.resume(&declared.tools);
        *locked(&open.declared.wake) = Some(self.wake.clone());
        *declared = open.declared.clone();
        // The code that would have ended the busy state is gone.
        open.opening.set_busy(None);
        self.set_open(open);
    }

    fn start<G: Send + 'static>(
        self: &Arc<Self>,
        serving: Serving,
        kept: Option<Kept>,
        guard: impl FnOnce(&Address) -> G,
    ) -> Result<(), Error> {
        let (queue, (opened, has_opened)) = (NoticeQueue::default(), mpsc::channel());
        let declared = self.declared().clone();
        let wake = declared.wake.clone();
        let wake = move |why| match why {
            Wake::Opened(outcome) => drop(opened.send(outcome)),
            Wake::Notice | Wake::Finished => wake_app(&wake),
        };
        let tools = declared.tools.clone();
        let server: Server = Box::new(move |connection| Box::pin(tools.serve(connection)));
        let server = (serving == Serving::Declared).then_some(server);
        declared.tools.open();
        let reported = locked(&self.state).reported;
        let opening = Opening::resume(&self.options, kept, server, reported, queue.clone(), wake)?;
        let address = has_opened.recv().map_err(Error::cannot_start)??;
        let (opening, _guard) = (Arc::new(opening), Box::new(guard(&address)));
        self.set_open(Open { opening, queue, address, serving, declared, _guard });
        Ok(())
    }

    fn set_open(self: &Arc<Self>, open: Open) {
        let mut state = locked(&self.state);
        open.opening.report_calls(state.reported.0, state.reported.1);
        state.open = Some(open);
        drop(state);
        reload::note_opened(self);
        // Wake the app, since another thread may have looked for notices before the queue was in
        // place.
        (self.wake)();
    }

    fn check_closed(&self) -> Result<(), Error> {
        match locked(&self.state).open {
            Some(_) => Err(Error::invalid("the bridge is open already; close it first")),
            None => Ok(()),
        }
    }

    fn declared(&self) -> RwLockReadGuard<'_, Declared> {
        self.declared.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Declared {
    fn new(options: &BridgeOptions, wake: WakeApp) -> Self {
        let wake = Arc::new(Mutex::new(Some(wake)));
        let for_tools = wake.clone();
        Self { tools: Tools::new(options.tool_settings(), move || wake_app(&for_tools)), wake }
    }
}

impl Open {
    /// Closes the bridge in half a second at most, and returns the decisions that outlast it.
    pub(crate) fn close(self, back_in: Option<Duration>) -> Option<Kept> {
        let kept = self.opening.kept();
        self.opening.close_for(back_in);
        self.declared.tools.close();
        self.opening.abandon();
        kept
    }
}

impl Deref for ToolsGuard<'_> {
    type Target = Tools;

    fn deref(&self) -> &Tools {
        &self.0.tools
    }
}

fn wake_app(wake: &Mutex<Option<WakeApp>>) {
    if let Some(wake) = &*locked(wake) {
        wake();
    }
}

fn notice_of(Request { id, list, name, text, is_response }: Request) -> Notice {
    let kind = match list {
        _ if is_response => NoticeKind::Responses,
        List::Tools => NoticeKind::Call,
        List::Completions => NoticeKind::Complete,
        List::Resources | List::Templates => NoticeKind::Read,
        List::Prompts => NoticeKind::Prompt,
    };
    Notice { kind, id, subject: name, text }
}

fn not_open() -> Error {
    Error { code: ErrorCode::Closed, message: "the bridge is not open".into() }
}
