//! Widens a pipe that carries large messages.

use std::os::fd::AsFd;

/// What a pipe holds at first. A read or a write of this size shows that the pipe is in the way.
const NARROW: usize = 64 * 1024;

/// What [`widen_if_filled`] gives a pipe, and the most that Linux does without privileges.
#[cfg(target_os = "linux")]
const WIDE: usize = 4 * NARROW;
#[cfg(target_os = "linux")]
const WIDEST: usize = 16 * NARROW;

/// Enlarges the pipe if it has just moved `count` bytes and that filled it, so that the processes at
/// its ends take fewer turns. Only Linux can. It limits the total of a user's pipes, so one that
/// carries only small messages stays as it is.
pub fn widen_if_filled(pipe: impl AsFd, count: usize) {
    if count == NARROW {
        widen(pipe);
    }
}

#[cfg(target_os = "linux")]
fn widen(pipe: impl AsFd) {
    if rustix::pipe::fcntl_getpipe_size(&pipe) == Ok(NARROW) {
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, WIDE);
    }
}

#[cfg(not(target_os = "linux"))]
fn widen(_pipe: impl AsFd) {}

/// Gives a full pipe the most room, if large messages have widened it already. Returns whether it
/// had that room before, so that its reader now has a mebibyte to work through.
#[cfg(target_os = "linux")]
pub fn widen_to_most(pipe: impl AsFd) -> bool {
    let size = rustix::pipe::fcntl_getpipe_size(&pipe).unwrap_or(0);
    if size == WIDE {
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, WIDEST);
    }
    size >= WIDEST
}

/// No pipe has that much room.
#[cfg(not(target_os = "linux"))]
pub fn widen_to_most(_pipe: impl AsFd) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};

    use super::*;

    #[test]
    fn only_a_narrow_pipe_that_was_filled_changes() {
        for (size, count, expected) in
            [(NARROW, 100, NARROW), (NARROW, NARROW, 4 * NARROW), (8 * NARROW, NARROW, 8 * NARROW)]
        {
            let (pipe, _writer) = std::io::pipe().unwrap();
            fcntl_setpipe_size(&pipe, size).unwrap();
            widen_if_filled(&pipe, count);
            assert_eq!(fcntl_getpipe_size(&pipe), Ok(expected));
        }
    }

    #[test]
    fn only_a_widened_pipe_gets_the_most_room() {
        for (size, expected) in [(NARROW, [false; 2]), (WIDE, [false, true]), (WIDEST, [true; 2])] {
            let (pipe, _writer) = std::io::pipe().unwrap();
            fcntl_setpipe_size(&pipe, size).unwrap();
            assert_eq!([widen_to_most(&pipe), widen_to_most(&pipe)], expected);
        }
    }
}
