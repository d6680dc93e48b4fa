//! The guard's system calls on Unix. They work on raw descriptor numbers, since a standard
//! descriptor may be closed.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};

use super::Standard;

/// A private copy of a standard stream, or `None` if that is closed.
pub(super) fn copy(which: Standard) -> io::Result<Option<File>> {
    match copy_above_2(number(which)) {
        Err(error) if error.raw_os_error() == Some(libc::EBADF) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn open_null() -> io::Result<File> {
    // If a standard descriptor is closed, the new file gets its number, and must not keep it.
    copy_above_2(File::options().write(true).open("/dev/null")?.as_raw_fd())
}

/// Whether `a` and `b` are the same file. Some systems give every pipe or socket the inode 0, so
/// that inode never counts as a match.
pub(super) fn is_same_file(a: &File, b: &File) -> io::Result<bool> {
    let (a, b) = (stat(a)?, stat(b)?);
    Ok(a.st_ino != 0 && (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
}

/// Makes a standard stream an inheritable copy of `file`.
pub(super) fn point(which: Standard, file: &File) -> io::Result<()> {
    loop {
        // SAFETY: no Rust value owns a standard descriptor, and it is replaced in one step.
        match check(unsafe { libc::dup2(file.as_raw_fd(), number(which)) }) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            other => return other.map(drop),
        }
    }
}

pub(super) fn close_stderr() {
    // SAFETY: this undoes our own opening of the descriptor, which no Rust value owns.
    unsafe { libc::close(libc::STDERR_FILENO) };
}

pub(super) fn flush_c_streams() {
    // SAFETY: a null stream means every open one.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

fn copy_above_2(fd: RawFd) -> io::Result<File> {
    // SAFETY: the call takes no pointer, and fails if `fd` is closed.
    let copy = check(unsafe { libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(copy) })
}

fn stat(file: &File) -> io::Result<libc::stat> {
    let mut stat = MaybeUninit::uninit();
    // SAFETY: the pointer is to room for one `stat`.
    check(unsafe { libc::fstat(file.as_raw_fd(), stat.as_mut_ptr()) })?;
    // SAFETY: the call succeeded, so it filled that room.
    Ok(unsafe { stat.assume_init() })
}

fn number(which: Standard) -> RawFd {
    match which {
        Standard::Output => libc::STDOUT_FILENO,
        Standard::Error => libc::STDERR_FILENO,
    }
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
