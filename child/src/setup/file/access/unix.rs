//! A file's owner, mode, flags and extended attributes on Unix.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

#[cfg(target_os = "linux")]
use super::linux as os;
#[cfg(target_os = "macos")]
use super::macos as os;

pub(crate) use gangway_protocol::discovery::files::create_new as create_replacement;
pub(super) use gangway_protocol::discovery::files::open_regular as open_to_inspect;

pub(crate) use self::os::stop_inheritance;

/// The most that Linux allows for an attribute, and for the list of names. A file that has more, as
/// on macOS, is not copied.
const MAX_ATTRIBUTE: usize = 64 * 1024;

#[derive(PartialEq)]
pub(super) struct Access {
    user: u32,
    group: u32,
    mode: u32,
    flags: u32,
    /// The extended attributes. On Linux, the ACL is one of them.
    attributes: BTreeMap<Vec<u8>, Vec<u8>>,
    has_separate_acl: bool,
    has_other_names: bool,
}

impl Access {
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            user: metadata.uid(),
            group: metadata.gid(),
            mode: metadata.mode(),
            flags: os::flags(file)?,
            attributes: attributes(file)?,
            has_separate_acl: os::has_separate_acl(file)?,
            has_other_names: metadata.nlink() > 1,
        })
    }

    pub(super) fn can_be_copied(&self) -> bool {
        !self.has_other_names && !self.has_separate_acl
    }

    /// Gives this access to `fresh`, which has mode 600, and returns the access that `fresh` then
    /// has. The mode is set last, since it would put into force an ACL that `fresh` has inherited
    /// from its folder.
    pub(super) fn give_to(&self, fresh: &File) -> io::Result<Self> {
        let created = Self::of(fresh)?;
        if (created.user, created.group) != (self.user, self.group) {
            fchown(fresh, Some(self.user), Some(self.group))?;
        }
        for name in created.attributes.keys().filter(|it| !self.attributes.contains_key(*it)) {
            fremovexattr(fresh, &name[..])?;
        }
        for (name, value) in &self.attributes {
            if created.attributes.get(name) != Some(value) {
                fsetxattr(fresh, &name[..], value, XattrFlags::empty())?;
            }
        }
        fresh.set_permissions(Permissions::from_mode(self.mode))?;
        Self::of(fresh)
    }
}

/// Fails if this user may not write the file. Opening it to find out would look like a save.
pub(crate) fn check_writing(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?)
}

fn attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let (mut names, mut value) = (vec![0_u8; MAX_ATTRIBUTE], vec![0_u8; MAX_ATTRIBUTE + 1]);
    let length = match flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        outcome => outcome?,
    };
    let mut attributes = BTreeMap::new();
    for name in names[..length].split(|byte| *byte == 0) {
        if name.is_empty() || os::SYSTEM_ATTRIBUTES.contains(&name) {
            continue;
        }
        // macOS cuts a resource fork to the size of the buffer, with no error.
        let length = fgetxattr(file, name, &mut value[..])?;
        if length > MAX_ATTRIBUTE {
            return Err(Errno::RANGE.into());
        }
        attributes.insert(name.to_vec(), value[..length].to_vec());
    }
    Ok(attributes)
}
