//! `gangway install` and `gangway uninstall`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;

use super::{UsageError, output, own_path};
use crate::nearest;
use crate::setup::flags::Flags;
use crate::setup::outcome::{Action, Outcome, State};
use crate::setup::plan::Mode;
use crate::setup::selection::{Selection, client_names};
use crate::setup::skill::SkillOutcome;
use crate::setup::via::Via;
use crate::setup::{self, Pinned, Report, Request};

#[derive(Args)]
pub(super) struct Install {
    #[command(flatten)]
    pub(super) shared: Shared,
    /// The entry's name [default: the app's]
    #[arg(long, value_name = "ENTRY", value_parser = parse_entry_name)]
    name: Option<String>,
    /// The command that runs gangway on the app's side, such as 'ssh -T desk .gangway/bin/gangway'
    #[arg(long, value_name = "COMMAND")]
    via: Option<Via>,
    /// Add an Agent Skill too, by which an agent uses the app from its shell
    #[arg(long, conflicts_with_all = ["via", "config"])]
    skill: bool,
    /// Update the copy, the catalog, and the entries and skills that exist, and add none
    #[arg(long)]
    refresh: bool,
    #[command(flatten, next_help_heading = "Flags of connect, for the entry")]
    flags: Flags,
}

#[derive(Args)]
pub(super) struct Uninstall {
    /// The app's name
    app: Name,
    #[command(flatten)]
    pub(super) shared: Shared,
    /// Remove only the entry of this name [default: all of the app's]
    #[arg(long, value_name = "ENTRY", value_parser = parse_entry_name)]
    name: Option<String>,
    /// Remove the app's files from the Gangway home too
    #[arg(long)]
    purge: bool,
}

#[derive(Args)]
pub(super) struct Shared {
    #[arg(long, value_name = "NAME", value_delimiter = ',', help = client_help())]
    client: Vec<String>,
    /// Change this file, such as a project's, in place of the client's own
    #[arg(long, value_name = "PATH")]
    config: Option<PathBuf>,
    /// Show the changes and make none
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
}

impl Install {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let Self { shared, name, via, skill, refresh, flags } = self;
        let mode = if refresh { Mode::Refresh } else { Mode::Install };
        let (selection, dry_run) = (shared.selection("install")?, shared.dry_run);
        flags.parsed.http.check().map_err(|error| UsageError::new("install", error))?;
        flags.parsed.warn_of_unused();
        shared.run(&Request { mode, flags, name, via, selection, skill, purge: false, dry_run })
    }
}

impl Uninstall {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let Self { app, shared, name, purge } = self;
        let (selection, dry_run) = (shared.selection("uninstall")?, shared.dry_run);
        let (mode, flags) = (Mode::Uninstall, Flags::none(&app));
        shared.run(&Request {
            mode,
            flags,
            name,
            via: None,
            selection,
            skill: false,
            purge,
            dry_run,
        })
    }
}

impl Shared {
    fn selection(&self, subcommand: &'static str) -> Result<Selection, UsageError> {
        Selection::new(self.client.clone(), self.config.clone())
            .map_err(|error| UsageError::new(subcommand, error))
    }

    fn run(&self, request: &Request) -> anyhow::Result<ExitCode> {
        let home = Home::from_env()?;
        let report = setup::run(&home, request)?;
        if self.json { output::json(&report) } else { print(&home, request, &report) }?;
        Ok(output::status(report.ok))
    }
}

fn known_clients() -> String {
    client_names().collect::<Vec<_>>().join(", ")
}

fn client_help() -> String {
    format!("One of {}; may be repeated [default: all that are found]", known_clients())
}

/// Checks an entry's name. Clients put that name into the names of the tools, so it is limited to
/// the characters of an app's name.
fn parse_entry_name(text: &str) -> Result<String, &'static str> {
    match text.parse::<Name>() {
        Ok(_) => Ok(text.into()),
        Err(_) => Err("use 1 to 64 letters, digits, . _ and -, and start with a letter or digit"),
    }
}

fn print(home: &Home, request: &Request, report: &Report) -> anyhow::Result<()> {
    let is_named = !matches!(request.selection, Selection::Detected);
    // A refresh does not show the clients that are edited by hand. The copy of gangway keeps its
    // path, so the user has nothing to change there.
    let is_idle = |outcome: &Outcome| request.mode == Mode::Refresh && is_by_hand(outcome);
    let is_shown = |outcome: &&Outcome| {
        is_named || outcome.detected && !is_idle(outcome) || outcome.error.is_some()
    };
    let shown: Vec<_> = report.clients.iter().filter(is_shown).collect();
    let row = |outcome: &&Outcome| {
        let path = outcome.config.clone().unwrap_or_default();
        [outcome.title.clone(), verdict(outcome, request.dry_run).into(), path]
    };
    let skill_rows = report.skills.iter().map(|skill| {
        ["Skill".into(), skill_verdict(skill, request.dry_run).into(), skill.path.clone()]
    });
    output::table(&shown.iter().map(row).chain(skill_rows).collect::<Vec<_>>())?;
    for diff in shown.iter().filter_map(|outcome| outcome.diff.as_ref()) {
        output::line(format_args!("\n{}", output::printable(diff).trim_end()))?;
    }
    let of_clients = shown.iter().flat_map(|one| [&one.error, &one.warning]);
    let of_skills = report.skills.iter().flat_map(|one| [&one.error, &one.warning]);
    let notes = of_clients.chain(of_skills).chain([&report.warning]).flatten();
    notes.clone().for_each(output::note);
    let advice = advice(request, report, &shown, meant_app(home, request, report).as_ref());
    advice.iter().try_for_each(output::line)?;
    own_path::explain(notes.chain(&advice))
}

/// The app that the user may have meant to install. An app that is reached by `--via`, `--url` or
/// `--discovery-file` need not have run with this Gangway home, so its name is not doubted.
fn meant_app(home: &Home, request: &Request, report: &Report) -> Option<Name> {
    let args = &request.flags.parsed;
    let is_local = request.via.is_none() && !args.http.is_given() && args.discovery_file.is_none();
    let is_in_doubt = request.mode == Mode::Install && is_local && report.lacks_catalog();
    is_in_doubt.then(|| nearest::app(home, request.app()))?
}

/// The words that report an action, or `None` if nothing was done.
fn deed(action: Action, dry_run: bool) -> Option<&'static str> {
    Some(match (action, dry_run) {
        (Action::None, _) => return None,
        (Action::Add, false) => "added",
        (Action::Add, true) => "would add",
        (Action::Update, false) => "updated",
        (Action::Update, true) => "would update",
        (Action::Remove, false) => "removed",
        (Action::Remove, true) => "would remove",
    })
}

fn skill_verdict(skill: &SkillOutcome, dry_run: bool) -> &'static str {
    let is_left = skill.error.is_some() || skill.warning.is_some();
    deed(skill.action, dry_run).unwrap_or(if is_left {
        "left as it is"
    } else {
        "already installed"
    })
}

fn verdict(outcome: &Outcome, dry_run: bool) -> &'static str {
    match deed(outcome.action, dry_run) {
        Some(deed) => deed,
        _ if outcome.error.is_some() => "left as it is",
        _ if outcome.state == State::Absent => "not installed",
        _ if is_by_hand(outcome) => "to be changed by hand",
        _ if outcome.state == State::Unknown => "not a known client",
        _ => "already installed",
    }
}

fn is_known(outcome: &Outcome) -> bool {
    outcome.config.is_some() || client_names().any(|name| name == outcome.client)
}

/// Whether the outcome is about a client whose file Gangway does not edit.
fn is_by_hand(outcome: &Outcome) -> bool {
    outcome.state == State::Unknown && outcome.error.is_none() && is_known(outcome)
}

/// Whether some entry does not set this variable.
fn lacks(request: &Request, report: &Report, variable: &str) -> bool {
    let mut entries = report.clients.iter().flat_map(|outcome| &outcome.entries).peekable();
    request.via.is_some()
        || entries.peek().is_none()
        || entries.any(|entry| !entry.env.contains_key(variable))
}

/// What the user has to know or do next.
fn advice(
    request: &Request,
    report: &Report,
    shown: &[&Outcome],
    meant: Option<&Name>,
) -> Vec<String> {
    let (&Request { mode, dry_run, .. }, app) = (request, request.app());
    let mut lines = Vec::new();
    if report.copied {
        let verb = if dry_run { "Would copy" } else { "Copied" };
        lines.push(format!("{verb} gangway to {}.", report.entry.command));
    }
    if let Some(Pinned { fingerprint, file, is_changed, .. }) = &report.certificate {
        let verb = if dry_run { "would trust" } else { "trusts" };
        let change = if *is_changed { " It is not the one that was saved before." } else { "" };
        lines.push(format!(
            "The app's certificate has the SHA-256 fingerprint {fingerprint}.{change} The entry \
             {verb} it, as {file}."
        ));
    }
    for variable in request.flags.parsed.http.variables().filter(|it| lacks(request, report, it)) {
        // A name with small letters is not printed, since the user may have given the secret itself
        // in place of a variable's name.
        let variable = if variable.contains(char::is_lowercase) { "…" } else { variable };
        let place = match request.via {
            Some(_) => "Set it on the app's side",
            None => "Set it in the entry's \"env\", since most clients pass few variables on",
        };
        lines.push(format!("The entry still needs the variable {variable}. {place}."));
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    lines.extend(report.purged.iter().map(|path| format!("{verb} {path}.")));
    if request.purge && !matches!(request.selection, Selection::Detected) {
        lines.push(format!(
            "Any entry in another client stays. `gangway uninstall {app}` removes all."
        ));
    }
    for (title, snippet) in shown.iter().filter_map(|it| Some((&it.title, it.snippet.as_ref()?))) {
        lines.push(format!("For {title}, merge this into its config:\n\n{snippet}"));
    }
    if mode == Mode::Uninstall {
        let name = request.entry_name();
        let by_hand = shown.iter().filter(|outcome| is_by_hand(outcome));
        lines.extend(
            by_hand.map(|it| format!("In {}, remove any entry \"{name}\" by hand.", it.title)),
        );
    }
    if shown.is_empty() || !shown.iter().all(|outcome| is_known(outcome)) {
        let (name, start) =
            (request.entry_name(), if shown.is_empty() { "No client was found. " } else { "" });
        lines.push(format!("{start}--client takes {}.", known_clients()));
        lines.extend(match mode {
            Mode::Uninstall => {
                Some(format!("In any other client, remove the entry \"{name}\" by hand."))
            }
            Mode::Refresh => None,
            Mode::Install => {
                let snippet = setup::snippet(name, &report.entry);
                Some(format!("For any other client, paste this into its config:\n\n{snippet}"))
            }
        });
    }
    if !dry_run && mode != Mode::Uninstall && report.lacks_catalog() && meant.is_none() {
        lines.push(format!(
            "The tools of {app} are not known yet. Start it and run this again, or start it \
             before the client. If it is running, check its name with `gangway list`, and then run \
             `gangway doctor {app}`."
        ));
    }
    if request.skill && mode == Mode::Install && report.skills.is_empty() {
        lines.push("None of these clients reads skills, so no skill was added.".into());
    }
    let rules = report.skills.iter().flat_map(|skill| &skill.rules);
    lines.extend(rules.map(|rule| format!("\n{rule}\n")));
    let mut actions =
        shown.iter().map(|it| it.action).chain(report.skills.iter().map(|it| it.action));
    if !dry_run && actions.any(|action| action != Action::None) {
        lines.push("Restart each changed client, so that it reads its config.".into());
    }
    // This warning comes last and stands apart, since the lines above it look like success.
    if let Some(meant) = meant {
        let remedy = nearest::app_remedy(app, meant);
        lines.push(format!(
            "\nWARNING: No app named {app} has run here. Did you mean {meant}?\n{remedy}"
        ));
    }
    lines
}
