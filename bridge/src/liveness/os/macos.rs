//! Processes on macOS: libproc and kqueue.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::{io, mem};

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::facts::{Entry, Probe};

/// The state of the process with this id, or `None` if there is no such process.
pub(crate) fn probe(pid: u32) -> io::Result<Option<Probe>> {
    let Ok(pid @ 1..) = i32::try_from(pid) else { return Ok(None) };
    match bsd_info(pid) {
        Ok(info) => Ok(Some(Probe { start: start(&info), exited: info.pbi_status == libc::SZOMB })),
        Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(crate) fn list_processes() -> io::Result<Vec<Entry>> {
    let entry = |pid: i32| {
        let (start, group) = match bsd_info(pid) {
            Ok(info) => (start(&info), info.pbi_pgid),
            // Another user's process shows only its group. Its verdict will be unknown.
            // SAFETY: the call takes no pointer.
            Err(_) => (0, u32::try_from(unsafe { libc::getpgid(pid) }).ok()?),
        };
        Some(Entry { pid: pid.cast_unsigned(), start, group, stdin: None })
    };
    Ok(all_pids()?.into_iter().filter(|pid| *pid > 0).filter_map(entry).collect())
}

/// The scope within which start times are valid. It is a constant, since on macOS they count from
/// 1970 and so mean the same after a reboot.
pub(crate) fn scope() -> io::Result<String> {
    Ok("macos".into())
}

pub(crate) struct ExitWatch(AsyncFd<OwnedFd>);

impl ExitWatch {
    pub(crate) fn new(pid: u32) -> io::Result<Self> {
        // SAFETY: the call takes no pointer. A child does not inherit the queue.
        let queue = check(unsafe { libc::kqueue() })?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        let queue = unsafe { OwnedFd::from_raw_fd(queue) };
        let change = libc::kevent {
            ident: pid as usize,
            filter: libc::EVFILT_PROC,
            flags: libc::EV_ADD,
            fflags: libc::NOTE_EXIT,
            data: 0,
            udata: null_mut(),
        };
        // SAFETY: one change is passed, and no room for events, so the call does not wait.
        check(unsafe { libc::kevent(queue.as_raw_fd(), &change, 1, null_mut(), 0, null()) })?;
        // SAFETY: an `OwnedFd` keeps its descriptor open for as long as it is registered.
        Ok(Self(unsafe { AsyncFd::register_with_interest(queue, Interest::READABLE) }?))
    }

    /// Waits for the process to exit. The queue turns readable when it holds its one event.
    pub(crate) async fn wait(self) -> io::Result<()> {
        self.0.readable().await.map(drop)
    }
}

fn all_pids() -> io::Result<Vec<i32>> {
    let mut pids = vec![0; 2048];
    loop {
        let bytes = size_of_val(pids.as_slice()) as i32;
        // SAFETY: the buffer is as long as we say.
        match unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) } {
            ..=0 => return Err(io::Error::last_os_error()),
            count if (count as usize) < pids.len() => {
                pids.truncate(count as usize);
                return Ok(pids);
            }
            _ => pids.resize(pids.len() * 4, 0),
        }
    }
}

fn bsd_info(pid: i32) -> io::Result<libc::proc_bsdinfo> {
    const WITH_ZOMBIES: u64 = 1;
    // SAFETY: the structure holds only integers.
    let mut info: libc::proc_bsdinfo = unsafe { mem::zeroed() };
    let (buffer, size) = ((&raw mut info).cast(), size_of::<libc::proc_bsdinfo>() as i32);
    // SAFETY: the buffer is the structure of that flavour, and as long as we say.
    let got =
        unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, WITH_ZOMBIES, buffer, size) };
    if got == size { Ok(info) } else { Err(io::Error::last_os_error()) }
}

fn start(info: &libc::proc_bsdinfo) -> u64 {
    info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec
}

fn check(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
