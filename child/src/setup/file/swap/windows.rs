//! Swapping two files on Windows.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

use windows_sys::Win32::Storage::FileSystem::ReplaceFileW;

use crate::setup::file::ASIDE;
use crate::setup::held::Patience;
use crate::setup::held::replacement::Replacement;

/// False, since `ReplaceFileW` opens the file that it moves in without sharing it, so that even a
/// watch is in its way.
pub(super) const CAN_MOVE_IN_A_WATCHED_FILE: bool = false;

/// Gives `fresh` the name `path`, and returns where the file that had it is now. `ReplaceFileW` keeps
/// the named streams and the date of creation, which a rename would lose.
#[allow(unsafe_code)]
pub(super) fn exchange(fresh: &Path, path: &Path) -> io::Result<PathBuf> {
    let aside = fresh.with_extension(ASIDE);
    let wide = |path: &Path| path.as_os_str().encode_wide().chain([0]).collect::<Vec<u16>>();
    let [replaced, replacement, backup] = [path, fresh, &aside].map(wide);
    // SAFETY: The names end in a zero and outlive the call, and the other pointers may be null.
    let done = unsafe {
        ReplaceFileW(replaced.as_ptr(), replacement.as_ptr(), backup.as_ptr(), 0, null(), null())
    };
    if done == 0 {
        let error = io::Error::last_os_error();
        Replacement { fresh, path, aside: &aside }.recover(&mut Patience::new(), error)?;
    }
    Ok(aside)
}
