//! Making, opening, closing and freeing a bridge.

use std::ffi::{CString, c_char};

use gangway_embed::Serving;

use super::code::{ErrorCode, run};
use super::pointer;
use crate::handle::GangwayBridge;

/// The library's version, such as `0.2.0`. It is borrowed for ever.
#[unsafe(no_mangle)]
pub extern "C" fn gangway_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes a closed bridge from a JSON object of options, such as `{"app": "studio"}`. Free it with
/// `gangway_free`.
///
/// With `"spelling": "snake_case"` this bridge takes all options, and names them in errors, as Python
/// does: `approval_timeout` in seconds for `approvalTimeoutMs`, and null for one that is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_new(
    options: *const c_char,
    bridge: *mut *mut GangwayBridge,
) -> ErrorCode {
    run(|| {
        let place = unsafe { pointer::place(bridge, "bridge") }?;
        let options = unsafe { pointer::text(options, "options") }?;
        *place = Box::into_raw(Box::new(GangwayBridge::new(options)?));
        Ok(())
    })
}

/// Opens a port, publishes the record, and serves what is declared. If the instance is already
/// running, it waits up to 3 s for that one to quit. It closes one that this process has suspended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_open(bridge: *mut GangwayBridge) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }?.open(Serving::Declared))
}

/// The same for an app with its own MCP server, which gets each connection's lines as notices.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_open_raw(bridge: *mut GangwayBridge) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }?.open(Serving::Raw))
}

/// Removes the record, refuses the requests that wait, delivers finished replies and says goodbye,
/// in half a second at most. The bridge can be opened again. It keeps its workspaces, the
/// switch and the mode of external access, and its revoked clients. Its grants and connections are gone.
///
/// `options` is NULL, or `{"backInMs": 20000}` for an app that restarts. It does nothing to a bridge
/// that is not open, or in a forked process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_close(
    bridge: *mut GangwayBridge,
    options: *const c_char,
) -> ErrorCode {
    run(|| {
        let bridge = unsafe { pointer::any_bridge(bridge) }?;
        let options = unsafe { pointer::optional_text(options, "options") }?;
        if bridge.is_forked() { Ok(()) } else { bridge.close(options.unwrap_or("{}")) }
    })
}

/// Keeps the bridge open while the app unloads its code, until the new code calls `gangway_resume`.
/// Links stay up, and requests wait. Each request that the app has taken fails as one that may have
/// run. `bridge` is then closed and has no declarations; free it as usual.
///
/// `options` is NULL, or `{"timeoutMs": 60000}`. The bridge closes if it has not been resumed in that
/// time, which is five minutes by default. A raw bridge cannot be suspended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_suspend(
    bridge: *mut GangwayBridge,
    options: *const c_char,
) -> ErrorCode {
    run(|| {
        let options = unsafe { pointer::optional_text(options, "options") }?;
        unsafe { pointer::bridge(bridge) }?.suspend(options.unwrap_or("{}"))
    })
}

/// Opens as `gangway_open` does, but goes on with the bridge that this process has suspended or
/// still has open under the same name, if its options are the same. Otherwise that one is closed.
/// `resumed` gets whether links and grants were kept, and may be NULL.
///
/// Declare first. A request that has waited runs if its item is declared as before, and is refused
/// if not. Each open `GANGWAY_NOTICE_ASK` and `GANGWAY_NOTICE_CLIENT` comes again with a new id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_resume(
    bridge: *mut GangwayBridge,
    resumed: *mut bool,
) -> ErrorCode {
    run(|| {
        let outcome = unsafe { pointer::bridge(bridge) }.and_then(GangwayBridge::resume);
        if !resumed.is_null() {
            unsafe { resumed.write(matches!(outcome, Ok(true))) };
        }
        outcome.map(drop)
    })
}

/// Closes a bridge and frees it. It takes NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_free(bridge: *mut GangwayBridge) {
    run(|| match unsafe { pointer::bridge(bridge) } {
        Ok(_) => unsafe { Box::from_raw(bridge) }.close("{}"),
        Err(_) => Ok(()),
    });
}

/// Frees a string that the library gave the app. It takes NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_string_free(text: *mut c_char) {
    if !text.is_null() {
        drop(unsafe { CString::from_raw(text) });
    }
}
