//! Writes, updates and removes the Agent Skill by which an agent uses an app from its shell.
//!
//! A skill belongs to an entry: it has the entry's name, and its commands reach the same instance.
//! Gangway changes or removes only a skill that it wrote itself, and that nobody has changed since.

mod readers;
mod route;
mod sandbox;
mod stored;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;

use self::stored::Stored;
use self::text::Origin;
use super::config::Config;
use super::entry::{Entry, HOME};
use super::outcome::{Action, Outcome, State};
use super::places::Places;
use super::plan::Mode;
use super::selection::Selection;
use super::wish::Wish;
use super::{Request, clients};

/// What was found in the place of one skill and what was done, in the form of `--json`.
#[derive(Serialize)]
pub(crate) struct SkillOutcome {
    /// The path of `SKILL.md`.
    pub(crate) path: String,
    /// The selected clients that read the skill.
    clients: Vec<String>,
    /// The state before the action.
    state: State,
    pub(crate) action: Action,
    pub(crate) error: Option<String>,
    /// Why a skill of Gangway's was left as it is.
    pub(crate) warning: Option<String>,
    /// For each of those clients whose sandbox blocks the commands, the rule that would allow them.
    pub(crate) rules: Vec<String>,
}

/// The work on skills in one run of `install` or `uninstall`.
pub(super) struct Skills<'a> {
    pub(super) request: &'a Request,
    pub(super) wish: &'a Wish,
    pub(super) places: &'a Places,
    /// The app's title, if it is known.
    pub(super) title: Option<String>,
}

impl Skills<'_> {
    /// Goes through the folders of the clients whose configs have these outcomes.
    pub(super) fn run(&self, configs: &[Outcome]) -> Vec<SkillOutcome> {
        let mut outcomes = Vec::new();
        for (skills, clients) in self.folders(configs) {
            for (folder, entry) in self.skills_in(&skills) {
                outcomes.push(self.change(&folder, &entry, &clients));
            }
        }
        outcomes
    }

    /// Each folder of skills that the request is about, with the selected clients that read it.
    fn folders(&self, configs: &[Outcome]) -> BTreeMap<PathBuf, Vec<String>> {
        let is_selected = |config: &&Outcome| match self.request.selection {
            Selection::Detected => config.detected || self.request.mode != Mode::Install,
            Selection::Named(_) => true,
            Selection::File { .. } => false,
        };
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for Outcome { client, .. } in configs.iter().filter(is_selected) {
            let Some(folder) = readers::folder(client, self.places) else { continue };
            let clients = folders.entry(folder).or_default();
            if !clients.contains(client) {
                clients.push(client.clone());
            }
        }
        folders
    }

    /// The skills in the folder `skills` that the request is about. Each comes as its own folder
    /// and the name of its entry.
    fn skills_in(&self, skills: &Path) -> Vec<(PathBuf, String)> {
        let (request, name) = (self.request, self.request.entry_name());
        if self.is_adding() {
            return vec![(skills.join(text::skill_name(name)), name.into())];
        }
        let home = self.wish.new_entry().env.remove(HOME);
        let is_meant = |origin: &Origin| match request.mode {
            _ if origin.app != *request.app() => false,
            _ if origin.entry == name => true,
            _ if request.name.is_some() => false,
            Mode::Install => false,
            Mode::Refresh => origin.home == home,
            Mode::Uninstall => true,
        };
        let all = stored::all_in(skills).into_iter().filter(|(_, origin)| is_meant(origin));
        all.map(|(folder, origin)| (folder, origin.entry)).collect()
    }

    fn is_adding(&self) -> bool {
        self.request.skill && self.request.mode == Mode::Install
    }

    fn change(&self, folder: &Path, entry: &str, clients: &[String]) -> SkillOutcome {
        let mut outcome = SkillOutcome {
            path: stored::file_in(folder).display().to_string(),
            clients: clients.into(),
            state: State::Broken,
            action: Action::None,
            error: None,
            warning: None,
            rules: Vec::new(),
        };
        match self.try_change(folder, entry, &mut outcome) {
            Err(error) => outcome.error = Some(format!("{}: {error:#}.", outcome.path)),
            Ok(()) if self.is_adding() => {
                let (program, app) = (self.program(), self.request.app());
                let advice = |client: &String| sandbox::advice(client, self.places, &program, app);
                outcome.rules = clients.iter().filter_map(advice).collect();
            }
            Ok(()) => {}
        }
        outcome
    }

    fn try_change(
        &self,
        folder: &Path,
        entry: &str,
        outcome: &mut SkillOutcome,
    ) -> anyhow::Result<()> {
        let stored = Stored::read(folder).context("it cannot be read")?;
        let is_ours = |origin: &Origin| origin.app == *self.request.app() && origin.entry == entry;
        let old = match &stored {
            Stored::Nothing => None,
            Stored::Intact(origin, text) if is_ours(origin) => Some(text),
            Stored::Changed(origin) if is_ours(origin) => {
                outcome.state = State::Installed;
                outcome.warning = Some(format!(
                    "{}: it has been edited, so it stays as it is. Delete it if you no longer \
                     want your version.",
                    outcome.path
                ));
                return Ok(());
            }
            _ => {
                outcome.state = State::Foreign;
                anyhow::bail!("another skill has this name. Remove that one, or choose a --name");
            }
        };
        outcome.state = if old.is_some() { State::Installed } else { State::Absent };
        if self.request.mode == Mode::Uninstall {
            return self.remove(folder, entry, outcome);
        }
        let new = self.text(entry, stored.origin(), &outcome.clients)?;
        if old == Some(&new) {
            return Ok(());
        } else if old.is_some() {
            outcome.state = State::Outdated;
        }
        self.places.check_writing(&stored::file_in(folder))?;
        if !self.request.dry_run {
            stored::write(folder, &new).context("it cannot be written")?;
        }
        outcome.action = if old.is_some() { Action::Update } else { Action::Add };
        Ok(())
    }

    /// Removes a skill, unless a client that was not selected reads it too and keeps the entry.
    fn remove(&self, folder: &Path, entry: &str, outcome: &mut SkillOutcome) -> anyhow::Result<()> {
        let keeper = clients::CLIENTS.iter().find(|other| {
            readers::folder(other.name, self.places).as_deref() == folder.parent()
                && !outcome.clients.iter().any(|selected| selected == other.name)
                && self.entry_in(other.name, entry).is_some()
        });
        if let Some(keeper) = keeper {
            let (path, title) = (&outcome.path, keeper.title);
            outcome.warning = Some(format!("{path}: it stays, since {title} reads it too."));
            return Ok(());
        }
        if !self.request.dry_run {
            stored::remove(folder).context("it cannot be removed")?;
        }
        outcome.action = Action::Remove;
        Ok(())
    }

    /// The text of the skill for an entry. Its flags come from the entry in a client's config, or
    /// else from the old skill.
    fn text(&self, name: &str, old: Option<&Origin>, clients: &[String]) -> anyhow::Result<String> {
        let (program, new) = (self.program(), self.wish.new_entry());
        let before = clients.iter().find_map(|client| self.entry_in(client, name));
        let before = before.or_else(|| Some(route::entry(old?, &new.command)));
        let entry = before.map_or(new, |before| self.wish.updated(&before));
        let origin = Origin {
            app: self.request.app().clone(),
            entry: name.into(),
            home: entry.env.get(HOME).cloned(),
            flags: route::flags(&entry)?,
        };
        Ok(text::write(&origin, self.title.as_deref(), &program))
    }

    /// The app's entry of this name in a client's own config.
    fn entry_in(&self, client: &str, name: &str) -> Option<Entry> {
        let client = clients::named(client)?;
        let config = Config::load(client, &client.locate(self.places).0).ok()?;
        let mut entries = config.entries_of(self.request.app()).into_iter();
        entries.find(|(own, _)| own == name).map(|(_, entry)| entry)
    }

    /// The path of the copy of this program, as a skill writes it. On Windows it has `/`, which
    /// every shell there takes, while Git Bash drops a bare `\`.
    fn program(&self) -> String {
        let path = self.wish.program();
        if cfg!(windows) { path.replace('\\', "/") } else { path.into() }
    }
}
