//! Waiting for a file that another program holds.
//!
//! Windows refuses to rename or remove a file that a virus scanner, an indexer or a client has open.
//! A replacement takes two renames there, so it can also stop between them.

#[cfg(any(windows, test))]
pub(super) mod replacement;

use std::io;
use std::time::{Duration, Instant};

use super::file::PATIENCE;

const PAUSE: Duration = Duration::from_millis(20);

/// Windows' errors for an open file: access denied, a sharing violation, a lock violation, and the
/// three with which `ReplaceFileW` says that it could not remove or move one of its files.
const WINDOWS_ERRORS: [i32; 6] = [5, 32, 33, 1175, 1176, 1177];

/// The time that is left for waiting.
pub(super) struct Patience {
    deadline: Instant,
}

impl Patience {
    pub(super) fn new() -> Self {
        Self { deadline: Instant::now() + PATIENCE }
    }

    /// Pauses and returns true if the error may be temporary and there is time left.
    pub(super) fn wait_out(&self, error: &io::Error) -> bool {
        let is_worth_it = is_held(error) && Instant::now() < self.deadline;
        if is_worth_it {
            std::thread::sleep(PAUSE);
        }
        is_worth_it
    }
}

/// Whether the error may mean that another program has the file open.
pub(super) fn is_held(error: &io::Error) -> bool {
    cfg!(windows) && is_held_on_windows(error)
}

/// Repeats an attempt while another program holds its file, for a few seconds at most.
pub(super) fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let patience = Patience::new();
    loop {
        match attempt() {
            Err(error) if patience.wait_out(&error) => {}
            outcome => return outcome,
        }
    }
}

/// The error of a replacement that has left the old file at `aside`.
pub(super) fn stranded(error: &io::Error, aside: &std::path::Path) -> io::Error {
    let aside = aside.display();
    io::Error::other(format!("{error}; the old file is now {aside}, so rename that back"))
}

fn is_held_on_windows(error: &io::Error) -> bool {
    error.raw_os_error().is_some_and(|code| WINDOWS_ERRORS.contains(&code))
}

/// Opens a file as a scanner does, so that others can only read it, and closes it a little later.
#[cfg(all(test, windows))]
pub(super) fn hold_briefly(path: &std::path::Path) -> std::thread::JoinHandle<()> {
    use std::os::windows::fs::OpenOptionsExt;

    use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

    let file = std::fs::File::options().read(true).share_mode(FILE_SHARE_READ).open(path).unwrap();
    std::thread::spawn(move || {
        std::thread::sleep(PATIENCE / 10);
        drop(file);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_errors_of_an_open_file_are_waited_out() {
        let is_held = |code| is_held_on_windows(&io::Error::from_raw_os_error(code));
        assert!([5, 32, 1175].into_iter().all(is_held));
        // A missing file, a disk that is protected, and a disk that is full.
        assert!(![2, 19, 112].into_iter().any(is_held));
    }
}
