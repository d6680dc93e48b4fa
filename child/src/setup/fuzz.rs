//! The fuzz target that takes any bytes as a config. Either the config is refused, or an entry can
//! be added and removed with nothing else lost.

use std::path::Path;

use super::config::{Config, Slot};
use super::entry::Entry;
use super::{clients, toml};

pub(crate) fn run(input: &[u8]) {
    toml::fuzz::check_reading(&String::from_utf8_lossy(input));
    for (client, is_toml) in
        [("vscode", false), ("opencode", false), ("codex", true), ("vibe", true)]
    {
        let client = clients::named(client).expect("the client is in the table");
        if let Ok(config) = Config::parse(client, input) {
            assert_eq!(*config.to_bytes(), *input);
            config.rejected_by_client();
            for changed in change(&config).into_iter().flatten().filter(|_| is_toml) {
                toml::fuzz::check_edit(input, &changed.to_bytes(), client.section);
            }
        }
    }
}

/// Returns the config with the entry added, and with the entry removed again.
fn change(config: &Config) -> Option<[Config; 2]> {
    let app = "app".parse().expect("the name is valid");
    let args = vec!["connect".into(), "app".into()];
    let entry = Entry { command: "/a \"b\"\\/gangway".into(), args, env: Default::default() };
    let old = config.entries_of(&app).into_iter().find(|(name, _)| name == "app");
    let Ok(slot @ (Slot::Absent | Slot::Ours)) = config.slot("app", &app) else { return None };
    let added = config.with("app", &entry, old.as_ref().map(|(_, old)| old)).ok()?;
    config.diff(&added, &["app".into()], Path::new("config"));
    let saved =
        Config::parse(config.client(), &added.to_bytes()).expect("the change is unreadable");
    assert!(matches!(saved.slot("app", &app), Ok(Slot::Ours)));
    if matches!(slot, Slot::Absent) {
        let (before, after) = (config.to_bytes(), added.to_bytes());
        let mut kept = after.iter();
        let mut own = before.iter().filter(|byte| !byte.is_ascii_whitespace());
        let shown = after.escape_ascii();
        assert!(own.all(|byte| kept.any(|it| it == byte)), "text was lost: {shown}");
    }
    let removed = saved.without("app").unwrap_or(saved);
    Config::parse(config.client(), &removed.to_bytes()).expect("the removal is unreadable");
    Some([added, removed])
}
