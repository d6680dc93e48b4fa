//! Failures of system calls that no real set-up of the streams causes on Linux. The two functions
//! at the end replace the C library's `dup2` and `fstat` in this program.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use super::unix::descriptors;
use super::*;

/// `dup2` onto this descriptor fails.
static BROKEN_TARGET: AtomicI32 = AtomicI32::new(-1);
static BROKEN_FSTAT: AtomicBool = AtomicBool::new(false);
static NO_INODES: AtomicBool = AtomicBool::new(false);

#[test]
fn inode_0_is_no_identity() {
    assert_diverted(|| {
        NO_INODES.store(true, Relaxed);
        assert!(!speak(protocol_stream().unwrap()));
    });
}

#[test]
fn a_failing_step_changes_nothing_with_a_stderr_of_its_own() {
    assert_diverted(|| {
        BROKEN_FSTAT.store(true, Relaxed);
        assert_fails_cleanly();
        BROKEN_FSTAT.store(false, Relaxed);
        fail_each_move(&[1]);
    });
}

#[test]
fn a_failing_step_changes_nothing_with_stderr_closed() {
    assert_clean(|| {
        close(2);
        fail_each_move(&[2, 1]);
    });
}

#[test]
fn a_failing_step_changes_nothing_with_one_pipe_for_both() {
    inside(|| fail_each_move(&[2, 1]));
    let (reader, writer) = std::io::pipe().unwrap();
    assert_eq!(run(writer.try_clone().unwrap(), writer, reader), MESSAGE);
}

fn fail_each_move(targets: &[i32]) {
    for target in targets {
        BROKEN_TARGET.store(*target, Relaxed);
        assert_fails_cleanly();
    }
    BROKEN_TARGET.store(-1, Relaxed);
    speak(protocol_stream().unwrap());
}

fn assert_fails_cleanly() {
    let before = descriptors();
    protocol_stream().unwrap_err();
    assert_eq!(descriptors(), before);
}

#[unsafe(no_mangle)]
extern "C" fn dup2(from: i32, to: i32) -> i32 {
    let from = if to == BROKEN_TARGET.load(Relaxed) { -1 } else { from };
    // SAFETY: this is what the caller asked for, or fails.
    unsafe { libc::dup3(from, to, 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fstat(fd: i32, stat: *mut libc::stat) -> i32 {
    let fd = if BROKEN_FSTAT.load(Relaxed) { -1 } else { fd };
    // SAFETY: the caller gives room for one `stat`, and the path is a C string.
    let result = unsafe { libc::fstatat(fd, c"".as_ptr(), stat, libc::AT_EMPTY_PATH) };
    if NO_INODES.load(Relaxed) {
        // SAFETY: the same room.
        unsafe { (*stat).st_ino = 0 };
    }
    result
}
