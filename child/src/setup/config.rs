//! The content of one client's config: what it holds for an app, and the changed content.

use std::borrow::Cow;
use std::path::Path;

use gangway_protocol::Name;
use serde_json::Value;

use super::client::{Client, Dialect};
use super::diff::{self, Side};
use super::entry::{Edit, Entry};
use super::expansion::Expansion;
use super::file::{self, ReadError};
use super::json::{Extra, Json};
use super::problem::{Cause, Position, Problem};
use super::syntax::{Fault, Syntax, line_start};
use super::toml::Toml;
use crate::url_secrets::is_secret_variable;

const BOM: &str = "\u{feff}";

/// While a JSON text is edited, a byte that is not UTF-8 is this private character plus the byte.
const STRAY: u32 = 0x10FF00;

pub(crate) struct Config {
    client: &'static Client,
    /// False for a file that is missing, which is otherwise like an empty one.
    exists: bool,
    bom: &'static str,
    text: String,
    has_strays: bool,
    /// The servers, the client's switches, and the other top-level keys without their content.
    data: Value,
}

/// What stands under an entry's name.
pub(crate) enum Slot {
    Absent,
    Ours,
    /// An entry that is not Gangway's for this app.
    Foreign(Problem),
}

impl Config {
    pub(crate) fn load(client: &'static Client, path: &Path) -> Result<Self, Problem> {
        let content = file::read(path).map_err(|error| match error {
            ReadError::InUse => Cause::InUse,
            ReadError::Io(error) => Cause::Unreadable(error.to_string()),
        })?;
        let config = Self::parse(client, content.as_deref().unwrap_or_default())?;
        Ok(Self { exists: content.is_some(), ..config })
    }

    pub(super) fn parse(client: &'static Client, bytes: &[u8]) -> Result<Self, Problem> {
        if matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, _, ..] | [_, 0, ..]) {
            return Err(Cause::Utf16.into());
        }
        let bom = if bytes.starts_with(BOM.as_bytes()) { BOM } else { "" };
        let (text, first_stray) = decode(&bytes[bom.len()..]);
        let has_strays = first_stray.is_some();
        let mut config = Self { client, exists: true, bom, text, has_strays, data: Value::Null };
        if let Some(at) = first_stray
            && (client.dialect.is_toml() || *config.to_bytes() != *bytes)
        {
            return Err(config.problem_at(at, Cause::NotUtf8));
        }
        config.data = config.read(&config.text).map_err(|fault| config.syntax_problem(fault))?;
        let (at, servers) = (config.locate(&[client.section])?, &config.data[client.section]);
        if !servers.is_object() && !servers.is_null() {
            let cause = Cause::BadSection { section: client.section };
            return Err(config.problem_at(at.unwrap_or(0), cause));
        }
        Ok(config)
    }

    pub(crate) fn client(&self) -> &'static Client {
        self.client
    }

    pub(super) fn exists(&self) -> bool {
        self.exists
    }

    pub(super) fn data(&self) -> &Value {
        &self.data
    }

    /// The top-level keys.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.data.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
    }

    pub(crate) fn slot(&self, name: &str, app: &Name) -> Result<Slot, Problem> {
        let Some(at) = self.locate(&self.path(name))? else { return Ok(Slot::Absent) };
        Ok(match self.entry(self.server(name)) {
            Some((own, _)) if own == *app => Slot::Ours,
            _ => {
                let cause = Cause::ForeignEntry { name: name.into(), app: app.clone() };
                Slot::Foreign(self.problem_at(at, cause))
            }
        })
    }

    /// Each entry of Gangway's, with its name and its app.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, Name, Entry)> {
        let servers = self.data[self.client.section].as_object().into_iter().flatten();
        servers.filter_map(|(name, value)| self.entry(value).map(|(app, it)| (&**name, app, it)))
    }

    /// The entries of one app, with their names.
    pub(crate) fn entries_of(&self, app: &Name) -> Vec<(String, Entry)> {
        let own = self.entries().filter(|(_, own, _)| own == app);
        own.map(|(name, _, entry)| (name.into(), entry)).collect()
    }

    /// Why the client itself will refuse this file, though Gangway can edit it.
    pub(crate) fn rejected_by_client(&self) -> Option<Problem> {
        self.client.rejects.iter().find_map(|&extra| {
            let at = match extra {
                Extra::Bom => (!self.bom.is_empty()).then_some(0)?,
                Extra::Comment | Extra::TrailingComma => Json::find(&self.text, extra)?,
            };
            Some(self.problem_at(at, Cause::RejectedByClient { client: self.client.title, extra }))
        })
    }

    /// Finds another entry that reaches the app as the entry `name` does.
    pub(crate) fn duplicate_of(&self, name: &str) -> Option<Problem> {
        let (app, entry) = self.entry(self.server(name))?;
        let mut others = self.entries_of(&app).into_iter();
        let (name, _) = others.find(|(own, other)| own != name && other.is_twin_of(&entry))?;
        Some(Cause::DuplicateEntry { name, app }.into())
    }

    pub(super) fn is_disabled(&self, name: &str) -> bool {
        self.server(name)["enabled"] == false || self.server(name)["disabled"] == true
    }

    /// The config with `entry` added, or in the place of `old`.
    pub(super) fn with(
        &self,
        name: &str,
        entry: &Entry,
        old: Option<&Entry>,
    ) -> Result<Self, Problem> {
        self.check_literal(entry, old)?;
        let dialect = self.client.dialect;
        match old {
            Some(old) => self.edit(name, entry.edits(old, dialect)),
            None => self.edit(name, vec![(Vec::new(), Some(entry.to_node(name, dialect)))]),
        }
    }

    pub(super) fn without(&self, name: &str) -> Result<Self, Problem> {
        self.edit(name, vec![(Vec::new(), None)])
    }

    /// The change from this config to `new`, which is in the entries with these names.
    pub(super) fn diff(&self, new: &Self, names: &[String], path: &Path) -> String {
        diff::unified(path, self.client.section, &self.side(names), &new.side(names))
    }

    pub(super) fn to_bytes(&self) -> Cow<'_, [u8]> {
        if self.bom.is_empty() && !self.has_strays {
            return self.text.as_bytes().into();
        }
        let mut bytes = Vec::with_capacity(self.bom.len() + self.text.len());
        bytes.extend(self.bom.as_bytes());
        for c in self.text.chars() {
            match u32::from(c).checked_sub(STRAY).filter(|_| self.has_strays) {
                Some(byte) => bytes.push(byte as u8),
                None => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        bytes.into()
    }

    /// Fails if the client would not take the new strings of an entry as they are.
    fn check_literal(&self, entry: &Entry, old: Option<&Entry>) -> Result<(), Cause> {
        let Client { expansion, title: client, .. } = *self.client;
        let is_new = |text: &&String| {
            old.is_none_or(|old| {
                !old.args.iter().chain(old.env.values()).chain([&old.command]).any(|it| it == *text)
            })
        };
        // The user gave each secret as a flag, so it may hold a variable for the client.
        let values = |are_secret: bool| {
            let chosen =
                entry.env.iter().filter(move |(it, _)| is_secret_variable(it) == are_secret);
            chosen.map(|(_, value)| value)
        };
        let own = [&entry.command].into_iter().chain(values(false)).filter(is_new);
        let own = own.map(|text| (text, expansion.find(text)));
        let args = entry.args.iter().chain(values(true)).filter(is_new);
        let args = args.map(|text| (text, expansion.find_in_flag(text)));
        match own.chain(args).find_map(|(text, sign)| Some((text.clone(), sign?))) {
            Some((text, sign)) => Err(Cause::Expanded { client, sign, text }),
            None => Ok(()),
        }
    }

    /// Makes the edits to the text and to the data, and checks that the two still agree.
    fn edit(&self, name: &str, edits: Vec<Edit>) -> Result<Self, Problem> {
        let (mut text, mut expected) = (Cow::from(&self.text), self.data.clone());
        let refusal = || {
            let at = self.locate(&[self.client.section]).ok().flatten().unwrap_or(0);
            self.problem_at(at, Cause::UnsafeLayout)
        };
        for (inner, value) in edits {
            let mut path = self.path(name).to_vec();
            path.extend(inner.iter().map(String::as_str));
            let edited = match &value {
                Some(value) => self.syntax().set(&text, &path, value),
                None => self.syntax().remove(&text, &path),
            };
            text = edited.map_err(|_| refusal())?.into();
            let mut place = &mut expected;
            for key in path {
                if !place.is_object() && !place.is_null() {
                    return Err(refusal());
                }
                place = &mut place[key];
            }
            *place = value.map_or(Value::Null, |value| value.to_value());
        }
        let data = self.read(&text).map_err(|_| refusal())?;
        if pruned(data.clone()) != pruned(expected) {
            return Err(refusal());
        }
        Ok(Self { text: text.into_owned(), data, ..*self })
    }

    fn read(&self, text: &str) -> Result<Value, Fault> {
        let section = [self.client.section];
        let switches = self.client.switches.iter().filter(|switch| switch.file.is_empty());
        let wanted: Vec<_> = switches.map(|switch| switch.path).chain([&section[..]]).collect();
        self.syntax().read(text, &wanted)
    }

    /// An entry of Gangway's, and its app.
    fn entry(&self, server: &Value) -> Option<(Name, Entry)> {
        let entry = Entry::read(server, self.client.dialect)?;
        let is_expanded = self.client.expansion == Expansion::Editor;
        Some((entry.app()?, if is_expanded { entry.expanded() } else { entry }))
    }

    fn side(&self, names: &[String]) -> Side<'_> {
        let spans = |name: &String| self.syntax().spans(&self.text, &self.path(name));
        let mut shown: Vec<_> = names.iter().flat_map(spans).flatten().collect();
        shown.sort_by_key(|span| span.start);
        Side { text: &self.text, shown }
    }

    fn server(&self, name: &str) -> &Value {
        &self.data[self.client.section][name]
    }

    fn path<'a>(&self, name: &'a str) -> [&'a str; 2] {
        [self.client.section, name]
    }

    fn syntax(&self) -> Box<dyn Syntax> {
        match self.client.dialect {
            Dialect::Toml => Box::new(Toml::Keyed),
            Dialect::Vibe => Box::new(Toml::Listed(self.client.section)),
            Dialect::Plain | Dialect::Typed | Dialect::OpenCode => Box::new(Json),
        }
    }

    fn locate(&self, path: &[&str]) -> Result<Option<usize>, Problem> {
        self.syntax().locate(&self.text, path).map_err(|fault| self.syntax_problem(fault))
    }

    fn syntax_problem(&self, fault: Fault) -> Problem {
        self.problem_at(fault.at, Cause::Syntax(fault.error))
    }

    /// A problem at this byte of the text.
    fn problem_at(&self, at: usize, cause: Cause) -> Problem {
        let at = self.text.floor_char_boundary(at);
        let line = self.text[..at].matches('\n').count() + 1;
        let column = self.text[line_start(&self.text, at)..at].chars().count() + 1;
        Problem::at(Position { line, column }, cause)
    }
}

/// The text, and where its first stray byte is. Clients read past such bytes, which an editor
/// leaves when it saves in a Windows code page.
fn decode(bytes: &[u8]) -> (String, Option<usize>) {
    let (mut text, mut first) = (String::with_capacity(bytes.len()), None);
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            first.get_or_insert(text.len());
            text.extend(char::from_u32(STRAY + u32::from(*byte)));
        }
    }
    (text, first)
}

/// Drops nulls and empty tables: in TOML a table can vanish with its last key.
fn pruned(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    let members = members.into_iter().map(|(key, value)| (key, pruned(value)));
    let members: serde_json::Map<_, _> = members.filter(|(_, value)| !value.is_null()).collect();
    if members.is_empty() { Value::Null } else { members.into() }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::super::clients;
    use super::*;

    /// Fills each `~` of a shape with a random gap, then adds an entry and removes it.
    fn round_trips(client: &str, shapes: &[&str], gaps: &[&str]) {
        let (client, app) = (clients::named(client).unwrap(), "app".parse().unwrap());
        let args = vec!["connect".into(), "app".into()];
        let entry = Entry { command: "/a \"b\"\\/gangway".into(), args, env: Default::default() };
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let parts = shapes.choose(&mut random).unwrap().split('~');
            let mut gap = || *gaps.choose(&mut random).unwrap();
            let text: String = parts.flat_map(|part| [part, gap(), gap()]).collect();
            let text = if random.random() { text.replace('\n', "\r\n") } else { text };
            let config = Config::parse(client, text.as_bytes()).expect(&text);
            let added = config.with("app", &entry, None).expect(&text);
            assert!(matches!(&added.entries_of(&app)[..], [(_, it)] if entry.is_met_by(it)));
            let removed = added.without("app").expect(&text);
            assert_eq!(String::from_utf8_lossy(&removed.to_bytes()), text);
        }
    }

    #[test]
    fn json_of_any_layout_comes_back_the_same() {
        let shapes = [
            r#"~{~"servers"~:~{~}~}"#,
            r#"{~"a":1,~"servers":~{~"b":{}~}~,~}"#,
            r#"{~"servers":{~"b":1~,~"c":[]~,~}}"#,
        ];
        round_trips(
            "vscode",
            &shapes,
            &["", "", " ", "\t", "\n", "\n  ", "//,}\n", "/*é*/", "/*\n*/"],
        );
    }

    #[test]
    fn toml_of_any_layout_comes_back_the_same() {
        let shapes = ["", "a = 1", "[mcp_servers.b]~\nc = 1~\n[d]", "mcp_servers = {~b = 1~}"];
        round_trips("codex", &shapes, &["", "", " ", "\n", "\n\n", "# é,\n"]);
    }

    #[test]
    fn a_toml_array_of_any_layout_comes_back_the_same() {
        let shapes = [
            "a = 1",
            "[[mcp_servers]]~\nname = 'b'~\n[mcp_servers.env]\nc = 1~\n[d]",
            "mcp_servers = [~]",
            "mcp_servers = [~{ name = 'b' }~,~]",
        ];
        round_trips("vibe", &shapes, &["", "", " ", "\n", "\n\n", "# é,\n"]);
    }
}
