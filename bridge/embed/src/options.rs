//! The options of a bridge and of a grant. Their comments become the bindings' own.
//!
//! Each type denies unknown members: ignoring a misspelt `allowedTools` would allow every tool.

use std::path::PathBuf;
use std::time::Duration;

use gangway_bridge::{Bridge, Builder, GrantOptions, Permission};
use gangway_tools::Settings;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Error;
use crate::reading::Spelling;

/// The options of a bridge.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BridgeOptions {
    /// The name that clients connect to: 1 to 64 of `a-z 0-9 . _ -`.
    app: String,
    /// The name for the app in messages to the user and the model. The default is the value of
    /// `app`.
    title: Option<String>,
    /// Asks the user to approve each call that may change something, in the `confirm` mode. With
    /// this option, `confirm` becomes the default mode.
    #[serde(default)]
    pub(crate) approve: bool,
    /// How long a call waits for approval before it is denied. The default is 55 s, or ten minutes
    /// once the call has become a job, which means that the client was told that it is still
    /// running.
    approval_timeout_ms: Option<Time>,
    /// Whether external clients, which are those that the app did not start, may connect from the
    /// beginning. By default they may.
    external_access: Option<bool>,
    /// The rights and context of external clients. Or a function that is called once for each
    /// client's name, and returns that client's rights and context, or refuses the client.
    external_grant: Option<Rights>,
    /// Switches external access off once no external client has used it for this long.
    external_idle_timeout_ms: Option<Time>,
    /// The name of this instance, for an app that can be open more than once. The default is
    /// `default`. `auto` takes the first free name of `default`, `2`, `3` and so on.
    instance: Option<String>,
    /// The folders that this instance has open. A client that works in one of them connects to this
    /// instance.
    workspaces: Option<Vec<Path>>,
    /// The command by which `gangway connect --launch` starts this instance.
    launch: Option<Launch>,
    /// A file that keeps the user's decisions across restarts: whether external access is on, and
    /// each external client's mode, revocation and answers of "always". Several instances may share
    /// the file.
    rights_file: Option<Path>,
    /// A file that gets one line of JSON for each call, with its arguments and without its result.
    history_file: Option<Path>,
    /// The size limit of one message, in bytes. The default is about 10 MiB for messages to the
    /// app, and 64 MiB for messages from it.
    max_message: Option<Count>,
    /// The folder in which apps and clients find each other. The default is `$GANGWAY_HOME`, or
    /// else `~/.gangway`.
    home: Option<Path>,
    /// The `gangway` binary through which the app's own agent connects. The default is the one that
    /// comes with the package.
    child_binary: Option<Path>,
    /// The version that an app which declares its tools reports to clients. The default is "0".
    version: Option<String>,
    /// Text that tells a model how to use the tools that the app has declared.
    instructions: Option<String>,
    /// How long a call of a declared tool waits for the app to take it. After that the call is
    /// refused, and never runs. The default is 30 s.
    queue_timeout_ms: Option<Time>,
    /// How long a declared tool's question waits for the client's answer. The default is ten minutes.
    question_timeout_ms: Option<Time>,
    /// Whether `externalGrant` was `true`, which stands for the app's function.
    #[serde(skip)]
    pub(crate) chooses_grants: bool,
    #[serde(skip)]
    pub(crate) spelling: Spelling,
}

/// A command and its arguments.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Launch {
    command: Path,
    args: Option<Vec<String>>,
}

/// The options of a grant, which say what a client may do.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "ManagedGrantOptions")]
pub(crate) struct Rights {
    /// The permission mode. The default is `confirm` if the bridge has an approver, and otherwise
    /// `auto`.
    permission: Option<Permission>,
    /// Only tools that match one of these patterns are listed and run. A pattern may use the
    /// wildcards `*` and `?`. A pattern that starts with `!` excludes the tools that it matches,
    /// whatever their letter case and wherever it stands in the list. A list that has only
    /// exclusions allows every other tool, and an empty list allows none.
    allow_tools: Option<Vec<String>>,
    /// Any JSON for the app's own use, such as the id of a chat. No client sees it. Each connection
    /// gets a copy, in which keys may be in another order.
    #[serde(default)]
    context: Value,
    /// The time after which a call becomes a job: the agent is told that the call is still running,
    /// and gets the result later from the tool `gangway_job`. Set it below the agent's own
    /// time-out. The default is 45 s, and 0 turns jobs off.
    detach_after_ms: Option<Time<true>>,
}

/// The options for closing a bridge.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct CloseOptions {
    /// How soon the app expects to be back, if it is restarting. External clients' calls wait that
    /// long for the app, but for 50 s at most.
    back_in_ms: Option<Time<true>>,
}

/// The options for suspending a bridge.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct SuspendOptions {
    timeout_ms: Option<Time>,
}

impl BridgeOptions {
    /// Reads and checks a JSON object.
    pub fn read(text: &str) -> Result<Self, Error> {
        let (spelling, mut given) = Spelling::split_off(text)?;
        let key = spelling.of("externalGrant");
        let chooses_grants = given[&key] == true;
        if let Some(members) = given.as_object_mut().filter(|_| chooses_grants) {
            members.remove(&key);
        }
        let options = Self { chooses_grants, spelling, ..spelling.convert(given, "options")? };
        options.external_grant.clone().map(|rights| rights.for_external(spelling)).transpose()?;
        Ok(options)
    }

    /// Refuses the options that only declared tools have, for a binding that has none.
    pub fn without_declared_tools(self) -> Result<Self, Error> {
        if self.version.is_some()
            || self.instructions.is_some()
            || self.queue_timeout_ms.is_some()
            || self.question_timeout_ms.is_some()
        {
            return Err(Error::invalid(
                "version, instructions, queueTimeoutMs and questionTimeoutMs are no options here; give the first two to \
                 the MCP server",
            ));
        }
        Ok(self)
    }

    /// Whether a bridge with these options asks for the same name as one with `other`.
    pub(crate) fn has_name_of(&self, other: &Self) -> bool {
        (&self.app, self.instance(), &self.home) == (&other.app, other.instance(), &other.home)
    }

    /// Whether the bridge takes another name if its first choice is in use.
    pub(crate) fn takes_any_name(&self) -> bool {
        self.instance() == "auto"
    }

    fn instance(&self) -> &str {
        self.instance.as_deref().unwrap_or("default")
    }

    pub(crate) fn builder(&self) -> Builder {
        let options = self.clone();
        Bridge::builder(options.app)
            .each(options.title, Builder::title)
            .each(options.approval_timeout_ms.map(Time::get), Builder::approval_timeout)
            .each(options.external_access, Builder::external_access)
            .each(options.external_grant.map(Rights::for_managed), Builder::external_grant)
            .each(options.external_idle_timeout_ms.map(Time::get), Builder::external_idle_timeout)
            .each(options.instance, Builder::instance)
            .each(options.workspaces.unwrap_or_default(), Builder::workspace)
            .each(options.launch, |to, it| {
                to.launch_command(it.command, it.args.unwrap_or_default())
            })
            .each(options.max_message.map(|count| count.0), Builder::max_message)
            .each(options.rights_file, Builder::rights_file)
            .each(options.history_file, Builder::history_file)
            .each(options.home, Builder::home)
            .each(options.child_binary, Builder::child_binary)
    }

    pub(crate) fn tool_settings(&self) -> Settings {
        let Self { app, title, version, instructions, queue_timeout_ms, .. } = self.clone();
        let queue_timeout_ms = queue_timeout_ms.map(|time| time.0);
        let question_timeout_ms = self.question_timeout_ms.as_ref().map(|time| time.0);
        Settings { app, title, version, instructions, queue_timeout_ms, question_timeout_ms }
    }
}

impl Rights {
    pub(crate) fn for_managed(self) -> GrantOptions {
        GrantOptions::new()
            .context(self.context)
            .each(self.permission, GrantOptions::permission)
            .each(self.allow_tools, GrantOptions::allow_tools)
            .each(self.detach_after_ms.map(Time::get), GrantOptions::detach_after)
    }

    pub(crate) fn for_external(self, spelling: Spelling) -> Result<GrantOptions, Error> {
        if self.detach_after_ms.is_some() {
            return Err(Error::invalid(format!(
                "{} is not an option for external clients, whose entries have --detach-after",
                spelling.of("detachAfterMs")
            )));
        }
        Ok(self.for_managed())
    }
}

impl CloseOptions {
    /// When the app expects to be back, if it says so.
    pub(crate) fn back_in(self) -> Option<Duration> {
        self.back_in_ms.map(Time::get)
    }
}

impl SuspendOptions {
    /// How long the bridge waits for the app's new code.
    pub(crate) fn timeout(self) -> Duration {
        self.timeout_ms.map_or(Duration::from_secs(300), Time::get)
    }
}

/// Calls a builder's setter once for each value, so that an absent option keeps its default.
trait Each: Sized {
    fn each<T>(self, values: impl IntoIterator<Item = T>, set: impl Fn(Self, T) -> Self) -> Self {
        values.into_iter().fold(self, set)
    }
}

impl Each for Builder {}
impl Each for GrantOptions {}

/// The largest whole number that every language's JSON holds exactly.
const MAX_WHOLE: u64 = (1 << 53) - 1;

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String", inline)]
pub(crate) struct Path(PathBuf);

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "u64", inline)]
struct Count(usize);

// A number of milliseconds.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "u64", inline)]
struct Time<const TAKES_ZERO: bool = false>(u64);

impl From<Path> for PathBuf {
    fn from(path: Path) -> Self {
        path.0
    }
}

impl TryFrom<Value> for Path {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let path = value.as_str().filter(|path| !path.is_empty() && !path.contains('\0'));
        path.map(|path| Self(path.into())).ok_or("must be a path")
    }
}

impl TryFrom<Value> for Count {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let count = value.as_u64().filter(|count| (1..=MAX_WHOLE).contains(count));
        count.and_then(|it| it.try_into().ok()).map(Self).ok_or("must be a whole number above 0")
    }
}

impl<const TAKES_ZERO: bool> Time<TAKES_ZERO> {
    fn get(self) -> Duration {
        Duration::from_millis(self.0)
    }
}

impl<const TAKES_ZERO: bool> TryFrom<Value> for Time<TAKES_ZERO> {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let (milliseconds, kind) = match value.get("seconds") {
            Some(seconds) => {
                let seconds = seconds.as_f64().filter(|seconds| *seconds >= 0.0);
                (seconds.map(|it| (it * 1000.0).ceil() as u64), "a number of seconds")
            }
            None => (value.as_u64(), "a whole number"),
        };
        let (lowest, bound) = if TAKES_ZERO { (0, ", 0 or above") } else { (1, " above 0") };
        let time = milliseconds.filter(|time| (lowest..=MAX_WHOLE).contains(time));
        time.map(Self).ok_or_else(|| format!("must be {kind}{bound}"))
    }
}
