//! The Win32 calls that create a file with an ACL and read an ACL back. This module gives SIDs to
//! its callers as text.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Component, Path, Prefix};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{
    GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, ACL, DACL_SECURITY_INFORMATION, GetAce, GetTokenInformation,
    INHERIT_ONLY_ACE, OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, TOKEN_QUERY,
    TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_CREATION_DISPOSITION,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE,
};
use windows_sys::Win32::System::SystemServices::{
    ACCESS_ALLOWED_ACE_TYPE, ACCESS_ALLOWED_CALLBACK_ACE_TYPE,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::core::BOOL;

/// The security descriptor for a file that is yet to be made.
pub(super) struct Descriptor(Local);

impl Descriptor {
    pub(super) fn parse(sddl: &str) -> io::Result<Self> {
        let (sddl, mut memory) = (wide(sddl.as_ref())?, Local(null_mut()));
        // SAFETY: the text ends in a NUL, and `memory` takes over what the call allocates.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                sddl.as_ptr(),
                SDDL_REVISION_1,
                &mut memory.0,
                null_mut(),
            )
        })?;
        Ok(Self(memory))
    }

    pub(super) fn create_dir(&self, path: &Path) -> io::Result<()> {
        let path = long_path(path)?;
        // SAFETY: the path ends in a NUL, and the attributes point into `self`.
        check(unsafe { CreateDirectoryW(path.as_ptr(), &self.attributes()) })
    }

    /// Opens a file to read and write, shared as the standard library shares it.
    pub(super) fn create_file(
        &self,
        path: &Path,
        disposition: FILE_CREATION_DISPOSITION,
    ) -> io::Result<File> {
        let path = long_path(path)?;
        // SAFETY: the path ends in a NUL, and the attributes point into `self`.
        let handle = unsafe {
            CreateFileW(
                path.as_ptr(),
                GENERIC_READ | GENERIC_WRITE,
                FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                &self.attributes(),
                disposition,
                FILE_ATTRIBUTE_NORMAL,
                null_mut(),
            )
        };
        check((handle != INVALID_HANDLE_VALUE).into())?;
        // SAFETY: the handle is open, and nothing else owns it.
        Ok(unsafe { File::from_raw_handle(handle) })
    }

    fn attributes(&self) -> SECURITY_ATTRIBUTES {
        SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: self.0.0,
            bInheritHandle: 0,
        }
    }
}

/// The owner and the ACL of an open file. On a file system without ACLs, both are `None`.
pub(super) struct Access {
    pub(super) owner: Option<String>,
    /// The SID and the rights of each entry that allows something.
    pub(super) grants: Option<Vec<(String, u32)>>,
}

impl Access {
    pub(super) fn of(file: &File) -> io::Result<Self> {
        let (mut owner, mut acl, mut memory) = (null_mut(), null_mut(), Local(null_mut()));
        // SAFETY: the handle is open, and `memory` takes over what the call allocates.
        let code = unsafe {
            GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                &mut acl,
                null_mut(),
                &mut memory.0,
            )
        };
        if code != 0 {
            return Err(io::Error::from_raw_os_error(code.cast_signed()));
        }
        // SAFETY: unless it is null, it points into `memory`, which is still held.
        let owner = (!owner.is_null()).then(|| unsafe { sid_text(owner) }).transpose()?;
        // SAFETY: the same holds for the ACL.
        let grants = (!acl.is_null()).then(|| unsafe { grants(acl) }).transpose()?;
        Ok(Self { owner, grants })
    }
}

/// The SID of the user whom this process runs as.
pub(super) fn current_user() -> io::Result<String> {
    let mut token = null_mut();
    // SAFETY: the process's own pseudo handle is always valid.
    check(unsafe { OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) })?;
    // SAFETY: the handle is open, and nothing else owns it.
    let token = unsafe { OwnedHandle::from_raw_handle(token) };
    // The SID follows the structure, and has at most 68 bytes.
    let mut buffer = [0u64; 16];
    let (size, user) = (size_of_val(&buffer) as u32, buffer.as_mut_ptr().cast::<TOKEN_USER>());
    // SAFETY: the buffer has that size, and is aligned for the structure.
    check(unsafe {
        GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), size, &mut 0)
    })?;
    // SAFETY: the call filled in the structure, whose SID lies in the same buffer.
    unsafe { sid_text((*user).User.Sid) }
}

/// Memory that Windows allocated for us.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, or came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
/// `acl` must point to a valid ACL.
unsafe fn grants(acl: *const ACL) -> io::Result<Vec<(String, u32)>> {
    let mut grants = Vec::new();
    // SAFETY: each entry of a valid ACL starts with a header, and both of these kinds go on with
    // a mask and a SID.
    unsafe {
        for index in 0..(*acl).AceCount {
            let mut entry = null_mut();
            check(GetAce(acl, index.into(), &mut entry))?;
            let header = *entry.cast::<ACE_HEADER>();
            let kind = u32::from(header.AceType);
            if matches!(kind, ACCESS_ALLOWED_ACE_TYPE | ACCESS_ALLOWED_CALLBACK_ACE_TYPE)
                && u32::from(header.AceFlags) & INHERIT_ONLY_ACE == 0
            {
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                grants.push((sid_text((&raw mut (*entry).SidStart).cast())?, (*entry).Mask));
            }
        }
    }
    Ok(grants)
}

/// # Safety
/// `sid` must point to a valid SID.
unsafe fn sid_text(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: the call allocates text that ends in a NUL, and it is freed only after the copy.
    unsafe {
        check(ConvertSidToStringSidW(sid, &mut text))?;
        let _memory = Local(text.cast());
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|&unit| unit != 0).collect();
        Ok(String::from_utf16_lossy(&units))
    }
}

/// The path in its `\\?\` form, which has no limit of 260 characters.
fn long_path(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (prefix, skipped) = match path.components().next() {
        Some(Component::Prefix(prefix)) => match prefix.kind() {
            Prefix::Disk(_) => (r"\\?\", 0),
            Prefix::UNC(..) => (r"\\?\UNC\", 2),
            _ => ("", 0),
        },
        _ => ("", 0),
    };
    Ok(prefix.encode_utf16().chain(wide(path.as_os_str())?.into_iter().skip(skipped)).collect())
}

fn wide(text: &OsStr) -> io::Result<Vec<u16>> {
    if text.as_encoded_bytes().contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "the path holds a NUL"));
    }
    Ok(text.encode_wide().chain([0]).collect())
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
