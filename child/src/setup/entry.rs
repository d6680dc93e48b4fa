//! An entry in a client's config: what it starts, and how each dialect writes that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gangway_protocol::Name;
use serde::Serialize;
use serde_json::Value;

use super::client::Dialect;
use super::syntax::Node;
use super::via::{Via, is_gangway, unquote};
use crate::connect_args::{COMMAND, ConnectArgs, DETACH_AFTER};
use crate::url_secrets::{conceal, is_secret_variable, reveal};

pub(super) const HOME: &str = "GANGWAY_HOME";

/// The variable that marks an entry as made with `--via` where its command does not show that, as
/// with a script. It has no other effect.
pub(super) const VIA_MARK: &str = "GANGWAY_VIA";

#[derive(Clone, Serialize)]
pub(crate) struct Entry {
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
}

/// Sets the value at a path inside an entry, or removes it.
pub(super) type Edit = (Vec<String>, Option<Node>);

impl Entry {
    /// Reads an entry that starts a program.
    pub(super) fn read(value: &Value, dialect: Dialect) -> Option<Self> {
        let text = |value: &Value| value.as_str().map(String::from);
        let list = |value: &Value| value.as_array()?.iter().map(text).collect::<Option<Vec<_>>>();
        let mut words = match dialect {
            Dialect::OpenCode => list(&value["command"])?,
            Dialect::Vibe if value["command"].is_array() => {
                [list(&value["command"])?, list(&value["args"]).unwrap_or_default()].concat()
            }
            _ => [vec![text(&value["command"])?], list(&value["args"])?].concat(),
        };
        let env = value[env_key(dialect)].as_object().into_iter().flatten();
        let env = env.filter_map(|(name, value)| Some((name.clone(), text(value)?))).collect();
        (!words.is_empty()).then(|| Self { command: words.remove(0), args: words, env })
    }

    /// The entry with `${userHome}` and `${env:NAME}` filled in, as some clients fill them in.
    pub(super) fn expanded(mut self) -> Self {
        let home = std::env::home_dir().map(|home| ("${userHome}".to_owned(), home.into()));
        let variables = std::env::vars_os();
        let variables =
            variables.map(|(name, value)| (format!("${{env:{}}}", name.display()), value));
        for (pattern, value) in variables.chain(home) {
            for text in self.env.values_mut().chain([&mut self.command]) {
                *text = text.replace(&pattern, &value.to_string_lossy());
            }
        }
        self
    }

    /// The app for which the entry runs `gangway connect`, with or without `--via`, and whatever
    /// its flags are.
    pub(super) fn app(&self) -> Option<Name> {
        ConnectArgs::app_in(self.connect_words())?.parse().ok()
    }

    /// The entry's arguments from `connect` on. There are none if the entry is not Gangway's.
    pub(crate) fn connect_words(&self) -> &[String] {
        &self.args[self.connect_at().unwrap_or(self.args.len())..]
    }

    /// The entry's arguments from `connect` on, with the secrets that `install` moved to `env` put
    /// back.
    pub(crate) fn revealed_words(&self) -> Vec<String> {
        reveal(self.connect_words(), &self.env)
    }

    /// The secrets that stand in the entry's arguments.
    pub(super) fn exposed_secrets(&self) -> BTreeSet<String> {
        let has_shell = self.via().is_some_and(|via| via.has_shell());
        let plain = |word: &String| if has_shell { unquote(word) } else { word.clone() };
        let words: Vec<_> = self.connect_words().iter().map(plain).collect();
        conceal(&words).1.into_values().collect()
    }

    /// The `--via` command by which the entry reaches the app's side, or `None` if the entry runs
    /// gangway directly.
    pub(crate) fn via(&self) -> Option<Via> {
        let at = self.connect_at()?;
        let is_for_windows = !cfg!(windows) && self.command.to_lowercase().ends_with(".exe");
        let is_via = at > 0 || is_for_windows || self.env.contains_key(VIA_MARK);
        is_via.then(|| Via { program: self.command.clone(), args: self.args[..at].into() })
    }

    /// Whether a client that has both entries would list the same tools twice.
    pub(super) fn is_twin_of(&self, other: &Self) -> bool {
        let flags = |entry: &Self| -> Vec<String> {
            let words = entry.revealed_words();
            let groups = ConnectArgs::grouped(&words);
            let flags = groups.filter(|(name, _)| name.is_some_and(|name| name != DETACH_AFTER));
            flags.flat_map(|(_, words)| words.to_vec()).collect()
        };
        let is_fixed =
            [self, other].iter().any(|it| ConnectArgs::fixes_instance(it.connect_words()));
        self.via() == other.via() && (!is_fixed || flags(self) == flags(other))
    }

    pub(crate) fn has_home_of(&self, other: &Self) -> bool {
        self.env.get(HOME) == other.env.get(HOME)
    }

    /// Whether no edit is needed to turn `old` into this entry.
    pub(crate) fn is_met_by(&self, old: &Self) -> bool {
        self.edits(old, Dialect::Plain).is_empty()
    }

    pub(super) fn to_node(&self, name: &str, dialect: Dialect) -> Node {
        let text = |text: &str| Node::Text(text.into());
        let env = self.env.iter().map(|(name, value)| (name.clone(), text(value))).collect();
        let members = [
            ("name", (dialect == Dialect::Vibe).then(|| text(name))),
            ("transport", (dialect == Dialect::Vibe).then(|| text("stdio"))),
            ("type", (dialect == Dialect::Typed).then(|| text("stdio"))),
            ("type", (dialect == Dialect::OpenCode).then(|| text("local"))),
            ("command", Some(self.command_node(dialect))),
            ("args", (dialect != Dialect::OpenCode).then(|| Node::List(self.args.clone()))),
            (env_key(dialect), (!self.env.is_empty()).then_some(Node::Table(env))),
        ];
        Node::Table(members.into_iter().filter_map(|(k, v)| Some((k.into(), v?))).collect())
    }

    /// The edits that turn `old` into this entry. Variables and keys that the user added stay.
    pub(super) fn edits(&self, old: &Self, dialect: Dialect) -> Vec<Edit> {
        let new_command = Path::new(&self.command) != Path::new(&old.command);
        let (mut edits, new_args) = (Vec::new(), self.args != old.args);
        // In these two dialects, `command` is a list that may hold arguments too.
        let are_joined = matches!(dialect, Dialect::OpenCode | Dialect::Vibe);
        let new_line = are_joined && (new_command || new_args);
        if new_command || new_line {
            edits.push((vec!["command".into()], Some(self.command_node(dialect))));
        }
        if (new_args || new_line) && dialect != Dialect::OpenCode {
            edits.push((vec!["args".into()], Some(Node::List(self.args.clone()))));
        }
        let is_own = |name: &str| [HOME, VIA_MARK].contains(&name) || is_secret_variable(name);
        let names: BTreeSet<_> = self.env.keys().chain(old.env.keys()).collect();
        for name in names {
            if is_own(name) && self.env.get(name) != old.env.get(name) {
                let path = vec![env_key(dialect).into(), name.clone()];
                edits.push((path, self.env.get(name).cloned().map(Node::Text)));
            }
        }
        edits
    }

    /// The index of `connect` in the arguments. The word before it has to be the gangway program,
    /// unless the entry has `VIA_MARK`.
    fn connect_at(&self) -> Option<usize> {
        let before = [&self.command].into_iter().chain(&self.args);
        let is_marked = self.env.contains_key(VIA_MARK);
        let after_gangway =
            before.zip(&self.args).position(|(before, word)| word == COMMAND && is_gangway(before));
        let has_app = |at: &usize| ConnectArgs::app_in(&self.args[*at..]).is_some();
        after_gangway.or_else(|| (0..self.args.len()).rev().find(has_app).filter(|_| is_marked))
    }

    fn command_node(&self, dialect: Dialect) -> Node {
        let program = [self.command.clone()];
        match dialect {
            Dialect::OpenCode => Node::List([&program, &self.args[..]].concat()),
            Dialect::Vibe => Node::List(program.into()),
            _ => Node::Text(self.command.clone()),
        }
    }
}

fn env_key(dialect: Dialect) -> &'static str {
    if dialect == Dialect::OpenCode { "environment" } else { "env" }
}
