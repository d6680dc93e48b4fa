//! A server's three pipes on Unix.

use std::io;
use std::os::fd::AsFd;
use std::process::{Command, ExitStatus, Stdio};

use tokio::io::Interest;
pub(crate) use tokio::net::unix::pipe::{Receiver as Reader, Sender as Writer};

use crate::liveness::Tree;
use crate::liveness::process::RETRY;

/// Starts the server, and returns its tree with its stdin, stdout and stderr.
pub(crate) async fn spawn(mut command: Command) -> io::Result<(Tree, Writer, Reader, Reader)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut tree = Tree::spawn(command)?;
    let missing = || io::Error::other("a pipe was not made");
    let stdin = Writer::from_owned_fd(tree.stdin.take().ok_or_else(missing)?.into_owned_fd()?)?;
    let stdout = Reader::from_owned_fd(tree.stdout.take().ok_or_else(missing)?.into_owned_fd()?)?;
    let stderr = Reader::from_owned_fd(tree.stderr.take().ok_or_else(missing)?.into_owned_fd()?)?;
    Ok((tree, stdin, stdout, stderr))
}

/// Resolves when no process has the reading end of the server's stdin open.
pub(crate) async fn stdin_abandoned(stdin: &Writer, _launcher: Option<ExitStatus>) {
    while watch(stdin).await.is_err() {
        tokio::time::sleep(RETRY).await;
    }
}

async fn watch(stdin: &Writer) -> io::Result<()> {
    // Waiting for the close means clearing the pipe's readiness, which would stall the task that
    // writes to it. So this watches a duplicate of the descriptor.
    let watched = Writer::from_owned_fd_unchecked(stdin.as_fd().try_clone_to_owned()?)?;
    while !watched.ready(Interest::WRITABLE).await?.is_write_closed() {
        let _ = watched.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
    }
    Ok(())
}
