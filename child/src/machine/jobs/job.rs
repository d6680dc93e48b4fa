//! One call that goes on after its client has had an answer.

use std::time::Instant;

use bytes::Bytes;
use gangway_protocol::failure;
use gangway_protocol::mcp::{self, Fingerprint, method};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, message, text};

use crate::machine::request::Request;
use crate::reach::instance::Instance;

/// The members of `params` in which one round of a call differs from the last.
const ROUND_KEYS: [&str; 3] = ["_meta", "inputResponses", "requestState"];

pub(super) struct Job {
    tool: Box<str>,
    fingerprint: Fingerprint,
    other_spelling: Option<Fingerprint>,
    /// The instance and the workspaces that an external child sent the call to.
    place: Option<Instance>,
    since: Instant,
    /// How many waits the child has suggested.
    waits: u64,
    state: State,
}

enum State {
    /// The app is working on the call, whose line is `call`. The line is empty if there was no room
    /// to keep it.
    Running {
        call: Bytes,
        /// The `input_required` reply that this round answers.
        question: Option<Bytes>,
    },
    /// The app has answered with `input_required`.
    NeedsInput {
        call: Bytes,
        reply: Bytes,
    },
    Ended {
        reply: Bytes,
    },
}

/// A job's state, as the list of jobs names it.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Running,
    NeedsInput,
    Ended,
}

impl Job {
    /// A job for a `tools/call` that was read at `since`.
    pub(super) fn new(call: &Request, place: Option<Instance>, since: Instant) -> Self {
        let state = State::Running { call: call.line.clone(), question: None };
        Self {
            tool: call.name.clone(),
            fingerprint: call.fingerprint(),
            other_spelling: call.other_spelling.as_deref().copied(),
            place,
            since,
            waits: 0,
            state,
        }
    }

    /// The number of the next wait to suggest, which is new each time.
    pub(super) fn next_wait(&mut self) -> u64 {
        self.waits += 1;
        self.waits
    }

    /// Whether the job cannot go on: the app has asked for input, but the call's line, which the
    /// next round needs, was not kept.
    pub(super) fn is_stuck(&self) -> bool {
        matches!(&self.state, State::NeedsInput { call, .. } if call.is_empty())
    }

    pub(super) fn tool(&self) -> &str {
        &self.tool
    }

    /// The fingerprints by which a repeat of the call is recognised: that of the call as the app
    /// got it, and that of its other spelling. Both are needed, since a repeat goes unrepaired
    /// while the app is too slow to give its schemas.
    pub(super) fn fingerprints(&self) -> impl Iterator<Item = Fingerprint> + use<> {
        std::iter::once(self.fingerprint).chain(self.other_spelling)
    }

    pub(super) fn place(&self) -> Option<&Instance> {
        self.place.as_ref()
    }

    pub(super) fn since(&self) -> Instant {
        self.since
    }

    pub(super) fn stage(&self) -> Stage {
        match self.state {
            State::Running { .. } => Stage::Running,
            State::NeedsInput { .. } => Stage::NeedsInput,
            State::Ended { .. } => Stage::Ended,
        }
    }

    /// How many bytes the job holds. A call in flight is not included, since its link counts that.
    pub(super) fn bytes(&self) -> usize {
        match &self.state {
            State::Running { question, .. } => question.as_ref().map_or(0, Bytes::len),
            State::NeedsInput { call, reply } => call.len() + reply.len(),
            State::Ended { reply } => reply.len(),
        }
    }

    /// Records the answer to the job's call, whatever id the answer has.
    ///
    /// If a further round was not sent, the job goes back to waiting for input. Its first round has
    /// run, so `not_sent` would be false as the job's result.
    pub(super) fn on_reply(&mut self, reply: Bytes) {
        let kind = Envelope::read(&reply).ok().and_then(|reply| reply.fields.result_type);
        let needs_input = kind.and_then(envelope::string).as_deref() == Some("input_required");
        self.state = match &self.state {
            State::Running { call, .. } if needs_input => {
                State::NeedsInput { call: call.clone(), reply }
            }
            State::Running { call, question: Some(question) } if failure::is_not_sent(&reply) => {
                State::NeedsInput { call: call.clone(), reply: question.clone() }
            }
            _ => State::Ended { reply },
        };
    }

    /// The app's answer, if there is one.
    pub(super) fn reply(&self) -> Option<&Bytes> {
        match &self.state {
            State::Running { .. } => None,
            State::NeedsInput { reply, .. } | State::Ended { reply } => Some(reply),
        }
    }

    /// Resumes the job if `params` hold the input that the app has asked for. Returns the line of
    /// the call's next round, under `id`.
    pub(super) fn continue_with(&mut self, params: &str, id: &Id) -> Option<Bytes> {
        let State::NeedsInput { call, reply } = &self.state else { return None };
        let asked = self.fingerprint.with_state(Envelope::read(reply).ok()?.fields.result?);
        if !mcp::is_further_round(params) || self.fingerprint.with_state(params) != asked {
            return None;
        }
        let is_of_round = |member: &text::Member<'_>| ROUND_KEYS.contains(&member.key.as_str());
        let original = text::members(Envelope::read(call).ok()?.fields.params?)?;
        let kept = original.into_iter().filter(|member| !is_of_round(member));
        let members = kept.chain(text::members(params)?.into_iter().filter(is_of_round));
        let members = members.map(|member| member.text).collect::<Vec<_>>().join(",");
        let call = message::request(id, method::CALL_TOOL, format_args!("{{{members}}}"));
        self.state = State::Running { call: call.clone(), question: Some(reply.clone()) };
        Some(call)
    }
}
