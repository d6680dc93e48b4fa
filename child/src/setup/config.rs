//! The content of one client's config: what it holds for an app, and the changed content.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gangway_protocol::Name;
use gangway_protocol::wire::text::BOM;
use serde_json::Value;

use super::client::{Client, Dialect};
use super::diff::{self, Side};
use super::entry::{Edit, Entry};
use super::expansion::Expansion;
use super::file::{self, ReadError};
use super::foreign;
use super::json::{Extra, Json};
use super::problem::{Cause, Position, Problem};
use super::syntax::{Fault, Syntax, line_start};
use super::toml::Toml;
use crate::url_secrets::is_secret_variable;

/// The first of the private-use characters that stand for stray bytes, which are bytes that are not
/// UTF-8. While a JSON text is edited, such a byte is the character `STRAY + byte`.
const STRAY: u32 = 0x10FF00;

/// The key inside the section under which OpenCode 2 groups its servers. It also still reads
/// servers that stand beside this key.
const GROUP: &str = "servers";

pub(crate) struct Config {
    client: &'static Client,
    /// False for a file that is missing, which is otherwise like an empty one.
    exists: bool,
    bom: &'static str,
    text: String,
    has_strays: bool,
    /// The servers, the client's switches, and in JSON the other top-level keys without their content.
    data: Value,
    found: Found,
}

/// Cached findings that each take a pass over the whole config. `doctor` asks for them once for
/// each app.
#[derive(Default)]
struct Found {
    entries: OnceCell<BTreeMap<Name, Vec<(String, Entry)>>>,
    /// The names that more than one server has.
    repeated: OnceCell<BTreeSet<String>>,
    /// The first thing that the client refuses, and where it stands.
    rejected: OnceCell<Option<(usize, Extra)>>,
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
        let (data, found) = Default::default();
        let mut config = Self { client, exists: true, bom, text, has_strays, data, found };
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
        if config.group().is_some() {
            config.locate(&[client.section, GROUP])?;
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
        if self.repeated().contains(name) {
            self.locate(&self.path(name))?;
        }
        let Some(server) = self.find(name) else { return Ok(Slot::Absent) };
        if self.entry(server).is_some_and(|(own, _)| own == *app) {
            return Ok(Slot::Ours);
        }
        let cause = foreign::cause(server, self.client.dialect, name, app);
        Ok(Slot::Foreign(self.problem_at(self.locate(&self.path(name))?.unwrap_or(0), cause)))
    }

    /// The apps that have an entry.
    pub(crate) fn apps(&self) -> impl Iterator<Item = &Name> {
        self.entries().keys()
    }

    /// The entries of one app, with their names.
    pub(crate) fn entries_of(&self, app: &Name) -> Vec<(String, Entry)> {
        self.entries().get(app).cloned().unwrap_or_default()
    }

    /// Why the client itself will refuse this file, though Gangway can edit it.
    pub(crate) fn rejected_by_client(&self) -> Option<Problem> {
        let find = |&extra| match extra {
            Extra::Bom => (!self.bom.is_empty()).then_some((0, extra)),
            Extra::Comment | Extra::TrailingComma => Some((Json::find(&self.text, extra)?, extra)),
        };
        let (at, extra) =
            (*self.found.rejected.get_or_init(|| self.client.rejects.iter().find_map(find)))?;
        Some(self.problem_at(at, Cause::RejectedByClient { client: self.client.title, extra }))
    }

    /// Finds another entry that reaches the app as the entry `name` does.
    pub(crate) fn duplicate_of(&self, name: &str) -> Option<Problem> {
        let (app, entry) = self.entry(self.server(name))?;
        let mut others = self.entries().get(&app)?.iter();
        let (name, _) = others.find(|(own, other)| own != name && other.is_twin_of(&entry))?;
        Some(Cause::DuplicateEntry { name: name.clone(), app }.into())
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
        let rest = self.edit(name, vec![(Vec::new(), None)])?;
        // In OpenCode, the removed entry may have hidden one of the same name outside the group.
        // That one is removed too.
        let app = |config: &Self| config.entry(config.server(name)).map(|(app, _)| app);
        match app(&rest).is_some() && app(&rest) == app(self) {
            true => rest.edit(name, vec![(Vec::new(), None)]),
            false => Ok(rest),
        }
    }

    /// The diff from this config to `new`. `names` are the entries that have changed.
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
        // Secrets are checked like arguments. The user gave each as a flag, so it may hold a
        // variable that is meant for the client.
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
            let mut path = self.path(name);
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
        if !is_same(&data, &expected) {
            return Err(refusal());
        }
        Ok(Self { text: text.into_owned(), data, found: Found::default(), ..*self })
    }

    fn read(&self, text: &str) -> Result<Value, Fault> {
        let section = [self.client.section];
        let switches = self.client.switches.iter().filter(|switch| switch.file.is_empty());
        let wanted: Vec<_> = switches.map(|switch| switch.path).chain([&section[..]]).collect();
        self.syntax().read(text, &wanted)
    }

    /// Each app's entries, with their names.
    fn entries(&self) -> &BTreeMap<Name, Vec<(String, Entry)>> {
        self.found.entries.get_or_init(|| {
            let all = self.data[self.client.section].as_object().into_iter().chain(self.group());
            let mut entries = BTreeMap::<_, Vec<_>>::new();
            for (name, server) in all.flatten().collect::<BTreeMap<_, _>>() {
                if let Some((app, entry)) = self.entry(server) {
                    entries.entry(app).or_default().push((name.clone(), entry));
                }
            }
            entries
        })
    }

    fn repeated(&self) -> &BTreeSet<String> {
        self.found.repeated.get_or_init(|| {
            let path = [self.client.section, GROUP];
            let depths = 1..=1 + usize::from(self.group().is_some());
            depths
                .flat_map(|depth| self.syntax().repeated_keys(&self.text, &path[..depth]))
                .collect()
        })
    }

    /// Reads a server as an entry of Gangway's, with the app that it connects to. Returns `None`
    /// for any other server.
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
        self.find(name).unwrap_or(&Value::Null)
    }

    fn find(&self, name: &str) -> Option<&Value> {
        self.path(name).into_iter().try_fold(&self.data, |value, key| value.get(key))
    }

    /// The group of servers in OpenCode 2's form, if the config has one. A single server that is
    /// itself named `servers` is told apart by its `type` or `enabled`.
    fn group(&self) -> Option<&serde_json::Map<String, Value>> {
        let group = &self.data[self.client.section][GROUP];
        let is_server = group["type"].is_string() || group["enabled"].is_boolean();
        group.as_object().filter(|_| self.client.dialect == Dialect::OpenCode && !is_server)
    }

    /// The keys that lead to a server. A new one joins the group if there is one. OpenCode 1 cannot
    /// read a group, so none is ever made.
    fn path<'a>(&self, name: &'a str) -> Vec<&'a str> {
        let section = self.client.section;
        let is_beside = name != GROUP && self.data[section].get(name).is_some();
        match self.group() {
            Some(group) if group.contains_key(name) || !is_beside => vec![section, GROUP, name],
            _ => vec![section, name],
        }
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

/// Whether two values are equal, apart from nulls and empty tables. Those do not count because in
/// TOML a table can vanish with its last key.
fn is_same(a: &Value, b: &Value) -> bool {
    let is_table = |value: &Value| value.is_object() || value.is_null();
    if !is_table(a) || !is_table(b) {
        return a == b;
    }
    let only_in_b = b.as_object().into_iter().flatten().filter(|(key, _)| a.get(key).is_none());
    let mut members = a.as_object().into_iter().flatten().chain(only_in_b);
    members.all(|(key, _)| is_same(&a[key], &b[key]))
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
