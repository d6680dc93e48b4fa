//! Finds the id and the method of a message that is too large to hold or too damaged to read.

use serde::de::IgnoredAny;

use super::id::Id;
use super::json;
use crate::limits::MAX_ID;

/// What could be learned from the top level of a line that was not read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skim {
    /// The `id`.
    pub id: Option<Id>,
    /// The `method`, or an empty string if there is one that cannot be read.
    pub method: Option<String>,
    /// Whether there is a `jsonrpc` member.
    pub has_jsonrpc: bool,
    /// Whether there is a `result` or `error` member.
    pub is_reply: bool,
    /// Whether there is an `id` member, usable or not.
    pub has_id: bool,
}

impl Skim {
    /// Skims a whole line.
    pub fn of(line: &[u8]) -> Self {
        let mut skimmer = Skimmer::default();
        skimmer.feed(line);
        skimmer.found
    }

    /// Whether the line is a notification, which nobody waits on.
    pub fn is_notification(&self) -> bool {
        self.method.is_some() && !self.has_id
    }
}

/// Reads a line piece by piece in constant memory. It follows strings and brackets only, so it
/// gets past most damage.
#[derive(Debug, Default)]
pub struct Skimmer {
    pub(crate) found: Skim,
    depth: u64,
    in_string: bool,
    escaped: bool,
    finished: bool,
    /// The key of the top-level member being read, once its colon has passed.
    key: Option<String>,
    /// The text of the top-level key or scalar value being read.
    token: Vec<u8>,
}

impl Skimmer {
    /// Whether the rest of the line can add nothing of use.
    pub(crate) fn is_done(&self) -> bool {
        let kind_known = self.found.method.as_ref().is_some_and(|method| !method.is_empty());
        self.finished || (self.found.id.is_some() && (kind_known || self.found.is_reply))
    }

    /// What has been learned so far.
    pub fn found(&self) -> &Skim {
        &self.found
    }

    /// Whether the object has ended, or there was none.
    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// Reads the next piece.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.read_object(bytes);
    }

    /// Reads the next piece. If the object ends in it, returns the length up to that end.
    pub(crate) fn read_object(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut used = 0;
        while !self.finished && used < bytes.len() {
            used += if self.in_string {
                self.string(&bytes[used..])
            } else {
                self.structure(bytes[used]);
                1
            };
        }
        (self.finished && self.depth == 1 && used > 0).then_some(used)
    }

    fn string(&mut self, bytes: &[u8]) -> usize {
        let used = if std::mem::take(&mut self.escaped) {
            1
        } else if let Some(at) = memchr::memchr2(b'"', b'\\', bytes) {
            self.escaped = bytes[at] == b'\\';
            self.in_string = self.escaped;
            at + 1
        } else {
            bytes.len()
        };
        self.keep(&bytes[..used]);
        if !self.in_string && self.depth == 1 {
            self.end_value();
        }
        used
    }

    fn structure(&mut self, byte: u8) {
        match (self.depth, byte) {
            (_, b' ' | b'\t' | b'\r' | b'\n') | (0, 0xEF | 0xBB | 0xBF) => {}
            (0, b'{') | (1.., b'{' | b'[') => self.depth += 1,
            (0, _) => self.finished = true,
            (1, b':') => self.end_key(),
            (1, b',' | b'}' | b']') => {
                self.end_value();
                self.token.clear();
                self.finished = byte != b',';
            }
            (_, b'}' | b']') => self.depth -= 1,
            _ => {
                self.in_string = byte == b'"';
                self.keep(&[byte]);
            }
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 {
            let room = (MAX_ID + 1).saturating_sub(self.token.len());
            self.token.extend_from_slice(&bytes[..bytes.len().min(room)]);
        }
    }

    fn take_token(&mut self) -> Option<String> {
        let text = String::from_utf8(std::mem::take(&mut self.token)).ok()?;
        serde_json::from_str::<IgnoredAny>(&text).is_ok().then_some(text)
    }

    fn end_key(&mut self) {
        self.key = self.take_token().and_then(|raw| json::string(&raw).map(String::from));
        match self.key.as_deref() {
            Some("jsonrpc") => self.found.has_jsonrpc = true,
            Some("result" | "error") => self.found.is_reply = true,
            Some("id") => self.found.has_id = true,
            Some("method") => self.found.method = Some(String::new()),
            _ => {}
        }
    }

    fn end_value(&mut self) {
        let Some(key) = self.key.take() else { return };
        let Some(raw) = self.take_token() else { return };
        match key.as_str() {
            "id" => self.found.id = Id::from_json(&raw),
            "method" => self.found.method = Some(json::string(&raw).unwrap_or_default().into()),
            _ => {}
        }
    }
}
