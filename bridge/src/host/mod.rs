//! Serves connections with a stdio MCP server, one process for each.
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

/// A stdio MCP server to host. Clones share the ledger. They also share what has been learnt about
/// the stray text that this server prints on stdout, so that a new connection need not learn it again.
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

    /// Keeps a ledger of its processes in the folder of this bridge's app, so that [`Host::reap`]
    /// in a later run can end them if this one is killed.
    #[must_use]
    pub fn ledger(mut self, bridge: &Bridge) -> Self {
        self.ledger = Some(Arc::new(Ledger::new(bridge.app_dir().servers())));
        self
    }

    /// Fails if the program is missing or not executable, so that this shows before a client connects.
    pub fn check(&self) -> io::Result<()> {
        program::find(&self.program).map(drop).map_err(|cause| self.cannot_start(&cause))
    }

    /// Ends what killed hosts of this app left running, and returns how many processes that was.
    /// It spares those of a host that lives, and does nothing without a [ledger](Host::ledger).
    pub async fn reap(&self) -> usize {
        match &self.ledger {
            Some(ledger) => ledger.reap().await,
            None => 0,
        }
    }

    /// Starts the server and relays `connection` to it until either ends. Then it stops the server
    /// and all that the server started. Dropping the future kills them at once.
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
