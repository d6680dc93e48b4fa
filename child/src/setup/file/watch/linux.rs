//! Finds a file's writers on Linux, by taking a lease. The kernel refuses a lease while any process
//! has the file open for writing. It also holds back whoever opens the file for writing until the
//! lease ends, which is when its descriptor is closed.

#![allow(unsafe_code)]

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// `libc` lacks this command.
const F_SETSIG: libc::c_int = 10;

/// The magic numbers of NFS, CIFS and SMB2. These also refuse a lease merely because their server
/// has granted none, so a refusal there does not show a writer.
const NETWORK_FILE_SYSTEMS: [u32; 3] = [0x6969, 0xFF53_4D42, 0xFE53_4D42];

pub(super) struct Writers {
    /// The kind of lease that is held. Without a lease, writers are looked for in `/proc`.
    lease: Option<libc::c_int>,
}

/// Opens a file without waiting, be it for a FIFO or for another process's lease. Returns `None` if
/// opening would have to wait.
pub(super) fn open(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    match options.custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Writers {
    /// Begins to watch for writers. Returns `None` if the file has a writer already.
    pub(super) fn watch(file: &File, path: &Path, will_write: bool) -> Option<Self> {
        let kind = if will_write { libc::F_WRLCK } else { libc::F_RDLCK };
        // The kernel tells a lease's holder of a writer by SIGIO, which would end this process.
        // SIGURG is ignored by default.
        let lease = fcntl(file, F_SETSIG, libc::SIGURG);
        match lease.and_then(|_| fcntl(file, libc::F_SETLEASE, kind)) {
            Ok(_) => Some(Self { lease: Some(kind) }),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && !is_remote(file) => None,
            Err(_) => (!is_listed_for_writing(path)).then_some(Self { lease: None }),
        }
    }

    pub(super) fn has_any(&self, file: &File, path: &Path) -> bool {
        match self.lease {
            Some(kind) => fcntl(file, libc::F_GETLEASE, 0).ok() != Some(kind),
            None => is_listed_for_writing(path),
        }
    }
}

fn fcntl(file: &File, command: libc::c_int, value: libc::c_int) -> io::Result<libc::c_int> {
    // SAFETY: The descriptor is open, and each command that is used here takes an integer.
    let result = unsafe { libc::fcntl(file.as_raw_fd(), command, value) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn is_remote(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|disk| NETWORK_FILE_SYSTEMS.contains(&(disk.f_type as u32)))
}

/// Whether another process that this user can see has the file open for writing.
fn is_listed_for_writing(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let is_other = |entry: &fs::DirEntry| {
        let pid = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        pid.is_some_and(|pid| pid != std::process::id())
    };
    let processes = entries(Path::new("/proc")).filter(is_other);
    // The mode of a descriptor's link says what it was opened for.
    processes.flat_map(|process| entries(&process.path().join("fd"))).any(|link| {
        fs::read_link(link.path()).is_ok_and(|target| target == path)
            && link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    })
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn without_a_lease_a_writer_is_found_and_a_reader_is_not() {
        for is_writer in [true, false] {
            let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
            let redirect = if is_writer { ">" } else { "<" };
            let mut shell = Command::new("sh");
            shell.args(["-c", &format!("exec 3{redirect}\"$0\"; echo; read line")]).arg(&path);
            let mut holder = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            io::Read::read_exact(holder.stdout.as_mut().unwrap(), &mut [0]).unwrap();
            assert_eq!(is_listed_for_writing(&path), is_writer);
            holder.wait().unwrap();
        }
    }
}
