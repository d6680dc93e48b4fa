//! Goes through the selected configs.

use std::path::Path;

use super::client::Client;
use super::clients::{self, CLIENTS, OTHER};
use super::config::Config;
use super::editor::Editor;
use super::form::{self, Form};
use super::outcome::{Action, Outcome, State};
use super::plan::Mode;
use super::remembered::Remembered;
use super::selection::Selection;
use super::yaml::{YAML_CLIENTS, YamlClient};

/// One run of `install` or `uninstall`.
pub(super) struct Job<'a>(pub(super) Editor<'a>);

impl Job<'_> {
    pub(super) fn run(&self, selection: &Selection) -> anyhow::Result<Vec<Outcome>> {
        match selection {
            Selection::Detected => self.change_detected(),
            Selection::Named(names) => Ok(self.change_named(names)),
            Selection::File { path, client } => {
                let (path, mut remembered) = (std::path::absolute(path)?, self.remembered()?);
                let mut outcome = match client {
                    Some(client) => self.0.change(client, &path, path.exists(), true),
                    None => self.change_unnamed(&path, &remembered),
                };
                self.remember(&mut remembered, &path, &mut outcome);
                Ok(vec![outcome])
            }
        }
    }

    fn change_detected(&self) -> anyhow::Result<Vec<Outcome>> {
        // A plain install changes only the clients' own configs, and not the files that `--config`
        // has named before.
        let remembered = (self.mode() != Mode::Install).then(|| self.remembered()).transpose()?;
        let mut outcomes: Vec<_> =
            CLIENTS.iter().flat_map(|client| self.change_own(client, false)).collect();
        let found = YAML_CLIENTS.iter().filter(|client| client.is_detected(self.0.places));
        outcomes.extend(found.map(|client| self.describe_yaml(client)));
        let Some(mut remembered) = remembered else { return Ok(outcomes) };
        for (client, path) in remembered.files() {
            let mut outcome = self.0.change(client, &path, path.exists(), false);
            self.remember(&mut remembered, &path, &mut outcome);
            if !outcomes.iter().any(|done| done.config == outcome.config) {
                outcomes.push(outcome);
            }
        }
        Ok(outcomes)
    }

    /// Changes the configs of the named clients. A client that is named twice is changed once.
    fn change_named(&self, names: &[String]) -> Vec<Outcome> {
        let mut outcomes: Vec<Outcome> = Vec::new();
        for name in names {
            if !outcomes.iter().any(|done| done.client.eq_ignore_ascii_case(name)) {
                match (clients::named(name), YamlClient::named(name)) {
                    (Some(client), _) => outcomes.extend(self.change_own(client, true)),
                    (None, Some(client)) => outcomes.push(self.describe_yaml(client)),
                    (None, None) => outcomes.push(Outcome::unknown(name)),
                }
            }
        }
        outcomes
    }

    /// Changes a client's own configs. A client that is not detected gets an entry only if
    /// `is_named` is true.
    fn change_own(&self, client: &'static Client, is_named: bool) -> Vec<Outcome> {
        let (path, detected) = client.locate(self.0.places);
        let further = client.further_files(self.0.places);
        let mut outcome = self.0.change(client, &path, detected, detected || is_named);
        if self.mode() == Mode::Uninstall {
            // The entry may date from a release of the client that read another file.
            for other in client.all_files(self.0.places) {
                if other != path && !further.contains(&other) && self.has_entry(client, &other) {
                    let removal = self.0.change(client, &other, detected, false);
                    if outcome.state == State::Absent || removal.error.is_some() {
                        outcome = removal;
                    }
                }
            }
        }
        let further = further.iter().map(|path| self.0.change(client, path, true, true));
        [outcome].into_iter().chain(further).collect()
    }

    /// Changes a file whose client the user has not named.
    fn change_unnamed(&self, path: &Path, remembered: &Remembered) -> Outcome {
        let change = |client| self.0.change(client, path, path.exists(), true);
        if let Some((client, _)) = remembered.files().into_iter().find(|(_, own)| own == path) {
            return change(client);
        }
        let form = form::of(path, self.0.places);
        let has_own = matches!(form, Ok(Form::Known(client)) if self.has_entry(client, path));
        // Earlier releases wrote `mcpServers` into every file that they did not know, and
        // `uninstall` has to find those entries too.
        if self.mode() == Mode::Uninstall && !has_own && self.has_entry(&OTHER, path) {
            return change(&OTHER);
        }
        match form {
            Ok(Form::Known(client)) => change(client),
            Ok(Form::Assumed(client)) => {
                let mut outcome = change(client);
                if outcome.action == Action::Add {
                    outcome.warn(format_args!(
                        "nothing shows which client reads it, so the entry is under \"{}\". If the \
                         client wants another key, uninstall it and name the client with --client.",
                        client.section
                    ));
                }
                outcome
            }
            Err(error) => Outcome::of_file(&OTHER, path, path.exists()).failed(error),
        }
    }

    fn describe_yaml(&self, client: &YamlClient) -> Outcome {
        let Editor { places, ref planner, .. } = self.0;
        let snippet = client.snippet(places, planner.entry_name(), &planner.wish.new_entry());
        Outcome {
            title: client.title.into(),
            detected: client.is_detected(places),
            snippet: (self.mode() == Mode::Install).then_some(snippet),
            ..Outcome::unknown(client.name)
        }
    }

    fn remember(&self, remembered: &mut Remembered, path: &Path, outcome: &mut Outcome) {
        let client = clients::named(&outcome.client).unwrap_or(&OTHER);
        if !self.0.dry_run
            && outcome.error.is_none()
            && let Err(error) = remembered.note(client, path, !outcome.entries.is_empty())
        {
            outcome.warn(format_args!(
                "it cannot be remembered ({error}), so uninstall needs --config."
            ));
        }
    }

    fn remembered(&self) -> anyhow::Result<Remembered> {
        Remembered::load(self.0.home, self.0.planner.app)
    }

    fn has_entry(&self, client: &'static Client, path: &Path) -> bool {
        Config::load(client, path)
            .is_ok_and(|config| !config.entries_of(self.0.planner.app).is_empty())
    }

    fn mode(&self) -> Mode {
        self.0.planner.mode
    }
}
