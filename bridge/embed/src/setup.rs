//! Sets up MCP clients for an app's settings screen, by running the `gangway` binary.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use gangway_bridge::internal::child_command;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, ErrorCode};
use crate::options::Path;
use crate::reading::Spelling;
use crate::to_json;

/// How long one run of the binary may take. It is this long because `install` waits up to two
/// minutes for each answer of a server that is slow to start.
const TIMEOUT: Duration = Duration::from_secs(600);
const POLL_PAUSE: Duration = Duration::from_millis(5);
const USAGE_ERROR: i32 = 2;

/// What to do about MCP clients' configs.
#[derive(Clone, Copy, PartialEq)]
pub enum SetupCommand {
    /// Adds the app. The result is a `SetupResult`.
    Install,
    /// Removes the app. The result is a `SetupResult`.
    Uninstall,
    /// Changes nothing. The result is an array of `ClientState`.
    ClientStates,
}

/// The options of `install` and `uninstall`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "AllSetupOptions")]
pub(crate) struct SetupOptions {
    /// The clients to set up, by names such as `cursor`. The default is every client that is found.
    /// An empty list is an error.
    clients: Option<Vec<String>>,
    /// A config file to use in place of the client's own.
    config: Option<Path>,
    /// The Gangway home. Give it if the bridge has the option `home`.
    home: Option<Path>,
    /// The name of the app's entry in each config. The default is the app's name, and `uninstall`
    /// by default removes every entry of the app.
    name: Option<String>,
    /// Flags for the entry's `gangway connect` command, such as
    /// `["--launch", "--detach-after", "30"]`.
    flags: Option<Vec<String>>,
    /// For an app on another machine than the client, the command that runs `gangway` there, such
    /// as `ssh -T desk .gangway/bin/gangway`.
    via: Option<String>,
    /// Changes nothing, and shows in each client's `diff` what would change.
    #[serde(default)]
    dry_run: bool,
    /// Adds an Agent Skill too, by which an agent uses the app from its shell.
    #[serde(default)]
    skill: bool,
    /// Updates only what is already installed: the copy of `gangway`, the saved tools, and the
    /// entries and skills that exist. It adds no entry and no skill.
    #[serde(default)]
    refresh: bool,
    /// Removes the app's files from the Gangway home too. Close the bridge first.
    #[serde(default)]
    purge: bool,
    /// The `gangway` binary to run. The default is the packaged one.
    child_binary: Option<Path>,
    /// The whole environment of the `gangway` binary, from which it finds the clients' configs. The
    /// default is the app's environment.
    env: Option<BTreeMap<String, String>>,
}

/// What `install` or `uninstall` has done.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct SetupResult {
    /// True if no client and no skill has an `error`. One client's failure does not stop the
    /// others.
    ok: bool,
    /// The `command`, `args` and `env` of the app's entry, to paste into any other client's config.
    #[schemars(with = "gangway_bridge::Spawn")]
    entry: Value,
    clients: Vec<ClientChange>,
    /// Whether the app's tools are saved, so that clients can list them while it is closed.
    catalog: bool,
    /// Why the app's tools could not be listed through the command of `via`.
    warning: Option<String>,
    /// The paths that `purge` removed.
    purged: Vec<String>,
    /// The app's skills that were added, updated, removed or left alone.
    #[serde(default)]
    #[schemars(required)]
    skills: Vec<SkillChange>,
}

/// What happened to the app's skill in one folder. Several clients may read that folder.
#[derive(Deserialize, Serialize, JsonSchema)]
struct SkillChange {
    /// The path of `SKILL.md`.
    path: String,
    /// The selected clients that read skills from this folder.
    clients: Vec<String>,
    /// The skill's state before the change. `foreign` means that another skill has this name, and
    /// `broken` that the file cannot be read.
    #[schemars(extend("enum" = ["absent", "installed", "outdated", "foreign", "broken"]))]
    state: String,
    #[schemars(extend("enum" = ["none", "add", "update", "remove"]))]
    action: String,
    /// Why the skill could not be changed, with the file, the cause and the remedy.
    error: Option<String>,
    /// Why the skill was left as it is, such as that the user has edited it.
    warning: Option<String>,
    /// Text for the user: for each client whose sandbox blocks the skill's commands, the rule that
    /// would allow them.
    rules: Vec<String>,
}

/// The state of the app's entry in one client's config.
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct ClientState {
    /// The client's name, as the option `clients` takes it.
    client: String,
    title: String,
    /// Whether the client was found on this computer.
    detected: bool,
    /// The path of the config file. There is none if the state is `unknown`.
    config: Option<String>,
    /// The state of the app's entry. `outdated` means that it has another path, home or flag than
    /// was asked for, or a missing or older copy of `gangway`, which `install` mends. `foreign`
    /// means that an entry of this name runs something else. `broken` means that the file cannot be
    /// read or parsed. `unknown` means that Gangway does not edit this client's config, or a file
    /// of this format.
    #[schemars(extend("enum" = ["absent", "installed", "outdated", "foreign", "broken", "unknown"]))]
    state: String,
    /// What went wrong, with the file, the place in it, the cause and the remedy.
    error: Option<String>,
    /// What may keep the client from using the entry, one matter a line.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
    /// The text to paste, for a client whose file is YAML.
    #[serde(skip_serializing_if = "Option::is_none")]
    snippet: Option<String>,
}

/// What happened to one client's config. `state` is the state before the change.
#[derive(Deserialize, Serialize, JsonSchema)]
struct ClientChange {
    #[serde(flatten)]
    before: ClientState,
    #[schemars(extend("enum" = ["none", "add", "update", "remove"]))]
    action: String,
    /// The path of the backup of the config's old content.
    backup: Option<String>,
    /// In a dry run, the change as a unified diff.
    diff: Option<String>,
}

/// One run of the binary. Dropping it ends the binary, if that still runs.
///
/// It is polled and not waited for, because the binary reads the app's tools as a client, and the
/// app's own thread may have to decide on that client meanwhile. The binary's output goes to files,
/// so no thread has to read it.
pub struct Setup {
    command: SetupCommand,
    /// The start of each error message, such as "cannot install notes".
    cannot: String,
    process: Child,
    output: [File; 2],
    deadline: Instant,
}

impl Setup {
    /// Checks the JSON options, and starts the binary.
    pub fn start(command: SetupCommand, app: &str, options: &str) -> Result<Self, Error> {
        let (spelling, options) = Spelling::split_off(options)?;
        let options: SetupOptions = spelling.convert(options, "options")?;
        let verb = if command == SetupCommand::Uninstall { "uninstall" } else { "install" };
        let (cannot, home) =
            (format!("cannot {verb} {app}"), options.home.clone().map(PathBuf::from));
        let mut binary =
            child_command(options.child_binary.clone().map(PathBuf::from), home.clone())?;
        if let Some(env) = &options.env {
            binary.env_clear().envs(env);
        }
        binary.envs(home.map(|home| ("GANGWAY_HOME", home)));
        binary.args([verb, "--json"]).args(options.into_flags(command)?).args(["--", app]);
        let mut spawn = || -> io::Result<_> {
            let output = [temporary_file()?, temporary_file()?];
            binary
                .stdin(Stdio::null())
                .stdout(output[0].try_clone()?)
                .stderr(output[1].try_clone()?);
            Ok((binary.spawn()?, output))
        };
        let (process, output) = spawn().map_err(|cause| failed(&cannot, cause))?;
        Ok(Self { command, cannot, process, output, deadline: Instant::now() + TIMEOUT })
    }

    /// The result in JSON, or `None` if the binary still runs after waiting for `limit`.
    pub fn result(&mut self, limit: Duration) -> Result<Option<String>, Error> {
        let began = Instant::now();
        loop {
            // An error here means that the binary has ended, and that the app has collected the
            // exit status itself or ignores its children's exit statuses.
            match self.process.try_wait().transpose() {
                Some(status) => return self.read(status.ok().and_then(|it| it.code())).map(Some),
                None if Instant::now() >= self.deadline => {
                    return Err(failed(&self.cannot, "it did not end within ten minutes"));
                }
                None if began.elapsed() >= limit => return Ok(None),
                None => std::thread::sleep(POLL_PAUSE),
            }
        }
    }

    fn read(&mut self, exit_code: Option<i32>) -> Result<String, Error> {
        let [stdout, stderr] = self
            .output
            .each_mut()
            .map(|file| file.rewind().and_then(|()| io::read_to_string(file)).unwrap_or_default());
        let report: Value = serde_json::from_str(&stdout).unwrap_or_default();
        match SetupResult::deserialize(&report) {
            Ok(result) if self.command == SetupCommand::ClientStates => {
                Ok(to_json(&result.clients.iter().map(|it| &it.before).collect::<Vec<_>>()))
            }
            Ok(result) => Ok(to_json(&result)),
            Err(_) => {
                let usage = stderr.lines().next().map(|line| line.trim_start_matches("error: "));
                let why = report["error"].as_str().or(usage).unwrap_or("it gave no result");
                let error = failed(&self.cannot, why);
                Err(if exit_code == Some(USAGE_ERROR) {
                    Error::invalid(error.message)
                } else {
                    error
                })
            }
        }
    }
}

impl Drop for Setup {
    fn drop(&mut self) {
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}

impl SetupOptions {
    fn into_flags(self, command: SetupCommand) -> Result<Vec<String>, Error> {
        // Without any `--client`, the binary would set up every client. That is the opposite of
        // what a user means who has chosen none on a settings screen.
        if self.clients.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("options.clients is empty; name a client"));
        }
        let config = self.config.map(|path| PathBuf::from(path).to_string_lossy().into_owned());
        let clients = self.clients.into_iter().flatten().map(|client| ("client", Some(client)));
        let values = clients.chain([("config", config), ("name", self.name), ("via", self.via)]);
        let values = values.filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        let is_dry = self.dry_run || command == SetupCommand::ClientStates;
        let switches = [
            ("--dry-run", is_dry),
            ("--skill", self.skill),
            ("--refresh", self.refresh),
            ("--purge", self.purge),
        ];
        let switches = switches.into_iter().filter(|(_, is_set)| *is_set).map(|(it, _)| it.into());
        Ok(values.chain(switches).chain(self.flags.into_iter().flatten()).collect())
    }
}

fn temporary_file() -> io::Result<File> {
    tempfile::tempfile().map_err(|cause| {
        let folder = std::env::temp_dir();
        io::Error::other(format!("the temporary folder {} is of no use: {cause}", folder.display()))
    })
}

fn failed(cannot: &str, why: impl std::fmt::Display) -> Error {
    Error { code: ErrorCode::SetupFailed, message: format!("{cannot}: {why}") }
}
