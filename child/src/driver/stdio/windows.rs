//! Stdio on Windows, where threads do the reading and the writing.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::windows::io::AsRawHandle;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::Stdin;
use tokio_util::io::poll_read_buf;
use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CLOSING_STATE, FILE_PIPE_DISCONNECTED_STATE, FILE_PIPE_LOCAL_INFORMATION,
    FilePipeLocalInformation, NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::{STATUS_PIPE_DISCONNECTED, STATUS_SUCCESS};
use windows_sys::Win32::System::Console::{FreeConsole, GetConsoleProcessList};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

use super::threaded::ThreadedOutput;

/// How often an unread stdin is checked for its end. Windows sends no event when the writer closes
/// a pipe that still holds data.
const CHECK_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Input {
    stdin: Stdin,
    /// Waits for the end of stdin while it is not being read.
    hang_up: Option<Pin<Box<dyn Future<Output = ()>>>>,
    ended: bool,
}

pub(crate) type Output = ThreadedOutput;

pub(crate) fn open(output: File) -> io::Result<(Input, Output)> {
    close_own_console(&output);
    let input = Input { stdin: tokio::io::stdin(), hang_up: None, ended: false };
    Ok((input, ThreadedOutput::new(output)))
}

impl Input {
    pub(crate) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut BytesMut,
    ) -> Poll<io::Result<usize>> {
        // A read finds the end by itself.
        self.hang_up = None;
        poll_read_buf(Pin::new(&mut self.stdin), cx, buffer)
    }

    /// Returns true once, when the client has closed its end of stdin. This is for a child whose
    /// queues are too full to read on and find the end that way.
    pub(crate) fn poll_hang_up(&mut self, cx: &mut Context<'_>) -> bool {
        if self.ended {
            return false;
        }
        let hang_up = self.hang_up.get_or_insert_with(|| Box::pin(writer_leaves()));
        self.ended = hang_up.as_mut().poll(cx).is_ready();
        self.ended
    }
}

/// Closes the window that Windows opens when a client without a console starts us and does not ask
/// to hide it. A console that another process shares, or that we read or write, stays.
fn close_own_console(output: &File) {
    if io::stdin().is_terminal() || output.is_terminal() || io::stderr().is_terminal() {
        return;
    }
    // SAFETY: the list has room for the one entry asked for, and no stream of ours is the console.
    unsafe {
        if GetConsoleProcessList(&mut 0, 1) == 1 {
            FreeConsole();
        }
    }
}

async fn writer_leaves() {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        // The query blocks while a read of the pipe is under way, so it needs a thread.
        if tokio::task::spawn_blocking(has_writer_left).await.unwrap_or(false) {
            return;
        }
    }
}

/// Whether the client has closed its end of stdin's pipe. `PeekNamedPipe` would not do, since it
/// reports the end only after the last byte was read.
fn has_writer_left() -> bool {
    let (mut status, mut pipe) =
        (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
    // SAFETY: the buffer has the type and size that this class asks for, and the call is done with
    // it when it returns. It fails for a handle that is no pipe.
    let outcome = unsafe {
        NtQueryInformationFile(
            io::stdin().as_raw_handle(),
            &mut status,
            (&raw mut pipe).cast(),
            size_of_val(&pipe) as u32,
            FilePipeLocalInformation,
        )
    };
    let is_closing =
        matches!(pipe.NamedPipeState, FILE_PIPE_CLOSING_STATE | FILE_PIPE_DISCONNECTED_STATE);
    outcome == STATUS_PIPE_DISCONNECTED || (outcome == STATUS_SUCCESS && is_closing)
}
