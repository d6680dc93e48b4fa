//! Cuts a long text into parts, and searches it. Offsets count characters.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::words;

/// The greatest size of the note that follows a part, in characters and in bytes.
const NOTE: usize = 400;

/// The least room that a part gets, since a shorter one would not be worth a call.
const MIN_PART: usize = 100;

/// How many bytes of a long line are shown on each side of a match.
const CONTEXT: usize = 150;

/// A limit on an amount of text, in characters and in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::machine) struct Room {
    pub(super) chars: usize,
    /// The text's size inside a JSON string.
    pub(super) bytes: usize,
}

/// A text that the client gets in parts.
pub(crate) struct LongText {
    /// The id by which `gangway_read` names the text. It is a hash of the text, so an id from an
    /// earlier child never names another text.
    id: String,
    text: String,
    chars: usize,
}

impl Room {
    pub(super) const ANY: Self = Self { chars: usize::MAX, bytes: usize::MAX };

    /// The room that is left after `text`, or `None` if `text` does not fit.
    pub(super) fn after(self, text: &str) -> Option<Self> {
        text.chars().try_fold(self, Self::after_char)
    }

    fn after_char(self, c: char) -> Option<Self> {
        let bytes = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            '\0'..='\x1f' => 6,
            _ => c.len_utf8(),
        };
        Some(Self { chars: self.chars.checked_sub(1)?, bytes: self.bytes.checked_sub(bytes)? })
    }

    pub(super) fn less(self, amount: usize) -> Self {
        Self { chars: self.chars.saturating_sub(amount), bytes: self.bytes.saturating_sub(amount) }
    }

    /// The room that is left for a part once its note is allowed for.
    fn for_part(self) -> Self {
        let Self { chars, bytes } = self.less(NOTE);
        Self { chars: chars.max(MIN_PART), bytes: bytes.max(MIN_PART) }
    }

    /// The longest start of `text` that fits. It is cut after a line break if there is one in its
    /// last tenth.
    fn take(mut self, text: &str) -> &str {
        let overflows = |(_, c): &(usize, char)| self.after_char(*c).map(|it| self = it).is_none();
        let Some((end, _)) = text.char_indices().find(overflows) else { return text };
        let line_end = text[..end].rfind('\n').filter(|at| *at >= end - end / 10);
        &text[..line_end.map_or(end, |at| at + 1)]
    }
}

impl LongText {
    pub(in crate::machine) fn new(text: String) -> Self {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&text);
        // The id starts with a letter, since a model might write an id of only digits as a number.
        Self { id: format!("r{:09x}", digest >> 28), chars: text.chars().count(), text }
    }

    pub(in crate::machine) fn id(&self) -> &str {
        &self.id
    }

    pub(in crate::machine) fn bytes(&self) -> usize {
        self.text.len()
    }

    pub(in crate::machine) fn chars(&self) -> usize {
        self.chars
    }

    /// The part that starts at `offset`, and the note that follows it.
    pub(in crate::machine) fn part(&self, offset: usize, room: Room) -> [String; 2] {
        let part = room.for_part().take(self.from(offset));
        let end = offset + part.chars().count();
        [part.to_owned(), words::part(&self.id, offset..end, self.chars)]
    }

    /// The lines from `offset` on that hold `wanted`, each after its offset, and the note that
    /// follows them. The case of ASCII letters does not count.
    pub(in crate::machine) fn find(&self, wanted: &str, offset: usize, room: Room) -> [String; 2] {
        let text = self.from(offset);
        let (lower, wanted_lower) = (text.to_ascii_lowercase(), wanted.to_ascii_lowercase());
        let (mut room, mut lines) = (room.less(wanted.len()).for_part(), String::new());
        // Everything before the byte index `done` has been searched. `counted` is the same position
        // in characters.
        let (mut done, mut counted, mut first) = (0, offset, None);
        while let Some(at) = lower[done..].find(&wanted_lower).map(|at| done + at) {
            let (start, end) = excerpt(text, done, at..at + wanted.len());
            counted += text[done..start].chars().count();
            let mut line = String::new();
            let _ = writeln!(line, "{counted}: {}", text[start..end].trim_end_matches('\r'));
            match room.after(&line) {
                Some(left) => room = left,
                None if lines.is_empty() => {
                    line = format!("{}\n", room.take(&line));
                    room = room.less(usize::MAX);
                }
                None => return [lines, words::more_matches(&self.id, wanted, counted)],
            }
            lines.push_str(&line);
            first.get_or_insert(counted);
            (done, counted) = (end, counted + text[start..end].chars().count());
        }
        [lines, words::matches(&self.id, offset, first)]
    }

    fn from(&self, offset: usize) -> &str {
        let mut chars = self.text.chars();
        if let Some(last) = offset.checked_sub(1) {
            chars.nth(last);
        }
        chars.as_str()
    }
}

/// The bounds of the line around a match, or of the part of a long line that is near the match.
fn excerpt(text: &str, earliest: usize, found: std::ops::Range<usize>) -> (usize, usize) {
    let start = text.floor_char_boundary(found.start.saturating_sub(CONTEXT)).max(earliest);
    let end = text.floor_char_boundary(found.end + CONTEXT);
    (
        text[start..found.start].rfind('\n').map_or(start, |at| start + at + 1),
        text[found.end..end].find('\n').map_or(end, |at| found.end + at),
    )
}
