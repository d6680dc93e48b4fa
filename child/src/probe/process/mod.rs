//! A subprocess whose lines are read under a deadline.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io::{self, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use bytes::Bytes;
use gangway_protocol::wire::frame::{Frame, Framer};

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;

/// The longest line that is read. The child enforces `--max-message` itself, so this matters only
/// if the program is not the child.
const MAX_LINE: usize = 1 << 30;
const STDERR_KEPT: u64 = 2048;

/// How long the process gets to exit before it is killed. A child with little left to write exits
/// within a second of its input's end.
const EXIT_DEADLINE: Duration = Duration::from_secs(3);

/// A running subprocess. Dropping this closes its input, waits for it to exit, and kills it if it
/// does not.
pub(crate) struct Process {
    child: Child,
    frames: Receiver<Frame>,
    stderr: Receiver<String>,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        os::hide_window(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let pipes = child.stdout.take().zip(child.stderr.take());
        let ((lines, frames), (stderr_text, stderr)) =
            (mpsc::sync_channel(4), mpsc::sync_channel(1));
        let process = Self { child, frames, stderr };
        let (output, mut errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        thread::Builder::new().spawn(move || read_lines(output, &lines))?;
        thread::Builder::new().spawn(move || {
            let mut start = Vec::new();
            let _ = errors.by_ref().take(STDERR_KEPT).read_to_end(&mut start);
            let _ = io::copy(&mut errors, &mut io::sink());
            stderr_text.send(String::from_utf8_lossy(&start).trim().to_owned())
        })?;
        Ok(process)
    }

    /// Writes a line to the process. A failure is ignored here and shows in [`Self::read`], which
    /// can say why the process ended.
    pub(super) fn write(&mut self, line: &str) {
        if let Some(input) = &mut self.child.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// The next line, or `None` if there is none in time.
    pub(crate) fn read(&mut self, timeout: Duration) -> anyhow::Result<Option<Bytes>> {
        match self.frames.recv_timeout(timeout) {
            Ok(Frame::Line(line)) => Ok(Some(line)),
            Ok(Frame::Oversized(_)) => bail!("it wrote a line of over {MAX_LINE} bytes"),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.end()?;
                let stderr_text = self.stderr.recv_timeout(EXIT_DEADLINE).unwrap_or_default();
                let colon = if stderr_text.is_empty() { "" } else { ": " };
                Err(anyhow!("it ended ({status}){colon}{stderr_text}"))
            }
        }
    }

    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        drop(self.child.stdin.take());
        let deadline = Instant::now() + EXIT_DEADLINE;
        while self.child.try_wait()?.is_none() {
            if Instant::now() >= deadline {
                self.child.kill()?;
                break;
            }
            // Keep reading the process's last lines, so that it is not stuck on a full pipe.
            if self.frames.try_recv().is_err() {
                thread::sleep(Duration::from_millis(1));
            }
        }
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

fn read_lines(mut output: ChildStdout, lines: &SyncSender<Frame>) {
    let (mut framer, mut chunk) = (Framer::new(MAX_LINE), vec![0; 64 * 1024]);
    while let Ok(count @ 1..) = output.read(&mut chunk) {
        framer.buffer().extend_from_slice(&chunk[..count]);
        while let Some(frame) = framer.next_frame() {
            if lines.send(frame).is_err() {
                return;
            }
        }
    }
}
