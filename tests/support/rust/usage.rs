//! What a process holds and does, read from Linux's `/proc`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;

fn field(path: &str, name: &str) -> u64 {
    let status = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let line = status.lines().find_map(|line| line.strip_prefix(name));
    let value = line.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    value.unwrap_or_else(|| panic!("{path} has no number for {name}"))
}

/// The resident memory of a process, in KiB.
pub fn resident(pid: u32) -> u64 {
    field(&format!("/proc/{pid}/status"), "VmRSS:")
}

/// The resident memory of a process without the pages of its program, in KiB. Those pages come in
/// whenever code runs for the first time, which is no leak.
pub fn allocated(pid: u32) -> u64 {
    field(&format!("/proc/{pid}/status"), "RssAnon:")
}

/// How many descriptors a process has open.
pub fn descriptors(pid: u32) -> u64 {
    fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count() as u64
}

/// How often each thread of a process has gone to sleep, which is how often it was woken.
pub struct WakeUps(HashMap<OsString, u64>);

impl WakeUps {
    /// The counts as they are now.
    pub fn of(pid: u32) -> Self {
        let count = |thread: fs::DirEntry| {
            let status = format!("{}/status", thread.path().display());
            (thread.file_name(), field(&status, "voluntary_ctxt_switches:"))
        };
        Self(fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten().map(count).collect())
    }

    /// How many wake-ups there were since `earlier`. A thread that has ended counts as one, since
    /// it was woken at least once.
    pub fn since(&self, earlier: &Self) -> u64 {
        let added =
            |(thread, count): (&OsString, &u64)| count - earlier.0.get(thread).unwrap_or(&0);
        let ended = earlier.0.keys().filter(|thread| !self.0.contains_key(*thread)).count();
        self.0.iter().map(added).sum::<u64>() + ended as u64
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use crate::{eventually, pids};

    #[test]
    fn a_process_that_has_exited_does_not_pass_for_a_small_one() {
        let mut process = std::process::Command::new("true").spawn().unwrap();
        let pid = process.id();
        eventually("it is a zombie", || pids::state(pid) == Some('Z'));
        let reading = std::panic::catch_unwind(|| super::resident(pid));
        process.wait().unwrap();
        assert!(reading.is_err(), "{reading:?}");
    }
}
