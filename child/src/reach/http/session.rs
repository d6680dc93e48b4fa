//! What `initialize` has settled, and what the exchanges of one session share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use gangway_protocol::locked;
use gangway_protocol::mcp::{List, method};
use gangway_protocol::wire::{Id, envelope};
use hyper::header::{HeaderName, HeaderValue};
use hyper::http::uri::PathAndQuery;

use super::body::{Events, Response};
use super::mirrors::{Header, REVISION};
use super::replies::Replies;
use super::spare::Spare;

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// One MCP session with an app on HTTP. From 2026-07-28 on there are no sessions, and a link has an
/// empty one.
#[derive(Clone, Default)]
pub(crate) struct Session {
    pub(super) id: Option<HeaderValue>,
    revision: Option<HeaderValue>,
    has_tools: bool,
    /// Whether this is an earlier session that was taken over, because the app refused a new one.
    pub(super) is_adopted: bool,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// Where messages are posted, on the old HTTP+SSE transport.
    post_path: OnceLock<PathAndQuery>,
    /// On the old transport, the stream that named `post_path`. It is kept here until the exchange
    /// that reads the session's stream takes it.
    first_stream: Mutex<Option<(Response, Events)>>,
    /// Set if the session is left open for the next child, in place of being ended.
    spare: Mutex<Option<Spare>>,
    has_passed_probe: AtomicBool,
    /// Whether the stream has ended since the last probe that passed.
    is_in_doubt: AtomicBool,
    is_stream_checked: AtomicBool,
    replies: Replies,
}

impl Session {
    /// A session on the old transport, whose stream is open.
    pub(super) fn posting_to(path: PathAndQuery) -> Self {
        let session = Self::default();
        session.shared.post_path.get_or_init(|| path);
        session.replies().on_stream_open();
        session
    }

    /// Takes in the result of `initialize`.
    pub(super) fn settle(&mut self, result: &str) {
        let revision = envelope::member(result, "protocolVersion").and_then(envelope::string);
        self.revision = revision.and_then(|revision| revision.parse().ok());
        let capabilities = envelope::member(result, "capabilities");
        self.has_tools =
            capabilities.and_then(|all| envelope::member(all, List::Tools.capability())).is_some();
    }

    pub(crate) fn has_id(&self) -> bool {
        self.id.is_some()
    }

    pub(crate) fn is_open(&self) -> bool {
        self.revision.is_some()
    }

    /// Whether the session is on the old HTTP+SSE transport, where it lasts as long as its stream.
    pub(crate) fn is_old(&self) -> bool {
        self.post_path().is_some()
    }

    /// Whether ending the session takes any work: a `DELETE`, or saving the session for the next
    /// child.
    pub(crate) fn needs_farewell(&self) -> bool {
        self.has_id() || self.spare().is_some()
    }

    /// Keeps the session from being left for a later child.
    pub(crate) fn forbid_reuse(&self) {
        self.spare().take();
    }

    /// Notes a call. A call may leave state in the app that lasts as long as the session, so the
    /// session is then not left for the next child. An adopted session still is, since the app
    /// would open no other.
    pub(super) fn on_call(&self) {
        if !self.is_adopted {
            self.forbid_reuse();
        }
    }

    pub(super) fn post_path(&self) -> Option<&PathAndQuery> {
        self.shared.post_path.get()
    }

    pub(super) fn headers(&self) -> Vec<Header> {
        let all = [(SESSION_ID, self.id.clone()), (REVISION, self.revision.clone())];
        all.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// The method that shows whether the app still knows the session. A ping is the second choice:
    /// many servers do not know it, and others answer it outside a session too.
    pub(super) fn probe(&self) -> &'static str {
        if self.has_tools { method::LIST_TOOLS } else { method::PING }
    }

    pub(super) fn on_probe_passed(&self) {
        self.shared.has_passed_probe.store(true, Ordering::Relaxed);
        self.set_in_doubt(false);
    }

    pub(super) fn set_in_doubt(&self, is_in_doubt: bool) {
        self.shared.is_in_doubt.store(is_in_doubt, Ordering::Relaxed);
    }

    /// Whether the app may have restarted, and a probe could show that.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.shared.is_in_doubt.load(Ordering::Relaxed) && self.has_passed_probe()
    }

    pub(super) fn has_passed_probe(&self) -> bool {
        self.shared.has_passed_probe.load(Ordering::Relaxed)
    }

    /// Whether the check that the stream does not block the app has still to be made. This returns
    /// true only the first time.
    pub(super) fn begin_stream_check(&self) -> bool {
        !self.shared.is_stream_checked.swap(true, Ordering::Relaxed)
    }

    pub(super) fn first_stream(&self) -> MutexGuard<'_, Option<(Response, Events)>> {
        locked(&self.shared.first_stream)
    }

    pub(super) fn spare(&self) -> MutexGuard<'_, Option<Spare>> {
        locked(&self.shared.spare)
    }

    pub(super) fn replies(&self) -> &Replies {
        &self.shared.replies
    }
}

/// Whether the id `given` in a reply means the request `id`. Some servers answer the id 7 as "7".
pub(super) fn is_same(given: &Id, id: &Id) -> bool {
    given == id || given.to_string().trim_matches('"') == id.to_string().trim_matches('"')
}
