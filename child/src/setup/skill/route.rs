//! Turns a client's entry into the flags by which a skill's commands reach the same app, and back.

use clap::{Args, Command};

use super::text::Origin;
use crate::connect_args::{COMMAND, ConnectArgs};
use crate::probe::route::RouteArgs;
use crate::setup::entry::{Entry, HOME};
use crate::setup::expansion::starts_with_variable;
use crate::url_secrets::conceal;

/// Why no command in a skill can do what an entry does.
#[derive(Debug, thiserror::Error)]
pub(super) enum RouteError {
    #[error(
        "the entry runs gangway on the app's side, where a command would save its files out of \
         the agent's reach. Use the MCP entry alone"
    )]
    Via,
    #[error(
        "the entry has a --header or a URL's query, which may be a secret, and a model reads all \
         of a skill. Uninstall the app, and install it with --bearer-env, --header-env or --query-env"
    )]
    Secret,
}

/// The flags of an entry that `tools` and `call` have too.
pub(super) fn flags(entry: &Entry) -> Result<Vec<String>, RouteError> {
    let words = entry.revealed_words();
    if entry.via().is_some() {
        return Err(RouteError::Via);
    } else if !conceal(&words).1.is_empty() {
        return Err(RouteError::Secret);
    }
    let shared = RouteArgs::augment_args(Command::new(COMMAND));
    let is_shared = |name| shared.get_arguments().any(|arg| arg.get_long() == Some(name));
    // A `--workspace` with a variable such as `${workspaceFolder}` is left out. A shell cannot
    // expand that variable, and runs in that folder anyway.
    let is_for_client = |name, group: &[String]| {
        name == "workspace" && group.iter().flat_map(|it| it.split('=')).any(starts_with_variable)
    };
    let groups = ConnectArgs::grouped(&words);
    let kept = groups.filter(|(name, group)| {
        name.is_some_and(|name| is_shared(name) && !is_for_client(name, group))
    });
    Ok(kept.flat_map(|(_, group)| group.to_vec()).collect())
}

/// The entry that a skill was made from, as far as the skill tells.
pub(super) fn entry(origin: &Origin, program: &str) -> Entry {
    let args = [vec![COMMAND.into(), origin.app.to_string()], origin.flags.clone()].concat();
    let env = origin.home.iter().map(|home| (HOME.into(), home.clone())).collect();
    Entry { command: program.into(), args, env }
}
