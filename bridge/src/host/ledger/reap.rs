//! Ends what the ledgers of dead hosts list, and nothing else.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use gangway_protocol::discovery::files;
use serde_json::Value;
use tokio::time::timeout;

use super::file::{LedgerFile, VERSION};
use crate::liveness::members::Members;
use crate::liveness::process::Process;
use crate::liveness::{Verdict, listing, os};

/// How long leftover processes get to exit after each signal. There is no wait before the first,
/// since their stdin ended when their host did.
const GRACE: Duration = Duration::from_secs(1);

const MAX_FILE: usize = 16 * 1024 * 1024;

/// How long a ledger from another boot is kept. It is not removed at once, since it cannot be told
/// from the ledger of another machine that shares the home.
const FOREIGN_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Ends the processes in every abandoned ledger in `folder`. Returns how many of them were alive.
pub(super) async fn all(folder: &Path) -> usize {
    let (paths, servers): (Vec<_>, Vec<_>) = abandoned(folder).into_iter().unzip();
    if paths.is_empty() {
        return 0;
    }
    match end(servers.concat()).await {
        Ok(count) => {
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
            count
        }
        Err(error) => {
            tracing::warn!("cannot end the servers that {} lists: {error}", folder.display());
            0
        }
    }
}

fn abandoned(folder: &Path) -> Vec<(PathBuf, Vec<Members>)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let ledgers = paths.filter(|path| path.extension().is_some_and(|end| end == "json"));
    let with_servers = |path: PathBuf| match read_abandoned(&path) {
        Ok(servers) => Some((path, servers?)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => {
            tracing::warn!("the ledger {} is left alone: {error}", path.display());
            None
        }
    };
    ledgers.filter_map(with_servers).collect()
}

/// The servers in a ledger, or `None` without proof that its owner is dead.
fn read_abandoned(path: &Path) -> io::Result<Option<Vec<Members>>> {
    let file: Value = serde_json::from_slice(&files::read_trusted(path, MAX_FILE)?)?;
    if file["version"] != VERSION {
        let version = &file["version"];
        return Err(io::Error::other(format!("its version is {version}, and ours {VERSION}")));
    }
    let file: LedgerFile = serde_json::from_value(file)?;
    if file.scope != os::scope()? {
        let age = fs::metadata(path)?.modified()?.elapsed().unwrap_or_default();
        return Ok((age > FOREIGN_AGE).then(Vec::new));
    }
    Ok((file.owner.verdict() == Verdict::Dead).then_some(file.servers))
}

async fn end(mut servers: Vec<Members>) -> io::Result<usize> {
    let found = living(&mut servers).await?;
    servers.iter().for_each(|server| server.terminate(false));
    wait_for(&found).await;
    let remaining = living(&mut servers).await?;
    servers.iter().for_each(|server| server.kill(false));
    wait_for(&remaining).await;
    match living(&mut servers).await?.first() {
        Some(process) => Err(io::Error::other(format!("process {} still runs", process.pid))),
        None => Ok(found.len()),
    }
}

async fn living(servers: &mut [Members]) -> io::Result<Vec<Process>> {
    let listing = listing::take().await?;
    servers.iter_mut().for_each(|server| server.update(&listing, false));
    let all = servers.iter().flat_map(Members::processes);
    Ok(all.filter(|process| process.verdict() == Verdict::Alive).collect())
}

async fn wait_for(processes: &[Process]) {
    let each = async {
        for process in processes {
            process.exited().await;
        }
    };
    let _ = timeout(GRACE, each).await;
}
