//! What the JSON and TOML editors share. Both parse a text, then splice it, so that every byte
//! outside the change stays as it was.

use std::ops::Range;

use serde_json::Value;

/// The operations on one file format. A path is the keys from the top level down.
pub(super) trait Syntax {
    /// Checks `text`, and returns its data. Objects and arrays off the `wanted` paths may come back
    /// empty or be left out. The key `*` stands for any.
    fn read(&self, text: &str, wanted: &[&[&str]]) -> Result<Value, Fault>;

    /// Where the key at `path` stands. Fails if a key on the way is ambiguous.
    fn locate(&self, text: &str, path: &[&str]) -> Result<Option<usize>, Fault>;

    /// The keys that the table at `path` has more than once. There are none in a format whose
    /// `read` refuses repeated keys.
    fn repeated_keys(&self, text: &str, path: &[&str]) -> Vec<String>;

    /// The parts of the text that make up the key at `path` and its value, in order.
    fn spans(&self, text: &str, path: &[&str]) -> Result<Vec<Range<usize>>, Fault>;

    /// Replaces or adds the value at `path`, and adds the tables above it that are missing.
    fn set(&self, text: &str, path: &[&str], value: &Node) -> Result<String, Fault>;

    /// Removes the key at `path`. After `set` has added it, this restores the text.
    fn remove(&self, text: &str, path: &[&str]) -> Result<String, Fault>;
}

/// A value to write. Unlike [`Value`], it keeps its keys in the order that people expect.
#[derive(Clone)]
pub(super) enum Node {
    Text(String),
    List(Vec<String>),
    Table(Vec<(String, Node)>),
}

/// An error in a text, and the byte at which it shows.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) at: usize,
    pub(super) error: SyntaxError,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum SyntaxError {
    /// `detail` is the parser's description.
    #[error("this is not valid {format} ({detail})")]
    Invalid { format: &'static str, detail: String },
    #[error("the file must hold one object, in {{ }}")]
    NotAnObject,
    #[error("\"{0}\" is there twice, and a client reads only one")]
    DuplicateKey(String),
    #[error("\"{0}\" must be a list of tables, as in [[{0}]]")]
    NotAList(String),
}

impl Node {
    /// This value wrapped in one table for each of `keys`, of which the first is the outermost.
    pub(super) fn nested(&self, keys: &[&str]) -> Self {
        keys.iter().rev().fold(self.clone(), |node, key| Self::Table(vec![(key.to_string(), node)]))
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::List(items) => items.as_slice().into(),
            Self::Table(members) => members.iter().map(|(k, v)| (k, v.to_value())).collect(),
        }
    }
}

/// A string literal that is valid in both JSON and TOML.
pub(super) fn quote(text: &str) -> String {
    Value::from(text).to_string().replace('\x7f', "\\u007f")
}

pub(super) fn quote_all(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| quote(item)).collect::<Vec<_>>().join(", "))
}

/// The line ending that `text` uses.
pub(super) fn newline(text: &str) -> &'static str {
    match text.find('\n') {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)
}

pub(super) fn splice(text: &str, range: Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}
