//! What can be wrong with a client's config: the position, the cause and the remedy.

use std::fmt;

use gangway_protocol::Name;

use super::json::Extra;
use super::syntax::SyntaxError;

/// A problem in one config. It displays as the position, the cause and the remedy.
#[derive(Debug, PartialEq)]
pub(crate) struct Problem {
    position: Option<Position>,
    cause: Cause,
}

/// A position in a text. Both numbers count from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Position {
    pub(super) line: usize,
    pub(super) column: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Cause {
    /// Holds the system's description of the error.
    #[error("it cannot be read ({0})")]
    Unreadable(String),
    #[error("another program has it open for writing, so it may be half saved")]
    InUse,
    #[error("it is in UTF-16, which clients do not read")]
    Utf16,
    #[error("this is not UTF-8")]
    NotUtf8,
    #[error(transparent)]
    Syntax(SyntaxError),
    #[error("\"{section}\" must hold servers by name, in {{ }}")]
    BadSection { section: &'static str },
    /// An edit of the text did not give the data that it should.
    #[error("this layout cannot be changed safely")]
    UnsafeLayout,
    /// Gangway can edit the file, but its own client will refuse it.
    #[error("{client} does not read a file with a {extra}")]
    RejectedByClient { client: &'static str, extra: Extra },
    #[error("the entry \"{name}\" does not run `gangway connect {app}`")]
    ForeignEntry { name: String, app: Name },
    /// The client would replace part of a string that has to stay as it is.
    #[error(
        "{client} would take the {sign:?} in {text:?} for the start of a variable or a command"
    )]
    Expanded { client: &'static str, sign: &'static str, text: String },
    #[error("the entry has {old}, which cannot go with {new}")]
    FlagConflict { old: String, new: String },
    #[error(
        "with --via, every user of both machines could read the value of a --header or the URL's \
         query in the process list"
    )]
    SecretVia,
    #[error("the entry {name:?} connects to {app} too")]
    DuplicateEntry { name: String, app: Name },
}

impl Problem {
    pub(super) fn at(position: Position, cause: Cause) -> Self {
        Self { position: Some(position), cause }
    }

    /// The position, if there is one, and what is wrong there, without a full stop.
    pub(crate) fn cause(&self) -> String {
        match self.position {
            Some(Position { line, column }) => {
                format!("line {line}, column {column}: {}", self.cause)
            }
            None => self.cause.to_string(),
        }
    }

    pub(crate) fn remedy(&self) -> &'static str {
        match self.cause {
            Cause::Unreadable(_) | Cause::Syntax(_) | Cause::BadSection { .. } => {
                "Correct that, then try again."
            }
            Cause::Utf16 | Cause::NotUtf8 => "Save it as UTF-8.",
            Cause::UnsafeLayout => "Edit it by hand.",
            Cause::RejectedByClient { extra: Extra::Bom, .. } => "Save it as UTF-8 without BOM.",
            Cause::RejectedByClient { .. } => "Remove it.",
            Cause::ForeignEntry { .. } => {
                "Rename or remove it, or choose another name with --name."
            }
            Cause::InUse => "Close that program, then try again.",
            Cause::Expanded { .. } => "Use a path or a value without it.",
            Cause::FlagConflict { .. } => "Uninstall the app first.",
            Cause::SecretVia => {
                "Set a variable to the value on the app's side, such as in a script that --via runs, \
                 and name the variable with --header-env or --query-env."
            }
            Cause::DuplicateEntry { .. } => "Remove it by hand, unless you want it.",
        }
    }
}

impl From<Cause> for Problem {
    fn from(cause: Cause) -> Self {
        Self { position: None, cause }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.cause(), self.remedy())
    }
}

impl std::error::Error for Problem {}
