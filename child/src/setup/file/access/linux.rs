//! The parts of a file's access that are particular to Linux.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{IFlags, ioctl_getflags};

/// The extended attributes that are not copied. They are the kernel's checksums of one file, and
/// would be wrong for any other.
pub(super) const SYSTEM_ATTRIBUTES: &[&[u8]] = &[b"security.evm", b"security.ima"];

/// The file's flags that `chattr` can set. Its other flags only say how it is stored. A file system
/// that refuses the query has no flags.
pub(super) fn flags(file: &File) -> io::Result<u32> {
    Ok(ioctl_getflags(file).map_or(0, |flags| flags.bits() & IFlags::all().bits()))
}

/// Always false, since an ACL is an extended attribute here.
pub(super) fn has_separate_acl(_: &File) -> io::Result<bool> {
    Ok(false)
}

/// Does nothing, since a default ACL gives nobody access to a file that is made with mode 600.
pub(crate) fn stop_inheritance(_folder: &Path) -> io::Result<()> {
    Ok(())
}
