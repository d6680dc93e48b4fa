//! On macOS, the system's list of the processes that have a file open. It does not tell a writer
//! from a reader, so both count.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const PROC_ALL_PIDS: u32 = 1;

/// Leaves out those that only wait for changes, as editors do.
const PROC_LISTPIDSPATH_EXCLUDE_EVTONLY: u32 = 2;

unsafe extern "C" {
    fn proc_listpidspath(
        kind: u32,
        kind_info: u32,
        path: *const c_char,
        flags: u32,
        buffer: *mut c_void,
        size: c_int,
    ) -> c_int;
}

pub(super) struct Writers;

/// Opening never waits for a FIFO.
pub(super) fn open(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    options.custom_flags(libc::O_NONBLOCK).open(path).map(Some)
}

impl Writers {
    /// Returns `None` if there is one already.
    pub(super) fn watch(file: &File, path: &Path, _will_write: bool) -> Option<Self> {
        (!Self.has_any(file, path)).then_some(Self)
    }

    pub(super) fn has_any(&self, _: &File, path: &Path) -> bool {
        let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
        let mut pids = [0_u32; 16];
        let (buffer, size) = (pids.as_mut_ptr().cast(), size_of_val(&pids) as c_int);
        let flags = PROC_LISTPIDSPATH_EXCLUDE_EVTONLY;
        // SAFETY: The path ends in a zero, and the buffer has the size that is given.
        unsafe { proc_listpidspath(PROC_ALL_PIDS, 0, path.as_ptr(), flags, buffer, size) };
        pids.iter().any(|pid| *pid != 0 && *pid != std::process::id())
    }
}
