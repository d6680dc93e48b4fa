//! Processes that a test knows only by their id, such as a hosted server.

use crate::eventually;

/// The state letter of a process, read without the code under test.
#[cfg(target_os = "linux")]
pub fn state(pid: u32) -> Option<char> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}

/// The state letter of a process, read without the code under test.
#[cfg(target_os = "macos")]
pub fn state(pid: u32) -> Option<char> {
    let output = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", &pid.to_string()])
        .output()
        .unwrap();
    output.stdout.trim_ascii().first().map(|letter| char::from(*letter))
}

/// Whether the process exists and is not a zombie.
#[cfg(unix)]
pub fn runs(pid: u32) -> bool {
    state(pid).is_some_and(|state| !"ZX".contains(state))
}

/// Whether the process has not exited.
#[cfg(windows)]
pub fn runs(pid: u32) -> bool {
    let mut tracked = gangway_bridge::liveness::Tracked::new();
    tracked.track(pid).unwrap();
    tracked.verdict() == gangway_bridge::liveness::Verdict::Alive
}

/// Waits until none of these processes runs.
#[track_caller]
pub fn await_gone(pids: &[u32]) {
    eventually(&format!("none of {pids:?} runs"), || !pids.iter().copied().any(runs));
}

/// Sends the process a signal.
#[cfg(unix)]
pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}
