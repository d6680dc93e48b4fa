//! A bridge for an app that polls. It can be opened and closed many times.

use std::sync::{Arc, Mutex, mpsc};

use gangway_bridge::internal::Kept;
use gangway_protocol::locked;
use gangway_tools::{List, Request, Tools};

use crate::error::{Error, ErrorCode};
use crate::notice::{Address, Notice, NoticeKind, Wake};
use crate::opening::Opening;
use crate::options::{BridgeOptions, CloseOptions};
use crate::queue::NoticeQueue;
use crate::worker::Server;

/// A bridge with its options and its declared tools.
///
/// What the app or its user has decided outlasts a close: the workspaces, the switch and the mode of
/// external access, and which clients are revoked. Grants and connections do not.
pub struct Polled {
    options: BridgeOptions,
    tools: Tools,
    wake: Arc<dyn Fn() + Send + Sync>,
    state: Mutex<State>,
    /// What the last opening left. This lock is held while the bridge opens or closes.
    kept: Mutex<Option<Kept>>,
}

#[derive(Default)]
struct State {
    open: Option<(Arc<Opening>, NoticeQueue, Address)>,
    /// Whether the app wants the events of each call's start, and of its end.
    reported: (bool, bool),
}

/// Who serves the connections.
#[derive(PartialEq)]
pub enum Serving {
    /// The library does, with the tools that the app has declared.
    Declared,
    /// The app does, and gets their lines as notices.
    Raw,
}

impl Polled {
    /// Makes a closed bridge from JSON options. `wake` is called on any thread when there may be a
    /// notice. It must not block or call the bridge.
    pub fn new(
        options: &str,
        wake: impl Fn() + Clone + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let options = BridgeOptions::read(options)?;
        let tools = Tools::new(options.tool_settings(), wake.clone());
        let (state, kept) = Default::default();
        Ok(Self { options, tools, wake: Arc::new(wake), state, kept })
    }

    /// What the app has declared.
    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// The bridge, while it is open.
    pub fn opening(&self) -> Result<Arc<Opening>, Error> {
        locked(&self.state).open.as_ref().map(|open| open.0.clone()).ok_or_else(not_open)
    }

    /// Where the bridge is, while it is open.
    pub fn address(&self) -> Result<Address, Error> {
        locked(&self.state).open.as_ref().map(|open| open.2.clone()).ok_or_else(not_open)
    }

    /// Starts the bridge's thread, and waits until the bridge is open.
    pub fn open(&self, serving: Serving) -> Result<Address, Error> {
        let kept = locked(&self.kept);
        if self.opening().is_ok() {
            return Err(Error::invalid("the bridge is open already; close it first"));
        }
        let (queue, (opened, has_opened)) = (NoticeQueue::default(), mpsc::channel());
        let wake = self.wake.clone();
        let wake = move |why| match why {
            Wake::Opened(outcome) => drop(opened.send(outcome)),
            Wake::Notice | Wake::Finished => wake(),
        };
        let tools = self.tools.clone();
        let server: Server = Box::new(move |connection| Box::pin(tools.serve(connection)));
        let server = (serving == Serving::Declared).then_some(server);
        self.tools.open();
        let reported = locked(&self.state).reported;
        let opening =
            Opening::resume(&self.options, kept.clone(), server, reported, queue.clone(), wake)?;
        let address = has_opened.recv().map_err(Error::cannot_start)??;
        let mut state = locked(&self.state);
        opening.report_calls(state.reported.0, state.reported.1);
        state.open = Some((Arc::new(opening), queue, address.clone()));
        drop(state);
        // Another thread may have found nothing before there was a queue to take notices from.
        (self.wake)();
        Ok(address)
    }

    /// Closes in half a second at most. `options` is a JSON object. A closed bridge stays closed.
    pub fn close(&self, options: &str) -> Result<(), Error> {
        let options: CloseOptions = self.options.spelling.read(options, "options")?;
        let mut kept = locked(&self.kept);
        let Some((opening, ..)) = locked(&self.state).open.take() else { return Ok(()) };
        *kept = opening.kept();
        opening.close_for(options.back_in());
        self.tools.close();
        opening.abandon();
        Ok(())
    }

    /// See [`Opening::report_calls`]. Both start off, and they outlast a close.
    pub fn report_calls(&self, started: bool, finished: bool) {
        let mut state = locked(&self.state);
        state.reported = (started, finished);
        if let Some((opening, ..)) = &state.open {
            opening.report_calls(started, finished);
        }
    }

    /// The next notice. Without `takes_requests`, requests for declared tools stay in their queue.
    pub fn next_notice(&self, takes_requests: bool) -> Option<Notice> {
        let queue = locked(&self.state).open.as_ref()?.1.clone();
        let is_kept_back = |it: &Notice| it.kind == NoticeKind::Lines && it.text.is_empty();
        let cancelled = |id| Notice::new(NoticeKind::Cancelled, id, String::new());
        std::iter::from_fn(|| queue.pop())
            .find(|notice| !is_kept_back(notice))
            .or_else(|| self.tools.next_cancelled().map(cancelled))
            .or_else(|| takes_requests.then(|| self.tools.take())?.map(notice_of))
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
