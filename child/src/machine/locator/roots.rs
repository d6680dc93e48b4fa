//! Asks the client for its roots, which make up the client's workspace.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::mcp::{self, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, message, text};
use serde_json::json;

use crate::machine::request::{Kind, Request};
use crate::machine::session::Hello;
use crate::reach::client_workspace::folder_of_root;

/// How long calls wait for the client's roots. After that the child's working folder counts as the
/// workspace, unless the client has announced a change of its roots.
const ANSWER_TIME: Duration = Duration::from_secs(2);

const MAX_ROOTS: usize = 64;

/// From 2026-07-28 on, the child asks for the roots by ending a round of a call. This string is
/// both the question's key and the round's `requestState`.
const ROUND: &str = "gangway:roots";

#[derive(Default)]
pub(super) struct Roots {
    /// Whether `--workspace` overrules the roots.
    is_overruled: bool,
    /// Whether the client declared roots in `initialize`.
    is_offered: bool,
    /// The id of the latest `roots/list` request. Its answer counts even when it is late.
    asked: Option<Id>,
    hold_until: Option<Instant>,
    /// Whether the client has announced a change, and not yet said what it is.
    is_changing: bool,
    /// Whether the next request is a call whose round has just brought the roots.
    is_fresh: bool,
}

impl Roots {
    pub(super) fn new(is_overruled: bool) -> Self {
        Self { is_overruled, ..Self::default() }
    }

    pub(super) fn on_initialize(&mut self, hello: &Hello) {
        self.is_offered = self.are_offered_by(hello);
    }

    pub(super) fn can_ask(&self) -> bool {
        self.is_offered
    }

    /// Returns the `roots/list` request to send under `id`, and makes requests wait for its answer.
    pub(super) fn ask(&mut self, id: Id, is_change: bool, now: Instant) -> Bytes {
        self.is_changing |= is_change;
        self.hold_until.get_or_insert(now + ANSWER_TIME);
        message::request(self.asked.insert(id), method::LIST_ROOTS, "{}")
    }

    /// Until when requests wait for the answer, if they do.
    pub(super) fn deadline(&self) -> Option<Instant> {
        self.hold_until
    }

    pub(super) fn is_changing(&self) -> bool {
        self.is_changing
    }

    pub(super) fn stop_waiting(&mut self) {
        self.hold_until = None;
    }

    /// Returns whether the client's reply with this id answers the latest question.
    pub(super) fn take_answer(&mut self, id: &Id) -> bool {
        let is_ours = self.asked.take_if(|asked| asked.as_integer() == id.as_integer()).is_some();
        self.hold_until.take_if(|_| is_ours);
        self.is_changing &= !is_ours;
        is_ours
    }

    /// The `input_required` result that asks the client to send this call again with its roots.
    /// Returns `None` if the client offers no roots, or if the call cannot be used to ask for them.
    pub(super) fn ask_by_round(&self, call: &Request) -> Option<String> {
        if !call.modern || call.kind != Kind::Call || call.has_roots || call.is_job {
            return None;
        }
        let params = Envelope::read(&call.line).ok()?.fields.params?;
        let hello = Hello::read(call).filter(|_| !mcp::is_further_round(params))?;
        let questions = json!({ROUND: {"method": method::LIST_ROOTS}});
        let result = json!({"resultType": "input_required", "inputRequests": questions, "requestState": ROUND});
        self.are_offered_by(&hello).then(|| result.to_string())
    }

    /// If `request` answers [`Self::ask_by_round`], returns the roots in it, and the call as the
    /// client first made it.
    pub(super) fn read_round(&mut self, request: &Envelope<'_>) -> Option<(Vec<PathBuf>, Bytes)> {
        let params = request.fields.params?;
        envelope::string(request.fields.request_state?).filter(|state| state == ROUND)?;
        self.is_fresh = true;
        let answer = ["inputResponses", ROUND].into_iter().try_fold(params, envelope::member);
        let mut members = text::members(params)?;
        members.retain(|member| !matches!(&*member.key, "requestState" | "inputResponses"));
        let kept = members.iter().map(|member| member.text).collect::<Vec<_>>().join(",");
        let line = text::replace(request.text, params, &format!("{{{kept}}}"));
        Some((answer.map(read).unwrap_or_default(), line.into()))
    }

    /// Whether the request that comes now is the one that [`Self::read_round`] returned. This is
    /// true only once.
    pub(super) fn take_fresh(&mut self) -> bool {
        std::mem::take(&mut self.is_fresh)
    }

    fn are_offered_by(&self, hello: &Hello) -> bool {
        !self.is_overruled && hello.capabilities["roots"].is_object()
    }
}

/// The folders in a result of `roots/list`. A root that is no folder on this machine is kept as its
/// URI.
pub(super) fn read(result: &str) -> Vec<PathBuf> {
    let roots = envelope::member(result, "roots").and_then(text::items).unwrap_or_default();
    let uris =
        roots.into_iter().filter_map(|root| envelope::string(envelope::member(root, "uri")?));
    uris.map(|uri| folder_of_root(&uri).unwrap_or_else(|| (*uri).into())).take(MAX_ROOTS).collect()
}
