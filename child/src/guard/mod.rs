//! Keeps stray output out of a stdio MCP server's stream.
//!
//! ```no_run
//! use std::io::Write;
//!
//! let mut guarded = gangway_child::guard::protocol_stream()?;
//! println!("this goes to stderr, and so does C's printf");
//! writeln!(guarded.stream, r#"{{"jsonrpc":"2.0","id":1,"result":{{}}}}"#)?;
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;

/// What [`protocol_stream`] returns.
#[derive(Debug)]
#[non_exhaustive]
pub struct Guarded {
    /// A file that leads to where stdout led, which is the client. Its descriptor is above 2, and
    /// subprocesses do not inherit it. Dropping the file ends the stream.
    pub stream: File,
    /// Whether stray output and stderr now go to the null device, because stderr was closed or was
    /// the stream itself (`2>&1`). A log that matters then needs a file of its own.
    pub stderr_discarded: bool,
}

/// Moves the process's stdout to a private file for the protocol, and points stdout at stderr.
///
/// From then on `println!`, C's `printf`, a raw write and subprocesses cannot reach the client.
/// Text that Rust or C has buffered for stdout is flushed to stderr too. Call it just before
/// serving, after `--help` has had its chance to print.
///
/// If stdout and stderr are one terminal, stray output stays visible. Two streams whose inode is 0
/// count as different files, since that inode identifies nothing. A closed stderr is opened on the
/// null device, which subprocesses inherit, and a closed stdin stays closed. On Windows, both the
/// standard handle and the C runtime's descriptor are moved.
///
/// # Limits
///
/// - Text that was written out before the call has already reached the client.
/// - A copy of stdout that was made before the call still leads to the stream. On Windows that
///   includes a DLL with a C runtime of its own that was loaded earlier.
/// - Stdin is left alone. Give subprocesses a null stdin, or they can consume requests.
///
/// # Errors
///
/// A second call fails with [`io::ErrorKind::AlreadyExists`] and changes nothing. After any other
/// error, as for a closed stdout, every descriptor is as it was, and the call can be made again.
pub fn protocol_stream() -> io::Result<Guarded> {
    static TAKEN: Mutex<bool> = Mutex::new(false);
    let mut taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
    if *taken {
        let text = "stdout is already guarded; use the stream that the first call returned";
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, text));
    }
    // The lock keeps a line that another thread is printing in one piece.
    let mut stdout = io::stdout().lock();
    let guarded = divert().map_err(|cause| {
        io::Error::new(cause.kind(), format!("cannot set stdout aside for MCP: {cause}"))
    })?;
    *taken = true;
    // The flush comes after the move, or half a line could land in front of the first message.
    let _ = stdout.flush();
    os::flush_c_streams();
    Ok(guarded)
}

/// Copies stdout for the protocol, and points stdout at stderr or at the null device. Stdout is
/// changed in the last step, so a failure leaves it as it was.
fn divert() -> io::Result<Guarded> {
    let stream = os::copy(Standard::Output)?;
    let stream = stream.ok_or_else(|| io::Error::other("it is closed"))?;
    let stderr = os::copy(Standard::Error)?;
    if let Some(stderr) = &stderr
        && (stream.is_terminal() || !os::is_same_file(&stream, stderr)?)
    {
        os::point(Standard::Output, stderr)?;
        return Ok(Guarded { stream, stderr_discarded: false });
    }
    let null = os::open_null()?;
    os::point(Standard::Error, &null)?;
    os::point(Standard::Output, &null).inspect_err(|_| match &stderr {
        Some(stderr) => drop(os::point(Standard::Error, stderr)),
        None => os::close_stderr(),
    })?;
    Ok(Guarded { stream, stderr_discarded: true })
}

/// A standard stream that the guard moves.
#[derive(Clone, Copy)]
enum Standard {
    Output,
    Error,
}
