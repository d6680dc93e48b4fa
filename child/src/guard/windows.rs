//! The guard's system calls on Windows, where a standard stream is two things: a handle, which
//! Rust and subprocesses use, and a descriptor of the C runtime, which `printf` uses.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, IntoRawHandle};

use windows_sys::Win32::Foundation::{CompareObjectHandles, ERROR_INVALID_HANDLE, HANDLE};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_TYPE_DISK, GetFileInformationByHandle, GetFileType,
};
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle};

use super::Standard;

/// A private copy of a standard stream, or `None` if the process has none.
pub(super) fn copy(which: Standard) -> io::Result<Option<File>> {
    let copy = match which {
        Standard::Output => io::stdout().as_handle().try_clone_to_owned(),
        Standard::Error => io::stderr().as_handle().try_clone_to_owned(),
    };
    match copy {
        Ok(handle) if handle.as_raw_handle().is_null() => Ok(None),
        Err(error) if error.raw_os_error() == Some(ERROR_INVALID_HANDLE as i32) => Ok(None),
        other => other.map(|handle| Some(handle.into())),
    }
}

pub(super) fn open_null() -> io::Result<File> {
    File::options().write(true).open("NUL")
}

pub(super) fn is_same_file(a: &File, b: &File) -> io::Result<bool> {
    // SAFETY: the files own these handles.
    let same_object = unsafe { CompareObjectHandles(a.as_raw_handle(), b.as_raw_handle()) } != 0;
    Ok(same_object || disk_identity(a).is_some_and(|a| Some(a) == disk_identity(b)))
}

/// Points both the handle and the C runtime's descriptor of a standard stream at a copy of `file`.
pub(super) fn point(which: Standard, file: &File) -> io::Result<()> {
    let (number, slot) = match which {
        Standard::Output => (1, STD_OUTPUT_HANDLE),
        Standard::Error => (2, STD_ERROR_HANDLE),
    };
    let handle = file.try_clone()?;
    // SAFETY: the handle is open, and on success the C runtime becomes its only owner.
    let fd = unsafe { libc::open_osfhandle(handle.as_raw_handle() as isize, libc::O_TEXT) };
    if fd < 0 {
        return Err(io::Error::other("the C runtime has no free descriptor"));
    }
    let _ = handle.into_raw_handle();
    if fd != number {
        // SAFETY: `fd` is open, and no Rust value owns a standard descriptor or its handle.
        let moved = unsafe { libc::dup2(fd, number) };
        // SAFETY: `fd` is ours, and is not used again.
        unsafe { libc::close(fd) };
        if moved < 0 {
            return Err(io::Error::other("the C runtime cannot replace its descriptor"));
        }
    }
    // The C runtime sets the standard handle itself only in a console program. `SetStdHandle` fails
    // only for an unknown slot.
    // SAFETY: the descriptor is open, and keeps its handle open from here on.
    unsafe { SetStdHandle(slot, libc::get_osfhandle(number) as HANDLE) };
    Ok(())
}

pub(super) fn close_stderr() {
    // SAFETY: this undoes our own opening of the descriptor, which no Rust value owns.
    unsafe { libc::close(2) };
    // SAFETY: null is how a process says that it has no such stream.
    unsafe { SetStdHandle(STD_ERROR_HANDLE, std::ptr::null_mut()) };
}

pub(super) fn flush_c_streams() {
    // SAFETY: a null stream means every open one.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// The volume and index of a file on disk, which are the same however the file was opened. Returns
/// `None` for the index 0, which identifies nothing.
fn disk_identity(file: &File) -> Option<(u32, u32, u32)> {
    let (handle, mut info) = (file.as_raw_handle(), BY_HANDLE_FILE_INFORMATION::default());
    // SAFETY: the file owns the handle, and the pointer is to a local of the right type.
    let known = unsafe {
        GetFileType(handle) == FILE_TYPE_DISK && GetFileInformationByHandle(handle, &mut info) != 0
    };
    (known && info.nFileIndexHigh | info.nFileIndexLow != 0).then_some((
        info.dwVolumeSerialNumber,
        info.nFileIndexHigh,
        info.nFileIndexLow,
    ))
}
