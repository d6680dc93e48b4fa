//! The official Rust client, attached to a child.

use std::process::{Command, Stdio};

use anyhow::Context;
use rmcp::model::{
    CallToolRequestParams, ClientConfig, ElicitationCapability, FormElicitationCapability,
    ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, NotificationContext, RunningService};
use rmcp::{ClientHandler, ClientServiceExt, RoleClient};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::DEADLINE;

/// An rmcp client and the child that it started. Dropping it kills the child.
pub struct Client {
    /// The client itself.
    pub service: RunningService<RoleClient, Listener>,
    notices: mpsc::Receiver<String>,
    _child: tokio::process::Child,
}

/// Passes on the notifications that a client gets, as short texts.
pub struct Listener(mpsc::Sender<String>);

impl ClientHandler for Listener {
    /// Declares that the client takes elicitations. The default handler declines each one.
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        let forms = ElicitationCapability::new().with_form(FormElicitationCapability::new());
        info.capabilities.elicitation = Some(forms);
        info
    }

    async fn on_progress(
        &self,
        params: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.try_send(format!("progress {}", params.progress));
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        let _ = self.0.try_send("tools changed".into());
    }

    async fn on_resource_updated(
        &self,
        params: rmcp::model::ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let _ = self.0.try_send(format!("updated {}", params.uri));
    }
}

/// Opens with `initialize`, under 2025-11-25.
pub fn legacy() -> ClientLifecycleMode {
    ClientLifecycleMode::Initialize
}

/// Opens with `server/discover`, under 2026-07-28, and falls back to `initialize`.
pub fn auto() -> ClientLifecycleMode {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    ClientLifecycleMode::Auto {
        preferred_versions,
        legacy_version: Some(ProtocolVersion::V_2025_11_25),
    }
}

impl Client {
    /// Starts `command` as an MCP server and opens a session with it.
    pub async fn start(command: Command, mode: ClientLifecycleMode) -> anyhow::Result<Self> {
        let mut command = tokio::process::Command::from(command);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let stdio = child.stdout.take().zip(child.stdin.take()).context("no stdio")?;
        let (sender, notices) = mpsc::channel(1024);
        let service = within(Listener(sender).serve_with_lifecycle(stdio, mode)).await??;
        Ok(Self { service, notices, _child: child })
    }

    /// The revision that was negotiated.
    pub fn revision(&self) -> String {
        self.service.peer_info().map(|info| info.protocol_version.to_string()).unwrap_or_default()
    }

    /// The names of the tools.
    pub async fn tools(&self) -> anyhow::Result<Vec<String>> {
        let tools = within(self.service.list_all_tools()).await??;
        Ok(tools.into_iter().map(|tool| tool.name.into_owned()).collect())
    }

    /// Calls a tool. The result comes as `{"result": …}`, which [`crate::wire`] can inspect.
    pub async fn call(&self, tool: &'static str, arguments: Value) -> anyhow::Result<Value> {
        let params =
            CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments)?);
        Ok(json!({"result": within(self.service.call_tool(params)).await??}))
    }

    /// The next notification outside a subscription stream.
    pub async fn notice(&mut self) -> anyhow::Result<String> {
        within(self.notices.recv()).await?.context("the client has ended")
    }
}

/// Runs a future under the deadline.
pub async fn within<T>(future: impl Future<Output = T>) -> anyhow::Result<T> {
    tokio::time::timeout(DEADLINE, future).await.context("timed out")
}
