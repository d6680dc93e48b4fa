//! Lists an app's tools and calls them, through a spawned `gangway connect`.

use std::time::Duration;

use anyhow::{Context, bail};
use gangway_protocol::Name;
use gangway_protocol::discovery::Home;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::{envelope, text};
use serde_json::{Value, json};

use super::{OnProgress, Reach, Session};
use crate::connect_args::ConnectArgs;

/// From 2026-07-28 on, a server may ask to be called again with the state that it hands out.
const MAX_ROUNDS: usize = 1000;
const ROUND_PAUSE: Duration = Duration::from_millis(250);

/// A session with one app, whose errors name the app.
pub(crate) struct ToolClient {
    app: Name,
    session: Session,
}

/// An app's tools. If the app is out of reach, they are the ones that it last had.
pub(crate) struct ToolList {
    pub(crate) tools: Vec<Value>,
    pub(crate) reach: Reach,
}

impl ToolClient {
    pub(crate) fn open(home: &Home, args: &ConnectArgs) -> anyhow::Result<Self> {
        let app = args.choice.app.clone();
        if !args.http.is_given() && !home.app(&app).path().exists() {
            let known = home.app_names().unwrap_or_default();
            let known = known.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
            bail!(
                "{app} is not running, and has never run with the home {}. Start it, or check \
                 its name. Known apps: {}.",
                home.path().display(),
                if known.is_empty() { "none" } else { &known }
            );
        }
        let session = Session::open(&mut super::command(args)?).with_context(|| failed(&app))?;
        Ok(Self { app, session })
    }

    pub(crate) fn list(&mut self) -> anyhow::Result<ToolList> {
        let reach = self.session.reach().with_context(|| failed(&self.app))?;
        let tools = self.session.tools().with_context(|| failed(&self.app))?;
        Ok(ToolList { tools, reach })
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

fn failed(app: &Name) -> String {
    format!("The session with {app} failed (`gangway doctor {app}` may say more)")
}
