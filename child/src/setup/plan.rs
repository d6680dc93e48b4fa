//! Decides what a command does to the entries of one config. No I/O.

use gangway_protocol::Name;

use super::config::{Config, Slot};
use super::entry::Entry;
use super::outcome::{Action, State};
use super::problem::Problem;
use super::wish::Wish;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Adds one entry, or updates it.
    Install,
    /// Updates the app's entries, and adds none.
    Refresh,
    /// Removes the app's entries.
    Uninstall,
}

/// What is to be done to every config.
pub(super) struct Planner<'a> {
    pub(super) app: &'a Name,
    /// The value of `--name`.
    pub(super) name: Option<&'a str>,
    pub(super) mode: Mode,
    pub(super) wish: &'a Wish,
    /// Whether the program that entries run was missing or older than this one.
    pub(super) is_copy_stale: bool,
}

/// The entries of a config that the command is about.
pub(super) struct Found {
    entries: Vec<(String, Entry)>,
    /// The problem to report if another program's entry has the name and the app has no entry.
    foreign: Option<Problem>,
}

/// A changed config.
pub(super) struct Change {
    pub(super) action: Action,
    pub(super) config: Config,
    /// The entries that differ.
    pub(super) names: Vec<String>,
}

impl Planner<'_> {
    /// The name of the entry that `install` adds.
    pub(super) fn entry_name(&self) -> &str {
        self.name.unwrap_or(self.app.as_str())
    }

    pub(super) fn find(&self, config: &Config) -> Result<Found, Problem> {
        let slot = config.slot(self.entry_name(), self.app)?;
        let (mut entries, own) = (config.entries_of(self.app), self.wish.new_entry());
        entries.retain(|(name, entry)| match self.mode {
            _ if name == self.entry_name() => true,
            _ if self.name.is_some() => false,
            Mode::Install => false,
            // A refresh skips an entry with another Gangway home, since the user may have made it
            // for that home on purpose.
            Mode::Refresh => entry.has_home_of(&own) || entry.via().is_some(),
            Mode::Uninstall => true,
        });
        let foreign = if let Slot::Foreign(problem) = slot { Some(problem) } else { None };
        Ok(Found { foreign: foreign.filter(|_| entries.is_empty()), entries })
    }

    pub(super) fn state(&self, found: &Found) -> State {
        let is_outdated = |(_, old): &(String, Entry)| {
            self.is_copy_stale && old.via().is_none() || !self.wish.updated(old).is_met_by(old)
        };
        match &found.entries[..] {
            [] if found.foreign.is_some() => State::Foreign,
            [] => State::Absent,
            entries if entries.iter().any(is_outdated) => State::Outdated,
            _ => State::Installed,
        }
    }

    /// The change to make, if any.
    pub(super) fn change(
        &self,
        config: &Config,
        found: Found,
        may_add: bool,
    ) -> Result<Option<Change>, Problem> {
        if let Some(problem) = found.foreign.filter(|_| self.mode != Mode::Refresh) {
            return Err(problem);
        }
        if found.entries.is_empty() && self.mode == Mode::Install && may_add {
            let name = self.entry_name();
            let config = config.with(name, &self.wish.new_entry(), None)?;
            return Ok(Some(Change { action: Action::Add, config, names: vec![name.into()] }));
        }
        let (mut changed, mut names) = (None, Vec::new());
        for (name, old) in found.entries {
            let (config, new) = (changed.as_ref().unwrap_or(config), self.wish.updated(&old));
            changed = Some(match self.mode {
                Mode::Uninstall => config.without(&name)?,
                _ if new.is_met_by(&old) => continue,
                _ => {
                    self.wish.check(&new, &old)?;
                    config.with(&name, &new, Some(&old))?
                }
            });
            names.push(name);
        }
        let action = if self.mode == Mode::Uninstall { Action::Remove } else { Action::Update };
        Ok(changed.map(|config| Change { action, config, names }))
    }
}
