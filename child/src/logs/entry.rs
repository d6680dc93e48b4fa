//! One line of an app's log. It never holds a token, arguments or a result, nor any text of the
//! app's or the client's that might quote those.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// An event that the child's machine records for the app's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) event: NoteKind,
    /// The client's name, once it has given one.
    pub(crate) client: Option<String>,
    /// The tool or the method of the request that the note is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delivery: Option<String>,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoteKind {
    Connected,
    Goodbye,
    Disconnected,
    Unreachable,
    Blocked,
    Detached,
    Failed,
    /// A kind that this version does not know, or a count of notes that were dropped.
    #[serde(other)]
    Other,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The time, in RFC 3339 and UTC, so that it sorts as text.
    pub(crate) time: String,
    /// The child's process id.
    pub(crate) pid: u32,
    #[serde(flatten)]
    pub(crate) note: Note,
}

impl Entry {
    pub(crate) fn now(note: Note) -> Self {
        Self { time: time_text(SystemTime::now()), pid: std::process::id(), note }
    }
}

/// Formats a time in RFC 3339. A time outside the years 1970 to 9999 gives an empty text.
pub(super) fn time_text(time: SystemTime) -> String {
    let mut text = String::new();
    if time >= SystemTime::UNIX_EPOCH {
        let _ = fmt::write(&mut text, format_args!("{}", humantime::format_rfc3339_micros(time)));
    }
    text
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}", self.time, self.pid)?;
        self.note.client.iter().try_for_each(|client| write!(f, " {}", client.escape_debug()))?;
        write!(f, "] {}", self.note)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let event = serde_json::json!(self.event);
        f.write_str(event.as_str().unwrap_or_default())?;
        self.request.iter().try_for_each(|request| write!(f, " {request:?}"))?;
        self.delivery.iter().try_for_each(|delivery| write!(f, " ({delivery})"))?;
        write!(f, ": {}", self.text.replace('\n', " "))
    }
}
