//! Fork handlers and the signal mask.
//!
//! A forked worker that kept a bridge's lock and sockets would make a dead app look alive: its
//! clients would wait for ever, and the app could not start again. So the worker gets `/dev/null`
//! in their place. The descriptors are recognised by their file or their address, since a list of
//! their numbers would race with each accept and each close on the bridge's thread.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::CString;
use std::mem::{self, MaybeUninit};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once};
use std::{fs, ptr};

use gangway_protocol::locked;
use socket2::{SockRef, Type};

/// How many descriptors other threads may open between `highest_descriptor` and the fork.
const SPARE: RawFd = 256;

static FORKS: AtomicU64 = AtomicU64::new(0);
static OPEN: Mutex<Vec<Held>> = Mutex::new(Vec::new());

thread_local! {
    /// The open bridges and the highest descriptor, from just before a fork until just after it.
    static FORKING: RefCell<Option<(MutexGuard<'static, Vec<Held>>, RawFd)>> =
        const { RefCell::new(None) };
}

/// The port and the lock file of one open bridge.
struct Held {
    port: SocketAddr,
    lock: CString,
    /// The value of `FORKS` in the process that opened the bridge.
    forks: u64,
}

impl Held {
    /// Whether an open descriptor is one of the bridge's sockets. A listener shares its address with
    /// the sockets that it accepts.
    fn has_socket(&self, descriptor: RawFd) -> bool {
        // SAFETY: It is open, and a forked process has no other thread to close it.
        let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
        let socket = SockRef::from(&descriptor);
        socket.local_addr().is_ok_and(|address| address.as_socket() == Some(self.port))
            && socket.r#type().is_ok_and(|kind| kind == Type::STREAM)
    }
}

/// A guard that keeps one bridge's lock and sockets from forked processes, until it is dropped.
pub(crate) struct CloseOnFork {
    port: SocketAddr,
}

impl CloseOnFork {
    pub(crate) fn new(port: u16, lock: &Path) -> Self {
        let lock = CString::new(lock.as_os_str().as_bytes()).unwrap_or_default();
        let port = (Ipv4Addr::LOCALHOST, port).into();
        let held = Held { port, lock, forks: forks() };
        locked(&OPEN).push(held);
        Self { port }
    }
}

impl Drop for CloseOnFork {
    fn drop(&mut self) {
        locked(&OPEN).retain(|held| held.port != self.port);
    }
}

/// A number that differs between a process and those that it forks from now on.
pub(crate) fn forks() -> u64 {
    static HANDLERS: Once = Once::new();
    // SAFETY: The handlers are functions of this library, which is never unloaded.
    HANDLERS.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
    });
    FORKS.load(Ordering::Relaxed)
}

extern "C" fn before_fork() {
    let open = locked(&OPEN);
    let highest = if open.is_empty() { 0 } else { highest_descriptor() };
    let _ = FORKING.try_with(|forking| forking.replace(Some((open, highest))));
}

extern "C" fn in_parent() {
    let _ = FORKING.try_with(RefCell::take);
}

/// Takes the bridges' descriptors away from a newly forked process. It makes only the system calls
/// that are safe after a fork, and allocates nothing.
extern "C" fn in_child() {
    let parent = FORKS.fetch_add(1, Ordering::Relaxed);
    let Ok(Some((open, highest))) = FORKING.try_with(RefCell::take) else { return };
    for held in open.iter().filter(|held| held.forks == parent) {
        // SAFETY: Both pointers are valid for the call.
        let lock = identity(|status| unsafe { libc::stat(held.lock.as_ptr(), status) });
        for descriptor in 0..=highest + SPARE {
            // SAFETY: The pointer is valid, and a number that is not open gives an error.
            let file = identity(|status| unsafe { libc::fstat(descriptor, status) });
            if file.is_some() && (file == lock || held.has_socket(descriptor)) {
                replace_with_null(descriptor);
            }
        }
    }
}

fn highest_descriptor() -> RawFd {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    numbers.max().unwrap_or(libc::FD_SETSIZE as RawFd)
}

fn identity(stat: impl FnOnce(*mut libc::stat) -> i32) -> Option<(libc::dev_t, libc::ino_t)> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: A call that succeeds has filled it.
    let status = (stat(status.as_mut_ptr()) == 0).then(|| unsafe { status.assume_init() })?;
    Some((status.st_dev, status.st_ino))
}

/// Closes a descriptor and opens `/dev/null` under its number. The copied memory still names that
/// number, so no other file may get it.
fn replace_with_null(descriptor: RawFd) {
    // SAFETY: No thread that used the descriptor exists in this process.
    unsafe {
        libc::close(descriptor);
        let null = libc::open(c"/dev/null".as_ptr(), libc::O_RDWR | libc::O_CLOEXEC);
        if null >= 0 && null != descriptor {
            libc::dup2(null, descriptor);
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            libc::close(null);
        }
    }
}

/// Runs `start` with signals blocked, so that the threads that it starts have them blocked too. The
/// app's handlers then run on the app's threads, and a write to a dead client cannot end the app
/// with SIGPIPE.
pub(crate) fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let _restore = Mask::block();
    start()
}

/// A thread's earlier signal mask, which it gets back when this is dropped.
struct Mask(libc::sigset_t);

impl Mask {
    fn block() -> Self {
        // SAFETY: Zeros are a valid set, and every pointer is valid for its call.
        unsafe {
            let (mut blocked, mut earlier) = mem::zeroed();
            libc::sigfillset(&mut blocked);
            // A crash still has to reach the app's crash reporter.
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGSYS] {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut earlier);
            Self(earlier)
        }
    }
}

impl Drop for Mask {
    fn drop(&mut self) {
        // SAFETY: The set came from the same function.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
    }
}
