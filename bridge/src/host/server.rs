//! The life of one hosted server: start, relay, and stop.

use std::future::pending;
use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::ledger::Ledger;
use super::stderr::Stderr;
use super::{exit_report, pipes, pump};
use crate::api::connection::Connection;
use crate::liveness::Tree;

/// How long a server gets after the end of its stdin, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

/// How long a server gets to read what a client sent just before it left.
const LAST_INPUT: Duration = Duration::from_secs(2);

/// How long after the end of stdout the exit status may take, and then the end of stderr.
const STATUS_TIME: Duration = Duration::from_millis(500);
const STDERR_TIME: Duration = Duration::from_millis(100);

pub(super) struct Server {
    tree: Tree,
    stdin: pipes::Writer,
    stdout: pipes::Reader,
    stderr: Stderr,
}

enum Ending {
    ClientLeft,
    ServerGone,
}

impl Server {
    pub(super) async fn start(command: Command, connection: u64) -> io::Result<Self> {
        let (tree, stdin, stdout, stderr) = pipes::spawn(command).await?;
        tracing::info!("#{connection} started process {}", tree.id());
        Ok(Self { tree, stdin, stdout, stderr: Stderr::new(stderr, connection) })
    }

    pub(super) async fn run(mut self, mut connection: Connection, ledger: Option<&Arc<Ledger>>) {
        let activity = Notify::new();
        let keeping = ledger.map(|ledger| ledger.keep(&self.tree, &activity));
        let life = async {
            match self.relay(&mut connection, &activity).await {
                Ending::ClientLeft => drop(connection),
                Ending::ServerGone => connection.close(self.exit_report().await),
            }
            activity.notify_one();
            self.stop().await;
        };
        let keeping = async {
            if let Some(keeping) = keeping {
                keeping.await;
            }
        };
        run_with(life, keeping).await;
        if let Some(ledger) = ledger {
            ledger.save().await;
        }
    }

    async fn relay(&mut self, connection: &mut Connection, activity: &Notify) -> Ending {
        let closed = connection.closed();
        let (requests, replies) = tokio::io::split(connection);
        // The server is gone once the launcher has exited and no process holds its stdin. The tree's
        // verdict would be wrong for a server that left the tree, or a helper that stays in it.
        let gone = async {
            self.tree.group().launcher().exited().await;
            activity.notify_one();
            pipes::stdin_abandoned(&self.stdin, self.tree.status()).await;
        };
        let relay = async {
            tokio::select! {
                () = pump::replies(&mut self.stdout, replies, gone, activity) => Ending::ServerGone,
                () = pump::requests(requests, &self.stdin, activity) => Ending::ClientLeft,
                () = async { closed.await; sleep(LAST_INPUT).await } => Ending::ClientLeft,
            }
        };
        run_with(relay, self.stderr.drain()).await
    }

    async fn exit_report(&mut self) -> String {
        let exit = timeout(STATUS_TIME, self.tree.group().launcher().exited());
        let _ = run_with(exit, self.stderr.drain()).await;
        let _ = timeout(STDERR_TIME, self.stderr.drain()).await;
        exit_report::describe(self.tree.status(), &self.stderr.tail())
    }

    async fn stop(self) {
        let Self { tree, stdin, mut stdout, mut stderr } = self;
        drop(stdin);
        // A server that writes as it shuts down must neither block nor meet a broken pipe.
        let discard = async { while pump::read(&mut stdout).await.is_some() {} };
        run_with(tree.stop(GRACE), async { tokio::join!(discard, stderr.drain()) }).await;
        let _ = timeout(STDERR_TIME, stderr.drain()).await;
    }
}

/// Runs `main` to its end, and `background` for as long as that takes.
async fn run_with<T>(main: impl Future<Output = T>, background: impl Future) -> T {
    tokio::select! {
        output = main => output,
        output = async { background.await; pending().await } => output,
    }
}
