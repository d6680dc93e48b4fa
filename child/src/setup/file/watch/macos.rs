//! Finds a file's writers on macOS, by going through the open files of each process.
//!
//! `proc_listpidspath` would do this in one call, but it also walks through the memory of every
//! process, and it does not tell a writer from a reader.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::ptr::null_mut;

// `libc` lacks these three constants and `VnodeFdInfo`, from `sys/proc_info.h` and `sys/fcntl.h`.
const PROC_ALL_PIDS: u32 = 1;
const PROC_PIDFDVNODEINFO: c_int = 1;
const FWRITE: u32 = 2;

#[repr(C)]
struct VnodeFdInfo {
    open_flags: u32,
    _status: u32,
    _offset: i64,
    _kind: i32,
    _guard_flags: u32,
    vnode: libc::vnode_info,
}

// The system fills in only a buffer that has room for its own structure.
const _: () = assert!(size_of::<VnodeFdInfo>() == 176);

pub(super) struct Writers;

/// Opens a file, without waiting if it is a FIFO.
pub(super) fn open(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    options.custom_flags(libc::O_NONBLOCK).open(path).map(Some)
}

impl Writers {
    /// Always succeeds. Looking for writers here is needless, since no content is trusted before
    /// `has_any` has looked. A writer that ends before then has changed the file's size or date.
    pub(super) fn watch(_: &File, _: &Path, _will_write: bool) -> Option<Self> {
        Some(Self)
    }

    /// Whether another process that this user can see has the file open for writing.
    pub(super) fn has_any(&self, file: &File, _: &Path) -> bool {
        let Ok(own) = file.metadata() else { return false };
        let writes_it = |open: VnodeFdInfo| {
            let stat = open.vnode.vi_stat;
            open.open_flags & FWRITE != 0
                && (stat.vst_dev, stat.vst_ino) == (own.dev() as u32, own.ino())
        };
        let is_other = |pid: &c_int| pid.cast_unsigned() != std::process::id();
        processes().into_iter().filter(is_other).flat_map(open_files).any(writes_it)
    }
}

fn processes() -> Vec<c_int> {
    // SAFETY: `list` passes no buffer, or one of that size.
    list(0, |buffer, size| unsafe { libc::proc_listpids(PROC_ALL_PIDS, 0, buffer, size) })
}

/// The files that a process has open. The list is empty for another user's process.
fn open_files(pid: c_int) -> impl Iterator<Item = VnodeFdInfo> {
    let empty = libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 };
    // SAFETY: `list` passes no buffer, or one of that size.
    let descriptors = list(empty, |buffer, size| unsafe {
        libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, buffer, size)
    });
    let is_file = |it: &libc::proc_fdinfo| it.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32;
    descriptors.into_iter().filter(is_file).filter_map(move |descriptor| {
        let (mut info, size) = (MaybeUninit::<VnodeFdInfo>::zeroed(), size_of::<VnodeFdInfo>());
        let (number, buffer) = (descriptor.proc_fd, info.as_mut_ptr().cast());
        // SAFETY: The buffer has that size, and any bytes are valid for its integers.
        unsafe {
            let filled =
                libc::proc_pidfdinfo(pid, number, PROC_PIDFDVNODEINFO, buffer, size as c_int);
            (filled == size as c_int).then(|| info.assume_init())
        }
    })
}

/// Reads a list through a system call that returns the list's size in bytes. Called without a
/// buffer, such a call returns a size that has room to spare.
fn list<T: Clone>(empty: T, call: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<T> {
    let count = |bytes: c_int| usize::try_from(bytes).unwrap_or(0) / size_of::<T>();
    let mut items = vec![empty; count(call(null_mut(), 0))];
    if !items.is_empty() {
        let filled = call(items.as_mut_ptr().cast(), size_of_val(&items[..]) as c_int);
        items.truncate(count(filled));
    }
    items
}
