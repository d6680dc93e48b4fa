//! The entry that `install` is asked to write, and how it updates an entry that exists.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use gangway_protocol::discovery::Home;

use super::entry::{Entry, HOME, VIA_MARK};
use super::flags::{Flags, spell_locally};
use super::problem::{Cause, Problem};
use super::via::{self, Via};
use crate::url_secrets::conceal;

pub(crate) struct Wish {
    /// The path of the copy of this program.
    program: String,
    /// The Gangway home, unless it is the standard one.
    home: Option<String>,
    flags: Flags,
    via: Option<Via>,
}

impl Wish {
    pub(crate) fn new(home: &Home, flags: Flags, via: Option<Via>) -> anyhow::Result<Self> {
        let folder = home.path();
        let program = home.child_binary().to_str().map(String::from).with_context(|| {
            format!("A config cannot hold {folder:?}, which is not Unicode. Set {HOME}.")
        })?;
        let is_standard = Home::standard().is_ok_and(|standard| standard == *home);
        let home = (!is_standard).then(|| folder.to_string_lossy().into());
        let wish = Self { program, home, flags, via };
        ensure!(wish.new_entry().exposed_secrets().is_empty(), Problem::from(Cause::SecretVia));
        Ok(wish)
    }

    /// The path of the copy of this program.
    pub(super) fn program(&self) -> &str {
        &self.program
    }

    /// The entry for a client that has none.
    pub(crate) fn new_entry(&self) -> Entry {
        let via = self.via.as_ref();
        self.entry(via, self.flags.for_new_entry(&|value, is_path| spell(via, value, is_path)))
    }

    /// An entry of Gangway's, brought up to date. It keeps its `--via` and each flag that is not
    /// given anew.
    pub(crate) fn updated(&self, old: &Entry) -> Entry {
        let old_via = old.via();
        let via = self.via.as_ref().or(old_via.as_ref());
        let respell = |word: &String| match (has_shell(old_via.as_ref()), has_shell(via)) {
            (false, true) => via::quote(word),
            (true, false) => via::unquote(word),
            _ => word.clone(),
        };
        let words: Vec<_> = old.revealed_words().iter().map(respell).collect();
        let words = self.flags.merged(&words, &|value, is_path| spell(via, value, is_path));
        let entry = self.entry(via, words);
        // With the same `--via`, the entry keeps its variables, since the user may have named the
        // Gangway home of the app's side in them.
        if old_via.is_some() && via == old_via.as_ref() {
            return Entry { env: old.env.clone(), ..entry };
        }
        entry
    }

    /// Fails if the flags that were given exclude others of the updated entry, or expose a secret.
    pub(super) fn check(&self, updated: &Entry, old: &Entry) -> Result<(), Cause> {
        if !updated.exposed_secrets().is_subset(&old.exposed_secrets()) {
            return Err(Cause::SecretVia);
        }
        self.flags.check_merged(updated.connect_words())
    }

    fn entry(&self, via: Option<&Via>, connect_words: Vec<String>) -> Entry {
        let Some(Via { program, args }) = via.cloned() else {
            let (args, mut env) = conceal(&connect_words);
            env.extend(self.home.clone().map(|home| (HOME.into(), home)));
            return Entry { command: self.program.clone(), args, env };
        };
        let args = [args, connect_words].concat();
        let mut entry = Entry { command: program, args, env: BTreeMap::new() };
        if entry.via().is_none() {
            entry.env.insert(VIA_MARK.into(), "1".into());
        }
        entry
    }
}

/// Spells a flag's value for an entry. With `--via`, a path is one on the app's side, so it is not
/// made absolute.
fn spell(via: Option<&Via>, value: &str, is_path: bool) -> String {
    match via {
        None => spell_locally(value, is_path),
        Some(via) if via.has_shell() => via::quote(value),
        Some(_) => value.into(),
    }
}

fn has_shell(via: Option<&Via>) -> bool {
    via.is_some_and(Via::has_shell)
}
