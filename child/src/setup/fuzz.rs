//! The fuzz target that takes any bytes as a config. Either the config is refused, or an entry can
//! be added and removed with nothing else lost.

use std::path::Path;

use super::clients;
use super::config::{Config, Slot};
use super::entry::Entry;

pub(crate) fn run(input: &[u8]) {
    for client in ["vscode", "opencode", "codex", "vibe"] {
        let client = clients::named(client).expect("the client is in the table");
        if let Ok(config) = Config::parse(client, input) {
            assert_eq!(*config.to_bytes(), *input);
            config.rejected_by_client();
            change(&config);
        }
    }
}

fn change(config: &Config) {
    let app = "app".parse().expect("the name is valid");
    let args = vec!["connect".into(), "app".into()];
    let entry = Entry { command: "/a \"b\"\\/gangway".into(), args, env: Default::default() };
    let old = config.entries_of(&app).into_iter().find(|(name, _)| name == "app");
    let Ok(slot @ (Slot::Absent | Slot::Ours)) = config.slot("app", &app) else { return };
    let Ok(added) = config.with("app", &entry, old.as_ref().map(|(_, old)| old)) else { return };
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
    if let Ok(removed) = saved.without("app") {
        Config::parse(config.client(), &removed.to_bytes()).expect("the removal is unreadable");
    }
}
