//! What `install` or `uninstall` found in one config, and what it did.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use super::client::Client;
use super::entry::Entry;

/// One config's outcome, in the form of `--json`.
#[derive(Serialize)]
pub(crate) struct Outcome {
    pub(crate) client: String,
    pub(crate) title: String,
    pub(crate) detected: bool,
    pub(crate) config: Option<String>,
    /// The state before the action.
    pub(crate) state: State,
    pub(crate) action: Action,
    pub(crate) error: Option<String>,
    /// What the user should know of the file, though it can be changed.
    pub(crate) warning: Option<String>,
    pub(crate) backup: Option<String>,
    pub(crate) diff: Option<String>,
    /// The text to paste, for a client whose file is YAML.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) snippet: Option<String>,
    /// The app's entries after the action.
    #[serde(skip)]
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Absent,
    Installed,
    Outdated,
    Foreign,
    Broken,
    /// The client is not in the table, or the form of the file is not known.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    None,
    Add,
    Update,
    Remove,
}

impl Outcome {
    /// The outcome for a client that is not in the table.
    pub(super) fn unknown(name: &str) -> Self {
        Self {
            client: name.into(),
            title: name.into(),
            detected: false,
            config: None,
            state: State::Unknown,
            action: Action::None,
            error: None,
            warning: None,
            backup: None,
            diff: None,
            snippet: None,
            entries: Vec::new(),
        }
    }

    /// The outcome for a file, before anything is known of its content.
    pub(super) fn of_file(client: &Client, path: &Path, detected: bool) -> Self {
        let (title, config) = (client.title.into(), Some(path.display().to_string()));
        Self { title, detected, config, ..Self::unknown(client.name) }
    }

    pub(super) fn failed(self, error: impl Display) -> Self {
        Self { error: Some(self.about_file(error)), ..self }
    }

    /// Adds a line to the warning.
    pub(super) fn warn(&mut self, warning: impl Display) {
        let line = self.about_file(warning);
        self.warning = Some(self.warning.take().map_or(line.clone(), |old| old + "\n" + &line));
    }

    fn about_file(&self, text: impl Display) -> String {
        format!("{}: {text}", self.config.as_ref().unwrap_or(&self.title))
    }
}
