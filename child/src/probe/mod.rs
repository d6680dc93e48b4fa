//! A small MCP client for the commands that people run. It talks to a spawned `gangway connect`,
//! so it sees what any other client would.

pub(crate) mod fill;
pub(crate) mod process;
pub(crate) mod route;
pub(crate) mod tools;
pub(crate) mod url;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use gangway_protocol::lenient::Habit;
use gangway_protocol::mcp::{self, BUSY, CONNECTED, HABITS, List, Pager, method};
use gangway_protocol::wire::envelope::{Envelope, Kind};
use gangway_protocol::wire::{Id, code, text};
use serde::Deserialize;
use serde_json::{Value, json};

use self::process::Process;
use self::tools::Definitions;
use crate::connect_args::{ConnectArgs, DetachAfter, LIVE_LISTS};
use crate::fit_args::FitArgs;
use crate::machine::OwnTool;
use crate::url_args::UrlArgs;
use crate::url_secrets;

/// The name under which this client opens a session.
pub(crate) const CLIENT_NAME: &str = "gangway";

/// How long a request other than a call may take. A hosted server may have to start first, and its
/// launcher may have to download it.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);

/// When the user first hears that such a request is still open, and how often after that.
const FIRST_NOTE: Duration = Duration::from_secs(3);
const NOTE_EVERY: Duration = Duration::from_secs(10);

/// How long after a reply a notification may still have been caused by its request.
const AFTERMATH: Duration = Duration::from_millis(100);

/// How often a caller hears that a request is still open.
const TICK: Duration = Duration::from_secs(1);
/// The id of the `gangway_connect` call that asks why the app does not answer. Only the child sees
/// this id. It is an integer so that the child's own ids stay integers.
const WHY_ID: Id = Id::Int(0);

const MAX_LIST_BYTES: usize = 64 * 1024 * 1024;

pub(crate) struct Session {
    process: Process,
    timeout: Duration,
    last_id: i64,
    revision: String,
    /// The result of `initialize` or `server/discover`.
    opening: Value,
    /// The capabilities that this client declares.
    capabilities: Value,
    habits: BTreeSet<Habit>,
    has_tools_changed: bool,
    /// The last reason that the app has given for being busy.
    busy: Option<String>,
}

/// Whether the child has a link to the app.
pub(crate) enum Reach {
    Connected,
    /// The child answers from its catalog. `why` is its explanation, for people to read.
    Unavailable {
        why: String,
    },
}

/// A JSON-RPC error in answer to a request.
#[derive(Debug, thiserror::Error)]
#[error("{message} (error {code})")]
pub(crate) struct Refusal {
    code: i64,
    message: String,
    raw: String,
}

/// Gets the `params` of each progress notification, and `None` for each silent second.
pub(crate) type OnProgress<'a> = &'a mut dyn FnMut(Option<&Value>);

/// The command by which this program runs `gangway connect`. This client waits for as long as a call
/// takes, so its child makes no jobs.
pub(crate) fn command(args: &ConnectArgs) -> anyhow::Result<Command> {
    let mut command = Command::new(std::env::current_exe().context("gangway cannot find itself")?);
    let http = args.http.values().flat_map(|(flag, value)| [format!("--{flag}"), value.clone()]);
    let (http, secrets) = url_secrets::conceal(&http.collect::<Vec<_>>());
    let others = ConnectArgs {
        detach: DetachAfter::OFF,
        fit: FitArgs::off(),
        http: UrlArgs::default(),
        ..args.clone()
    };
    command.args(others.to_words()).args(http).envs(secrets);
    Ok(command)
}

impl Session {
    /// Opens a session in whichever era the app speaks. `initialize` goes first, since a server
    /// always answers it, while an older one may never answer `server/discover`.
    pub(crate) fn open(command: &mut Command) -> anyhow::Result<Self> {
        Self::open_as(command, &json!({}))
    }

    /// Opens a session as [`Self::open`] does, for a client with these capabilities.
    pub(crate) fn open_as(command: &mut Command, capabilities: &Value) -> anyhow::Result<Self> {
        match Self::open_legacy(command, capabilities) {
            // A server fixes its era on the first message, so trying the modern era takes a new
            // process.
            Err(error) if error.is::<Refusal>() => {
                Self::open_modern(command, capabilities, REQUEST_TIMEOUT).or(Err(error))
            }
            outcome => outcome,
        }
    }

    pub(crate) fn open_modern(
        command: &mut Command,
        capabilities: &Value,
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        let mut session = Self::start(command, capabilities, timeout, mcp::FIRST_MODERN)?;
        session.opening = session.request(method::DISCOVER, json!({}))?;
        Ok(session)
    }

    fn open_legacy(command: &mut Command, capabilities: &Value) -> anyhow::Result<Self> {
        let mut session = Self::start(command, capabilities, REQUEST_TIMEOUT, mcp::LATEST_LEGACY)?;
        let params = json!({"protocolVersion": session.revision, "capabilities": capabilities, "clientInfo": info()});
        session.opening = session.request(method::INITIALIZE, params)?;
        let offered = &session.opening["protocolVersion"];
        let Some(revision) = mcp::LEGACY_REVISIONS.into_iter().find(|known| offered == known)
        else {
            let message = format!("it answers initialize with the unknown revision {offered}");
            bail!(Refusal { code: code::INVALID_PARAMS, message, raw: "null".into() });
        };
        session.revision = revision.into();
        let initialized = json!({"jsonrpc": "2.0", "method": method::INITIALIZED});
        session.process.write(&initialized.to_string());
        Ok(session)
    }

    fn start(
        command: &mut Command,
        capabilities: &Value,
        timeout: Duration,
        revision: &str,
    ) -> anyhow::Result<Self> {
        let process =
            Process::start(command.env(LIVE_LISTS, "1")).context("it cannot be started")?;
        Ok(Self {
            process,
            timeout,
            last_id: 0,
            revision: revision.into(),
            opening: Value::Null,
            capabilities: capabilities.clone(),
            habits: BTreeSet::new(),
            has_tools_changed: false,
            busy: None,
        })
    }

    pub(crate) fn is_modern(&self) -> bool {
        mcp::is_modern(&self.revision)
    }

    pub(crate) fn revision(&self) -> &str {
        &self.revision
    }

    /// The server's name and version.
    pub(crate) fn server_info(&self) -> &Value {
        self.opening.get("serverInfo").unwrap_or(&self.opening["_meta"][mcp::SERVER_INFO])
    }

    /// Asks the child whether it has a link to the app.
    pub(crate) fn reach(&mut self) -> anyhow::Result<Reach> {
        let result = self.request(method::CALL_TOOL, json!({"name": OwnTool::Connect.name()}))?;
        self.busy = result["_meta"][BUSY].as_str().map(String::from);
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        match result["_meta"][CONNECTED].as_bool() {
            Some(true) => Ok(Reach::Connected),
            Some(false) => Ok(Reach::Unavailable { why: text.to_owned() }),
            None => {
                bail!("its answer to gangway_connect does not say whether the app is connected")
            }
        }
    }

    /// Why the app takes no calls, if it said so at the last [`Self::reach`].
    pub(crate) fn busy(&self) -> Option<&str> {
        self.busy.as_deref()
    }

    /// The app's tools, from all pages.
    pub(crate) fn tools(&mut self) -> anyhow::Result<Definitions> {
        self.definitions(self.timeout)
    }

    /// The app's tools, from all pages. Each page may take up to `timeout`.
    fn definitions(&mut self, timeout: Duration) -> anyhow::Result<Definitions> {
        let mut tools = Definitions::default();
        if self.opening["capabilities"][List::Tools.capability()].is_null() {
            return Ok(tools);
        }
        let (meta, mut pager) = (self.meta(), Pager::new(List::Tools, MAX_LIST_BYTES));
        let mut params = Some(mcp::list_params(meta.as_ref(), None));
        while let Some(asked) = params.take() {
            let result = match self.exchange(method::LIST_TOOLS, &asked, Some(timeout), &mut |_| {})
            {
                Err(error)
                    if error
                        .downcast_ref()
                        .is_some_and(|it: &Refusal| pager.ends_at_error(Some(it.code))) =>
                {
                    break;
                }
                other => other?,
            };
            let page = pager.read(&result)?;
            page.items.into_iter().for_each(|tool| tools.add(tool));
            params = page.next.map(|cursor| mcp::list_params(meta.as_ref(), Some(cursor)));
        }
        self.habits.extend(pager.has_endless_cursor().then_some(Habit::EndlessCursor));
        Ok(tools)
    }

    /// The bad habits that the server has shown to the bridge and to this client. Call it after
    /// [`Self::tools`].
    pub(crate) fn habits(&mut self) -> anyhow::Result<BTreeSet<Habit>> {
        // One `list_changed` may be true, as when the app has just loaded. If a second listing is
        // followed by another, the server sends one whenever it is asked.
        self.linger()?;
        if std::mem::take(&mut self.has_tools_changed) {
            self.tools()?;
            self.linger()?;
            self.habits.extend(self.has_tools_changed.then_some(Habit::RepeatsListChanged));
        }
        let result = self.request(method::CALL_TOOL, json!({"name": OwnTool::Connect.name()}))?;
        let reported = result["_meta"][HABITS].as_array().into_iter().flatten();
        self.habits.extend(reported.filter_map(|habit| Habit::deserialize(habit).ok()));
        Ok(self.habits.clone())
    }

    /// Reads for a moment what the server writes after its last reply. A `ping` cannot mark the end
    /// of that, since not every server answers one.
    fn linger(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + AFTERMATH;
        while let Some(line) =
            self.process.read(deadline.saturating_duration_since(Instant::now()))?
            && Instant::now() < deadline
        {
            if let Ok(message) = Envelope::read(&line) {
                self.note(&message);
            }
        }
        Ok(())
    }

    /// Deals with a message that is no reply.
    fn note(&mut self, message: &Envelope<'_>) {
        match (&message.kind, message.fields.id) {
            (Kind::Request(_, asked), Some(id)) => self.answer(id, asked),
            (Kind::Notification(name), _) => {
                self.has_tools_changed |= name == method::TOOLS_CHANGED
            }
            _ => {}
        }
    }

    fn request(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        let params = self.with_meta(params).to_string();
        let result = self.exchange(method, &params, Some(self.timeout), &mut |_| {})?;
        Ok(text::to_value(&result))
    }

    /// Adds the protocol's `_meta` to `params`, in a revision that has it.
    pub(crate) fn with_meta(&self, mut params: Value) -> Value {
        if let Some(meta) = self.meta() {
            params["_meta"] = meta;
        }
        params
    }

    /// The `_meta` that each request has to carry from 2026-07-28 on.
    fn meta(&self) -> Option<Value> {
        self.is_modern().then(|| {
            json!({
                mcp::PROTOCOL_VERSION: self.revision,
                mcp::CLIENT_INFO: info(),
                mcp::CLIENT_CAPABILITIES: self.capabilities,
            })
        })
    }

    /// Sends a request and returns its result. Both are JSON text, so no number loses digits.
    pub(crate) fn exchange(
        &mut self,
        method: &str,
        params: &str,
        timeout: Option<Duration>,
        on_progress: OnProgress<'_>,
    ) -> anyhow::Result<String> {
        self.last_id += 1;
        let (id, start) = (Id::Int(self.last_id), Instant::now());
        self.write_request(&id, method, params);
        let mut next_note = FIRST_NOTE;
        while timeout.is_none_or(|timeout| start.elapsed() < timeout) {
            if let Some(timeout) =
                timeout.filter(|timeout| (next_note..*timeout - TICK).contains(&start.elapsed()))
            {
                next_note += NOTE_EVERY;
                show_waiting(method, start.elapsed(), timeout);
                self.write_request(
                    &WHY_ID,
                    method::CALL_TOOL,
                    json!({"name": OwnTool::Connect.name()}),
                );
            }
            let Some(line) = self.process.read(TICK)? else {
                on_progress(None);
                continue;
            };
            let message = Envelope::read(&line).ok().context("it writes text that is not MCP")?;
            let fields = &message.fields;
            match &message.kind {
                Kind::Notification(name) if name == method::PROGRESS => {
                    let params = fields.params.map(text::to_value);
                    on_progress(params.as_ref());
                }
                Kind::Response(Some(WHY_ID)) => self.show_busy(fields.result),
                // An error without an id can only be about the one request that is open.
                Kind::Response(other) if other.as_ref().is_none_or(|other| *other == id) => {
                    let error = || Refusal::read(fields.error.unwrap_or("null")).into();
                    return fields.result.map(String::from).ok_or_else(error);
                }
                _ => self.note(&message),
            }
        }
        let why = match &self.busy {
            Some(reason) => format!("It is busy: {reason}"),
            None => "A server never does if it expects Content-Length headers, or does not flush \
                     its output"
                .into(),
        };
        bail!("it did not answer {method} within {} s. {why}", start.elapsed().as_secs())
    }

    fn write_request(&mut self, id: &Id, method: &str, params: impl Display) {
        self.process.write(&format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
    }

    /// Notes and prints why the app is busy, if this result of `gangway_connect` says so.
    fn show_busy(&mut self, result: Option<&str>) {
        let result = result.map(text::to_value).unwrap_or_default();
        self.busy = result["_meta"][BUSY].as_str().map(String::from);
        if let Some(reason) = &self.busy {
            let reason: String = reason.chars().filter(|it| !it.is_control()).collect();
            let _ = writeln!(io::stderr(), "It is busy: {reason}.");
        }
    }

    /// Answers a request of the server. This client declares no capability that a server could call
    /// on, so it serves `ping` and refuses the rest.
    fn answer(&mut self, id: &str, asked: &str) {
        let text = "The gangway command cannot answer this.";
        let (member, body) = match asked {
            method::PING => ("result", json!({})),
            _ => ("error", json!({"code": code::METHOD_NOT_FOUND, "message": text})),
        };
        self.process.write(&format!(r#"{{"jsonrpc":"2.0","id":{id},"{member}":{body}}}"#));
    }
}

impl Refusal {
    /// The whole error, as JSON text.
    pub(crate) fn raw(&self) -> &str {
        &self.raw
    }

    /// Whether the error says that the app refuses this client, which it knows by `CLIENT_NAME`.
    pub(crate) fn is_of_client(error: &anyhow::Error) -> bool {
        error.downcast_ref().is_some_and(|it: &Self| it.code == code::REFUSED)
    }

    fn read(error: &str) -> Self {
        let message = text::string_member(error, "message");
        let message = message.unwrap_or_else(|| "no reason given".into());
        Self { code: code::of(error).unwrap_or(0), message, raw: error.into() }
    }
}

fn show_waiting(method: &str, waited: Duration, timeout: Duration) {
    let (waited, timeout) = (waited.as_secs(), timeout.as_secs());
    let _ = writeln!(
        io::stderr(),
        "Waiting for the app to answer {method} ({waited} of at most {timeout} s). It may be starting or busy."
    );
}

fn info() -> Value {
    json!({"name": CLIENT_NAME, "version": env!("CARGO_PKG_VERSION")})
}
