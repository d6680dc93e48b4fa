//! Raw connections, for an app that has its own MCP server.

use std::ffi::c_char;

use gangway_embed::Opening;

use super::code::{ErrorCode, catch};
use super::control::with_open;
use super::pointer;
use crate::handle::GangwayBridge;

/// Writes whole lines of JSON-RPC to a raw connection. No function for raw connections does
/// anything to a connection that has ended.
///
/// `must_wait` may be NULL. If it is set to true, the client is behind: write no more until a
/// `GANGWAY_NOTICE_WRITTEN` has come. If the app keeps writing and 64 MiB are waiting, its progress
/// and log messages are dropped. After a further 16 MiB of other notifications and requests, the
/// connection ends.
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

/// Tells the library that the app has dealt with one `GANGWAY_NOTICE_LINES` of this connection. The
/// library stops sending the connection's lines while four such notices are unconsumed.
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

/// Checks that a call on a raw connection is still allowed. Use this if the app does not begin the
/// call as soon as `gangway_next` returns it. `id` is the request's id as JSON.
///
/// If this returns true, the call counts as begun. If it returns false, the client has lost the
/// right to the call in the meantime. Do not run or answer the call then, since the library answers
/// it.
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

/// Returns the id that an unfinished call has in events and in the history, or 0 if there is no
/// such call. `id` is the id of the call's request, as JSON.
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

/// Tells the library that a raw connection's server has changed its tools, so that no call is
/// allowed on the basis of the old tool list. Writing `notifications/tools/list_changed` has the
/// same effect.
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

/// Ends a raw connection once the lines that were written to it have been sent. The client is told
/// `why`, a clause such as "the window closed".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_end(
    bridge: *mut GangwayBridge,
    connection: u64,
    why: *const c_char,
) -> ErrorCode {
    let why = unsafe { pointer::text(why, "why") };
    unsafe { with_open(bridge, |open| why.map(|why| open.end(connection, why.into()))) }
}
