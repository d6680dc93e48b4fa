//! The flags of `connect` that the user gave to `install`, and how they join those of an entry.
//!
//! Which flags there are comes from the definition of `connect`, so a new one needs nothing here.

use clap::error::{ContextKind, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, ValueHint};

use super::expansion::starts_with_variable;
use super::problem::Cause;
use crate::connect_args::ConnectArgs;
use crate::url_args::{CA_FILE, header_set_by};
use crate::url_secrets::value_of;

// The arguments of `connect`, both parsed and as they were typed. This is a plain comment, since
// clap would show a doc comment in the help.
#[derive(Clone)]
pub(crate) struct Flags {
    pub(crate) parsed: ConnectArgs,
    given: Vec<Flag>,
}

#[derive(Clone)]
struct Flag {
    name: String,
    value: Option<String>,
    is_path: bool,
}

/// Turns a value into the word that an entry holds. The second argument says whether it is a path.
pub(super) type Spell<'a> = &'a dyn Fn(&str, bool) -> String;

impl Flags {
    /// No flag at all.
    pub(crate) fn none(app: &gangway_protocol::Name) -> Self {
        Self { parsed: ConnectArgs::new(app, None), given: Vec::new() }
    }

    /// These flags, as if `--ca-file` had been given too.
    pub(super) fn with_ca_file(mut self, file: String) -> Self {
        self.parsed.http = self.parsed.http.with_ca_file(file.clone());
        self.given.push(Flag { name: CA_FILE.into(), value: Some(file), is_path: true });
        self
    }

    /// The arguments of a new entry, from `connect` on.
    pub(super) fn for_new_entry(&self, spell: Spell<'_>) -> Vec<String> {
        let plain = ConnectArgs::new(&self.parsed.choice.app, None).to_words();
        let words: Vec<_> = plain.iter().map(|word| word.to_string_lossy().into()).collect();
        self.merged(&words, spell)
    }

    /// Merges these flags into an entry's arguments. Each replaces the entry's flags of the same
    /// name, and any other flag that sets the same header.
    pub(super) fn merged(&self, words: &[String], spell: Spell<'_>) -> Vec<String> {
        let mut groups: Vec<_> =
            ConnectArgs::grouped(words).map(|(name, words)| (name, words.to_vec())).collect();
        groups.retain(|(name, words)| !name.is_some_and(|it| self.overrules(it, value_of(words))));
        for flags in self.given.chunk_by(|a, b| a.name == b.name) {
            let name = Some(&*flags[0].name);
            let at = groups.iter().position(|(own, _)| *own == name).unwrap_or(groups.len());
            groups.retain(|(own, _)| *own != name);
            groups.insert(at, (name, flags.iter().flat_map(|flag| flag.words(spell)).collect()));
        }
        groups.into_iter().flat_map(|(_, words)| words).collect()
    }

    /// Whether one of these flags sets the header that an entry's flag of another name sets.
    fn overrules(&self, name: &str, value: &str) -> bool {
        let others = self.given.iter().filter(|flag| flag.name != name);
        let mut headers = others.filter_map(|it| header_set_by(&it.name, it.value.as_ref()?));
        header_set_by(name, value).is_some_and(|old| headers.any(|new| new == old))
    }

    /// Fails if these flags have made an entry's arguments exclude each other.
    pub(super) fn check_merged(&self, words: &[String]) -> Result<(), Cause> {
        match parse(words) {
            Err(error) if error.kind() == ErrorKind::ArgumentConflict && !self.given.is_empty() => {
                let [old, new] = [ContextKind::InvalidArg, ContextKind::PriorArg]
                    .map(|kind| error.get(kind).map(ToString::to_string).unwrap_or_default());
                Err(Cause::FlagConflict { old, new })
            }
            _ => Ok(()),
        }
    }
}

/// Reads an entry's arguments, from `connect` on.
pub(crate) fn parse(words: &[String]) -> Result<ConnectArgs, clap::Error> {
    ConnectArgs::from_arg_matches(&definition().try_get_matches_from(words)?)
}

/// Spells a flag's value for an entry without `--via`. Paths are made absolute, since a client
/// starts the entry in another folder.
pub(super) fn spell_locally(value: &str, is_path: bool) -> String {
    let is_relative = is_path && !starts_with_variable(value);
    let absolute = is_relative.then(|| std::path::absolute(value).ok()).flatten();
    absolute.and_then(|path| path.to_str().map(String::from)).unwrap_or_else(|| value.into())
}

impl Flag {
    fn words(&self, spell: Spell<'_>) -> Vec<String> {
        let flag = format!("--{}", self.name);
        match self.value.as_ref().map(|value| spell(value, self.is_path)) {
            None => vec![flag],
            Some(value) if value.starts_with('-') => vec![format!("{flag}={value}")],
            Some(value) => vec![flag, value],
        }
    }

    /// Each use of one argument on the command line.
    fn read(arg: &Arg, matches: &ArgMatches) -> Result<Vec<Self>, clap::Error> {
        let id = arg.get_id().as_str();
        let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
        let Some(name) = arg.get_long().filter(|_| is_given) else { return Ok(Vec::new()) };
        let is_path = arg.get_value_hint() == ValueHint::AnyPath;
        let flag = |value: &std::ffi::OsStr| {
            let text = value.to_str().ok_or_else(|| {
                let why =
                    format!("a config cannot hold --{name} {value:?}, which is not Unicode\n");
                clap::Error::raw(ErrorKind::InvalidUtf8, why)
            })?;
            let value = arg.get_action().takes_values().then(|| text.into());
            Ok(Self { name: name.into(), value, is_path })
        };
        matches.get_raw(id).into_iter().flatten().map(flag).collect()
    }
}

fn definition() -> Command {
    ConnectArgs::augment_args(Command::new("connect"))
}

impl Args for Flags {
    fn augment_args(command: Command) -> Command {
        ConnectArgs::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        ConnectArgs::augment_args_for_update(command)
    }
}

impl FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for arg in definition().get_arguments() {
            given.extend(Flag::read(arg, matches)?);
        }
        Ok(Self { parsed: ConnectArgs::from_arg_matches(matches)?, given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
