//! Serves connections with any stdio MCP server, by starting one process of that server for each
//! connection.
//!
//! ```no_run
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! use gangway_bridge::{Bridge, host::Host};
//!
//! let bridge = Bridge::builder("notes").bind().await?;
//! let host = Host::new("node", ["server.js"]).ledger(&bridge);
//! host.reap().await;
//! while let Some(connection) = bridge.accept().await {
//!     let host = host.clone();
//!     tokio::spawn(async move { host.serve(connection).await });
//! }
//! # Ok(())
//! # }
//! ```

mod ledger;
mod pipes;
mod program;
mod pump;
mod server;
mod stderr;

use std::ffi::OsString;
use std::io;
use std::sync::Arc;

use self::ledger::Ledger;
use self::server::Server;
use crate::api::bridge::Bridge;
use crate::net::connection::Connection;
use crate::stray::shown::Shown;

/// The command of a stdio MCP server, which [`Host::serve`] starts once for each connection.
///
/// Clones share the [ledger](Host::ledger). They also share what has been learnt about the stray
/// text that this server prints on stdout, so that a new connection need not learn it again.
#[derive(Clone, Debug)]
pub struct Host {
    program: OsString,
    args: Vec<OsString>,
    ledger: Option<Arc<Ledger>>,
    shown: Shown,
}

impl Host {
    /// Hosts `program` with these arguments, in this process's environment and working folder.
    ///
    /// On Windows a name such as `npx` also finds `npx.cmd`, as it does in a shell.
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self { program: program.into(), args, ledger: None, shown: Shown::default() }
    }

    /// Makes the host keep a ledger, a file that lists its server processes, in the app's folder in
    /// the Gangway home. If this program is killed, [`Host::reap`] in a later run uses the ledger
    /// to end those processes. Windows ends them by itself, so no file is written there.
    #[must_use]
    pub fn ledger(mut self, bridge: &Bridge) -> Self {
        self.ledger = Some(Arc::new(Ledger::new(bridge.app_dir().servers())));
        self
    }

    /// Checks that the server's program exists and is executable. Call this at start-up to find
    /// such a mistake before a client connects.
    pub fn check(&self) -> io::Result<()> {
        program::find(&self.program).map(drop).map_err(|cause| self.cannot_start(&cause))
    }

    /// Ends the server processes that earlier runs of this app left behind when they were killed,
    /// and returns how many there were. The servers of a host that is still running are spared.
    /// This does nothing without a [ledger](Host::ledger).
    pub async fn reap(&self) -> usize {
        match &self.ledger {
            Some(ledger) => ledger.reap().await,
            None => 0,
        }
    }

    /// Starts the server, and relays between it and `connection` until either ends. Then it stops
    /// the server and every process that the server started. Dropping the future kills those
    /// processes at once.
    pub async fn serve(&self, connection: Connection) {
        connection.state().shown().share_with(&self.shown);
        match self.start(connection.id()).await {
            Ok(server) => server.run(connection, self.ledger.as_ref()).await,
            Err(cause) => connection.close(self.cannot_start(&cause).to_string()),
        }
    }

    async fn start(&self, connection: u64) -> io::Result<Server> {
        let mut command = program::command(&self.program);
        command.args(&self.args).env(gangway_protocol::mcp::HOSTED, "1");
        Server::start(command, connection).await
    }

    fn cannot_start(&self, cause: &io::Error) -> io::Error {
        let remedy = match cause.kind() {
            io::ErrorKind::NotFound => "; install it, or give its full path",
            io::ErrorKind::PermissionDenied => "; let it be run, or start it by its interpreter",
            _ => "",
        };
        let program = self.program.display();
        io::Error::new(
            cause.kind(),
            format!("cannot start the server `{program}`: {cause}{remedy}"),
        )
    }
}
