//! Checks the entries in client configs. Each is started the way that its client would start it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;

use gangway_protocol::Name;
use gangway_protocol::discovery::{Home, files};

use super::fitting;
use super::report::{Report, Status};
use crate::connect_args::ConnectArgs;
use crate::probe::tools::Definitions;
use crate::probe::{Reach, Refusal, Session, url};
use crate::reach::instance::Instance;
use crate::setup::client::{Client, StartFolder};
use crate::setup::clients;
use crate::setup::config::{Config, Slot};
use crate::setup::copy::{self, Age};
use crate::setup::entry::Entry;
use crate::setup::expansion::Expansion;
use crate::setup::flags::{self, Flags};
use crate::setup::places::Places;
use crate::setup::traps::{self, Trap};
use crate::setup::wish::Wish;

/// The variables that every client passes on to a server. An entry without `--via` must not need
/// any others.
const INHERITED: [&str; 4] = ["HOME", "PATH", "SystemRoot", "USERPROFILE"];

/// How much of a broken config is searched for a sign of Gangway.
const MAX_SEARCHED: u64 = 128 * 1024 * 1024;

/// The clients' own configs that can be read.
pub(super) struct Configs(Vec<ConfigFile>);

struct ConfigFile {
    path: PathBuf,
    config: Config,
    /// A trap of the client's that affects every entry in this config.
    trap: Option<Trap>,
}

/// The app whose entries are checked.
pub(super) struct Subject<'a> {
    pub(super) home: &'a Home,
    pub(super) app: &'a Name,
    /// A local instance that serves MCP. If there is one, each local entry has to reach the app.
    pub(super) working: Option<&'a Instance>,
    /// Whether it is a failure if the app is closed.
    pub(super) must_run: bool,
    /// The app that the user may have meant, if this one has never run.
    pub(super) meant: Option<&'a Name>,
}

impl Subject<'_> {
    /// This remedy, unless the app's name is in doubt. The remedy would then repeat the mistake.
    fn unless_misspelt(&self, remedy: String) -> String {
        self.meant.map_or(remedy, |meant| format!("First check whether you meant the app {meant}."))
    }
}

impl Configs {
    /// Reads each client's config, and reports those that cannot be read.
    pub(super) fn read(report: &mut Report<'_>, places: &Places) -> Self {
        let mut configs = Vec::new();
        for (client, path) in clients::own_files(places) {
            match Config::load(client, &path) {
                Ok(config) => configs.push(ConfigFile {
                    path,
                    config,
                    trap: traps::of_client(client, places),
                }),
                Err(problem) => {
                    // A broken file is a failure only if Gangway may have an entry in it.
                    let is_ours = files::open_regular(&path).is_ok_and(mentions_gangway);
                    let status = if is_ours { Status::Fail } else { Status::Warn };
                    report
                        .for_client(client.name)
                        .config_problem(status, "config", &path, &problem);
                }
            }
        }
        Self(configs)
    }

    /// The apps that have an entry in some config.
    pub(super) fn apps(&self) -> impl Iterator<Item = Name> {
        self.0.iter().flat_map(|found| found.config.apps()).cloned()
    }

    /// Whether the app has entries, and each of them reaches it by `--via` or `--url` and not
    /// through a local record.
    pub(super) fn are_all_elsewhere(&self, app: &Name) -> bool {
        let entries: Vec<_> =
            self.0.iter().flat_map(|found| found.config.entries_of(app)).collect();
        !entries.is_empty() && entries.iter().all(|(_, entry)| is_elsewhere(entry))
    }

    pub(super) fn check(&self, report: &mut Report<'_>, subject: &Subject<'_>) {
        let (app, mut has_entry) = (subject.app, false);
        for found @ ConfigFile { path, config, .. } in &self.0 {
            let report = &mut report.for_client(config.client().name);
            let entries = config.entries_of(app);
            match config.slot(app.as_str(), app) {
                Ok(Slot::Foreign(problem)) if entries.is_empty() => {
                    let status = if problem.is_typo() { Status::Fail } else { Status::Warn };
                    report.config_problem(status, "entry", path, &problem);
                    has_entry = true;
                }
                Err(problem) => {
                    report.config_problem(Status::Fail, "entry", path, &problem);
                    has_entry = true;
                    continue;
                }
                Ok(_) => has_entry |= !entries.is_empty(),
            }
            let mut names =
                [app.as_str()].into_iter().chain(entries.iter().map(|(name, _)| &**name));
            if let Some(problem) = names.find_map(|name| config.duplicate_of(name)) {
                report.config_problem(Status::Warn, "entry", path, &problem);
            }
            for other in &self.0 {
                if let Some(trap) = traps::of_pair(config, path, &other.config, app) {
                    let detail = format!("{}: {}", path.display(), trap.cause);
                    report.problem(Status::Warn, "entry", detail, trap.remedy);
                }
            }
            for (name, entry) in &entries {
                check_entry(report, subject, found, name, entry);
                if let Some(words) = fitting::describe(config.client().name, entry) {
                    report.ok("fitting", words);
                }
            }
        }
        if !has_entry {
            let remedy = subject.unless_misspelt(format!("Run `gangway install {app}`."));
            report.problem(Status::Warn, "entry", "no known client has an entry for it", remedy);
        }
    }
}

fn has_url(entry: &Entry) -> bool {
    ConnectArgs::has_url(entry.connect_words())
}

/// Whether the entry has `--via` or `--url`. No local record then shows whether its app runs, and
/// only starting the entry can.
fn is_elsewhere(entry: &Entry) -> bool {
    entry.via().is_some() || has_url(entry)
}

fn mentions_gangway(file: File) -> bool {
    let mut lines = BufReader::new(std::io::Read::take(file, MAX_SEARCHED)).split(b'\n');
    lines.any(|line| line.is_ok_and(|line| String::from_utf8_lossy(&line).contains("gangway")))
}

fn check_entry(
    report: &mut Report<'_>,
    subject: &Subject<'_>,
    found: &ConfigFile,
    name: &str,
    entry: &Entry,
) {
    let (app, client) = (subject.app, found.config.client());
    let place = match name == app.as_str() {
        true => found.path.display().to_string(),
        false => format!("{}, entry {name}", found.path.display()),
    };
    if let Some(problem) = found.config.rejected_by_client() {
        return report.config_problem(Status::Fail, "config", &found.path, &problem);
    }
    if entry.command.contains("${") {
        let detail = format!("{place}: not started, since its command holds a variable");
        return report.problem(Status::Warn, "entry", detail, "Check it in the client.");
    }
    let mut traps = traps::of_entry(&found.config, &found.path, name);
    let is_live = subject.working.is_some() || is_elsewhere(entry);
    match start(entry, client, subject.working) {
        Err(error) if Refusal::is_of_client(&error) => {
            report.ok("entry", format_args!("{place}: it starts, and reaches the app"));
        }
        Err(error) => {
            let detail = format!("{place} runs {}, and {error:#}", entry.command);
            report.problem(Status::Fail, "entry", detail, repair(subject, client, name, entry));
        }
        Ok(Start::Unconnected(why)) => {
            let (status, remedy) = judge_unconnected(subject, client, name, entry);
            let detail = format!("{place}: it starts, but does not reach the app. {why}");
            report.problem(status, "entry", detail, remedy);
        }
        Ok(Start::Listed(tools)) if tools.is_empty() && !is_live => {
            let detail = format!("{place}: it starts, but knows no tools while the app is closed");
            let remedy = format!("Start the app, then run `gangway install {app} --refresh`.");
            report.problem(Status::Warn, "entry", detail, subject.unless_misspelt(remedy));
        }
        Ok(Start::Listed(tools)) => {
            traps.extend(traps::of_tools(client, &tools));
            if traps.is_empty() {
                let (source, count) =
                    (if is_live { "the app" } else { "the catalog" }, tools.len());
                report
                    .ok("entry", format_args!("{place}: it starts; tools from {source}: {count}"));
            }
        }
    }
    for Trap { is_fatal, cause, remedy } in traps.into_iter().chain(found.trap.clone()) {
        let status = if is_fatal { Status::Fail } else { Status::Warn };
        report.problem(status, "entry", format_args!("{place}: {cause}"), remedy);
    }
}

fn judge_unconnected(
    subject: &Subject<'_>,
    client: &Client,
    name: &str,
    entry: &Entry,
) -> (Status, String) {
    let status = if subject.must_run { Status::Fail } else { Status::Warn };
    if has_url(entry) {
        let remedy =
            "If the app runs, correct the entry's --url and its token with `gangway install`.";
        let args = flags::parse(&entry.revealed_words()).ok().filter(|_| entry.via().is_none());
        return (status, args.and_then(|args| url::find_path(&args)).unwrap_or(remedy.into()));
    } else if entry.via().is_some() {
        return (
            status,
            format!("Start the app, or run `gangway doctor {}` on its side.", subject.app),
        );
    }
    // An entry that names no instance can still be told which one is meant.
    let is_fixed = ConnectArgs::fixes_instance(entry.connect_words());
    if updated(subject, entry).is_some_and(|own| own.has_home_of(entry)) && !is_fixed {
        if client.starts_in == StartFolder::Anywhere {
            let remedy =
                "Close the app's other windows, or add --workspace or --instance to the entry.";
            return (Status::Fail, remedy.into());
        }
        let remedy = "Unless the client offers roots, add --workspace or --instance to the entry.";
        return (Status::Warn, remedy.into());
    }
    (Status::Fail, repair(subject, client, name, entry))
}

/// How to mend an entry that fails.
fn repair(subject: &Subject<'_>, client: &Client, name: &str, entry: &Entry) -> String {
    let Subject { home, app, .. } = *subject;
    let named = if name == app.as_str() { String::new() } else { format!(" --name {name}") };
    let install = format!("gangway install {app} --client {}{named}", client.name);
    // An entry that is up to date and still fails must have wrong flags. `install` keeps an entry's
    // flags, so it cannot mend them.
    let is_current = || {
        updated(subject, entry).is_some_and(|own| own.is_met_by(entry))
            && copy::age(&home.child_binary()) != Age::Missing
    };
    match entry.via() {
        Some(_) => format!(
            "Check that its command runs with no prompt, and that gangway on the app's side is up \
             to date. `{install} --via COMMAND` changes the command."
        ),
        None if is_current() => {
            "Correct the entry's flags, or uninstall the app and install it again.".into()
        }
        None => format!("Run `{install}`."),
    }
}

/// What a plain `install` would make of an entry.
fn updated(subject: &Subject<'_>, entry: &Entry) -> Option<Entry> {
    Some(Wish::new(subject.home, Flags::none(subject.app), None).ok()?.updated(entry))
}

/// What came of starting an entry.
enum Start {
    /// It listed these tools.
    Listed(Definitions),
    /// It did not reach the app, for this reason.
    Unconnected(String),
}

/// The folder in which the system starts a desktop client, and in which that client therefore
/// starts its servers. It stands for any folder, since the child knows such a client by its name
/// or by its own folder.
fn system_folder() -> PathBuf {
    std::env::var_os("SystemRoot").map_or("/".into(), |root| PathBuf::from(root).join("System32"))
}

fn start(entry: &Entry, client: &Client, working: Option<&Instance>) -> anyhow::Result<Start> {
    let mut command = Command::new(&entry.command);
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut workspaces = working.iter().flat_map(|instance| &instance.workspaces);
    let workspace = workspaces.find(|folder| folder.is_dir()).cloned();
    let fill_in = |word: &String| match workspace
        .as_ref()
        .filter(|_| client.expansion == Expansion::Editor)
    {
        Some(workspace) => word.replace("${workspaceFolder}", &workspace.to_string_lossy()),
        None => word.clone(),
    };
    // `--launch` is left out, since asking whether the app is connected could otherwise start the
    // app.
    command.args(ConnectArgs::without_launch(&entry.args).map(fill_in));
    // A `--via` command such as `ssh` needs the variables of the user's session. It does not get
    // `GANGWAY_HOME`, since the local Gangway home is not the app's.
    match entry.via() {
        Some(_) => command.env_remove("GANGWAY_HOME"),
        None => command.env_clear().envs(inherited),
    };
    command.envs(&entry.env);
    let folder = match client.starts_in {
        StartFolder::Project => workspace,
        StartFolder::Home => std::env::home_dir(),
        StartFolder::Anywhere => Some(system_folder()),
    };
    if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
        command.current_dir(folder);
    }
    let mut session = Session::open(&mut command)?;
    if (working.is_some() || is_elsewhere(entry))
        && let Reach::Unavailable { why } = session.reach()?
    {
        return Ok(Start::Unconnected(why));
    }
    Ok(Start::Listed(session.tools()?))
}
