//! What the system says about a process, in the same form on every system.

/// The state of the process that has some id now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Probe {
    /// When the process started, in the system's own unit.
    pub(crate) start: u64,
    pub(crate) exited: bool,
}

/// One row of a listing of the machine's processes.
#[cfg(unix)]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) pid: u32,
    /// When the process started, in the system's own unit.
    pub(crate) start: u64,
    pub(crate) group: u32,
    /// The inode of the pipe that is the process's stdin, where the system tells.
    pub(crate) stdin: Option<u64>,
}
