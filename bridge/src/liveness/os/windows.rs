//! Processes on Windows: handles, creation times and registered waits.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::Arc;

use tokio::sync::Notify;
use windows_sys::Win32::Foundation::{
    ERROR_INVALID_PARAMETER, FILETIME, HANDLE, INVALID_HANDLE_VALUE, WAIT_FAILED, WAIT_OBJECT_0,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, INFINITE, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
    RegisterWaitForSingleObject, UnregisterWaitEx, WT_EXECUTEONLYONCE, WaitForSingleObject,
};

use super::facts::Probe;

/// The state of the process with this id, or `None` if there is no such process.
pub(crate) fn probe(pid: u32) -> io::Result<Option<Probe>> {
    let process = match open(pid) {
        Err(error) if error.raw_os_error() == Some(ERROR_INVALID_PARAMETER as i32) => {
            return Ok(None);
        }
        other => other?,
    };
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: `process` owns the handle, and each pointer is to a local of the right type.
    check(unsafe {
        GetProcessTimes(process.as_raw_handle(), &mut created, &mut ended, &mut kernel, &mut user)
    })?;
    let start = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
    // The exit code would not do here: a process may exit with the code that means "still active".
    // SAFETY: `process` owns the handle.
    match unsafe { WaitForSingleObject(process.as_raw_handle(), 0) } {
        WAIT_FAILED => Err(io::Error::last_os_error()),
        state => Ok(Some(Probe { start, exited: state == WAIT_OBJECT_0 })),
    }
}

pub(crate) struct ExitWatch {
    registration: HANDLE,
    exited: Arc<Notify>,
    _process: OwnedHandle,
}

// SAFETY: a registered wait can be ended from any thread.
unsafe impl Send for ExitWatch {}

impl ExitWatch {
    pub(crate) fn new(pid: u32) -> io::Result<Self> {
        unsafe extern "system" fn wake(exited: *mut c_void, _timed_out: bool) {
            // SAFETY: this is the watch's `Notify`, which outlives the registration.
            unsafe { &*exited.cast::<Notify>() }.notify_one();
        }
        let (process, exited, mut registration) = (open(pid)?, Arc::new(Notify::new()), null_mut());
        // SAFETY: the handle and the `Notify` are kept until `drop` has ended the registration.
        check(unsafe {
            RegisterWaitForSingleObject(
                &mut registration,
                process.as_raw_handle(),
                Some(wake),
                Arc::as_ptr(&exited).cast(),
                INFINITE,
                WT_EXECUTEONLYONCE,
            )
        })?;
        Ok(Self { registration, exited, _process: process })
    }

    pub(crate) async fn wait(self) -> io::Result<()> {
        self.exited.notified().await;
        Ok(())
    }
}

impl Drop for ExitWatch {
    fn drop(&mut self) {
        // SAFETY: the registration is ours, and this form returns only after a running callback.
        unsafe { UnregisterWaitEx(self.registration, INVALID_HANDLE_VALUE) };
    }
}

pub(crate) fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
///
/// `handle` is the result of the last system call: null, or a handle that nothing else owns.
pub(crate) unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null()).into())?;
    // SAFETY: the caller promises it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

fn open(pid: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the call takes no pointer, and the handle that comes back is ours alone.
    unsafe { own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, pid)) }
}
