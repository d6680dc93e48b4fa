//! All that a user's file has besides its content: who may use it, its attributes and its other
//! names. A new file may take the place of the user's only if none of that changes.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::io;
use std::path::Path;

#[cfg(unix)]
use self::unix as os;
#[cfg(windows)]
use self::windows as os;

pub(super) use self::os::{check_writing, create_replacement, stop_inheritance};

/// Gives the empty file `fresh` the same access as the file at `old`, and returns whether that
/// worked. If not, write nothing into `fresh`, since somebody who may not read the old file may
/// have opened it.
pub(super) fn make_alike(fresh: &File, old: &Path) -> bool {
    let compare = || {
        let old = os::Access::of(&os::open_to_inspect(old)?)?;
        io::Result::Ok(old.can_be_copied() && old.give_to(fresh)? == old)
    };
    compare().inspect_err(|error| tracing::debug!("copying access: {error}")).unwrap_or(false)
}
