//! `gangway connect` and `gangway managed`.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use gangway_protocol::discovery::Home;
use gangway_protocol::link::handshake::Nonce;

use super::UsageError;
use crate::catalog::store;
use crate::connect_args::{
    CallTimeout, ConnectArgs, DetachAfter, LIVE_LISTS, MessageSize, ONE_CALL, TraceFile,
};
use crate::driver::{self, Mode};
use crate::fit_args::FitArgs;
use crate::guard::protocol_stream;
use crate::logs::file::LogFiles;
use crate::machine::{Config, Detach, External};
use crate::owner;
use crate::reach::client_workspace::ClientWorkspace;
use crate::reach::http::endpoint::Endpoint;
use crate::reach::launch::START_TIME;
use crate::reach::scan::Source;

const DEFAULT_WAIT: Duration = Duration::from_secs(5);

/// The longest pause between two attempts. An app with a URL gets the shorter `URL_BACKOFF`, since
/// only an attempt shows that such an app is back.
const MAX_BACKOFF: Duration = Duration::from_secs(30);
const URL_BACKOFF: Duration = Duration::from_secs(5);

#[derive(Args)]
pub(super) struct Managed {
    #[command(flatten)]
    timeout: CallTimeout,
    #[command(flatten)]
    detach: DetachAfter,
    #[command(flatten)]
    size: MessageSize,
    #[command(flatten)]
    fit: FitArgs,
    #[command(flatten)]
    trace: TraceFile,
}

pub(super) fn connect(args: ConnectArgs) -> anyhow::Result<()> {
    args.warn_of_unused();
    let home = Home::from_env()?;
    if let Err(error) = owner::check(home.path()) {
        tracing::warn!("{}. So no log or catalog goes into that user's folders", error.cause());
    }
    let folder = args.app_folder(&home);
    let ConnectArgs {
        choice,
        workspace,
        discovery_file,
        wait,
        launch,
        http,
        timeout,
        detach,
        size,
        fit,
        trace,
    } = args;
    let endpoint = http.endpoint().map_err(|error| UsageError::new("connect", error))?;
    let source = Source {
        folder,
        file: discovery_file.map(|path| std::path::absolute(&path).unwrap_or(path)),
        client_workspace: workspace
            .as_deref()
            .map_or_else(ClientWorkspace::of_working_folder, ClientWorkspace::exactly),
    };
    let settings = External {
        instance: endpoint
            .as_ref()
            .map(Endpoint::name)
            .or(source.file_instance())
            .or(choice.instance),
        client_workspace: source.client_workspace.clone(),
        is_workspace_fixed: workspace.is_some() || endpoint.is_some(),
        starts_anywhere: crate::setup::clients::starts_anywhere,
        max_backoff: if endpoint.is_some() { URL_BACKOFF } else { MAX_BACKOFF },
        wait: wait.unwrap_or(DEFAULT_WAIT),
        launch_wait: launch.then(|| wait.unwrap_or(START_TIME)),
        wants_live_lists: std::env::var_os(LIVE_LISTS).is_some_and(|value| !value.is_empty()),
        is_for_one_call: std::env::var_os(ONE_CALL).is_some(),
        was_just_blocked: store::was_just_blocked(&source.folder),
    };
    let config = config(choice.app.to_string(), timeout, detach, size, &fit);
    let log = LogFiles::of(&home, &choice.app);
    let mode = match endpoint.map(Box::new) {
        Some(endpoint) => Mode::Http { endpoint, folder: source.folder, settings, log },
        None => Mode::External { source, settings, log },
    };
    driver::run(config, mode, trace.trace, protocol_stream()?.stream)
}

fn config(
    title: String,
    timeout: CallTimeout,
    detach: DetachAfter,
    size: MessageSize,
    fit: &FitArgs,
) -> Config {
    let secret = || Nonce::generate().as_str().to_owned();
    let detach = detach.time().map(|after| Detach { after, secret: secret() });
    Config {
        title,
        call_timeout: timeout.limit(),
        detach,
        max_message: size.limit(),
        fit: fit.settings(),
    }
}

impl Managed {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let title = variable("GANGWAY_TITLE").unwrap_or_else(|| "the app".into());
        let fault = |what| {
            format!(
                "Not connected to {title}: {what}. The app sets it when it starts `gangway \
                 managed`; any other client needs `gangway connect <app>`."
            )
        };
        let port = variable("GANGWAY_PORT").and_then(|port| port.trim().parse::<u16>().ok());
        let port = port.with_context(|| fault("GANGWAY_PORT is not set to a port number"))?;
        let token = variable("GANGWAY_TOKEN").with_context(|| fault("GANGWAY_TOKEN is not set"))?;
        let address = (Ipv4Addr::LOCALHOST, port).into();
        let config = config(title, self.timeout, self.detach, self.size, &self.fit);
        driver::run(
            config,
            Mode::Managed { address, token: token.into() },
            self.trace.trace,
            protocol_stream()?.stream,
        )
    }
}
