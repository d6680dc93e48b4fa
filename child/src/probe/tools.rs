//! Lists an app's tools and calls them, through a spawned `gangway connect`.

use std::time::Duration;

use anyhow::{Context, bail};
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::{envelope, text};
use serde_json::{Value, json};

use super::{OnProgress, Reach, Session};
use crate::connect_args::{ConnectArgs, ONE_CALL};
use crate::machine::OwnTool;

/// The most rounds of one call. From 2026-07-28 on, a server may ask to be called again with the
/// state that it hands out.
const MAX_ROUNDS: usize = 1000;
const ROUND_PAUSE: Duration = Duration::from_millis(250);

/// A session with one app, whose errors name the app.
pub(crate) struct ToolClient {
    app: Name,
    session: Session,
}

/// An app's tools, each as its name and its JSON text. A parsed tree takes many times the memory of
/// its text, so only one tool at a time is parsed.
#[derive(Default)]
pub(crate) struct Definitions(Vec<(String, String)>);

impl Definitions {
    pub(crate) fn of_array(array: &str) -> Self {
        let mut tools = Self::default();
        text::items(array).unwrap_or_default().into_iter().for_each(|tool| tools.add(tool));
        tools
    }

    /// Adds a tool of the app's, and leaves out one of the child's own.
    pub(super) fn add(&mut self, tool: &str) {
        let name = text::string_member(tool, "name").unwrap_or_default();
        if OwnTool::named(&name).is_none() {
            self.0.push((name, tool.into()));
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn find(&self, name: &str) -> Option<Value> {
        self.text_of(name).map(text::to_value)
    }

    pub(crate) fn text_of(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, tool)| tool.as_str())
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, tool)| tool.as_str())
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = Value> {
        self.texts().map(text::to_value)
    }
}

impl ToolClient {
    /// Opens a session with the app. If `is_for_call` is true, the child does not read lists that
    /// the catalog has already.
    pub(crate) fn open(home: &Home, args: &ConnectArgs, is_for_call: bool) -> anyhow::Result<Self> {
        let app = args.choice.app.clone();
        if !args.http.is_given() && args.discovery_file.is_none() {
            check_has_run(home, &app)?;
        }
        let mut command = super::command(args)?;
        command.env("GANGWAY_HOME", home.path()).envs(is_for_call.then_some((ONE_CALL, "1")));
        let session = Session::open(&mut command).with_context(|| failed(&app))?;
        Ok(Self { app, session })
    }

    pub(crate) fn reach(&mut self) -> anyhow::Result<Reach> {
        self.session.reach().with_context(|| failed(&self.app))
    }

    /// The app's tools. If the app is out of reach, they are the ones that it last had.
    pub(crate) fn definitions(&mut self) -> anyhow::Result<Definitions> {
        self.session.tools().with_context(|| failed(&self.app))
    }

    /// Like [`Self::definitions`], but `None` if the app fails or takes longer than `patience` for
    /// a page.
    pub(crate) fn definitions_within(&mut self, patience: Duration) -> Option<Definitions> {
        self.session.definitions(patience).ok()
    }

    /// Calls a tool, for as many rounds as it asks, and returns the final result. The arguments and
    /// the result are JSON text. A JSON-RPC error comes back as a [`super::Refusal`].
    pub(crate) fn call(
        &mut self,
        tool: &str,
        arguments: &str,
        on_progress: OnProgress<'_>,
    ) -> anyhow::Result<String> {
        let mut rest = self.session.with_meta(json!({"name": tool}));
        for round in 0..MAX_ROUNDS {
            rest["_meta"]["progressToken"] = round.into();
            let params = format!(r#"{{"arguments":{arguments},{}"#, &rest.to_string()[1..]);
            let result = self
                .session
                .exchange(method::CALL_TOOL, &params, None, on_progress)
                .with_context(|| format!("{}, and the call may have run", failed(&self.app)))?;
            let text = |key| envelope::member(&result, key).and_then(envelope::string);
            if text("resultType").as_deref() != Some("input_required") {
                return Ok(result);
            }
            let questions = envelope::member(&result, "inputRequests").and_then(text::members);
            let asks = questions.is_some_and(|all| !all.is_empty());
            let Some(state) = text("requestState").filter(|_| !asks) else {
                bail!("{tool} asks for input, which only a full MCP client can give.");
            };
            rest["requestState"] = state.into();
            std::thread::sleep(ROUND_PAUSE);
        }
        bail!("{tool} has not finished after {MAX_ROUNDS} rounds.")
    }
}

/// Fails if no bridge of this app has run with this home, since waiting for one would not help.
fn check_has_run(home: &Home, app: &Name) -> anyhow::Result<()> {
    let folder = home.app(app);
    if folder.urls().exists() && !folder.instances().exists() {
        bail!(
            "{app} has been reached only at a URL, and no client's own config says which to use. \
             Add --url, and the other flags that you gave to `gangway install`."
        );
    }
    if !folder.path().exists() {
        let known = home.app_names().unwrap_or_default();
        let known = known.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
        bail!(
            "{app} is not running, and has never run with the home {}. Start it, or check its \
             name. If it serves MCP at a URL, add --url. Known apps: {}.",
            home.path().display(),
            if known.is_empty() { "none" } else { &known }
        );
    }
    Ok(())
}

fn failed(app: &Name) -> String {
    format!("The session with {app} failed (`gangway doctor {app}` may say more)")
}
