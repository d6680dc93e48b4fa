//! How to start a managed child.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gangway_protocol::discovery::Home;
use gangway_protocol::limits::{DEFAULT_MAX_MESSAGE, MAX_SECONDS};
use gangway_protocol::link::Token;
use serde::Serialize;

#[cfg(unix)]
pub(crate) use self::unix::hide_console;
#[cfg(windows)]
pub(crate) use self::windows::hide_console;

/// The command, arguments and environment by which the app's own agent connects, in the form that
/// MCP clients take for a stdio server. `env` holds the grant's secret token. The token is hidden
/// when the value is printed, but not when the value is turned into JSON.
#[derive(Clone, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Spawn {
    /// The `gangway` binary.
    pub command: String,
    /// The arguments for the binary.
    pub args: Vec<String>,
    /// The variables to add to the binary's environment.
    pub env: BTreeMap<String, String>,
}

impl Spawn {
    /// Builds a `Command` that starts the child, for an app that runs its own MCP client.
    pub fn to_command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.command);
        command.args(&self.args).envs(&self.env);
        hide_console(&mut command);
        command
    }
}

impl fmt::Debug for Spawn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawn")
            .field("command", &self.command)
            .field("args", &self.args)
            .field("env", &self.env.keys())
            .finish()
    }
}

/// What the [`Spawn`] of each of a bridge's managed children has in common.
pub(super) struct SpawnTemplate(Spawn);

impl SpawnTemplate {
    pub(super) fn new(child_binary: &Path, port: u16, title: &str, max_message: usize) -> Self {
        let mut args = vec!["managed".to_owned()];
        if max_message != DEFAULT_MAX_MESSAGE {
            args.extend(["--max-message".to_owned(), max_message.to_string()]);
        }
        let env = BTreeMap::from([
            ("GANGWAY_PORT".to_owned(), port.to_string()),
            ("GANGWAY_TITLE".to_owned(), title.to_owned()),
        ]);
        Self(Spawn { command: child_binary.to_string_lossy().into_owned(), args, env })
    }

    pub(super) fn for_grant(&self, token: &Token, detach_after: Option<Duration>) -> Spawn {
        let mut spawn = self.0.clone();
        if let Some(detach_after) = detach_after {
            let seconds = detach_after.as_secs_f64().min(MAX_SECONDS);
            spawn.args.extend(["--detach-after".to_owned(), seconds.to_string()]);
        }
        spawn.env.insert("GANGWAY_TOKEN".to_owned(), token.expose().to_owned());
        spawn
    }
}

/// Looks for `gangway` beside this program, then on `PATH`, then in the Gangway home.
pub(crate) fn find_child_binary(home: &Home) -> PathBuf {
    let name = PathBuf::from(format!("gangway{}", std::env::consts::EXE_SUFFIX));
    let beside = std::env::current_exe().ok().map(|exe| exe.with_file_name(&name));
    let queries = beside.into_iter().chain([name.clone(), home.child_binary()]);
    // The child starts in another working folder, where a relative path would not hold.
    let found = queries.flat_map(which::which_all_global).flatten().find(|path| path.is_absolute());
    found.unwrap_or(name)
}
