//! Shows that a process leaks neither memory nor descriptors.

use gangway_tests::{eventually, usage};

/// How far allocated memory may rise after the warm-up, in KiB.
const SLACK: u64 = 1024;

/// The memory and descriptors that a process held after its warm-up.
pub struct Holdings {
    who: &'static str,
    pid: u32,
    allocated: u64,
    descriptors: u64,
}

impl Holdings {
    pub fn of(who: &'static str, pid: u32) -> Self {
        Self { who, pid, allocated: usage::allocated(pid), descriptors: usage::descriptors(pid) }
    }

    /// Like `of`, but allows for the 64 idle connections that the process may keep.
    pub fn of_many_sockets(who: &'static str, pid: u32) -> Self {
        let now = Self::of(who, pid);
        Self { descriptors: now.descriptors + 64, ..now }
    }

    pub fn assert_flat(&self) {
        let Self { who, pid, allocated, descriptors } = *self;
        // The server of a child that was just killed may still be ending.
        eventually(&format!("the {who} is back at {descriptors} descriptors"), || {
            usage::descriptors(pid) <= descriptors
        });
        let now = usage::allocated(pid);
        println!("{who}: {allocated} to {now} KiB allocated, back at {descriptors} descriptors");
        assert!(now <= allocated + SLACK, "the {who} grew");
    }
}
