//! Arrangements of the standard streams that only Unix has.

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::*;

/// The open descriptors, each with its flags and the inode behind it.
pub fn descriptors() -> Vec<(i32, i32, u64)> {
    let describe = |fd| {
        // SAFETY: the call takes no pointer, and fails if `fd` is closed.
        let flags @ 0.. = (unsafe { libc::fcntl(fd, libc::F_GETFD) }) else { return None };
        // SAFETY: it is open, and this thread is the only one that closes any.
        let stat = rustix::fs::fstat(unsafe { std::os::fd::BorrowedFd::borrow_raw(fd) }).unwrap();
        Some((fd, flags, stat.st_ino))
    };
    (0..256).filter_map(describe).collect()
}

#[test]
fn with_stdin_and_stderr_closed_the_stream_is_still_private_and_above_2() {
    assert_clean(|| {
        close(0);
        close(2);
        let before = descriptors().len();
        let guarded = protocol_stream().unwrap();
        let (fd, after) = (guarded.stream.as_raw_fd(), descriptors());
        let flags = |fd| after.iter().find(|open| open.0 == fd).map(|open| open.1);
        assert!(fd > 2 && after.len() == before + 2);
        assert_eq!([0, 1, 2, fd].map(flags), [None, Some(0), Some(0), Some(libc::FD_CLOEXEC)]);
        speak(guarded);
    });
}

#[test]
fn one_socket_for_both_carries_only_the_protocol() {
    inside(speak_with_stderr_discarded);
    let (reader, writer) = UnixStream::pair().unwrap();
    let writer = OwnedFd::from(writer);
    assert_eq!(run(writer.try_clone().unwrap(), writer, reader), MESSAGE);
}

#[test]
fn on_one_terminal_stray_output_stays_visible() {
    inside(|| assert!(!speak(protocol_stream().unwrap())));
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the first two pointers are to locals, and the others may be null.
    let opened =
        unsafe { libc::openpty(&mut screen, &mut terminal, null_mut(), null_mut(), null_mut()) };
    assert_eq!(opened, 0);
    // SAFETY: the descriptors are new, so nothing else owns them.
    let [screen, terminal] = [screen, terminal].map(|fd| unsafe { File::from_raw_fd(fd) });
    let shown = run(terminal.try_clone().unwrap(), terminal, screen);
    assert!(STRAYS.iter().all(|stray| shown.contains(stray)) && shown.contains(MESSAGE), "{shown}");
    assert!(!shown.contains("failed"), "{shown}");
}

#[test]
fn a_closed_stdout_is_an_error() {
    assert_clean(|| {
        let mut stdout = File::from(rustix::io::dup(std::io::stdout()).unwrap());
        close(1);
        let before = descriptors();
        assert!(protocol_stream().unwrap_err().to_string().contains("closed"));
        assert_eq!(descriptors(), before);
        stdout.write_all(MESSAGE.as_bytes()).unwrap();
    });
}

/// Allows one more descriptor each time, so that each step that opens one fails once.
#[test]
fn running_out_of_descriptors_at_any_step_changes_nothing() {
    inside(|| {
        let (before, limit) = (descriptors(), getrlimit(Resource::Nofile));
        let mut failures = 0;
        let guarded = loop {
            setrlimit(Resource::Nofile, Rlimit { current: Some(3 + failures), ..limit }).unwrap();
            let outcome = protocol_stream();
            setrlimit(Resource::Nofile, limit).unwrap();
            match outcome {
                Ok(guarded) => break guarded,
                Err(_) => assert_eq!(descriptors(), before),
            }
            failures += 1;
        };
        assert!(failures >= 4 && speak(guarded));
    });
    let (reader, writer) = std::io::pipe().unwrap();
    assert_eq!(run(writer.try_clone().unwrap(), writer, reader), MESSAGE);
}
