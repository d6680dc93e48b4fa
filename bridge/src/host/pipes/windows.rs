//! A server's three pipes on Windows. They are named pipes, because an anonymous pipe would hold a
//! thread for each read and could not tell when its reader has gone.

use std::fs::{File, OpenOptions};
use std::io;
use std::process::{Command, ExitStatus};

use gangway_protocol::link::handshake::Nonce;
use tokio::net::windows::named_pipe::{NamedPipeServer, ServerOptions};

use crate::liveness::Tree;

pub(crate) type Reader = NamedPipeServer;
pub(crate) type Writer = NamedPipeServer;

/// Starts the server, and returns its tree with its stdin, stdout and stderr.
pub(crate) async fn spawn(mut command: Command) -> io::Result<(Tree, Writer, Reader, Reader)> {
    let (stdin, stdout, stderr) = (pipe().await?, pipe().await?, pipe().await?);
    command.stdin(stdin.1).stdout(stdout.1).stderr(stderr.1);
    Ok((Tree::spawn(command)?, stdin.0, stdout.0, stderr.0))
}

/// Resolves when no process has the server's end of stdin open. The pipe is two-way, so a read from
/// it shows that.
///
/// This resolves at once if the launcher has failed. An open pipe alone does not show a living
/// server, since a helper process inherits that end even when it is given another stdin, unless its
/// parent prevents it. A launcher that hands over to the real server exits with success.
pub(crate) async fn stdin_abandoned(stdin: &Writer, launcher: Option<ExitStatus>) {
    if launcher.is_some_and(|status| !status.success()) {
        return;
    }
    while stdin.readable().await.is_ok() {
        match stdin.try_read(&mut [0; 256]) {
            Ok(1..) => {}
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return,
        }
    }
}

/// Makes a pipe, and returns the host's end and the server's. The pipe takes one client, so this
/// fails if another process connects first.
async fn pipe() -> io::Result<(NamedPipeServer, File)> {
    let name = format!(r"\\.\pipe\gangway-{}", Nonce::generate().as_str());
    let ours = ServerOptions::new().first_pipe_instance(true).max_instances(1).create(&name)?;
    let theirs = OpenOptions::new().read(true).write(true).open(&name)?;
    ours.connect().await?;
    Ok((ours, theirs))
}
