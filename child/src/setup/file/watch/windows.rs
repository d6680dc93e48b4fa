//! Keeps a file's writers out on Windows, by a handle that does not share writing. Such a handle
//! cannot be opened while another program has the file open for writing. While it is open, no
//! program can open the file for writing.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};

pub(super) struct Writers;

/// Returns `None` if another program has the file open for writing.
pub(super) fn open(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    match options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Writers {
    pub(super) fn watch(_: &File, _: &Path, _will_write: bool) -> Option<Self> {
        Some(Self)
    }

    pub(super) fn has_any(&self, _: &File, _: &Path) -> bool {
        false
    }
}
