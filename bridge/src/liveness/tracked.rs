//! Liveness of processes that something else started.

use std::io;

use super::process::Process;
use super::verdict::Verdict;

/// A set of processes that were started elsewhere, and whose exit the app wants to notice. The set
/// only observes them: it never signals or reaps a process.
#[derive(Clone, Debug, Default)]
pub struct Tracked(Vec<Process>);

impl Tracked {
    /// An empty set, whose verdict is [`Verdict::Unknown`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the process that has this id now. Ids are reused, so call this soon after the process
    /// has started. An id that no process has counts as a process that has exited.
    ///
    /// This fails, and adds nothing, if the system does not say when the process started.
    pub fn track(&mut self, pid: u32) -> io::Result<()> {
        self.0.push(Process::find(pid)?);
        Ok(())
    }

    /// Whether any of the tracked processes is alive.
    pub fn verdict(&self) -> Verdict {
        Verdict::of_all(self.0.iter().map(|process| process.verdict()))
    }

    /// Resolves when the last of the tracked processes has exited. For an empty set it never
    /// resolves. This method is cancel-safe.
    pub async fn exited(&self) {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        for process in &self.0 {
            process.exited().await;
        }
    }
}
