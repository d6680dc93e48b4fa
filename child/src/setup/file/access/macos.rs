//! The parts of a file's access that are particular to macOS. An ACL there is not an extended
//! attribute, and it applies whatever the file's mode is.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::macos::fs::MetadataExt;
use std::path::Path;

/// The extended attribute that is not copied. It is the system's note of which app wrote a file,
/// and no program can set or remove it.
pub(super) const SYSTEM_ATTRIBUTES: &[&[u8]] = &[b"com.apple.provenance"];

const ACL_TYPE_EXTENDED: c_int = 0x100;

unsafe extern "C" {
    fn acl_init(count: c_int) -> *mut c_void;
    fn acl_get_fd_np(fd: c_int, kind: c_int) -> *mut c_void;
    fn acl_set_fd_np(fd: c_int, acl: *mut c_void, kind: c_int) -> c_int;
    fn acl_free(acl: *mut c_void) -> c_int;
}

/// The flags that `chflags` sets.
pub(super) fn flags(file: &File) -> io::Result<u32> {
    Ok(file.metadata()?.st_flags())
}

pub(super) fn has_separate_acl(file: &File) -> io::Result<bool> {
    // SAFETY: The descriptor is open.
    let acl = unsafe { acl_get_fd_np(file.as_raw_fd(), ACL_TYPE_EXTENDED) };
    if acl.is_null() {
        let error = io::Error::last_os_error();
        let has_none = matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTSUP));
        return if has_none { Ok(false) } else { Err(error) };
    }
    // SAFETY: The call above allocated it, and nothing uses it afterwards.
    unsafe { acl_free(acl) };
    Ok(true)
}

/// Empties the ACL of one of Gangway's own folders, so that a new file in it inherits none.
pub(crate) fn stop_inheritance(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    if !has_separate_acl(&folder)? {
        return Ok(());
    }
    // SAFETY: The descriptor is open. The ACL is used only if it was allocated, and is freed once.
    unsafe {
        let empty = acl_init(0);
        if empty.is_null() {
            return Err(io::Error::last_os_error());
        }
        let is_set = acl_set_fd_np(folder.as_raw_fd(), empty, ACL_TYPE_EXTENDED) == 0;
        let outcome = if is_set { Ok(()) } else { Err(io::Error::last_os_error()) };
        acl_free(empty);
        outcome
    }
}
