//! The clients that keep their servers in YAML. Gangway does not edit YAML, and prints the text for
//! the user to paste.

use std::path::PathBuf;

use super::entry::Entry;
use super::places::{Os, Places};
use super::syntax::{quote, quote_all};

pub(crate) struct YamlClient {
    /// The value of `--client`.
    pub(crate) name: &'static str,
    pub(super) title: &'static str,
    folder: fn(&Places) -> PathBuf,
    /// The names of three keys: the one that holds the servers, the one for an entry's program, and
    /// the one for its variables.
    keys: [&'static str; 3],
    /// The further lines of an entry with this quoted name.
    extra: fn(&str) -> String,
}

pub(crate) static YAML_CLIENTS: [YamlClient; 2] = [
    YamlClient {
        name: "goose",
        title: "Goose",
        folder: |at| match at.os {
            Os::Windows => at.app_data().join("Block").join("goose").join("config"),
            _ => at.xdg_config().join("goose"),
        },
        keys: ["extensions", "cmd", "envs"],
        extra: |name| format!("    name: {name}\n    type: stdio\n    enabled: true\n"),
    },
    YamlClient {
        name: "hermes",
        title: "Hermes",
        folder: |at| at.folder("HERMES_HOME").unwrap_or(at.home.join(".hermes")),
        keys: ["mcp_servers", "command", "env"],
        extra: |_| String::new(),
    },
];

impl YamlClient {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        YAML_CLIENTS.iter().find(|client| client.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn is_detected(&self, places: &Places) -> bool {
        (self.folder)(places).exists()
    }

    /// The entry as YAML, under a comment that names the file. Strings and lists are written as
    /// JSON, which YAML accepts.
    pub(super) fn snippet(&self, places: &Places, name: &str, entry: &Entry) -> String {
        let ([section, command, env], name) = (self.keys, quote(name));
        let file = (self.folder)(places).join("config.yaml").display().to_string();
        let mut text = format!("# {}\n", file.replace(char::is_control, " "));
        text += &format!("{section}:\n  {name}:\n{}", (self.extra)(&name));
        text += &format!("    {command}: {}\n", quote(&entry.command));
        text += &format!("    args: {}\n", quote_all(&entry.args));
        if !entry.env.is_empty() {
            text += &format!("    {env}:\n");
        }
        for (variable, value) in &entry.env {
            text += &format!("      {variable}: {}\n", quote(value));
        }
        text
    }
}
