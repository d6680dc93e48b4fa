//! The rules that let a skill's commands out of a client's sandbox, which has no way to the app's
//! port. Only the user may widen a sandbox, so Gangway prints a rule and never writes it.

use gangway_protocol::Name;
use serde_json::json;

use super::readers;
use crate::setup::places::Places;
use crate::setup::{clients, traps, via};

const CAUTION: &str = "Those commands can then also read and write your files, by KEY=@FILE and \
                       --output, and reach other local servers, by --url.";

/// What to tell the user of this client, if its sandbox blocks the commands.
pub(super) fn advice(client: &str, at: &Places, program: &str, app: &Name) -> Option<String> {
    let known = clients::named(client)?;
    let (file, rule) = match client {
        "codex" => {
            let pattern = format!(r#"[{}, ["tools", "call"], "{app}"]"#, json!(program));
            let file = known.locate(at).0.with_file_name("rules").join("default.rules");
            (file, format!(r#"prefix_rule(pattern = {pattern}, decision = "allow")"#))
        }
        "claude-code" => {
            let file = readers::claude_code(at).join("settings.json");
            let settings = traps::read_settings(&file, &["sandbox", "enabled"])?;
            settings["sandbox"]["enabled"].as_bool().filter(|is_on| *is_on)?;
            let program = via::quote(program);
            let commands = ["tools", "call"].map(|verb| format!("{program} {verb} {app} *"));
            (file, json!({"sandbox": {"excludedCommands": commands}}).to_string())
        }
        _ => return None,
    };
    Some(format!(
        "The sandbox of {} keeps the skill's commands from reaching {app}; the MCP tools work \
         anyway. To let the commands out, add this to {}. {CAUTION}\n\n{rule}",
        known.title,
        file.display()
    ))
}
