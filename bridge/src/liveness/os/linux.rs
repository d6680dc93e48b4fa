//! Processes on Linux: `/proc` and process descriptors.

use std::os::fd::OwnedFd;
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open, test_kill_process};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::facts::{Entry, Probe};

/// The state of the process with this id, or `None` if there is no such process.
pub(crate) fn probe(pid: u32) -> io::Result<Option<Probe>> {
    let Some(id) = to_pid(pid) else { return Ok(None) };
    match read_stat(pid) {
        Ok((probe, _)) => Ok(Some(probe)),
        // `/proc` may hide a process or not be mounted, so only `ESRCH` from the kernel proves that
        // the process is gone.
        Err(_) if test_kill_process(id) == Err(Errno::SRCH) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn list_processes() -> io::Result<Vec<Entry>> {
    let mut listing = Vec::new();
    for entry in fs::read_dir("/proc")? {
        let name = entry?.file_name();
        let Some(pid) = name.to_str().and_then(|name| name.parse().ok()) else { continue };
        match read_stat(pid) {
            Ok((Probe { start, .. }, group)) => {
                listing.push(Entry { pid, start, group, stdin: stdin_pipe(pid) });
            }
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM) => {}
                _ => return Err(error),
            },
        }
    }
    Ok(listing)
}

/// A name for the boot and the pid namespace within which process ids and start times are valid.
pub(crate) fn scope() -> io::Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    Ok(format!("{} {}", boot.trim(), namespace.display()))
}

pub(crate) struct ExitWatch(AsyncFd<OwnedFd>);

impl ExitWatch {
    #[allow(unsafe_code)]
    pub(crate) fn new(pid: u32) -> io::Result<Self> {
        let fd = pidfd_open(to_pid(pid).ok_or(Errno::SRCH)?, PidfdFlags::empty())?;
        // SAFETY: an `OwnedFd` keeps its descriptor open for as long as it is registered.
        Ok(Self(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?))
    }

    /// Waits for the process to exit. The descriptor turns readable when its last thread has
    /// exited.
    pub(crate) async fn wait(self) -> io::Result<()> {
        self.0.readable().await.map(drop)
    }
}

fn to_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// The inode of the pipe that is this process's stdin, but only if its stdout is a pipe too, as a
/// server's is. That leaves out a program that a tool has opened for the user, which often inherits
/// stdin alone, as with Python's `start_new_session`.
fn stdin_pipe(pid: u32) -> Option<u64> {
    let pipe = |fd: u8| {
        let target = fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok()?;
        target.to_str()?.strip_prefix("pipe:[")?.strip_suffix(']')?.parse().ok()
    };
    pipe(0).filter(|_| pipe(1).is_some())
}

fn read_stat(pid: u32) -> io::Result<(Probe, u32)> {
    parse_stat(&fs::read(format!("/proc/{pid}/stat"))?)
        .ok_or_else(|| io::Error::other(format!("cannot make sense of /proc/{pid}/stat")))
}

/// Returns the process's state and its group.
fn parse_stat(stat: &[u8]) -> Option<(Probe, u32)> {
    // The name before the last bracket can hold any bytes.
    let rest = str::from_utf8(&stat[memchr::memrchr(b')', stat)? + 1..]).ok()?;
    let fields: Vec<&str> = rest.split_ascii_whitespace().take(20).collect();
    let [state, _, group, .., threads, _, start] = <[&str; 20]>::try_from(fields).ok()?;
    // The state is the main thread's, which shows as a zombie if it ends before the others.
    let exited = matches!(state, "Z" | "X") && threads.parse::<u32>().ok()? <= 1;
    // A process that is being reaped is in group -1.
    Some((Probe { start: start.parse().ok()?, exited }, group.parse().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_zombie_with_no_other_thread_has_exited() {
        let rows =
            [("S", 1, false), ("T", 1, false), ("t", 1, false), ("Z", 1, true), ("Z", 2, false)];
        for (state, threads, exited) in rows {
            let rest =
                format!(") Z) {state} 1 42 42 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 777 9");
            let stat = [b"43 (\xff", rest.as_bytes()].concat();
            assert_eq!(parse_stat(&stat), Some((Probe { start: 777, exited }, 42)), "{state}");
        }
        assert_eq!(parse_stat(b"43 (cut) S 1"), None);
    }
}
