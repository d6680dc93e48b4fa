//! A scratch home, and the processes that run in it.

use std::ffi::OsStr;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::wire::call;
use crate::{Build, Process, eventually};

/// A temporary folder that is the user's home and the working folder of each process.
pub struct Scratch {
    folder: Arc<TempDir>,
    build: Build,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    /// Makes an empty scratch folder.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("gangway-test-").tempdir().unwrap();
        Self { folder: Arc::new(folder), build: Build::current() }
    }

    /// The same folder, with the programs of another build.
    pub fn using(&self, build: Build) -> Self {
        Self { folder: self.folder.clone(), build }
    }

    /// The path of a program in the build that this scratch folder uses.
    pub fn binary(&self, name: &str) -> PathBuf {
        self.build.binary(name)
    }

    /// The folder itself.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The Gangway home in it.
    pub fn home(&self) -> PathBuf {
        self.path().join(".gangway")
    }

    /// The copy of the child that `install` makes, and that client entries run.
    pub fn copy(&self) -> PathBuf {
        self.home().join("bin").join(format!("gangway{}", std::env::consts::EXE_SUFFIX))
    }

    /// The discovery record of the default instance of the app `lab`.
    pub fn record(&self) -> PathBuf {
        self.home().join("apps/lab/instances/default.json")
    }

    /// The ledger files, in which each host of `lab` lists the server processes that it has
    /// started.
    pub fn ledgers(&self) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.home().join("apps/lab/servers")).into_iter().flatten();
        let paths = entries.map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|end| end == "json")).collect()
    }

    /// Waits until a ledger lists the process. A host writes the ledger while the server already
    /// takes its first calls, so a reply does not prove that the entry is there.
    #[track_caller]
    pub fn await_ledger_entry(&self, pid: u32) {
        let entry = format!("\"pid\":{pid},");
        let lists_it = |path| std::fs::read_to_string(path).is_ok_and(|text| text.contains(&entry));
        eventually("a ledger lists the process", || self.ledgers().into_iter().any(lists_it));
    }

    /// A command that cannot reach the real home or a real client's config.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let kept = ["PATH", "SystemRoot"].map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(kept.into_iter().flatten()).current_dir(self.path());
        command.env("HOME", self.path()).env("USERPROFILE", self.path());
        command
    }

    /// `gangway` with these arguments.
    pub fn gangway(&self, args: &[&str]) -> Command {
        let mut command = self.command(self.binary("gangway"));
        command.args(args);
        command
    }

    /// Starts an external child for the app `lab`.
    pub fn connect(&self, flags: &[&str]) -> Process {
        Process::start(self.gangway(&["connect", "lab"]).args(flags))
    }

    /// The command that starts a managed child. `spawn` is a grant's spawn description, in JSON.
    pub fn managed_command(&self, spawn: &Value) -> Command {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut command = self.command(self.binary("gangway"));
        command.args(spawn["args"].as_array().unwrap().iter().map(text));
        command.envs(spawn["env"].as_object().unwrap().iter().map(|(k, v)| (k, text(v))));
        command
    }

    /// Starts the managed child of a spawn description.
    pub fn managed(&self, spawn: &Value) -> Process {
        Process::start(&mut self.managed_command(spawn))
    }

    /// Starts the `lab` app, which journals to this folder, and waits until it is ready.
    pub fn lab(&self, flags: &[&str]) -> App {
        App::start(
            self.command(self.binary("lab")).arg("--journal").arg(self.journal_path()).args(flags),
        )
    }

    /// The file in which `lab` notes each message that it receives.
    pub fn journal_path(&self) -> PathBuf {
        self.path().join("journal")
    }

    /// Every message that a `lab` app has received, as `{app, connection, message}`. A new
    /// connection has a null message.
    pub fn journal(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(self.journal_path()).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The journal's entries for calls of this tool.
    pub fn calls(&self, tool: &str) -> Vec<Value> {
        let is_call = |entry: &Value| {
            entry["message"]["method"] == "tools/call" && entry["message"]["params"]["name"] == tool
        };
        self.journal().into_iter().filter(is_call).collect()
    }

    /// How many connections the app with this process id has had.
    pub fn connections(&self, pid: u32) -> usize {
        self.journal()
            .iter()
            .filter(|entry| entry["app"] == pid && entry["message"].is_null())
            .count()
    }
}

/// A guard that quits the app that a child has launched, even if the test fails.
pub struct Launched<'a>(pub &'a Scratch);

impl Drop for Launched<'_> {
    fn drop(&mut self) {
        self.0.connect(&[]).ask(call(1, "quit", json!({})));
        eventually("the app quits", || !self.0.record().exists());
    }
}

/// A process that holds a bridge and prints a `ready` event first.
pub struct App {
    process: Process,
    /// The `ready` event.
    pub ready: Value,
}

impl App {
    /// Starts the app and waits until it is ready.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        let ready = process.recv();
        assert_eq!(ready["event"], "ready");
        Self { process, ready }
    }

    /// How to spawn its managed child.
    pub fn spawn(&self) -> &Value {
        &self.ready["managed"]
    }

    /// Has `lab` close its bridge gracefully, and waits for its exit.
    #[track_caller]
    pub fn quit(&mut self) {
        self.send("quit");
        assert!(self.wait().success());
    }
}

impl Deref for App {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for App {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}
