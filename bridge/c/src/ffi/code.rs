//! Turns errors and panics into a code for the app, and keeps each thread's last error message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use gangway_embed::Error;
pub(super) use gangway_embed::ErrorCode;

thread_local! {
    /// This thread's last error: the name of its code, and its message.
    static LAST_ERROR: RefCell<[CString; 2]> = RefCell::default();
}

/// Returns the message of the last failure on this thread, with the cause and the remedy, or an
/// empty string if nothing has failed. The string is borrowed until this thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn gangway_error_message() -> *const c_char {
    last_error(1)
}

/// Returns the name of the code of the last failure on this thread, such as `GANGWAY_CLOSED`, or an
/// empty string if nothing has failed. The string is borrowed until this thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn gangway_error_name() -> *const c_char {
    last_error(0)
}

fn last_error(part: usize) -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow()[part].as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function that returns a code.
pub(super) fn run(body: impl FnOnce() -> Result<(), Error>) -> ErrorCode {
    catch(body).map_or_else(|code| code, |()| ErrorCode::Ok)
}

/// Runs the body of an exported function, and keeps its failure for this thread.
pub(super) fn catch<T>(body: impl FnOnce() -> Result<T, Error>) -> Result<T, ErrorCode> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        let message = "the Gangway library has a bug, which it has described on stderr".into();
        Err(Error { code: ErrorCode::Failed, message })
    });
    outcome.map_err(|Error { code, message }| {
        let parts = [code.as_str(), &message.replace('\0', "\\0")];
        let parts = parts.map(|part| CString::new(part).unwrap_or_default());
        let _ = LAST_ERROR.try_with(|last| last.replace(parts));
        code
    })
}
