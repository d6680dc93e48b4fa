//! Starts the app by the command that it registered. The app is started only once, however many
//! children ask.

mod bundle;
mod environment;
mod error;
pub(crate) mod starter;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use gangway_protocol::discovery::lock::{self, Liveness, Lock};
use gangway_protocol::discovery::{Launch, files, resolve};

pub(crate) use self::error::LaunchError;
pub(crate) use self::starter::START_TIME;
#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;
use super::instance::{Choice, Instance};
use super::scan::Source;
use crate::owner;

/// Makes sure that the app is starting. `failed` is called, from another thread, if the app's
/// command cannot be run or exits with an error.
pub(crate) fn launch(
    source: &Source,
    choice: &Choice,
    failed: impl FnOnce(LaunchError) + Send + 'static,
) -> Result<(), LaunchError> {
    let instance = registered(source, choice)?;
    let stamp = source.folder.launch_stamp(&instance.name);
    let bridge_lock = source.folder.lock(&instance.name);
    let unwritable =
        |error| LaunchError::Unwritable { path: stamp.clone(), error: Arc::new(error) };
    owner::check(&stamp).map_err(|error| unwritable(error.into()))?;
    let launch_lock =
        Lock::try_acquire(&source.folder.launch_lock(&instance.name)).map_err(unwritable)?;
    // The stamp is a file that marks a launch as under way. It is checked before the bridge's lock.
    // A bridge takes its lock before it removes the stamp, so this order cannot miss both.
    if launch_lock.is_none() || is_recent(&stamp) || lock::probe(&bridge_lock) == Liveness::Alive {
        return Ok(());
    }
    files::write_atomic(&stamp, b"").map_err(unwritable)?;
    let starter = starter::spawn(&source.folder.launch(&instance.name), &stamp)
        .inspect_err(|_| drop(fs::remove_file(&stamp)))?;
    std::thread::spawn(move || {
        // If the stamp is gone, the app did come up, so a later exit is not a failed launch.
        if let Ok(ended) = starter.wait_with_output()
            && !ended.status.success()
            && lock::probe(&bridge_lock) != Liveness::Alive
            && fs::remove_file(&stamp).is_ok()
        {
            failed(match String::from_utf8_lossy(&ended.stdout).trim() {
                "" => LaunchError::Exited { program: "gangway".into(), status: ended.status },
                sentence => LaunchError::Printed(sentence.into()),
            });
        }
    });
    Ok(())
}

/// The instance that `choice` means, among those that have registered a command.
fn registered(source: &Source, choice: &Choice) -> Result<Instance, LaunchError> {
    let (mut instances, mut failure) = (Vec::new(), LaunchError::NotRegistered);
    for name in source.folder.launch_names().unwrap_or_default() {
        let path = source.folder.launch(&name);
        match Launch::read(&path) {
            Ok(command) => {
                let workspaces = command.workspaces.iter().map(|path| resolve(path)).collect();
                instances.push(Instance { name, workspaces });
            }
            Err(error) => failure = LaunchError::UnusableCommand { path, error: Arc::new(error) },
        }
    }
    // A client with no project starts its instance whatever that last had open. If those are not
    // the folders that the child is pinned to, the call is refused and the model can choose.
    let name = choice.name().filter(|_| source.client_workspace.is_vague);
    let choice = name.cloned().map_or_else(|| choice.clone(), Choice::Named);
    choice.choose(&source.client_workspace, instances.iter()).cloned().ok_or(failure)
}

fn is_recent(stamp: &Path) -> bool {
    let modified = fs::metadata(stamp).and_then(|metadata| metadata.modified());
    // A stamp may lie in the future, since the clock may have been set back.
    modified.is_ok_and(|time| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < START_TIME)
}
