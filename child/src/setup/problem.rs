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
    /// `runs` is the start of the entry's command line. `typos` holds each mistyped word and its
    /// correction, if the entry is meant to be Gangway's.
    #[error(
        "the entry \"{name}\" does not run `gangway connect {app}`{}",
        runs.as_ref().map(|runs| format!(", but \"{runs}\"")).unwrap_or_default()
    )]
    ForeignEntry {
        name: String,
        app: Name,
        runs: Option<String>,
        typos: Vec<(String, &'static str)>,
    },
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
            Some(position) => format!("{position}: {}", self.cause),
            None => self.cause.to_string(),
        }
    }

    /// Whether the problem is an entry of Gangway's that a typing mistake keeps from working.
    pub(crate) fn is_typo(&self) -> bool {
        matches!(&self.cause, Cause::ForeignEntry { typos, .. } if !typos.is_empty())
    }

    pub(crate) fn remedy(&self) -> String {
        let place = self.position.map(|position| format!(" at {position}")).unwrap_or_default();
        let edit =
            |what: &str| format!("Open the file in a text editor, {what}, and save the file.");
        match &self.cause {
            Cause::Unreadable(_) => "Correct that, then try again.".into(),
            Cause::Syntax(_) | Cause::BadSection { .. } => {
                edit(&format!("correct the text{place}")) + " Then try again."
            }
            Cause::Utf16 | Cause::NotUtf8 => "Save it as UTF-8.".into(),
            Cause::UnsafeLayout => "Edit it by hand.".into(),
            Cause::RejectedByClient { extra, .. } => match extra {
                Extra::Bom => "Save it as UTF-8 without BOM.".into(),
                Extra::Comment => edit(&format!("delete the comment that starts{place}")),
                Extra::TrailingComma => edit(&format!("delete the comma{place}")),
            },
            Cause::ForeignEntry { typos, .. } if self.is_typo() => {
                let changes = typos.iter().map(|(wrong, right)| format!("{wrong:?} to {right:?}"));
                edit(&format!("change {} in that entry", changes.collect::<Vec<_>>().join(" and ")))
            }
            Cause::ForeignEntry { .. } => {
                "If the entry is mistyped or not needed, delete that entry with a text editor. To \
                 keep the entry, install the app under another name with --name."
                    .into()
            }
            Cause::InUse => "Close that program, then try again.".into(),
            Cause::Expanded { .. } => "Use a path or a value without it.".into(),
            Cause::FlagConflict { .. } => "Uninstall the app first.".into(),
            Cause::SecretVia => {
                "Set a variable to the value on the app's side, such as in a script that --via runs, \
                 and name the variable with --header-env or --query-env."
                    .into()
            }
            Cause::DuplicateEntry { .. } => "Remove that entry by hand, unless you want it.".into(),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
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
