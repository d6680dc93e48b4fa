//! Decides which processes belong to a tree on Unix, and signals those.

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

use super::os::facts::Entry;
use super::process::Process;
use super::verdict::Verdict;

/// The processes of one tree at the last listing. The ledger stores this, so its fields are part
/// of that format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Members {
    group: u32,
    members: Vec<Process>,
    /// The processes that have left the group but read the tree's stdin, as after `setsid server`,
    /// and the members of the groups that they lead. A process that leaves both the group and the
    /// stdin has detached on purpose, and is not followed.
    outside: Vec<Process>,
    #[serde(skip)]
    stdin: Option<u64>,
}

impl Members {
    pub(crate) fn new(launcher: Process, stdin: Option<u64>) -> Self {
        Self { group: launcher.pid, members: vec![launcher], outside: Vec::new(), stdin }
    }

    pub(crate) fn processes(&self) -> Vec<Process> {
        self.members
            .iter()
            .chain(&self.outside)
            .copied()
            .filter(|process| process.pid != std::process::id())
            .collect()
    }

    /// Updates the members from a new listing. `pinned` says that the group's id cannot have been
    /// reused. Otherwise the group counts as this tree's only while a known member is still in it.
    pub(crate) fn update(&mut self, listing: &[Entry], pinned: bool) {
        let (inside, others): (Vec<&Entry>, Vec<&Entry>) =
            listing.iter().partition(|entry| entry.group == self.group);
        let ours = pinned || inside.iter().any(|entry| self.members.contains(&process_of(entry)));
        let has_left = |entry: &Entry| {
            (entry.stdin.is_some() && entry.stdin == self.stdin)
                || self.outside.contains(&process_of(entry))
        };
        let leaders: Vec<u32> =
            others.iter().filter(|entry| has_left(entry)).map(|entry| entry.pid).collect();
        let outside =
            others.iter().filter(|entry| has_left(entry) || leaders.contains(&entry.group));
        self.outside = outside.map(|entry| process_of(entry)).collect();
        self.members = inside.iter().filter(|_| ours).map(|entry| process_of(entry)).collect();
    }

    /// Sends SIGTERM, and SIGCONT because a stopped process handles no signal.
    pub(crate) fn terminate(&self, pinned: bool) {
        self.signal(Signal::TERM, pinned);
        self.signal(Signal::CONT, pinned);
    }

    pub(crate) fn kill(&self, pinned: bool) {
        self.signal(Signal::KILL, pinned);
    }

    fn signal(&self, signal: Signal, pinned: bool) {
        let lives = |process: &&Process| {
            process.pid != std::process::id() && process.verdict() == Verdict::Alive
        };
        // A killed host's server may have started this very process, which is then in that server's
        // group. In that case the members are signalled one by one.
        let includes_self = target(self.group) == Some(rustix::process::getpgrp());
        // One signal to the group also reaches whoever forked since the listing.
        if !includes_self
            && (pinned || self.members.iter().any(|member| lives(&member)))
            && let Some(group) = target(self.group)
        {
            let _ = kill_process_group(group, signal);
        }
        let singly = self.outside.iter().chain(self.members.iter().filter(|_| includes_self));
        for pid in singly.filter(lives).filter_map(|process| target(process.pid)) {
            let _ = kill_process(pid, signal);
        }
    }
}

fn process_of(entry: &Entry) -> Process {
    Process { pid: entry.pid, start: entry.start }
}

/// The id as the target of a signal, unless it is 0 or 1. To `kill`, 0 means our own group and
/// group 1 means every process, and a damaged ledger must not cause either.
fn target(id: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(id).ok().filter(|id| *id > 1)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIPE: Option<u64> = Some(99);

    fn entry(pid: u32, start: u64, group: u32, stdin: Option<u64>) -> Entry {
        Entry { pid, start, group, stdin }
    }

    fn after(listings: &[&[Entry]], pinned: bool) -> Vec<u32> {
        let mut members = Members::new(Process { pid: 10, start: 1 }, PIPE);
        listings.iter().for_each(|listing| members.update(listing, pinned));
        members.processes().iter().map(|process| process.pid).collect()
    }

    #[test]
    fn the_server_stays_when_its_launcher_is_gone() {
        assert_eq!(after(&[&[entry(11, 2, 10, None), entry(12, 2, 12, None)]], true), [11]);
    }

    #[test]
    fn a_known_member_vouches_for_its_group() {
        assert_eq!(after(&[&[entry(10, 1, 10, None), entry(11, 2, 10, None)]], false), [10, 11]);
    }

    #[test]
    fn a_reused_group_id_brings_in_nobody() {
        assert_eq!(after(&[&[entry(10, 5, 10, None), entry(11, 6, 10, None)]], false), [0; 0]);
    }

    #[test]
    fn a_reader_of_stdin_is_followed_out_of_the_group_even_after_it_closes_stdin() {
        let reading = [entry(11, 2, 11, PIPE)];
        let closed = [entry(11, 2, 11, None), entry(12, 3, 11, None), entry(13, 3, 13, Some(5))];
        assert_eq!(after(&[&reading, &closed], true), [11, 12]);
    }

    #[test]
    fn a_process_that_detaches_is_let_go() {
        assert_eq!(after(&[&[entry(11, 2, 10, None)], &[entry(11, 2, 11, None)]], true), [0; 0]);
    }

    #[test]
    fn ids_with_a_special_meaning_are_no_targets() {
        assert_eq!([0, 1, u32::MAX].map(target), [None; 3]);
    }
}
