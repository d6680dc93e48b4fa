//! A tree as a Unix process group.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Mutex;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus};
use tokio::process::{Child, ChildStdin, Command};

use crate::liveness::members::Members;
use crate::liveness::os::facts::Entry;
use crate::liveness::process::Process;
use crate::liveness::{listing, os};
use gangway_protocol::locked;

#[derive(Debug)]
pub(crate) struct Group {
    launcher: Process,
    pid: Pid,
    members: Mutex<Members>,
    /// The launcher, which is reaped only when this is dropped. Until then no other process can get
    /// the launcher's id, which is also the group's.
    _child: Child,
}

impl Group {
    /// Makes the command start in a session of its own, which is also a process group. In a mere
    /// background group, the system would silently stop a server that asks for a password on the
    /// terminal.
    #[allow(unsafe_code)]
    pub(crate) fn prepare(command: &mut Command) {
        // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    }

    pub(crate) fn adopt(child: Child, stdin: Option<&ChildStdin>) -> io::Result<Self> {
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let pid = pid.ok_or_else(|| io::Error::other("the new process has no id"))?;
        let launcher = Process::find(pid.as_raw_pid().cast_unsigned()).inspect_err(|_| {
            let _ = rustix::process::kill_process_group(pid, Signal::KILL);
        })?;
        let stdin = stdin.and_then(|pipe| rustix::fs::fstat(pipe).ok()).map(|stat| stat.st_ino);
        Ok(Self {
            launcher,
            pid,
            members: Mutex::new(Members::new(launcher, stdin)),
            _child: child,
        })
    }

    pub(crate) fn launcher(&self) -> Process {
        self.launcher
    }

    pub(crate) fn status(&self) -> Option<ExitStatus> {
        let status = self.peek().ok()??;
        let exited = status.exit_status().map(|code| code << 8);
        exited.or(status.terminating_signal()).map(ExitStatus::from_raw)
    }

    pub(crate) async fn members(&self) -> io::Result<Vec<Process>> {
        self.update(&listing::take().await?);
        Ok(locked(&self.members).processes())
    }

    pub(crate) fn update(&self, listing: &[Entry]) {
        locked(&self.members).update(listing, self.is_pinned());
    }

    pub(crate) fn last_listed(&self) -> Members {
        locked(&self.members).clone()
    }

    pub(crate) fn terminate(&self) {
        locked(&self.members).terminate(self.is_pinned());
    }

    pub(crate) fn kill(&self) {
        locked(&self.members).kill(self.is_pinned());
    }

    /// Whether the launcher is unreaped, so that the group's id cannot have been reused. An app
    /// that ignores SIGCHLD, or waits for any child, may have reaped it.
    fn is_pinned(&self) -> bool {
        let owner = os::probe(self.launcher.pid).ok().flatten();
        self.peek().is_ok() && owner.is_none_or(|owner| owner.start == self.launcher.start)
    }

    fn peek(&self) -> io::Result<Option<WaitIdStatus>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(rustix::process::waitid(WaitId::Pid(self.pid), options)?)
    }
}
