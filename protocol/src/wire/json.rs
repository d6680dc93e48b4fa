//! A validating JSON scanner that builds nothing.
//!
//! serde_json can skip values too, but it cannot give the position of a nested member in the same
//! pass, and it does not report what it would refuse to parse.

use std::borrow::Cow;

use super::plain::plain_run;
use crate::limits::MAX_DEPTH;

/// The deepest nesting that serde_json parses, and so the deepest that rmcp accepts.
const SERDE_DEPTH: usize = 127;

/// Why a line is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    /// The bytes are not UTF-8.
    #[error("it is not UTF-8 at byte {0}")]
    Utf8(usize),
    /// The grammar is broken.
    #[error("it is not valid JSON at byte {0}")]
    Syntax(usize),
    /// It nests deeper than [`MAX_DEPTH`].
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

/// Valid JSON that a strict parser refuses. rmcp leaves such a request unanswered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hazard {
    /// A `\u` escape holds half of a surrogate pair.
    #[error("a string holds half of a surrogate pair")]
    LoneSurrogate,
    /// A number does not fit a 64-bit float.
    #[error("a number is out of range")]
    HugeNumber,
    /// It nests deeper than serde_json allows.
    #[error("it is nested more than {SERDE_DEPTH} levels deep, with the message around it")]
    Deep,
}

/// Decodes a field if it is a string of whole characters.
pub fn string(raw: &str) -> Option<Cow<'_, str>> {
    let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
    if inner.as_bytes().contains(&b'\\') {
        serde_json::from_str(raw).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

/// The JSON text of the last member `key` in `object`.
pub fn member<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let mut found = None;
    let mut visit = |scanner: &mut Scanner<'a>, name: &str| {
        let value = scanner.value()?;
        if name == key {
            found = Some(value);
        }
        Ok(())
    };
    Scanner::new(object).members(&mut visit).ok()?;
    found
}

type Scan<T = ()> = Result<T, JsonError>;

pub(crate) struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    pub(crate) hazard: Option<Hazard>,
    /// Whether a carriage return stands between tokens.
    pub(crate) saw_cr: bool,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self::inside(0, text)
    }

    /// A scanner for a value that stands inside `depth` arrays or objects.
    pub(crate) fn inside(depth: usize, text: &'a str) -> Self {
        Self { text, at: 0, depth, hazard: None, saw_cr: false }
    }

    /// Skips one value and returns its text.
    pub(crate) fn value(&mut self) -> Scan<&'a str> {
        self.members(&mut |scanner, _| scanner.value().map(drop))
    }

    /// Like [`Self::value`], but if the value is an object, `visit` gets each key, decoded, and
    /// must consume that key's value.
    pub(crate) fn members(
        &mut self,
        visit: &mut impl FnMut(&mut Self, &str) -> Scan,
    ) -> Scan<&'a str> {
        let first = self.peek();
        let start = self.at;
        match first {
            Some(b'{') => self.container(b'}', &mut |scanner| scanner.member(visit))?,
            Some(b'[') => self.container(b']', &mut |scanner| scanner.value().map(drop))?,
            Some(b'"') => self.string().map(drop)?,
            Some(b't') => self.literal("true")?,
            Some(b'f') => self.literal("false")?,
            Some(b'n') => self.literal("null")?,
            _ => self.number()?,
        }
        Ok(&self.text[start..self.at])
    }

    /// Reads an array. `visit` must consume one item each time.
    pub(crate) fn items(&mut self, visit: &mut impl FnMut(&mut Self) -> Scan) -> Scan {
        match self.peek() {
            Some(b'[') => self.container(b']', visit),
            _ => Err(self.error()),
        }
    }

    /// Checks that only white space is left.
    pub(crate) fn end(&mut self) -> Scan {
        self.peek().map_or(Ok(()), |_| Err(self.error()))
    }

    fn member(&mut self, visit: &mut impl FnMut(&mut Self, &str) -> Scan) -> Scan {
        if self.peek() != Some(b'"') {
            return Err(self.error());
        }
        let start = self.at;
        let has_escapes = self.string()?;
        let raw = &self.text[start..self.at];
        if self.peek() != Some(b':') {
            return Err(self.error());
        }
        self.at += 1;
        if !has_escapes {
            return visit(self, &raw[1..raw.len() - 1]);
        }
        // A key that does not decode keeps its quotes, so it equals no key that anyone looks for.
        visit(self, &string(raw).unwrap_or(Cow::Borrowed(raw)))
    }

    fn container(&mut self, close: u8, item: &mut impl FnMut(&mut Self) -> Scan) -> Scan {
        self.at += 1;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(JsonError::TooDeep);
        } else if self.depth > SERDE_DEPTH {
            self.hazard = Some(Hazard::Deep);
        }
        if self.peek() != Some(close) {
            item(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                item(self)?;
            }
        }
        self.depth -= 1;
        self.eat(&[close]).then_some(()).ok_or_else(|| self.error())
    }

    /// Returns whether the string has escapes.
    fn string(&mut self) -> Scan<bool> {
        self.at += 1;
        let mut has_escapes = false;
        loop {
            self.at += plain_run(self.rest());
            match self.rest() {
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(has_escapes);
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', ..] => {
                    self.at += 1;
                    self.unicode_escape()?;
                }
                _ => return Err(self.error()),
            }
            has_escapes = true;
        }
    }

    fn unicode_escape(&mut self) -> Scan {
        let unit = code_unit(self.rest()).ok_or_else(|| self.error())?;
        self.at += 5;
        if (0xD800..0xE000).contains(&unit) {
            let next = self.rest().strip_prefix(b"\\").and_then(code_unit);
            if unit < 0xDC00 && next.is_some_and(|low| (0xDC00..0xE000).contains(&low)) {
                self.at += 6;
            } else {
                self.hazard = Some(Hazard::LoneSurrogate);
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Scan {
        let start = self.at;
        self.eat(b"-");
        if !self.eat(b"0") {
            self.digits()?;
        }
        if self.eat(b".") {
            self.digits()?;
        }
        let exponent = self.eat(b"eE");
        if exponent {
            self.eat(b"+-");
            self.digits()?;
        }
        let raw = &self.text[start..self.at];
        if (exponent || raw.len() > 300) && serde_json::from_str::<f64>(raw).is_err() {
            self.hazard = Some(Hazard::HugeNumber);
        }
        Ok(())
    }

    fn digits(&mut self) -> Scan {
        let count = self.rest().iter().take_while(|b| b.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(()).ok_or_else(|| self.error())
    }

    fn literal(&mut self, word: &str) -> Scan {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(self.error());
        }
        self.at += word.len();
        Ok(())
    }

    /// Skips white space and returns the next byte.
    pub(crate) fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.rest().first()? {
                b' ' | b'\t' | b'\n' => {}
                b'\r' => self.saw_cr = true,
                other => return Some(other),
            }
            self.at += 1;
        }
    }

    fn eat(&mut self, any_of: &[u8]) -> bool {
        let found = self.rest().first().is_some_and(|b| any_of.iter().any(|one| one == b));
        self.at += usize::from(found);
        found
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn error(&self) -> JsonError {
        JsonError::Syntax(self.at)
    }
}

/// Reads `uXXXX`.
pub(super) fn code_unit(bytes: &[u8]) -> Option<u32> {
    let digits = bytes.strip_prefix(b"u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, b| Some(unit * 16 + char::from(*b).to_digit(16)?))
}
