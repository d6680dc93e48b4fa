//! The short-lived process that stands between a child and the app that it launches.
//!
//! Some clients end a server with all its descendants, which they find by parent ids. The starter
//! exits once the app is up, so the app is then nobody's descendant.
//!
//! On Windows the starter also checks the Job Object that the app would be in. A process can read
//! only the limits of its own job, and the starter is in that same job.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gangway_protocol::discovery::Launch;

use super::error::LaunchError;
use super::{bundle, environment, os};

/// How long an app may take to bring its bridge up. No child launches it again in that time.
pub(crate) const START_TIME: Duration = Duration::from_secs(30);

/// The hidden command that calls [`run`]. An upgrade replaces the program under a running child, so
/// its name and its two arguments have to stay as they are.
pub(crate) const COMMAND: &str = "start-app";

const POLL: Duration = Duration::from_millis(10);

/// Starts the starter process. If that process cannot start the app, it prints why and exits with
/// an error.
pub(super) fn spawn(launch_file: &Path, stamp: &Path) -> Result<Child, LaunchError> {
    let program = os::own_program().map_err(not_started("gangway".into()))?;
    let started = os::spawn_detached(&program, |program| {
        let mut command = Command::new(program);
        command.args([COMMAND, "--"]).args([launch_file, stamp]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    });
    started.map_err(not_started(program))
}

/// Starts the app, and waits until its bridge has removed `stamp`. The wait also ends if the
/// command exits with success, as a launcher does that hands over to the real app.
pub(crate) fn run(launch_file: &Path, stamp: &Path) -> Result<(), LaunchError> {
    let launch = Launch::read(launch_file).map_err(|error| LaunchError::UnusableCommand {
        path: launch_file.into(),
        error: Arc::new(error),
    })?;
    os::check_surroundings()?;
    let mut app = spawn_app(&launch).map_err(not_started(launch.command.clone()))?;
    let deadline = Instant::now() + START_TIME;
    while stamp.exists() && Instant::now() < deadline {
        match app.try_wait() {
            Ok(None) => std::thread::sleep(POLL),
            Ok(Some(status)) if !status.success() => {
                return Err(LaunchError::Exited { program: launch.command, status });
            }
            _ => break,
        }
    }
    Ok(())
}

fn not_started(program: PathBuf) -> impl FnOnce(io::Error) -> LaunchError {
    |error| LaunchError::NotStarted { program, error: Arc::new(error) }
}

/// Starts the app, detached. The app outlives the child, so it must not hold the client's pipes
/// open or inherit the client's variables.
fn spawn_app(launch: &Launch) -> io::Result<Child> {
    let env = environment::of(launch, &os::desktop_variables());
    // The app does not inherit the child's working folder, since that is the client's workspace.
    let cwd = launch.cwd.clone().filter(|cwd| cwd.is_dir()).or_else(std::env::home_dir);
    let bundled = cfg!(target_os = "macos").then(|| bundle::open_command(launch)).flatten();
    let (program, args) = bundled.unwrap_or_else(|| (launch.command.clone(), launch.args.clone()));
    os::spawn_detached(&program, |program| {
        let mut command = Command::new(program);
        command.args(&args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.env_clear().envs(env.iter().map(|(name, value)| (name, value)));
        if let Some(cwd) = cwd.as_ref().filter(|cwd| cwd.is_dir()) {
            command.current_dir(cwd);
        }
        command
    })
}
