//! `--launch` under a client that keeps its servers in a Job Object.

#![allow(unsafe_code)]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;

use gangway_tests::wire::{assert_fails, call, text};
use gangway_tests::{Launched, Process, Scratch, pids};
use serde_json::json;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK as MAY_LEAVE,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE as KILLS, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_SET_QUOTA, PROCESS_TERMINATE};

/// Puts the child in a new Job Object, nested inside those that the child is already in.
fn confine(child: &Process, flags: u32) -> OwnedHandle {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: Each handle is checked before it is owned, and the limits have the given size.
    unsafe {
        let job = CreateJobObjectW(null(), null());
        let process = OpenProcess(PROCESS_SET_QUOTA | PROCESS_TERMINATE, 0, child.pid());
        assert!(!job.is_null() && !process.is_null());
        let process = OwnedHandle::from_raw_handle(process);
        assert_ne!(SetInformationJobObject(job, class, (&raw const limits).cast(), size), 0);
        assert_ne!(AssignProcessToJobObject(job, process.as_raw_handle()), 0);
        OwnedHandle::from_raw_handle(job)
    }
}

/// Starts a child in nested Job Objects with these limit flags. The first is the outermost.
fn child_in(scratch: &Scratch, jobs: &[u32]) -> (Process, Vec<OwnedHandle>) {
    scratch.lab(&["--launchable"]).quit();
    let child = scratch.connect(&["--launch"]);
    let jobs = jobs.iter().map(|flags| confine(&child, *flags)).collect();
    (child, jobs)
}

#[test]
fn an_app_that_would_end_with_the_client_is_not_started() {
    for jobs in [&[KILLS][..], &[KILLS, KILLS | MAY_LEAVE]] {
        let scratch = Scratch::new();
        let (mut child, _jobs) = child_in(&scratch, jobs);
        assert_fails(
            &child.ask(call(1, "whoami", json!({}))),
            "not_sent",
            "Start the app yourself",
        );
        assert!(!scratch.record().exists());
    }
}

#[test]
fn an_app_outlives_a_job_that_may_be_left_or_does_not_kill() {
    for jobs in [&[KILLS | MAY_LEAVE][..], &[0], &[0, KILLS | MAY_LEAVE]] {
        let scratch = Scratch::new();
        let (mut child, jobs) = child_in(&scratch, jobs);
        let (_launched, answer) = (Launched(&scratch), child.ask(call(1, "whoami", json!({}))));
        drop(jobs);
        child.kill();
        assert!(pids::runs(text(&answer).split(' ').nth(1).unwrap().parse().unwrap()));
        assert_eq!(text(&scratch.connect(&[]).ask(call(1, "whoami", json!({})))), text(&answer));
    }
}
