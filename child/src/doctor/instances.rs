//! Checks each instance of an app: its record, its lock, the socket, the handshake, MCP and the
//! tools.

use std::collections::BTreeSet;

use anyhow::bail;
use gangway_protocol::Name;
use gangway_protocol::discovery::lock::Liveness;
use gangway_protocol::discovery::{Home, lock_beside};
use gangway_protocol::lenient::Habit;
use gangway_protocol::limits::DEFAULT_MAX_MESSAGE;
use gangway_protocol::link::handshake::Role;
use gangway_protocol::mcp::List;

use super::report::{Report, Status};
use super::{habits, home, schema};
use crate::catalog::saved;
use crate::connect_args::ConnectArgs;
use crate::nearest;
use crate::probe::{self, Reach, Refusal, Session, url};
use crate::reach::client_workspace::ClientWorkspace;
use crate::reach::dial::{DialError, dial};
use crate::reach::instance::{Choice, Instance};
use crate::reach::scan::{Endpoint, InstanceFiles, RecordState, Scan};
use crate::reach::unreachable::Cause;
use crate::url_args::UrlArgs;

/// Checks all instances of an app, and returns one that serves MCP, if there is one. `meant` is
/// the app that the user may have meant instead.
pub(super) fn check<'s>(
    report: &mut Report<'_>,
    home: &Home,
    app: &Name,
    scan: &'s Scan,
    must_run: bool,
    meant: Option<&Name>,
) -> anyhow::Result<Option<&'s Instance>> {
    let folder = home.app(app);
    for folder in [folder.path(), &folder.instances(), &folder.catalog()] {
        home::check_folder(report, folder);
    }
    let status = if must_run { Status::Fail } else { Status::Warn };
    if let Some(meant) = meant {
        let detail = format!("no app named {app} has run here. Did you mean {meant}?");
        report.problem(status, "app", detail, nearest::app_remedy(app, meant));
    } else if scan.live().next().is_none() {
        let detail = format!("it is not running (Gangway looked in {})", folder.path().display());
        let remedy = "Open the app. If it is open, check its name with `gangway list`, and that it \
                      runs on this computer under your account. If you have set the variable \
                      GANGWAY_HOME, the app and gangway need the same value.";
        report.problem(status, "app", detail, remedy);
    }
    let mut working = None;
    for files in scan.instances() {
        let report = &mut report.for_instance(&files.instance.name);
        if let Some(endpoint) = check_record(report, files)
            && check_link(report, files, endpoint)?
            && check_mcp(report, home, &ConnectArgs::new(app, Some(&files.instance.name)))
        {
            working.get_or_insert(&files.instance);
        }
    }
    if working.is_some() {
        check_this_folder(report, scan);
    }
    Ok(working)
}

/// Warns if a client that works in the current folder would reach no instance. The check of the
/// entries does not show that, since it runs them from a folder that the app has open.
fn check_this_folder(report: &mut Report<'_>, scan: &Scan) {
    let (here, live) =
        (ClientWorkspace::of_working_folder(), scan.live().map(|files| &files.instance));
    if !here.is_vague && Choice::Any.choose(&here, live).is_none() {
        let detail = format!(
            "a client that works in {here} has its calls refused, since that folder points to no \
             one instance of the app"
        );
        let remedy = "Open the folder in one window of the app, or add --instance to the entry.";
        report.problem(Status::Warn, "folder", detail, remedy);
    }
}

/// Checks an app that serves HTTP, which has neither record nor handshake.
pub(super) fn check_url(report: &mut Report<'_>, home: &Home, app: &Name, http: &UrlArgs) {
    check_mcp(report, home, &ConnectArgs { http: http.clone(), ..ConnectArgs::new(app, None) });
}

/// Checks an instance's record and lock. Returns where the instance listens, if its files say so.
fn check_record<'s>(report: &mut Report<'_>, files: &'s InstanceFiles) -> Option<&'s Endpoint> {
    let path = files.record_path.display();
    if !files.may_be_live() {
        if !matches!(files.record, RecordState::Missing) {
            let detail = format!("the app crashed or was forced to quit, and left {path} behind");
            report.problem(
                Status::Warn,
                "record",
                detail,
                "Open the app, which replaces that file.",
            );
        }
        return None;
    }
    // A bridge writes a deleted record again at once, so a missing one means that external access
    // is off.
    if matches!(files.record, RecordState::Missing) {
        let detail = format!("it runs with external access off: {path} is missing");
        let remedy = "For other clients to reach it, switch external access on in the app.";
        report.problem(Status::Warn, "record", detail, remedy);
        return None;
    }
    let endpoint =
        files.endpoint().inspect_err(|failure| report.failure("record", failure)).ok()?;
    report.ok("record", path);
    let rights = match endpoint.record.mode.as_deref() {
        Some("observe") => Some("observe: external clients may use only read-only tools"),
        Some("confirm") => Some("confirm: the user is asked before an external client's write"),
        Some("auto") => Some("auto: external clients may use every tool without asking"),
        Some("per_client") => Some("the app chooses a mode for each external client"),
        _ => None,
    };
    if let Some(rights) = rights {
        report.ok("mode", rights);
    }
    if files.liveness == Liveness::Alive {
        report.ok("lock", format_args!("held; the record names process {}", endpoint.record.pid));
    } else {
        let lock = lock_beside(&files.record_path);
        let detail = format!("{} is missing or cannot be probed", lock.display());
        let remedy = "Restart the app. If that does not help, put GANGWAY_HOME on a local disk.";
        report.problem(Status::Warn, "lock", detail, remedy);
    }
    Some(endpoint)
}

/// Dials the instance, and returns whether the handshake succeeds.
fn check_link(
    report: &mut Report<'_>,
    files: &InstanceFiles,
    Endpoint { record, address }: &Endpoint,
) -> anyhow::Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let error =
        runtime.block_on(async { dial(*address, &record.token, Role::External).await.err() });
    if let Some(error @ DialError::Connect(..)) = error {
        if files.liveness == Liveness::Alive {
            report.failure("connect", &runtime.block_on(files.explain(error)).into());
            return Ok(false);
        }
        let remedy = "Restart the app. If it is running, it is on another network than this \
                      process (WSL, a container, a sandbox), or a firewall blocks loopback.";
        report.problem(Status::Fail, "connect", error, remedy);
        return Ok(false);
    }
    report.ok("connect", address);
    if let Some(error) = error {
        let cause = Cause::Dial { record: files.record_path.clone(), error: error.into() };
        report.failure("handshake", &cause.into());
        return Ok(false);
    }
    report.ok("handshake", "both ends know the token");
    Ok(true)
}

/// Checks the app's MCP server and its tools, and returns whether it opens a session.
fn check_mcp(report: &mut Report<'_>, home: &Home, args: &ConnectArgs) -> bool {
    let app = &args.choice.app;
    const REMEDY: &str = "The fault is in the app's MCP server. Close any dialog that it shows, \
                          then see its log, or restart it.";
    let mut session = match open_session(args) {
        Ok(session) => session,
        Err(error) if Refusal::is_of_client(&error) => {
            let detail = "it does not accept the client \"gangway\", so its tools are not checked";
            let remedy = "Other clients may work. To check them, have the app accept that name.";
            report.problem(Status::Warn, "mcp", detail, remedy);
            return false;
        }
        Err(error) => {
            let remedy = match args.http.is_given() {
                true => url::find_path(args).unwrap_or("Check the app's MCP settings.".into()),
                false => REMEDY.into(),
            };
            report.problem(Status::Fail, "mcp", format_args!("{error:#}"), remedy);
            return false;
        }
    };
    let (info, revision) = (session.server_info(), session.revision());
    let [name, version] = ["name", "version"].map(|key| info[key].as_str().unwrap_or("?"));
    let detail = format!("{name} {version} speaks revision {revision}");
    if session.is_modern() {
        let remedy = "Clients that open with initialize cannot use it. Update the client, or have \
                      the app serve the earlier revisions of MCP too.";
        report.problem(Status::Warn, "mcp", detail + " and no earlier one", remedy);
    } else {
        report.ok("mcp", detail);
    }
    if let Some(reason) = session.busy() {
        let remedy = "It refuses calls until that is over. Look at the app.";
        report.problem(Status::Warn, "busy", format_args!("it is busy: {reason}"), remedy);
    }
    let (mut too_large, mut has_read_only) = (BTreeSet::new(), false);
    match session.tools() {
        Ok(tools) => {
            let bytes: usize = tools.texts().map(str::len).sum();
            too_large.extend((bytes > DEFAULT_MAX_MESSAGE).then(|| List::Tools.key().to_owned()));
            has_read_only = tools.values().any(|tool| tool["annotations"]["readOnlyHint"] == true);
            report.ok("tools", format_args!("{} listed", tools.len()));
            for flaw in schema::flaws(app, tools.values()) {
                let remedy = format!("The app's author has to {}.", flaw.remedy);
                report.problem(flaw.status, "schema", flaw.detail, remedy);
            }
        }
        Err(error) => report.problem(Status::Fail, "tools", format_args!("{error:#}"), REMEDY),
    }
    let mut seen = session.habits().unwrap_or_default();
    // The bridge can report `NothingCallable` wrongly: it takes a page with the cursor "" for the
    // last, although a read-only tool may follow.
    seen.retain(|habit| *habit != Habit::NothingCallable || !has_read_only);
    for (detail, remedy) in seen.into_iter().map(habits::describe) {
        report.problem(Status::Warn, "habit", detail, remedy);
    }
    // End the session before reading the catalog, since the child saves its lists before it exits.
    drop(session);
    too_large.extend(saved::too_large(&args.app_folder(home)));
    for list in too_large {
        let detail = format!(
            "its list of {list} is too large to save, so no client has it while the app is closed"
        );
        let remedy =
            "Start the app before the client, or raise --max-message in the client's entry.";
        report.problem(Status::Warn, "catalog", detail, remedy);
    }
    true
}

fn open_session(args: &ConnectArgs) -> anyhow::Result<Session> {
    let mut session = Session::open(&mut probe::command(args)?)?;
    match session.reach()? {
        Reach::Connected => Ok(session),
        Reach::Unavailable { why } => bail!(why),
    }
}
