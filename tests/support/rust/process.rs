//! A process that a test started, and ends by its id.

use std::io::Read;
use std::ops::{Deref, DerefMut};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use crate::{Peer, eventually};

/// A process with a [`Peer`] on its stdin and stdout. Dropping this value kills the process.
pub struct Process {
    child: Child,
    peer: Peer,
    stderr: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    /// Starts a command with all three streams piped.
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let peer = Peer::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let (mut pipe, sink) = (child.stderr.take().unwrap(), stderr.clone());
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                sink.lock().unwrap().extend_from_slice(&chunk[..count]);
            }
        });
        Self { child, peer, stderr }
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has written to stderr so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap()).into_owned()
    }

    /// Waits until its stderr holds `words`.
    #[track_caller]
    pub fn await_stderr(&self, words: &str) {
        eventually(&format!("stderr holds {words:?}"), || self.stderr().contains(words));
    }

    /// Whether it has not exited.
    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for it to exit.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process exits", || !self.is_running());
        self.child.wait().unwrap()
    }

    /// Kills it, as a crash would, and waits until it is gone.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Closes its stdin, and returns all that it writes from here to its exit.
    #[track_caller]
    pub fn finish(&mut self) -> Vec<serde_json::Value> {
        drop(self.take_writer());
        let rest = self.rest();
        assert!(self.wait().success(), "{}", self.stderr());
        rest
    }
}

#[cfg(unix)]
impl Process {
    /// Sends it a signal.
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// Suspends the process with `SIGSTOP`, and waits until it has stopped.
    pub fn stop(&self) {
        use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, waitid};
        self.signal(Signal::STOP);
        waitid(WaitId::Pid(Pid::from_child(&self.child)), WaitIdOptions::STOPPED).unwrap();
    }

    /// Lets a suspended process run again.
    pub fn resume(&self) {
        self.signal(rustix::process::Signal::CONT);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("stderr of process {}: {:.4000}", self.pid(), self.stderr());
        }
    }
}

impl Deref for Process {
    type Target = Peer;

    fn deref(&self) -> &Peer {
        &self.peer
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Peer {
        &mut self.peer
    }
}
