//! Turns the app's pointers into references.

use std::ffi::{CStr, CString, c_char, c_void};
use std::slice;

use gangway_embed::{Error, ErrorCode};

use crate::handle::GangwayBridge;

/// Borrows the bridge, even in a forked process. The pointer must be null or from `gangway_new`.
pub(super) unsafe fn any_bridge<'a>(
    bridge: *const GangwayBridge,
) -> Result<&'a GangwayBridge, Error> {
    // SAFETY: The caller vouches for the pointer.
    unsafe { bridge.as_ref() }.ok_or_else(|| null("bridge"))
}

/// Borrows the bridge, and fails in a forked process. The pointer must be null or from
/// `gangway_new`.
pub(super) unsafe fn bridge<'a>(bridge: *const GangwayBridge) -> Result<&'a GangwayBridge, Error> {
    // SAFETY: The caller vouches for the pointer.
    let bridge = unsafe { any_bridge(bridge) }?;
    if bridge.is_forked() {
        let message = "the bridge belongs to the process that this one was forked from".into();
        return Err(Error { code: ErrorCode::Closed, message });
    }
    Ok(bridge)
}

/// Borrows a string that may be absent. The pointer must be null or a string that ends with NUL.
pub(super) unsafe fn optional_text<'a>(
    text: *const c_char,
    name: &str,
) -> Result<Option<&'a str>, Error> {
    // SAFETY: The caller vouches for the pointer.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.map(|text| utf8(text.to_bytes(), name)).transpose()
}

/// Borrows a string, and fails for null. The pointer must be null or a string that ends with NUL.
pub(super) unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str, Error> {
    // SAFETY: The caller vouches for the pointer.
    unsafe { optional_text(text, name) }?.ok_or_else(|| null(name))
}

/// Borrows bytes. The pointer must be null or point to `length` bytes.
pub(super) unsafe fn bytes<'a>(
    data: *const c_void,
    length: usize,
    name: &str,
) -> Result<&'a [u8], Error> {
    match (data.is_null(), length) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(null(name)),
        _ if length > isize::MAX as usize => {
            Err(Error::invalid(format!("{name} has a negative length")))
        }
        // SAFETY: The caller vouches for the pointer.
        _ => Ok(unsafe { slice::from_raw_parts(data.cast(), length) }),
    }
}

/// Borrows an out-parameter, and sets it to null until there is a result. The pointer must be null
/// or writable.
pub(super) unsafe fn place<'a, T>(place: *mut *mut T, name: &str) -> Result<&'a mut *mut T, Error> {
    if place.is_null() {
        return Err(null(name));
    }
    // SAFETY: The caller vouches for the pointer, and this gives it a value.
    unsafe {
        place.write(std::ptr::null_mut());
        Ok(&mut *place)
    }
}

pub(super) fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str, Error> {
    str::from_utf8(bytes).map_err(|error| Error::invalid(format!("{name} is not UTF-8: {error}")))
}

/// Makes JSON a C string that the app frees with `gangway_string_free`. JSON holds no NUL, so the
/// conversion cannot fail.
pub(super) fn give(json: impl Into<Vec<u8>>) -> *mut c_char {
    CString::new(json).unwrap_or_default().into_raw()
}

fn null(name: &str) -> Error {
    Error::invalid(format!("{name} is a null pointer"))
}
