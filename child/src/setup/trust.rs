//! Checks Gemini CLI's trusted folders. That client starts no server in a folder that the user has
//! not trusted.

use std::path::{Path, PathBuf};

use gangway_protocol::discovery::resolve;
use serde_json::Value;

use super::client::Client;
use super::places::Places;
use super::traps::{Trap, read_settings};
use crate::reach::client_workspace::ClientWorkspace;

const SETTING: [&str; 3] = ["security", "folderTrust", "enabled"];

/// The trap for the folder that this command runs in. Outside a project, it is a trap only if no
/// folder at all is trusted.
pub(super) fn trap(client: &Client, places: &Places) -> Option<Trap> {
    let (settings, _) = client.locate(places);
    let [group, feature, key] = SETTING;
    if read_settings(&settings, &SETTING).is_some_and(|all| all[group][feature][key] == false) {
        return None;
    }
    let file = places.folder("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let file = file.unwrap_or_else(|| settings.with_file_name("trustedFolders.json"));
    let rules = rules(&read_settings(&file, &[]).unwrap_or_default());
    let here = ClientWorkspace::of_working_folder();
    let which = match here.is_vague {
        true if rules.iter().any(|rule| rule.is_trusted) => return None,
        true => "none is yet".into(),
        false if here.folders.iter().all(|folder| is_trusted(&rules, folder)) => return None,
        false => format!("{here} is not"),
    };
    let title = client.title;
    Some(Trap {
        is_fatal: false,
        cause: format!("{title} starts servers only in folders that are trusted, and {which}"),
        remedy: format!(
            "Start {title} in your project and trust it, when asked or with /permissions."
        ),
    })
}

struct Rule {
    folder: PathBuf,
    is_trusted: bool,
    /// The length of the path as it is written. The longest rule around a folder decides.
    length: usize,
}

fn rules(file: &Value) -> Vec<Rule> {
    let rule = |(path, level): (&String, &Value)| {
        let (folder, is_trusted) = match level.as_str()? {
            "TRUST_FOLDER" => (Path::new(path), true),
            "TRUST_PARENT" => (Path::new(path).parent()?, true),
            _ => (Path::new(path), false),
        };
        Some(Rule { folder: resolve(folder), is_trusted, length: path.len() })
    };
    file.as_object().into_iter().flatten().filter_map(rule).collect()
}

fn is_trusted(rules: &[Rule], folder: &Path) -> bool {
    let around = rules.iter().filter(|rule| folder.starts_with(&rule.folder));
    around.max_by_key(|rule| rule.length).is_some_and(|rule| rule.is_trusted)
}
