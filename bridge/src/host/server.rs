//! The life of one hosted server: start, relay, and stop.

use std::future::pending;
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::ledger::Ledger;
use super::stderr::Stderr;
use super::{pipes, pump};
use crate::liveness::Tree;
use crate::net::connection::Connection;

/// How long a server gets to exit after the end of its stdin, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

/// How long a server gets to read what a client sent just before it left.
const LAST_INPUT: Duration = Duration::from_secs(2);

/// How long to wait for the exit status once stdout has ended.
const STATUS_TIME: Duration = Duration::from_millis(500);

/// How long to wait for the end of stderr once the server has exited.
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
        // The launcher is the process that the host started, and may be a script that hands over to
        // the real server. So the server is gone once the launcher has exited and no process holds
        // its stdin. Asking whether the whole tree has exited would be wrong for a server that has
        // left the tree, and for a helper process that outlives the server.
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
        describe_exit(self.tree.status(), &self.stderr.tail())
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

/// The words that tell a client how its server ended. `status` is that of the process that the host
/// started, and `None` if that process still runs.
fn describe_exit(status: Option<ExitStatus>, stderr: &str) -> String {
    let how = match status.map(|status| (status, status.code())) {
        None => "closed its stdout".into(),
        // Windows reports a crash as a status such as 0xc0000005.
        Some((_, Some(code @ ..0))) => format!("exited with status {code:#x}"),
        Some((_, Some(code))) => format!("exited with status {code}"),
        Some((status, None)) => format!("was ended by {status}").replacen(':', "", 1),
    };
    match stderr {
        "" => format!("the server {how}"),
        _ => format!("the server {how} (its stderr ended with: {stderr})"),
    }
}

/// Runs `main` to its end, and `background` for as long as that takes.
async fn run_with<T>(main: impl Future<Output = T>, background: impl Future) -> T {
    tokio::select! {
        output = main => output,
        output = async { background.await; pending().await } => output,
    }
}
