//! Starts a program outside the client's console, outside every Job Object that allows leaving, and
//! with none of this process's handles.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Security::{TOKEN_DUPLICATE, TOKEN_QUERY};
use windows_sys::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows_sys::Win32::System::JobObjects::{
    IsProcessInJob, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, QueryInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, GetCurrentProcess, OpenProcessToken,
};

use super::error::LaunchError;

/// The highest handle value that is tried. Windows has no documented list of a process's handles,
/// but they are small multiples of four.
const LAST_HANDLE: usize = 0x1_0000;

/// The variables that Explorer gives a program: the system's and the user's, from the registry.
#[allow(unsafe_code)]
pub(super) fn desktop_variables() -> Vec<(OsString, OsString)> {
    let (mut token, mut block, mut variables) =
        (std::ptr::null_mut(), std::ptr::null_mut(), Vec::new());
    // SAFETY: Each call writes one pointer, which is used only if it succeeds. The block is a row of
    // strings that each end in a zero, the last of them empty, and is not used after it is freed.
    unsafe {
        if OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY | TOKEN_DUPLICATE, &mut token) == 0 {
            return variables;
        }
        let token = OwnedHandle::from_raw_handle(token);
        if CreateEnvironmentBlock(&mut block, token.as_raw_handle(), 0) == 0 {
            return variables;
        }
        let mut next = block.cast::<u16>().cast_const();
        while *next != 0 {
            let length = (0..).take_while(|at| *next.add(*at) != 0).count();
            variables.extend(split_variable(std::slice::from_raw_parts(next, length)));
            next = next.add(length + 1);
        }
        DestroyEnvironmentBlock(block);
    }
    variables
}

fn split_variable(text: &[u16]) -> Option<(OsString, OsString)> {
    let at = text.iter().position(|unit| *unit == u16::from(b'=')).filter(|at| *at > 0)?;
    Some((OsString::from_wide(&text[..at]), OsString::from_wide(&text[at + 1..])))
}

pub(super) fn own_program() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Fails if an app that is started from this process could lose its user's work.
pub(super) fn check_surroundings() -> Result<(), LaunchError> {
    if is_in_killing_job() {
        Err(LaunchError::KillingJob)
    } else if has_private_app_data() {
        Err(LaunchError::PrivateAppData)
    } else {
        Ok(())
    }
}

/// Whether new files in AppData go to `Packages\NAME\LocalCache`, as they do for the descendants of an
/// MSIX client. Those have no package identity, so only the true path of a new file shows it.
fn has_private_app_data() -> bool {
    let mut variables = desktop_variables().into_iter();
    let folder = variables.find(|(name, _)| name.eq_ignore_ascii_case("APPDATA"));
    let file = folder.and_then(|(_, folder)| tempfile::NamedTempFile::new_in(folder).ok());
    let path = file.and_then(|file| file.path().canonicalize().ok());
    path.is_some_and(|path| path.iter().any(|part| part.eq_ignore_ascii_case("LocalCache")))
}

/// Whether this process is in a job that ends its processes when the client closes it.
///
/// Call this in a process that [`spawn_detached`] has started. Such a process has left the nested
/// jobs from the inside out, up to the first that forbids leaving. That job is then its innermost,
/// which is the only one that Windows describes.
#[allow(unsafe_code)]
fn is_in_killing_job() -> bool {
    let (mut is_in_job, mut limits) = (1, JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default());
    let own_job = std::ptr::null_mut();
    // SAFETY: The process's own handle is always valid, and a null job means the one that it is in.
    // The structure is the one for this question, and has the size that is given.
    let has_limits = unsafe {
        IsProcessInJob(GetCurrentProcess(), own_job, &mut is_in_job);
        QueryInformationJobObject(
            own_job,
            JobObjectExtendedLimitInformation,
            (&raw mut limits).cast(),
            size_of_val(&limits) as u32,
            std::ptr::null_mut(),
        ) != 0
    };
    let kills = limits.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE != 0;
    is_in_job != 0 && (kills || !has_limits)
}

pub(super) fn spawn_detached(
    program: &Path,
    command: impl Fn(&Path) -> Command,
) -> io::Result<Child> {
    stop_inheritance();
    let spawn = |program: &Path| {
        // With no console at all, as under `DETACHED_PROCESS`, each console program that a script
        // runs would open a window. A job that forbids leaving it makes the first attempt fail.
        let spawn = |flags| command(program).creation_flags(CREATE_NO_WINDOW | flags).spawn();
        spawn(CREATE_BREAKAWAY_FROM_JOB).or_else(|_| spawn(0))
    };
    spawn(program).or_else(|error| scripts(program).find_map(|path| spawn(&path).ok()).ok_or(error))
}

/// The scripts that `program` may mean. The standard library completes a name with `.exe` alone,
/// but `code` and `npm` are scripts.
fn scripts(program: &Path) -> impl Iterator<Item = PathBuf> {
    // The extensions are spelt out, since a client may start the child without `PATHEXT`.
    let names = ["cmd", "bat"].map(|extension| program.with_added_extension(extension));
    names.into_iter().filter_map(|name| which::which(name).ok())
}

/// Makes every handle of this process uninheritable. The standard library passes on every
/// inheritable handle, which would include the client's pipes.
#[allow(unsafe_code)]
fn stop_inheritance() {
    let stdio =
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
    let others = (4..=LAST_HANDLE).step_by(4).map(std::ptr::without_provenance_mut);
    for handle in stdio.into_iter().chain(others) {
        // SAFETY: this only clears a flag, and fails if the value is no handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}
