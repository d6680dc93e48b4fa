//! Raw connections, for an app that has its own MCP server.

use std::ffi::c_char;

use gangway_embed::Opening;

use super::code::{ErrorCode, catch};
use super::control::with_open;
use super::pointer;
use crate::handle::GangwayBridge;

/// Writes whole lines of JSON-RPC to a raw connection. Like the functions below, it does nothing to
/// one that has ended.
///
/// If it sets `must_wait`, write no more until a `GANGWAY_NOTICE_WRITTEN` has come. `must_wait` may
/// be NULL. For an app that writes on, progress and log messages are dropped once 64 MiB wait, and
/// 16 MiB more of other notifications and requests end the connection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_write(
    bridge: *mut GangwayBridge,
    connection: u64,
    lines: *const c_char,
    length: usize,
    must_wait: *mut bool,
) -> ErrorCode {
    let write = |open: &Opening| {
        let lines = unsafe { pointer::bytes(lines.cast(), length, "lines") }?;
        let waits = open.write(connection, pointer::utf8(lines, "lines")?.into());
        if !must_wait.is_null() {
            unsafe { must_wait.write(waits) };
        }
        Ok(())
    };
    unsafe { with_open(bridge, write) }
}

/// Says that one `GANGWAY_NOTICE_LINES` is dealt with. At most four come ahead of that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_consumed(
    bridge: *mut GangwayBridge,
    connection: u64,
) -> ErrorCode {
    let consume = |open: &Opening| {
        open.consumed(connection);
        Ok(())
    };
    unsafe { with_open(bridge, consume) }
}

/// Checks a call once more, for an app that does not begin it as soon as `gangway_next` returns it.
/// `id` is the JSON of the request's id. If this returns false, the call's right was withdrawn
/// meanwhile: do not run the call. The library answers it. If it returns true, the call has begun.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_may_begin(
    bridge: *mut GangwayBridge,
    connection: u64,
    id: *const c_char,
) -> bool {
    let check = || {
        let open = unsafe { pointer::bridge(bridge) }?.polled().opening()?;
        Ok(open.may_begin(connection, unsafe { pointer::text(id, "id") }?))
    };
    catch(check).unwrap_or(false)
}

/// The id that an open call has in events and in the history, or 0 if there is no such call. `id` is
/// the JSON of the request's id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_call_id(
    bridge: *mut GangwayBridge,
    connection: u64,
    id: *const c_char,
) -> u64 {
    let find = || {
        let open = unsafe { pointer::bridge(bridge) }?.polled().opening()?;
        Ok(open.call_number(connection, unsafe { pointer::text(id, "id") }?))
    };
    catch(find).ok().flatten().unwrap_or(0)
}

/// Says that a raw connection's server has changed its tools, so that no call runs on what the
/// library knew of them. Writing `notifications/tools/list_changed` does the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_tools_changed(
    bridge: *mut GangwayBridge,
    connection: u64,
) -> ErrorCode {
    let outdate = |open: &Opening| {
        open.tools_changed(connection);
        Ok(())
    };
    unsafe { with_open(bridge, outdate) }
}

/// Ends a raw connection after what was written. The client is told `why`, a clause such as "the
/// window closed".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_end(
    bridge: *mut GangwayBridge,
    connection: u64,
    why: *const c_char,
) -> ErrorCode {
    let why = unsafe { pointer::text(why, "why") };
    unsafe { with_open(bridge, |open| why.map(|why| open.end(connection, why.into()))) }
}
