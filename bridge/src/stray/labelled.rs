//! Messages that stand behind a label, as in `sending: {…}`.
//!
//! That is how a server logs a message. But a real message looks the same when the server has
//! printed text without a line break before it. So such a message is held for a while, in case the
//! true message follows on a line of its own.
//!
//! Once the server has shown that it logs messages, those behind a label are dropped. A true reply
//! shows that even if it comes after the held one was passed on. A logged reply that is not the
//! true one is called a draft here.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::{Envelope, Kind, member};

use super::shown::{Logs, Shown};

/// How long a message that may be a log waits for the true one.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

/// How long a reply waits while nothing is known of the server. It waits longer than other
/// messages, since passing on a draft would give the client a false result.
pub(super) const LONG_PATIENCE: Duration = Duration::from_secs(5);

/// How long after the first reply behind a label was passed on the server stays in doubt. If no
/// reply has proved to be a draft by then, the server counts as one that prints without a line
/// break, and its replies wait only [`PATIENCE`].
const PROBATION: Duration = Duration::from_secs(60);

/// When more messages or bytes than this are held, the oldest message is passed on at once.
const MAX_HELD: usize = 256;
pub(super) const MAX_BYTES: usize = 32 * 1024 * 1024;

/// How many replies are remembered, in order to recognise a log that comes after the reply itself.
const MAX_REPLIES: usize = 8;

/// How many replies are remembered that were passed on and may have been drafts.
const MAX_PASSED: usize = 256;

pub(super) struct Labelled {
    shown: Shown,
    /// Oldest first.
    held: VecDeque<Held>,
    /// The ids of the last replies that had no label.
    replies: VecDeque<Id>,
    /// The last replies that were passed on though they stood in other text.
    passed: VecDeque<(Id, Stood)>,
    probation_ends: Option<Instant>,
    /// Whether the server has written any message on this link yet, or the log of one.
    has_begun: bool,
}

struct Held {
    kind: Kind<'static>,
    line: Bytes,
    deadline: Instant,
    may_follow_banner: bool,
}

/// Where a reply stood in its line.
#[derive(Clone, Copy)]
enum Stood {
    BehindLabel,
    /// Holds the reply's hash.
    BesideText(u64),
}

impl Labelled {
    pub(super) fn new(shown: Shown) -> Self {
        let (held, replies, passed, probation_ends) = Default::default();
        Self { shown, held, replies, passed, probation_ends, has_begun: false }
    }

    /// Whether the server has shown that it logs messages.
    pub(super) fn is_logging(&self) -> bool {
        self.shown.has(Logs::BehindLabels)
    }

    /// Notes text that can only be the log of a message.
    pub(super) fn on_log(&mut self) {
        self.shown.add(Logs::BehindLabels);
        self.has_begun = true;
        self.held.clear();
    }

    /// Notes a message that had its line to itself.
    pub(super) fn on_clean(&mut self, message: &Envelope<'_>) {
        // A second reply under the same id shows that the first was a draft. That does not apply if
        // both are the same, or if the second is an error, which may only answer a cancel.
        if let Some(Stood::BesideText(first)) = self.stood(message)
            && message.fields.result.is_some()
            && first != hash(message)
        {
            self.shown.add(Logs::DraftsBesideText);
        }
        self.on_unlabelled(message);
    }

    /// Takes a message that stood beside text other than a label. Returns whether to pass it on.
    pub(super) fn on_beside_text(&mut self, message: &Envelope<'_>) -> bool {
        let may_follow_banner = self.begin(message);
        let Kind::Response(Some(id)) = &message.kind else { return true };
        if self.shown.has(Logs::DraftsBesideText) && !may_follow_banner {
            return false;
        }
        self.on_unlabelled(message);
        self.note_passed(id, Stood::BesideText(hash(message)));
        true
    }

    /// Takes a message that stood behind a label.
    pub(super) fn hold(&mut self, message: &Envelope<'_>, line: &Bytes, now: Instant) {
        let may_follow_banner = self.begin(message);
        let kind = match &message.kind {
            _ if self.is_logging() && !may_follow_banner => return,
            Kind::Response(Some(id)) if self.replies.contains(id) => return self.on_log(),
            Kind::Response(id) => {
                // Of two replies behind labels, the first is the draft.
                self.held.retain(|held| held.kind != message.kind);
                Kind::Response(id.clone())
            }
            Kind::Request(id, method) => Kind::Request(id.clone(), method.to_string().into()),
            Kind::Notification(method) => Kind::Notification(method.to_string().into()),
        };
        let deadline = now + self.patience(message, now);
        self.held.push_back(Held { kind, line: line.clone(), deadline, may_follow_banner });
    }

    /// Notes that the server gets a request, whose id an earlier request may have had. A held reply
    /// to the earlier request must not pass for the answer to the new one.
    pub(super) fn on_request(&mut self, id: &Id) {
        self.replies.retain(|known| known != id);
        self.passed.retain(|(known, _)| known != id);
        self.held.retain(|held| !matches!(&held.kind, Kind::Response(Some(known)) if known == id));
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.held.iter().map(|held| held.deadline).min()
    }

    pub(super) fn postpone(&mut self, until: Instant) {
        self.held.iter_mut().for_each(|held| held.deadline = held.deadline.max(until));
    }

    /// The next message that has waited long enough, or for which there is no room.
    pub(super) fn next_due(&mut self, now: Instant) -> Option<Bytes> {
        // Another link to the same program may have found out meanwhile that the program logs
        // messages.
        if self.is_logging() {
            self.held.retain(|held| held.may_follow_banner);
        }
        let bytes = self.held.iter().map(|held| held.line.len()).sum::<usize>();
        let is_full = self.held.len() > MAX_HELD || bytes > MAX_BYTES;
        let at = self.held.iter().position(|held| is_full || now >= held.deadline)?;
        let Held { kind, line, .. } = self.held.remove(at)?;
        if let Kind::Response(Some(id)) = &kind {
            self.note_passed(id, Stood::BehindLabel);
        }
        Some(line)
    }

    /// How long to hold a message. The answer to an opening and a tool list are held only briefly,
    /// because other requests wait for them under deadlines, and because a banner often stands
    /// before the opening's answer.
    fn patience(&mut self, message: &Envelope<'_>, now: Instant) -> Duration {
        let fields = &message.fields;
        let is_opening = fields.result.is_some_and(|it| member(it, "capabilities").is_some());
        if !matches!(message.kind, Kind::Response(_)) || is_opening || fields.tools.is_some() {
            return PATIENCE;
        }
        let probation_ends = *self.probation_ends.get_or_insert(now + LONG_PATIENCE + PROBATION);
        if now < probation_ends { LONG_PATIENCE } else { PATIENCE }
    }

    /// Notes a message that stood in other text. Returns whether that text may be a banner, which
    /// is so for the first message of a link unless it is a tool's result. A server prints its
    /// banner at each start, so that message counts even if other links have seen the server log.
    fn begin(&mut self, message: &Envelope<'_>) -> bool {
        !std::mem::replace(&mut self.has_begun, true)
            && message.fields.result.is_none_or(|result| member(result, "content").is_none())
    }

    fn on_unlabelled(&mut self, message: &Envelope<'_>) {
        self.has_begun = true;
        // Notifications are compared by their text, since two with the same method need not be the
        // same.
        let is_same = |held: &Held| match &message.kind {
            Kind::Notification(_) => held.line.trim_ascii() == message.text.trim_ascii().as_bytes(),
            kind => held.kind == *kind,
        };
        if self.held.iter().any(is_same) || matches!(self.stood(message), Some(Stood::BehindLabel))
        {
            self.on_log();
        } else if let Kind::Response(Some(id)) = &message.kind {
            self.replies.truncate(MAX_REPLIES - 1);
            self.replies.push_front(id.clone());
        }
    }

    /// Where in its line an earlier reply with the same id stood, if one was passed on from within
    /// other text.
    fn stood(&self, reply: &Envelope<'_>) -> Option<Stood> {
        let Kind::Response(Some(id)) = &reply.kind else { return None };
        self.passed.iter().find(|(known, _)| known == id).map(|(_, stood)| *stood)
    }

    fn note_passed(&mut self, id: &Id, stood: Stood) {
        self.passed.truncate(MAX_PASSED - 1);
        self.passed.push_front((id.clone(), stood));
    }
}

fn hash(message: &Envelope<'_>) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(message.text.trim_ascii())
}

/// Whether the text before a message is a label that introduces it. `Solving...` and a progress bar
/// are not labels.
pub(super) fn is_label(text: &[u8]) -> bool {
    let is_progress = [&b"..."[..], "…".as_bytes(), b"%"]
        .into_iter()
        .any(|end| text.trim_ascii_end().ends_with(end));
    !is_progress && text.last().is_some_and(|byte| b" \t:=<>-]|".contains(byte))
}
