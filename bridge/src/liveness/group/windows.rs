//! A tree as a Job Object, which the system ends when its owner does.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::ExitStatus;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use tokio::process::{Child, ChildStdin, Command};
use windows_sys::Win32::Foundation::{ERROR_MORE_DATA, HANDLE};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_PROCESS_ID_LIST,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use crate::liveness::os::windows::{check, own};
use crate::liveness::process::Process;
use gangway_protocol::locked;

#[link(name = "ntdll")]
unsafe extern "system" {
    /// Resumes a whole process. `ResumeThread` cannot be used, since the standard library does not
    /// give out the first thread's handle.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

#[derive(Debug)]
pub(crate) struct Group {
    launcher: Process,
    job: OwnedHandle,
    child: Mutex<Child>,
}

impl Group {
    /// Makes the launcher start suspended, so that it can start no process before it is in the job.
    pub(crate) fn prepare(command: &mut Command) {
        command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).kill_on_drop(true);
    }

    pub(crate) fn adopt(child: Child, _stdin: Option<&ChildStdin>) -> io::Result<Self> {
        let ids = child.id().zip(child.raw_handle());
        let (pid, process) = ids.ok_or_else(|| io::Error::other("the new process has no id"))?;
        let (launcher, job) = (Process::find(pid)?, new_job()?);
        // SAFETY: `job` and `child` own these handles.
        check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process) })?;
        // SAFETY: `child` owns the handle.
        let status = unsafe { NtResumeProcess(process) };
        if status < 0 {
            return Err(io::Error::other(format!("cannot resume it: status {status:#x}")));
        }
        Ok(Self { launcher, job, child: Mutex::new(child) })
    }

    pub(crate) fn launcher(&self) -> Process {
        self.launcher
    }

    pub(crate) fn status(&self) -> Option<ExitStatus> {
        locked(&self.child).try_wait().ok()?
    }

    pub(crate) async fn members(&self) -> io::Result<Vec<Process>> {
        self.pids()?.into_iter().map(Process::find).collect()
    }

    /// Kills the tree, since Windows has no signal that asks a process without a window to end.
    pub(crate) fn terminate(&self) {
        self.kill();
    }

    pub(crate) fn kill(&self) {
        // SAFETY: `self` owns the handle.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
    }

    fn pids(&self) -> io::Result<Vec<u32>> {
        type List = JOBOBJECT_BASIC_PROCESS_ID_LIST;
        const HEADER: usize = std::mem::offset_of!(List, ProcessIdList) / size_of::<usize>();
        let mut words = vec![0_usize; 64];
        loop {
            // SAFETY: the buffer is aligned for the list, and as long as we say.
            let queried = check(unsafe {
                QueryInformationJobObject(
                    self.job.as_raw_handle(),
                    JobObjectBasicProcessIdList,
                    words.as_mut_ptr().cast(),
                    size_of_val(words.as_slice()) as u32,
                    null_mut(),
                )
            });
            // SAFETY: the buffer is larger than the list's header, and any bits are valid there.
            let count = unsafe { (*words.as_ptr().cast::<List>()).NumberOfProcessIdsInList };
            match queried {
                Ok(()) => {
                    let pids = words[HEADER..].iter().take(count as usize);
                    return Ok(pids.map(|pid| *pid as u32).collect());
                }
                Err(error) if error.raw_os_error() == Some(ERROR_MORE_DATA as i32) => {
                    words.resize(words.len() * 4, 0);
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// Makes a job that kills its processes when it is closed. A process may leave the job by asking
/// to, as it may leave its group on Unix.
fn new_job() -> io::Result<OwnedHandle> {
    // SAFETY: both arguments may be null, and the handle that comes back is ours alone.
    let job = unsafe { own(CreateJobObjectW(null(), null())) }?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    // SAFETY: `limits` is the structure of that class, and as long as we say.
    check(unsafe {
        SetInformationJobObject(
            job.as_raw_handle(),
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        )
    })?;
    Ok(job)
}
