//! The commands that people run: `install`, `uninstall`, `doctor`, `list`, `tools` and `call`.

mod access;
mod clients;
mod configs;
#[cfg(target_os = "linux")]
mod confined;
mod doctor;
mod entries;
mod inspect;
mod install;
#[cfg(target_os = "linux")]
mod listeners;
mod races;
mod shell;
mod skill;
mod typos;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use gangway_tests::{Ran, Scratch, finish};

/// A uid that needs no account.
#[cfg(target_os = "linux")]
const OTHER_USER: u32 = 4242;

/// Runs `gangway` with arguments that are split at spaces.
fn run(scratch: &Scratch, line: &str) -> Ran {
    finish(gangway(scratch, line).stdin(Stdio::null()))
}

fn gangway(scratch: &Scratch, line: &str) -> Command {
    scratch.gangway(&line.split(' ').collect::<Vec<_>>())
}

fn write(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

fn read(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The copy of the child that entries run.
fn copy(scratch: &Scratch) -> PathBuf {
    scratch.copy()
}
