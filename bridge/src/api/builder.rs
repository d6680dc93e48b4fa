//! Configures and starts a bridge.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gangway_protocol::Name;
use gangway_protocol::discovery::{Home, Launch};
use gangway_protocol::limits::{DEFAULT_MAX_MESSAGE, DEFAULT_MAX_REPLY, MIN_MAX_MESSAGE};

use super::bridge::{Bridge, absolute};
use super::spawn::{self, SpawnTemplate};
use crate::gate::config::ApprovalTimeout;
use crate::model::approval::{Approval, ApprovalRequest, Approver, ApproverError};
use crate::model::error::Error;
use crate::model::rights::GrantOptions;
use crate::model::status::ClientInfo;
use crate::net::listener::Listener;
use crate::net::port::Port;
use crate::net::relay::RelaySettings;
use crate::registry::clients::Chooser;
use crate::registry::external::{ExternalSettings, Mode};
use crate::registry::publisher::Publisher;
use crate::registry::{Files, Kept, Registry};

/// The longest timeout that the builder accepts. A longer one is cut to this, so that no deadline
/// overflows the clock.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// The settings of a bridge to be started. Make one with [`Bridge::builder`].
#[must_use = "call `bind` to start the bridge"]
pub struct Builder {
    app: String,
    title: Option<String>,
    instance: Option<String>,
    workspaces: Vec<PathBuf>,
    home: Option<PathBuf>,
    child_binary: Option<PathBuf>,
    launch: Option<(PathBuf, Vec<String>)>,
    max_message: Option<usize>,
    strict_json: bool,
    approver: Option<Approver>,
    approval_timeout: ApprovalTimeout,
    external_access: Option<bool>,
    external_grant: Option<GrantOptions>,
    chooser: Option<Chooser>,
    external_idle: Option<Duration>,
    files: Files,
    pub(crate) kept: Option<Kept>,
}

impl Bridge {
    /// Begins to configure a bridge for the app with this name. The name has 1 to 64 characters out
    /// of `a-z 0-9 . _ -`.
    pub fn builder(app: impl Into<String>) -> Builder {
        Builder::new(app.into())
    }
}

impl Builder {
    fn new(app: String) -> Self {
        Self {
            app,
            title: None,
            instance: None,
            workspaces: Vec::new(),
            home: None,
            child_binary: None,
            launch: None,
            max_message: None,
            strict_json: true,
            approver: None,
            approval_timeout: ApprovalTimeout::DEFAULT,
            external_access: None,
            external_grant: None,
            chooser: None,
            external_idle: None,
            files: Files::default(),
            kept: None,
        }
    }

    /// Sets the title by which messages to users and models refer to the app. The default is the
    /// app's name.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    /// Names this instance, for an app that can be open more than once. The default name is
    /// `default`.
    ///
    /// Pass `auto` to have the bridge choose. It takes the name `default` if that is free, and
    /// otherwise the next free one of `2`, `3` and so on.
    pub fn instance(mut self, instance: impl Into<String>) -> Self {
        self.instance = Some(instance.into());
        self
    }

    /// Declares a folder that this instance has open. An MCP client that works inside that folder
    /// is connected to this instance. Call this once for each folder.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspaces.push(folder.into());
        self
    }

    /// Uses this Gangway home in place of `$GANGWAY_HOME` or `~/.gangway`.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        self.home = Some(home.into());
        self
    }

    /// Sets the path of the `gangway` program that is started for the app's own agent. By default
    /// the bridge looks for it beside the app's executable, then on `PATH`, then in the Gangway
    /// home.
    pub fn child_binary(mut self, path: impl Into<PathBuf>) -> Self {
        self.child_binary = Some(path.into());
        self
    }

    /// Registers the command by which `gangway connect --launch` starts this instance. The command
    /// will run in the app's present working folder, and stays registered after the app quits.
    pub fn launch_command(
        mut self,
        program: impl Into<PathBuf>,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.launch = Some((program.into(), args.into_iter().map(Into::into).collect()));
        self
    }

    /// Sets the size limit of one message in either direction, in bytes.
    ///
    /// By default the app receives messages of up to 10 MiB less 128 KiB, and may send messages of
    /// up to 64 MiB. The `gangway` program then fits a large result to what the client can take.
    pub fn max_message(mut self, bytes: usize) -> Self {
        self.max_message = Some(bytes);
        self
    }

    /// Sets whether the bridge refuses valid JSON that serde_json cannot parse: half a surrogate
    /// pair, a number out of range, or more than 127 levels of nesting.
    ///
    /// This is on by default, because rmcp never answers such a request. Turn it off for a server
    /// with a more tolerant parser.
    pub fn strict_json(mut self, strict: bool) -> Self {
        self.strict_json = strict;
        self
    }

    /// Sets the function that approves or denies calls in the `confirm` mode, and makes that mode
    /// the default. The function decides on calls of tools that are not read-only. If it returns an
    /// error or panics, the call is denied.
    pub fn approver<F>(
        mut self,
        approve: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Approval, ApproverError>> + Send + 'static,
    {
        self.approver = Some(Arc::new(move |request| Box::pin(approve(request))));
        self
    }

    /// Sets how long a call waits for approval before it is denied.
    ///
    /// The default is 55 s. It grows to ten minutes once the call has become a job, which means
    /// that the client has been told "still running" and fetches the result later. A time that is
    /// set here holds in both cases.
    pub fn approval_timeout(mut self, timeout: Duration) -> Self {
        self.approval_timeout = ApprovalTimeout::fixed(timeout.min(LONGEST_WAIT));
        self
    }

    /// Sets whether external access is on when the bridge starts, as it is by default. External
    /// access lets MCP clients that the app has not started itself connect to the app.
    pub fn external_access(mut self, on: bool) -> Self {
        self.external_access = Some(on);
        self
    }

    /// Sets the rights and the context of external clients, which are the MCP clients that the app
    /// has not started itself.
    pub fn external_grant(mut self, options: GrantOptions) -> Self {
        self.external_grant = Some(options);
        self
    }

    /// Gives each external client rights of its own.
    ///
    /// The bridge calls `choose` once for each client name, before that client's first request
    /// reaches the app. Return the client's rights, or `None` to refuse the client.
    ///
    /// Any program can claim any name, so this only tells honest clients apart.
    pub fn external_grant_for<F>(
        mut self,
        choose: impl Fn(ClientInfo) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Option<GrantOptions>> + Send + 'static,
    {
        self.chooser = Some(Arc::new(move |client| Box::pin(choose(client))));
        self
    }

    /// Switches external access off once no external client has had a request in flight for this
    /// long. Pings and open subscriptions do not count as use.
    pub fn external_idle_timeout(mut self, timeout: Duration) -> Self {
        self.external_idle = Some(timeout.min(LONGEST_WAIT));
        self
    }

    /// Keeps the user's decisions in this file, so that they outlast a restart of the app. Several
    /// instances may share the file.
    ///
    /// The file says whether external access is on. For each external client, it holds the mode,
    /// whether the client was revoked, and the approvals that were answered with "always".
    pub fn rights_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.rights = Some(absolute(&path.into()));
        self
    }

    /// Logs each tool call to this file, as one line of JSON. The line has the call's arguments,
    /// but not its result.
    pub fn history_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.files.history = Some(absolute(&path.into()));
        self
    }

    /// Starts the bridge: opens its port, and writes the file by which `gangway` finds the app.
    /// This needs a Tokio runtime with I/O and time enabled.
    ///
    /// If an instance of the same name is already running, this waits a few seconds for that
    /// instance to quit.
    pub async fn bind(self) -> Result<Bridge, Error> {
        let app: Name = self.app.parse()?;
        let title = self.shown_title().to_owned();
        let instance = self.instance.map_or(Ok(Name::default_instance()), |name| name.parse())?;
        let max_message = self.max_message.unwrap_or(DEFAULT_MAX_MESSAGE);
        if max_message < MIN_MAX_MESSAGE {
            return Err(Error::MaxMessage);
        }
        let home = self.home.map_or_else(Home::from_env, |path| Ok(Home::at(path)))?;
        let workspaces: Vec<_> = match &self.kept {
            Some(kept) => kept.external.workspaces.clone(),
            None => self.workspaces.iter().map(|path| absolute(path)).collect(),
        };
        let publisher = Publisher::claim(&home, &app, &instance).await?;
        // A copy that `auto` has numbered registers no launch command, since the command starts the
        // app and not the copy with that number.
        let is_further_copy =
            *publisher.instance() != instance && *publisher.instance() != Name::default_instance();
        if let Some((program, args)) = self.launch.filter(|_| !is_further_copy) {
            // A bare name is left for the child to find on its `PATH`.
            let is_bare = program.components().count() == 1;
            let program = if is_bare { program } else { absolute(&program) };
            publisher.register(Launch::new(program, args, workspaces.clone()))?;
        }
        publisher.mark_per_client(self.chooser.is_some())?;
        let socket = Port::open().map_err(Error::Listen)?;
        let port = socket.number();
        let child_binary = self.child_binary.unwrap_or_else(|| spawn::find_child_binary(&home));
        let spawn = SpawnTemplate::new(&child_binary, port, &title, max_message);
        let is_chosen = self.approver.is_some()
            || self.external_access.is_some()
            || self.external_grant.is_some()
            || self.chooser.is_some();
        let mode = if is_chosen { Mode::Chosen } else { Mode::Unchosen };
        let (options, mode, is_on) = match &self.kept {
            Some(Kept { external, is_on, .. }) => (external.options.clone(), external.mode, *is_on),
            None => (
                self.external_grant.unwrap_or_default(),
                mode,
                self.external_access.unwrap_or(true),
            ),
        };
        let external = ExternalSettings {
            port,
            title: title.clone(),
            workspaces,
            options,
            mode,
            idle_timeout: self.external_idle,
        };
        let registry = Arc::new(Registry::new(
            self.approver.is_some(),
            external,
            self.chooser,
            publisher,
            self.files,
        )?);
        if let Some(kept) = &self.kept {
            registry.resume(kept);
        }
        let relay = RelaySettings {
            title,
            max_message,
            max_from_app: self.max_message.unwrap_or(DEFAULT_MAX_REPLY),
            strict_json: self.strict_json,
            approver: self.approver,
            approval_timeout: self.approval_timeout,
        };
        let listener = Listener::start(socket, registry.clone(), relay);
        let bridge = Bridge::new(registry.clone(), listener, spawn);
        if registry.saved_access().filter(|_| self.kept.is_none()).unwrap_or(is_on) {
            registry.external().start_on()?;
        }
        Ok(bridge)
    }

    /// The title that messages will use for the app: the one that was set, or else the app's name.
    pub(crate) fn shown_title(&self) -> &str {
        self.title.as_deref().filter(|title| !title.is_empty()).unwrap_or(&self.app)
    }
}
