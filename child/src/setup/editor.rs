//! Changes one config file, and says what came of it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use gangway_protocol::discovery::Home;

use super::client::Client;
use super::config::Config;
use super::file::backup::Backup;
use super::file::{self, DeferredSignals, Replaced, Turn};
use super::outcome::{Outcome, State};
use super::places::{PlaceError, Places};
use super::plan::{Mode, Planner};
use super::problem::Problem;
use super::traps;

/// The fewest attempts to make when a client keeps writing its config at the same time.
const MIN_TRIES: usize = 5;

pub(super) struct Editor<'a> {
    pub(super) home: &'a Home,
    pub(super) places: &'a Places,
    pub(super) planner: Planner<'a>,
    pub(super) dry_run: bool,
}

/// Why a config was left as it is.
#[derive(Debug, thiserror::Error)]
enum ChangeError {
    #[error(transparent)]
    Config(#[from] Problem),
    #[error(transparent)]
    Place(#[from] PlaceError),
    #[error("it cannot be written ({0}). Correct that, or edit it by hand.")]
    Unwritable(#[from] io::Error),
    #[error("no backup can be saved in {} ({error}).", home.display())]
    NoBackup { home: PathBuf, error: io::Error },
    /// Another program wrote the file after it was read.
    #[error("it keeps changing. Close the client, then try again.")]
    ChangedMeanwhile,
    #[error("another program keeps it open. Close the client, then try again.")]
    Held,
    #[error(
        "another program saved it twice while it was being replaced. It holds one save, and the \
         other is in {}. Close the client, then try again.",
        .0.display()
    )]
    SavedTwice(PathBuf),
}

impl Editor<'_> {
    /// Makes the requested change to the config at `path`. A new entry is added only if `may_add`
    /// is true.
    pub(super) fn change(
        &self,
        client: &'static Client,
        path: &Path,
        detected: bool,
        may_add: bool,
    ) -> Outcome {
        let (deadline, mut tries) = (Instant::now() + file::PATIENCE, 0);
        // The turn is kept between attempts, so that no other install can overtake this one twice.
        let mut turn = None;
        loop {
            let mut outcome = Outcome::of_file(client, path, detected);
            tries += 1;
            match self.attempt(client, path, may_add, &mut turn, &mut outcome) {
                Err(ChangeError::ChangedMeanwhile)
                    if tries < MIN_TRIES || Instant::now() < deadline => {}
                Err(error) => return outcome.failed(error),
                Ok(()) => return outcome,
            }
        }
    }

    /// Reads the config and changes it once, and records both in `outcome`.
    fn attempt(
        &self,
        client: &'static Client,
        path: &Path,
        may_add: bool,
        turn: &mut Option<Turn>,
        outcome: &mut Outcome,
    ) -> Result<(), ChangeError> {
        outcome.state = State::Broken;
        let old = Config::load(client, path)?;
        let found = self.planner.find(&old)?;
        outcome.state = self.planner.state(&found);
        let Some(change) = self.planner.change(&old, found, may_add)? else {
            self.describe(&old, path, outcome);
            return Ok(());
        };
        self.places.check_writing(path)?;
        file::check_writable(path)?;
        if self.dry_run {
            outcome.diff = Some(old.diff(&change.config, &change.names, path));
        } else {
            let turn = match turn {
                Some(turn) => turn,
                None => turn.insert(Turn::take(file::follow_links(path)?)?),
            };
            let backup = self.write(turn, path, &old, &change.config, outcome)?;
            outcome.backup = backup.map(|path| path.display().to_string());
            traps::of_change(client).into_iter().for_each(|trap| outcome.warn(trap));
        }
        outcome.action = change.action;
        self.describe(&change.config, path, outcome);
        Ok(())
    }

    /// Records the app's entries in a config as the command leaves it, and what is amiss with them.
    fn describe(&self, config: &Config, path: &Path, outcome: &mut Outcome) {
        config.rejected_by_client().into_iter().for_each(|problem| outcome.warn(problem));
        let entries = config.entries_of(self.planner.app);
        if self.planner.mode != Mode::Uninstall {
            let twin = config.duplicate_of(self.planner.entry_name());
            twin.into_iter().for_each(|problem| outcome.warn(problem));
            let traps = entries.iter().flat_map(|(name, _)| traps::of_entry(config, path, name));
            let of_client =
                entries.first().and_then(|_| traps::of_client(config.client(), self.places));
            traps.chain(of_client).for_each(|trap| outcome.warn(trap));
        }
        outcome.entries = entries.into_iter().map(|(_, entry)| entry).collect();
    }

    /// Replaces a config, and returns the path of its backup if the file existed before.
    fn write(
        &self,
        turn: &Turn,
        path: &Path,
        old: &Config,
        new: &Config,
        outcome: &mut Outcome,
    ) -> Result<Option<PathBuf>, ChangeError> {
        let _signals = DeferredSignals::start();
        let back_up = |content: &[u8]| {
            Backup::save(self.home, path, content)
                .map_err(|error| ChangeError::NoBackup { home: self.home.path().into(), error })
        };
        let old = old.exists().then(|| old.to_bytes());
        let backup = old.as_deref().map(back_up).transpose()?;
        match file::replace(turn, old.as_deref().zip(backup.as_ref()), &new.to_bytes()) {
            Ok(Replaced::Done) => Ok(backup.map(Backup::keep)),
            Ok(Replaced::DoneOver(save)) => {
                outcome.warn(format_args!(
                    "another program saved it while it was being replaced, and that save is now in \
                     {}. If a setting is missing, copy it from there.",
                    back_up(&save)?.keep().display()
                ));
                Ok(backup.map(Backup::keep))
            }
            Ok(Replaced::Held) => Err(ChangeError::Held),
            Ok(Replaced::Overtaken) => Err(ChangeError::ChangedMeanwhile),
            Ok(Replaced::SavedTwice(save)) => Err(ChangeError::SavedTwice(back_up(&save)?.keep())),
            Err(error) => {
                // Keep the backup, since a write in place may have failed half-way.
                backup.map(Backup::keep);
                Err(error.into())
            }
        }
    }
}
