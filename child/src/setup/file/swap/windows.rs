//! Swapping two files on Windows.

use std::fs;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;

use windows_sys::Win32::Storage::FileSystem::ReplaceFileW;

/// Gives each file the other's name. `ReplaceFileW` keeps the named streams and the date of creation,
/// which a rename would lose.
#[allow(unsafe_code)]
pub(crate) fn exchange(fresh: &Path, path: &Path) -> io::Result<()> {
    let aside = fresh.with_extension("old.tmp");
    let wide = |path: &Path| path.as_os_str().encode_wide().chain([0]).collect::<Vec<u16>>();
    let [replaced, replacement, backup] = [path, fresh, &aside].map(wide);
    // SAFETY: The names end in a zero and outlive the call, and the other pointers may be null.
    let done = unsafe {
        ReplaceFileW(replaced.as_ptr(), replacement.as_ptr(), backup.as_ptr(), 0, null(), null())
    };
    if done == 0 {
        let error = io::Error::last_os_error();
        // The call may fail after it has moved the old file aside.
        if !path.exists() {
            let _ = fs::rename(&aside, path);
        }
        return Err(error);
    }
    fs::rename(&aside, fresh)
}
