//! Which client's form a file has, when `--config` comes without `--client`.

use std::path::Path;

use gangway_protocol::discovery::resolve;

use super::client::Client;
use super::clients::{self, CLIENTS, OTHER};
use super::config::Config;
use super::places::Places;
use super::selection::is_toml;

/// Files that look like the place for a server, and the files in which their clients want it.
const DECOYS: [(&str, &str); 7] = [
    (".vscode/settings.json", ".vscode/mcp.json"),
    ("User/settings.json", "mcp.json in the same folder"),
    (".code-workspace", ".vscode/mcp.json"),
    ("devcontainer.json", ".vscode/mcp.json"),
    (".claude/settings.json", ".mcp.json in the project"),
    (".claude/settings.local.json", ".mcp.json in the project"),
    (".cursor/cli.json", ".cursor/mcp.json"),
];

/// The file names that imply the key `mcpServers`, unless the table of clients has a client for the
/// path.
const USUAL_NAMES: [&str; 3] = ["mcp.json", ".mcp.json", "mcp_config.json"];

pub(super) enum Form {
    Known(&'static Client),
    /// Nothing shows the form, and this is the most common one.
    Assumed(&'static Client),
}

/// Why the most common form would be wrong.
#[derive(Debug, thiserror::Error)]
pub(super) enum FormError {
    #[error("its client does not take servers from this file. Use {0}.")]
    Decoy(&'static str),
    #[error(
        "it has the key {0:?}, which does not show the form that its client reads. Name the client \
         with --client, or use --client other for \"mcpServers\"."
    )]
    Unclear(String),
}

/// Finds a file's form by its path, or else by its top-level keys.
pub(super) fn of(path: &Path, places: &Places) -> Result<Form, FormError> {
    let resolved = resolve(path);
    let owns =
        |client: &&Client| client.all_files(places).iter().any(|own| resolve(own) == resolved);
    let endings =
        CLIENTS.iter().flat_map(|client| client.endings.iter().map(move |end| (client, end)));
    let by_ending = endings.filter(|(_, end)| path.ends_with(end)).max_by_key(|(_, end)| end.len());
    if let Some(client) = CLIENTS.iter().find(owns).or(by_ending.map(|(client, _)| client)) {
        return Ok(Form::Known(client));
    }
    let text = path.to_string_lossy().replace('\\', "/");
    if let Some((_, better)) = DECOYS.iter().find(|(ending, _)| text.ends_with(ending)) {
        return Err(FormError::Decoy(better));
    }
    if is_toml(path) { Ok(of_toml(path)) } else { of_json(path) }
}

/// Tells Codex's TOML from Vibe's. Both keep their servers under the same key, but each form fails
/// to load the other's value.
fn of_toml(path: &Path) -> Form {
    let [codex, vibe] = ["codex", "vibe"].map(row);
    let has_servers = |client: &&'static Client| {
        Config::load(client, path).is_ok_and(|config| config.keys().any(|key| key == codex.section))
    };
    [codex, vibe].into_iter().find(has_servers).map_or(Form::Assumed(codex), Form::Known)
}

fn of_json(path: &Path) -> Result<Form, FormError> {
    // If the file cannot be loaded, the attempt to change it will say what is wrong.
    let Ok(config) = Config::load(&OTHER, path) else { return Ok(Form::Assumed(&OTHER)) };
    let schema = config.data()["$schema"].as_str().unwrap_or_default();
    let by_schema = ["kilo", "crush", "opencode"].into_iter().find(|name| schema.contains(name));
    let has = |section: &str| config.keys().any(|key| key == section);
    let by_key =
        [&OTHER, row("vscode"), row("zed"), row("amp")].into_iter().find(|it| has(it.section));
    if by_schema.is_none() && by_key.is_some_and(|it| it.name == "vscode") && !has_mcp_servers(path)
    {
        return Err(FormError::Unclear(row("vscode").section.into()));
    }
    if let Some(client) = by_schema.map(row).or(by_key) {
        return Ok(Form::Known(client));
    }
    if let Some(key) = config.keys().find(|key| key.to_lowercase().contains("mcp")) {
        return Err(FormError::Unclear(key.into()));
    }
    let is_usual = USUAL_NAMES.iter().any(|name| path.ends_with(name));
    Ok(if is_usual { Form::Known(&OTHER) } else { Form::Assumed(&OTHER) })
}

/// Whether the key `servers` is empty or holds MCP servers. It is VS Code's key, but many files
/// that have nothing to do with MCP have it too.
fn has_mcp_servers(path: &Path) -> bool {
    let client = row("vscode");
    let Ok(config) = Config::load(client, path) else { return false };
    let mut servers = config.data()[client.section].as_object().into_iter().flatten().peekable();
    servers.peek().is_none()
        || servers.any(|(_, it)| it["command"].is_string() || it["url"].is_string())
}

fn row(name: &str) -> &'static Client {
    clients::named(name).unwrap_or(&OTHER)
}
