//! Making, opening, closing and freeing a bridge.

use std::ffi::{CString, c_char};

use gangway_embed::Serving;

use super::code::{ErrorCode, run};
use super::pointer;
use crate::handle::GangwayBridge;

/// Returns the library's version, such as `0.2.0`. The string is static, so do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn gangway_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes a bridge from a JSON object of options, such as `{"app": "studio"}`, and stores it in
/// `bridge`. The bridge is closed until `gangway_open`. Free it with `gangway_free`.
///
/// With the option `"spelling": "snake_case"`, this bridge spells all options as Python does, in
/// what it takes and in its errors. For example, `approvalTimeoutMs` becomes `approval_timeout`,
/// which is in seconds. An option that is null then counts as left out.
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

/// Opens the bridge: it listens on a loopback port, publishes the discovery record, and serves what
/// the app has declared.
///
/// If another bridge has the same app and instance name, this function waits up to 3 s for that
/// bridge to close. If this process has suspended a bridge of that name, the suspended bridge is
/// closed first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_open(bridge: *mut GangwayBridge) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }?.open(Serving::Declared))
}

/// Opens the bridge like `gangway_open`, for an app that has its own MCP server. The app gets each
/// client's messages in `GANGWAY_NOTICE_LINES`, and answers with `gangway_write`. Such a bridge and
/// its connections are called raw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_open_raw(bridge: *mut GangwayBridge) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }?.open(Serving::Raw))
}

/// Closes the bridge, in half a second at most. This removes the discovery record, refuses the
/// requests that the app has not taken, delivers the finished replies, and tells each client that
/// the app is closing. It does nothing to a bridge that is not open, or in a forked process.
///
/// The bridge can be opened again. It remembers its workspaces, whether external access is on and
/// in which mode, and which clients are revoked. Its grants and connections are gone.
///
/// `options` is NULL, or JSON such as `{"backInMs": 20000}` for an app that restarts and expects to
/// be back in that time.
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
/// Clients stay connected, and their requests wait. Each request that the app has taken and not
/// answered fails, and its client is told that it may have run. Afterwards the handle `bridge` is
/// closed and has no declarations. Free it as usual.
///
/// `options` is NULL, or JSON such as `{"timeoutMs": 60000}`. The bridge closes if it has not been
/// resumed in that time, which is five minutes by default. A raw bridge cannot be suspended.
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

/// Opens the bridge after the app has reloaded its code. If this process has an earlier bridge with
/// the same name and the same options, suspended or still open, `bridge` takes it over. An earlier
/// bridge with other options is closed. If nothing is taken over, this works like `gangway_open`.
/// `resumed` may be NULL, and otherwise gets whether the connections and grants were kept.
///
/// Declare the tools before you call this. A request that has waited runs if its item is declared
/// exactly as before, and is refused otherwise. Each `GANGWAY_NOTICE_ASK` and
/// `GANGWAY_NOTICE_CLIENT` that had no answer comes again with a new id.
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

/// Closes a bridge and frees it. `bridge` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_free(bridge: *mut GangwayBridge) {
    run(|| match unsafe { pointer::bridge(bridge) } {
        Ok(_) => unsafe { Box::from_raw(bridge) }.close("{}"),
        Err(_) => Ok(()),
    });
}

/// Frees a string that the library gave the app. `text` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_string_free(text: *mut c_char) {
    if !text.is_null() {
        drop(unsafe { CString::from_raw(text) });
    }
}
