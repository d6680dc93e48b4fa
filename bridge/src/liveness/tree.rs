//! A program and all that it starts.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{sleep, timeout};

use super::group::Group;
use super::process::{Process, RETRY};
use super::verdict::Verdict;

/// How long to wait for killed processes to exit. One that is stuck in the kernel may never do so.
const KILL_TIME: Duration = Duration::from_secs(2);

/// A running program together with the processes that it starts. They are kept in a process group
/// of their own on Unix, and in a Job Object on Windows.
///
/// The first process is called the launcher. The tree stays alive if the launcher exits and leaves
/// other processes running. Dropping the tree kills all that are left.
#[derive(Debug)]
pub struct Tree {
    /// The launcher's stdin, if the command piped it.
    pub stdin: Option<ChildStdin>,
    /// The launcher's stdout, if the command piped it.
    pub stdout: Option<ChildStdout>,
    /// The launcher's stderr, if the command piped it.
    pub stderr: Option<ChildStderr>,
    group: Arc<Group>,
}

/// A verdict, with the process that makes a tree alive.
enum Finding {
    Alive(Process),
    Dead,
    Unknown,
}

impl Tree {
    /// Starts `command` as a new tree. Call this inside a Tokio runtime.
    ///
    /// On Unix, the command gets a new process group. On Windows, its creation flags are replaced,
    /// and it gets no console window.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut command = tokio::process::Command::from(command);
        Group::prepare(&mut command);
        let mut child = command.spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let group = Arc::new(Group::adopt(child, stdin.as_ref())?);
        Ok(Self { stdin, stdout, stderr, group })
    }

    /// The launcher's process id.
    pub fn id(&self) -> u32 {
        self.group.launcher().pid
    }

    /// The launcher's exit status, or `None` while it runs.
    pub fn status(&self) -> Option<ExitStatus> {
        self.group.status()
    }

    /// Whether any process of the tree is alive.
    pub async fn verdict(&self) -> Verdict {
        match self.inspect().await {
            Finding::Alive(_) => Verdict::Alive,
            Finding::Dead => Verdict::Dead,
            Finding::Unknown => Verdict::Unknown,
        }
    }

    /// Resolves when the last process of the tree has exited. This method is cancel-safe.
    pub async fn exited(&self) {
        loop {
            match self.inspect().await {
                Finding::Alive(process) => process.exited().await,
                Finding::Dead => return,
                Finding::Unknown => sleep(RETRY).await,
            }
        }
    }

    /// Stops the tree, and returns the launcher's exit status.
    ///
    /// First this closes stdin, unless the caller has taken it. If the tree is still alive after
    /// `grace`, it is sent SIGTERM, and after another `grace` it is killed. Windows has no such
    /// signal, so there the tree is killed after the first wait.
    pub async fn stop(mut self, grace: Duration) -> Option<ExitStatus> {
        self.stdin = None;
        if !self.exits_within(grace).await {
            self.group.terminate();
            if !self.exits_within(grace).await {
                self.group.kill();
                if !self.exits_within(KILL_TIME).await {
                    tracing::warn!(
                        "process {} or one that it started could not be killed",
                        self.id()
                    );
                }
            }
        }
        self.status()
    }

    pub(crate) fn group(&self) -> &Arc<Group> {
        &self.group
    }

    async fn exits_within(&self, limit: Duration) -> bool {
        let exited = timeout(limit, self.exited()).await.is_ok();
        if !exited {
            // List the members again, so that the next signal also reaches those that have left the
            // group.
            let _ = self.group.members().await;
        }
        exited
    }

    async fn inspect(&self) -> Finding {
        let launcher = self.group.launcher();
        if launcher.verdict() == Verdict::Alive {
            return Finding::Alive(launcher);
        }
        // A process that forks and exits during a listing can hide its child from that listing. So
        // the tree counts as dead only when two listings in a row have the same members, all dead.
        let mut before = None;
        loop {
            let Ok(mut members) = self.group.members().await else { return Finding::Unknown };
            members.push(launcher);
            let verdicts: Vec<_> = members.iter().map(|member| member.verdict()).collect();
            if let Some(at) = verdicts.iter().position(|verdict| *verdict == Verdict::Alive) {
                return Finding::Alive(members[at]);
            } else if Verdict::of_all(verdicts) != Verdict::Dead {
                return Finding::Unknown;
            } else if before.as_ref() == Some(&members) {
                return Finding::Dead;
            }
            before = Some(members);
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.group.kill();
    }
}
