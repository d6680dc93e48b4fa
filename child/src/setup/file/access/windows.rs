//! A file's owner, ACL and attributes on Windows. Nothing is copied here: a config nearly always has
//! just what its folder gives to any new file.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Wdk::Storage::FileSystem::{FileEaInformation, NtQueryInformationFile};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GROUP_SECURITY_INFORMATION, GetKernelObjectSecurity,
    LABEL_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_ARCHIVE, FILE_ATTRIBUTE_NORMAL,
    FILE_READ_ATTRIBUTES, GetFileInformationByHandle, READ_CONTROL,
};
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;

/// The most that NTFS stores as a security descriptor.
const MAX_DESCRIPTOR: usize = 64 * 1024;

#[derive(PartialEq)]
pub(super) struct Access {
    /// The owner, the group, the DACL and the integrity label, as the system stores them.
    descriptor: Vec<u32>,
    /// The file attributes, which say among other things whether the file is hidden or encrypted.
    attributes: u32,
    /// Whether the file has extended attributes, in which WSL keeps its mode. `ReplaceFileW`
    /// carries named streams over, but not extended attributes.
    has_extended_attributes: bool,
    has_other_names: bool,
}

impl Access {
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let mut facts = BY_HANDLE_FILE_INFORMATION::default();
        // SAFETY: The handle is open, and the call fills in the structure.
        if unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) } == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            descriptor: descriptor(file)?,
            attributes: facts.dwFileAttributes & !(FILE_ATTRIBUTE_ARCHIVE | FILE_ATTRIBUTE_NORMAL),
            has_extended_attributes: has_extended_attributes(file),
            has_other_names: facts.nNumberOfLinks > 1,
        })
    }

    pub(super) fn can_be_copied(&self) -> bool {
        !self.has_other_names && !self.has_extended_attributes
    }

    /// Changes nothing, and returns the access that `fresh` has inherited from its folder.
    /// Narrowing that access would not close a handle that somebody has opened meanwhile.
    pub(super) fn give_to(&self, fresh: &File) -> io::Result<Self> {
        Self::of(fresh)
    }
}

/// Opens a file for its metadata alone. Such a handle gets in no other program's way.
pub(super) fn open_to_inspect(path: &Path) -> io::Result<File> {
    File::options().access_mode(READ_CONTROL | FILE_READ_ATTRIBUTES).open(path)
}

pub(crate) fn create_replacement(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).open(path)
}

/// Does nothing, since the change itself fails if the ACL forbids it.
pub(crate) fn check_writing(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Does nothing, since each of Gangway's own files is made with an ACL that inherits nothing.
pub(crate) fn stop_inheritance(_folder: &Path) -> io::Result<()> {
    Ok(())
}

fn descriptor(file: &File) -> io::Result<Vec<u32>> {
    let parts = OWNER_SECURITY_INFORMATION
        | GROUP_SECURITY_INFORMATION
        | DACL_SECURITY_INFORMATION
        | LABEL_SECURITY_INFORMATION;
    let mut words = vec![0_u32; MAX_DESCRIPTOR / size_of::<u32>()];
    let (buffer, size) = (words.as_mut_ptr().cast(), MAX_DESCRIPTOR as u32);
    // SAFETY: The handle is open, and the buffer has that size and a descriptor's alignment.
    match unsafe { GetKernelObjectSecurity(file.as_raw_handle(), parts, buffer, size, &mut 0) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(words),
    }
}

/// Whether the file has extended attributes. A file system that refuses the query has none.
fn has_extended_attributes(file: &File) -> bool {
    let (mut status, mut size) = (IO_STATUS_BLOCK::default(), 0_u32);
    // SAFETY: The handle is open, and the answer to this question is one 32-bit size.
    let outcome = unsafe {
        NtQueryInformationFile(
            file.as_raw_handle(),
            &mut status,
            (&raw mut size).cast(),
            size_of::<u32>() as u32,
            FileEaInformation,
        )
    };
    outcome >= 0 && size > 0
}
