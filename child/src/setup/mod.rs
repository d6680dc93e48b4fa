//! Adds an app to the configs of MCP clients, and takes it out again.

mod certificate;
pub(crate) mod client;
pub(crate) mod clients;
pub(crate) mod config;
pub(crate) mod copy;
mod diff;
mod editor;
pub(crate) mod entry;
pub(crate) mod expansion;
mod file;
pub(crate) mod flags;
mod flatpak;
mod foreign;
mod form;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod held;
pub(crate) mod installed_url;
mod job;
mod json;
pub(crate) mod outcome;
mod outline;
pub(crate) mod places;
pub(crate) mod plan;
pub(crate) mod problem;
mod purge;
mod remembered;
pub(crate) mod selection;
pub(crate) mod skill;
mod syntax;
mod toml;
pub(crate) mod traps;
mod trust;
pub(crate) mod via;
pub(crate) mod wish;
mod yaml;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail};
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;
use gangway_protocol::discovery::lock::Lock;
use serde::Serialize;

pub(crate) use self::certificate::Pinned;
use self::clients::OTHER;
use self::config::Config;
use self::copy::Age;
use self::editor::Editor;
use self::entry::Entry;
use self::flags::Flags;
use self::job::Job;
use self::outcome::Outcome;
use self::places::Places;
use self::plan::{Mode, Planner};
use self::selection::Selection;
use self::skill::{SkillOutcome, Skills};
use self::via::Via;
use self::wish::Wish;
use crate::catalog::saved;
use crate::connect_args::ConnectArgs;
use crate::owner;
use crate::probe::tools::Definitions;
use crate::probe::{fill, url};

const LOCK_DEADLINE: Duration = Duration::from_secs(30);

/// What the user asks of `install` or `uninstall`.
pub(crate) struct Request {
    pub(crate) mode: Mode,
    /// The app, and the flags of `connect` for its entry.
    pub(crate) flags: Flags,
    /// The entry's name, where it is not the app's.
    pub(crate) name: Option<String>,
    pub(crate) via: Option<Via>,
    pub(crate) selection: Selection,
    /// Whether to add a skill. One that exists is updated or removed in any case.
    pub(crate) skill: bool,
    pub(crate) purge: bool,
    pub(crate) dry_run: bool,
}

/// What came of a request, in the form of `--json`.
#[derive(Serialize)]
pub(crate) struct Report {
    app: Name,
    pub(crate) ok: bool,
    pub(crate) entry: Entry,
    /// Whether the program was copied to `entry.command`.
    pub(crate) copied: bool,
    /// Whether clients can list the app's tools while it is closed.
    pub(crate) catalog: bool,
    /// Why the command of `--via` did not list the app's tools, or why what listens at `--url` did not.
    pub(crate) warning: Option<String>,
    /// The certificate that was found at an `https` URL, and that the entry trusts.
    pub(crate) certificate: Option<Pinned>,
    /// What `--purge` removed from the home.
    pub(crate) purged: Vec<String>,
    pub(crate) clients: Vec<Outcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) skills: Vec<SkillOutcome>,
}

impl Report {
    /// Whether the user should be told that the app's tools are not saved. That is left unsaid for
    /// existing entries with `--via`, whose catalog is on the app's side, and where a config was
    /// refused, which matters more.
    pub(crate) fn lacks_catalog(&self) -> bool {
        let mut entries = self.clients.iter().flat_map(|outcome| &outcome.entries).peekable();
        let is_local = match entries.peek() {
            Some(_) => entries.any(|entry| entry.via().is_none()),
            None => self.ok,
        };
        !self.catalog && self.warning.is_none() && (is_local || self.entry.via().is_some())
    }
}

impl Request {
    pub(crate) fn app(&self) -> &Name {
        &self.flags.parsed.choice.app
    }

    pub(crate) fn entry_name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.app().as_str())
    }
}

/// Updates the copy of this program, changes the selected configs and skills, and saves the app's
/// tool list. A removal only changes the configs and skills, and with `--purge` removes the app's files.
pub(crate) fn run(home: &Home, request: &Request) -> anyhow::Result<Report> {
    let (&Request { mode, dry_run, .. }, app) = (request, request.app());
    let (flags, certificate) = certificate::find(home, request)?;
    let wish = &Wish::new(home, flags.clone(), request.via.clone())?;
    let places = &Places::from_env()?;
    owner::check(&places.home)?;
    if request.via.is_some() {
        owner::check(home.path())?;
    } else {
        places.check_writing(home.path())?;
    }
    if request.purge {
        purge::check_closed(home, app)?;
    }
    let lock = (!dry_run).then(|| lock(home)).transpose()?;
    if let Some(certificate) = certificate.as_ref().filter(|_| !dry_run) {
        certificate.save()?;
    }
    let (binary, needs_copy) =
        (home.child_binary(), mode != Mode::Uninstall && request.via.is_none());
    let age = copy::age(&binary);
    let copied = needs_copy
        && copy::refresh(&binary, age, dry_run)
            .with_context(|| format!("gangway cannot copy itself to {}", binary.display()))?;
    let is_copy_stale = matches!(age, Age::Missing | Age::Older);
    let planner = Planner { app, name: request.name.as_deref(), mode, wish, is_copy_stale };
    let mut clients = Job(Editor { home, places, planner, dry_run }).run(&request.selection)?;
    let purged = if request.purge { purge::run(home, app, dry_run)? } else { Vec::new() };
    drop(lock);

    let entry = wish.new_entry();
    let (tools, warning) = match tools(home, request, &entry, &clients) {
        Ok(tools) => {
            let warning = warn_of_url(request, &flags, tools.is_some());
            (tools, warning)
        }
        Err(error) => (None, Some(format!("The command of --via does not work yet: {error:#}"))),
    };
    if let Some(tools) = tools.as_ref().filter(|_| mode != Mode::Uninstall) {
        clients.iter_mut().for_each(|outcome| warn_of_tools(outcome, tools));
    }
    // The skills come last, since the catalog has the app's title only now.
    let title = saved::title(&request.flags.parsed.app_folder(home));
    let skills = Skills { request, wish, places, title }.run(&clients);
    let ok = clients.iter().all(|outcome| outcome.error.is_none())
        && skills.iter().all(|outcome| outcome.error.is_none());
    let catalog = tools.is_some();
    Ok(Report {
        app: app.clone(),
        ok,
        entry,
        copied,
        catalog,
        warning,
        certificate,
        purged,
        clients,
        skills,
    })
}

/// The text to paste into a client that is not in the table.
pub(crate) fn snippet(name: &str, entry: &Entry) -> String {
    let config = Config::parse(&OTHER, b"").and_then(|empty| empty.with(name, entry, None));
    config.map(|config| String::from_utf8_lossy(&config.to_bytes()).into()).unwrap_or_default()
}

/// Fills the catalog that the entries will use, and returns the app's tools if it has them.
fn tools(
    home: &Home,
    request: &Request,
    entry: &Entry,
    clients: &[Outcome],
) -> anyhow::Result<Option<Definitions>> {
    let is_filling = request.mode != Mode::Uninstall && !request.dry_run;
    if request.via.is_some() {
        if !is_filling {
            return Ok(None);
        }
        let mut command = Command::new(&entry.command);
        command.args(ConnectArgs::without_launch(&entry.args)).env_remove(entry::HOME);
        return Ok(Some(fill::list_as_each_client(&mut command)?).filter(|tools| !tools.is_empty()));
    }
    if is_filling {
        let entries = clients.iter().flat_map(|outcome| &outcome.entries);
        let local = entries.filter(|other| other.via().is_none() && other.has_home_of(entry));
        fill::catalog(home, local.chain([entry]).flat_map(|it| flags::parse(&it.revealed_words())));
    }
    let args = flags::parse(&entry.revealed_words());
    let folder = args.map_or_else(|_| home.app(request.app()), |args| args.app_folder(home));
    Ok(saved::tools(&folder))
}

fn warn_of_url(request: &Request, flags: &Flags, has_catalog: bool) -> Option<String> {
    let is_tried = request.mode != Mode::Uninstall && !request.dry_run && request.via.is_none();
    is_tried.then(|| url::find_fault(&flags.parsed, has_catalog)).flatten()
}

fn warn_of_tools(outcome: &mut Outcome, tools: &Definitions) {
    if let Some(client) = clients::named(&outcome.client).filter(|_| !outcome.entries.is_empty()) {
        traps::of_tools(client, tools).into_iter().for_each(|trap| outcome.warn(trap));
    }
}

/// Takes the lock that keeps two installs from undoing each other's work, and an older copy of
/// gangway from replacing a newer one.
fn lock(home: &Home) -> anyhow::Result<Lock> {
    let path = home.install_lock();
    let remedy = || format!("Set GANGWAY_HOME to a folder of your own: {}", path.display());
    let Some(lock) = Lock::acquire_within(&path, LOCK_DEADLINE).with_context(remedy)? else {
        bail!("Another gangway install holds {}. Try again when it has ended.", path.display())
    };
    Ok(lock)
}
