//! One process, told apart from any later owner of its id.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::os;
use super::os::facts::Probe;
use super::verdict::Verdict;

/// How often to check a process where the system cannot wake us, as when descriptors have run out.
pub(crate) const RETRY: Duration = Duration::from_millis(250);

/// A process, known by its id and its start time. The ledger stores this type, so its fields are
/// part of that format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Process {
    pub(crate) pid: u32,
    /// When it started, in the system's own unit.
    pub(crate) start: u64,
}

impl Process {
    /// The process that has this id now. If there is none, the result counts as a process that has
    /// exited.
    pub(crate) fn find(pid: u32) -> io::Result<Self> {
        Ok(Self { pid, start: os::probe(pid)?.map_or(u64::MAX, |probe| probe.start) })
    }

    pub(crate) fn verdict(self) -> Verdict {
        self.judge(os::probe(self.pid))
    }

    /// Resolves once there is proof that the process has exited.
    pub(crate) async fn exited(self) {
        loop {
            // Make the watch before the check. If our process is alive after that, the watch cannot
            // be on a later owner of its id.
            let watch = os::ExitWatch::new(self.pid);
            let exited = match (self.verdict(), watch) {
                (Verdict::Alive, Ok(watch)) => watch.wait().await.is_ok(),
                (verdict, _) => verdict == Verdict::Dead,
            };
            if exited {
                return;
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    fn judge(self, probe: io::Result<Option<Probe>>) -> Verdict {
        match probe {
            Ok(Some(Probe { start, exited: false })) if start == self.start => Verdict::Alive,
            Ok(_) => Verdict::Dead,
            Err(_) => Verdict::Unknown,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probe_is_judged_by_state_and_start_time() {
        let judge = |probe| Process { pid: 7, start: 100 }.judge(probe);
        assert_eq!(judge(Ok(Some(Probe { start: 100, exited: false }))), Verdict::Alive);
        assert_eq!(judge(Ok(Some(Probe { start: 100, exited: true }))), Verdict::Dead);
        assert_eq!(judge(Ok(Some(Probe { start: 101, exited: false }))), Verdict::Dead);
        assert_eq!(judge(Ok(None)), Verdict::Dead);
        assert_eq!(judge(Err(io::ErrorKind::PermissionDenied.into())), Verdict::Unknown);
    }
}
