//! Finds pieces of a reply in a server's stray text. A reply falls into pieces when a line break
//! cuts it, or when it is pretty-printed.
//!
//! Such text may also be the server's log of a reply that then follows whole. So the reply's
//! request fails only if the whole reply has not come a moment later.

use std::collections::VecDeque;
use std::time::Instant;

use gangway_protocol::failure::{BadLine, Fault};
use gangway_protocol::mcp::method::is_client_only;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::skim::{Skim, Skimmer};

use super::echoes::Echoes;
use super::labelled::{PATIENCE, is_label};
use super::split::find_start;

const MAX_FRAGMENTS: usize = 256;

/// How much of a fragment's start is kept.
const MAX_START: usize = 16 * 1024;

/// The text with which the TypeScript SDK ends a reply, up to the id.
const SDK_TAIL: &[u8] = br#""jsonrpc":"2.0","id":"#;

/// The fragments, oldest first, which is also the order of their deadlines.
#[derive(Default)]
pub(super) struct Fragments(VecDeque<Fragment>);

struct Fragment {
    skimmer: Skimmer,
    /// What was read from the end of the reply. This is used when text in the middle has misled the
    /// skimmer.
    tail: Option<Skim>,
    start: Vec<u8>,
    place: Place,
    is_pretty: bool,
    /// Whether it ended on the line where it began.
    is_whole: bool,
    ends_in_brace: bool,
    marks: Marks,
    deadline: Instant,
}

/// Where in its line a fragment begins.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Start,
    BehindLabel,
    BehindText,
}

/// The signs of a message that were found in a fragment's lines. They are used when the cut has
/// damaged a key and misled the skimmer.
#[derive(Default)]
struct Marks {
    has_protocol: bool,
    has_reply: bool,
    has_method: bool,
    /// Whether a later line ends as a message does.
    has_end: bool,
}

/// What the server's output has shown of its habits so far.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    pub(super) logs_messages: bool,
    pub(super) writes_lines: bool,
}

impl Fragments {
    /// Takes stray text, which may go on with the last fragment and may begin another.
    pub(super) fn on_text(&mut self, text: &[u8], opens_line: bool, now: Instant) {
        let start = find_start(text);
        if let Some(last) = self.0.back_mut().filter(|last| last.is_open()) {
            last.feed(text);
            last.marks.has_end |= text.ends_with(b"}");
            if last.is_pretty || start.is_none() {
                return last.read_tail(text);
            }
        }
        // The cut may have damaged the first key, so any brace may be the start.
        let start = start.or_else(|| memchr::memchr(b'{', text));
        let Some(start) = start.filter(|_| self.0.len() < MAX_FRAGMENTS) else { return };
        let place = match &text[..start] {
            [] if opens_line => Place::Start,
            before if is_label(before) => Place::BehindLabel,
            _ => Place::BehindText,
        };
        let mut fragment = Fragment {
            skimmer: Skimmer::default(),
            tail: None,
            start: Vec::new(),
            place,
            is_pretty: place != Place::BehindText && &text[start..] == b"{",
            is_whole: false,
            ends_in_brace: text.ends_with(b"}"),
            marks: Marks::default(),
            deadline: now + PATIENCE,
        };
        fragment.feed(&text[start..]);
        fragment.is_whole = fragment.skimmer.is_finished() && text.contains(&b'}');
        self.0.push_back(fragment);
    }

    /// Whether the last fragment is a message that only a client sends, which proves that the
    /// server logs messages.
    pub(super) fn has_logged_input(&self) -> bool {
        self.0.back().is_some_and(|it| it.skim().method.as_deref().is_some_and(is_client_only))
    }

    /// Keeps only the fragments that may still be the reply to an open request.
    pub(super) fn retain(&mut self, is_open: impl Fn(&Id) -> bool) {
        self.0.retain(|fragment| match fragment.skim() {
            Skim { method: Some(_), .. } => false,
            Skim { id: Some(id), .. } => is_open(id) || (fragment.is_pretty && fragment.is_open()),
            _ => fragment.is_open() || fragment.is_torn(),
        });
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.0.front().map(|fragment| fragment.deadline)
    }

    pub(super) fn postpone(&mut self, now: Instant) {
        self.0.iter_mut().for_each(|fragment| fragment.deadline = now + PATIENCE);
    }

    /// The next reply of which only pieces have come by its deadline.
    pub(super) fn next_lost(
        &mut self,
        echoes: &Echoes,
        evidence: Evidence,
        now: Instant,
    ) -> Option<BadLine> {
        while self.deadline()? <= now {
            let fragment = self.0.pop_front()?;
            if !fragment.is_log(evidence) && fragment.is_lost_reply(echoes) {
                let fault = if fragment.is_pretty { Fault::PrettyPrinted } else { Fault::Cut };
                return Some(BadLine { skim: fragment.skim().clone(), fault });
            }
        }
        None
    }
}

impl Fragment {
    fn skim(&self) -> &Skim {
        self.tail.as_ref().unwrap_or(self.skimmer.found())
    }

    /// Whether later text may still belong to this fragment. The skimmer's word is not enough,
    /// since brackets in other text can end it early.
    fn is_open(&self) -> bool {
        let lacks_tail = self.skim().is_reply && !self.skim().has_id && !self.is_pretty;
        let lacks_end = !self.is_whole && !self.marks.has_end;
        self.tail.is_none() && (!self.skimmer.is_finished() || lacks_tail || lacks_end)
    }

    /// Whether the fragment is spread over lines that together have the marks of a reply.
    fn is_torn(&self) -> bool {
        let Marks { has_protocol, has_reply, has_method, has_end } = self.marks;
        self.place != Place::BehindLabel && has_protocol && has_reply && has_end && !has_method
    }

    fn is_log(&self, evidence: Evidence) -> bool {
        match self.place {
            Place::BehindLabel => {
                // A whole object behind a label, on a line that ends in a brace, is a log. Either
                // the log is JSON itself and quotes the message, or the logged message is invalid.
                let is_quoted = self.is_whole && self.ends_in_brace;
                is_quoted || self.is_pretty || evidence.logs_messages
            }
            _ => self.is_pretty && evidence.writes_lines && evidence.logs_messages,
        }
    }

    fn feed(&mut self, text: &[u8]) {
        self.skimmer.feed(text);
        let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
        self.marks.has_protocol |= has("jsonrpc\"") || has("\"2.0\"");
        self.marks.has_reply |= has("\"result\"") || has("\"id\"");
        self.marks.has_method |= has("\"method\"");
        let room = MAX_START - self.start.len();
        self.start.extend_from_slice(&text[..text.len().min(room)]);
    }

    fn read_tail(&mut self, text: &[u8]) {
        if self.skim().is_reply
            && self.skim().id.is_none()
            && let Some(at) = memchr::memmem::rfind(text, SDK_TAIL)
        {
            self.tail = Some(Skim::of(&[br#"{"result":0,"#, &text[at..]].concat()));
        }
    }

    fn is_lost_reply(&self, echoes: &Echoes) -> bool {
        let skim = self.skim();
        match &skim.id {
            Some(id) => {
                let is_whole_log = !skim.is_reply && self.skimmer.is_finished();
                ((skim.has_jsonrpc && !is_whole_log) || self.is_torn())
                    && !echoes.may_be_answer(id, &self.start)
            }
            // The TypeScript SDK writes `result` first, so its reply has neither `jsonrpc` nor an
            // id when it is cut short.
            None => {
                let is_sdk_reply = self.start.starts_with(br#"{"result":{"#);
                let is_reply = (skim.has_jsonrpc && skim.is_reply) || is_sdk_reply;
                self.is_torn()
                    || (self.place == Place::Start && is_reply && !self.skimmer.is_finished())
            }
        }
    }
}
