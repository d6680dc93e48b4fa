//! Finds traps: settings and quirks that keep a client from using an entry that is sound in itself.
//! `install` warns of them, and `doctor` reports them.

use std::fmt;
use std::path::Path;

use gangway_protocol::Name;
use gangway_protocol::wire::text::without_bom;
use serde_json::Value;

use super::client::{Blocks, Client, Quirk, Switch};
use super::config::Config;
use super::json::Json;
use super::places::Places;
use super::syntax::Syntax;
use super::{file, trust};
use crate::probe::tools::Definitions;

const MAX_TOOL_NAME: usize = 64;

#[derive(Clone)]
pub(crate) struct Trap {
    /// Whether the client may lose the whole entry, wherever it is started.
    pub(crate) is_fatal: bool,
    /// What is wrong, as a clause without a full stop.
    pub(crate) cause: String,
    pub(crate) remedy: String,
}

/// The traps for the entry `name` in the config at `path`.
pub(crate) fn of_entry(config: &Config, path: &Path, name: &str) -> Vec<Trap> {
    let client = config.client();
    let mut traps: Vec<_> =
        client.switches.iter().filter_map(|switch| blocked(switch, config, path, name)).collect();
    if config.is_disabled(name) {
        let remedy = format!("Switch {name} on in {}.", client.title);
        traps.push(Trap { is_fatal: false, cause: "the entry is disabled".into(), remedy });
    }
    if client.quirks.contains(&Quirk::NoUnderscoreInName) && name.contains('_') {
        let cause = format!("the _ in {name:?} can defeat the policy rules of {}", client.title);
        let remedy =
            format!("Uninstall it, and install it with --name {}.", name.replace('_', "-"));
        traps.push(Trap { is_fatal: false, cause, remedy });
    }
    traps
}

/// The trap for every entry of this client.
pub(crate) fn of_client(client: &Client, places: &Places) -> Option<Trap> {
    client.quirks.contains(&Quirk::TrustedFoldersOnly).then(|| trust::trap(client, places))?
}

/// The trap for an app that is in the config at `path` and in the `other` client's too. Of two
/// servers with one name, VS Code starts only one unless it is told to keep both.
pub(crate) fn of_pair(config: &Config, path: &Path, other: &Config, app: &Name) -> Option<Trap> {
    const COLLISIONS: &str = "chat.mcp.collisionBehavior";
    let (client, others) = (config.client(), other.client());
    if !client.quirks.contains(&Quirk::ReadsCopilotsFile) || others.name != "copilot" {
        return None;
    }
    let (own, theirs) = (config.entries_of(app), other.entries_of(app));
    let keeps_both = || {
        read_settings(&path.with_file_name("settings.json"), &[COLLISIONS])
            .is_some_and(|settings| settings[COLLISIONS] == "suffix")
    };
    let (name, _) = theirs.iter().find(|(name, entry)| {
        own.iter().any(|(_, it)| it.is_twin_of(entry))
            && (!own.iter().any(|(it, _)| it.eq_ignore_ascii_case(name)) || keeps_both())
    })?;
    Some(Trap {
        is_fatal: false,
        cause: format!(
            "{} may list the app twice, since it also reads the entry {name:?} of {}",
            client.title, others.title
        ),
        remedy: format!("If it does, run `gangway uninstall {app} --client {}`.", client.name),
    })
}

/// The traps for an app with these tools.
pub(crate) fn of_tools(client: &Client, tools: &Definitions) -> Vec<Trap> {
    let title = client.title;
    let trap = |quirk: &Quirk| match *quirk {
        Quirk::PlainToolNames => {
            let name = tools.names().into_iter().find(|name| !is_plain(name))?;
            let cause = format!("{title} may drop all of the app's tools for the name {name:?}");
            let remedy =
                "The app's author has to use 1 to 64 letters, digits, _ and - in a tool's name.";
            Some(Trap { is_fatal: true, cause, remedy: remedy.into() })
        }
        _ => None,
    };
    client.quirks.iter().filter_map(trap).collect()
}

/// The trap in changing this client's config.
pub(super) fn of_change(client: &Client) -> Option<Trap> {
    client.quirks.contains(&Quirk::DropsOutsideEdits).then(|| Trap {
        is_fatal: false,
        cause: format!("{} may undo a change that is made while it runs", client.title),
        remedy: "If it is running, quit it and run this again before you start it.".into(),
    })
}

fn blocked(switch: &Switch, config: &Config, path: &Path, name: &str) -> Option<Trap> {
    let keys: Vec<_> = switch.path.iter().map(|key| if *key == "@" { name } else { key }).collect();
    let (data, place) = match switch.file {
        "" => (config.data(), "this file".into()),
        other => {
            let other = path.with_file_name(other);
            (&read_settings(&other, &keys)?, other.display().to_string())
        }
    };
    let is_blocking = |value: &&Value| switch.blocks.holds(value, name);
    values_at(data, &keys).into_iter().find(is_blocking)?;
    let is_for_all = !keys.contains(&"*");
    let (title, setting) = (config.client().title, keys.join("."));
    let reach = if is_for_all { "" } else { " in some projects" };
    Some(Trap {
        is_fatal: is_for_all,
        cause: format!("{title} does not start {name}{reach}, because of {setting} in {place}"),
        remedy: "Change that setting.".into(),
    })
}

/// Reads the part of a settings file that `keys` lead to. Returns `None` if the file cannot be
/// read, and callers then assume that it blocks nothing.
pub(super) fn read_settings(path: &Path, keys: &[&str]) -> Option<Value> {
    let content = file::read(path).ok()??;
    Json.read(&String::from_utf8_lossy(without_bom(&content)), &[keys]).ok()
}

fn values_at<'a>(value: &'a Value, keys: &[&str]) -> Vec<&'a Value> {
    let Some((wanted, rest)) = keys.split_first() else { return vec![value] };
    let members = value.as_object().into_iter().flatten();
    let members = members.filter(|(key, _)| *wanted == "*" || key.eq_ignore_ascii_case(wanted));
    members.flat_map(|(_, inner)| values_at(inner, rest)).collect()
}

impl Blocks {
    fn holds(&self, value: &Value, name: &str) -> bool {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        // An item may also match by a pattern or by the command, which is not judged here.
        let names = items.iter().map(|item| item.as_str().or(item["serverName"].as_str()));
        let mut names = names.map(|own| own.filter(|own| !own.contains(['*', '?'])));
        match self {
            Self::IfListed => names.any(|own| own == Some(name)),
            Self::UnlessListed => {
                !items.is_empty() && names.all(|own| own.is_some_and(|own| own != name))
            }
            Self::IfFalse => *value == false,
            Self::IfText(text) => value == text,
        }
    }
}

fn is_plain(tool: &str) -> bool {
    (1..=MAX_TOOL_NAME).contains(&tool.len())
        && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.cause, self.remedy)
    }
}
