//! Waiting for notices, and taking them.

use std::ffi::c_char;
use std::ptr;
use std::time::Duration;

use gangway_embed::{Error, Notice, NoticeKind};

use super::code::{ErrorCode, catch, run};
use super::pointer;
use crate::handle::GangwayBridge;
use crate::watch::Awaited;

/// One message from the library to the app, as `gangway_next` returns it. Its strings are valid
/// until `gangway_notice_free`. Ignore a notice of a kind that you do not know.
#[repr(C)]
pub struct GangwayNotice {
    /// What the notice is about.
    pub kind: NoticeKind,
    /// The kind's last word in lower case, such as `call`.
    pub name: *const c_char,
    /// The id of the request, approval, question or connection that the notice is about, or 0.
    pub id: u64,
    /// For a request, the name of its tool or prompt, or the URI or template of its resource. A
    /// `GANGWAY_NOTICE_RESPONSES` has the subject of the request that asked. For any other notice
    /// this is empty.
    pub subject: *const c_char,
    /// The content, which each kind describes: JSON, lines of JSON-RPC, or an empty string. It ends
    /// with NUL.
    pub text: *const c_char,
    /// The length of `text` in bytes, without the NUL.
    pub length: usize,
}

/// A notice together with the strings that it points to. The app gets a pointer to the first field.
#[repr(C)]
struct Given {
    notice: GangwayNotice,
    strings: [String; 2],
}

/// Returns a socket that is readable whenever there may be a notice, or -1 after a failure. Watch
/// it in the app's event loop, and neither read from it nor close it. It is a `SOCKET` on Windows,
/// and is valid until `gangway_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_fileno(bridge: *mut GangwayBridge) -> isize {
    catch(|| Ok(unsafe { pointer::bridge(bridge) }?.signal().fileno())).unwrap_or(-1)
}

/// Waits until the socket of `gangway_fileno` is readable, for `timeout_ms` at most. Returns
/// whether the socket is readable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_wait(bridge: *mut GangwayBridge, timeout_ms: u32) -> bool {
    let limit = Duration::from_millis(timeout_ms.into());
    catch(|| Ok(unsafe { pointer::any_bridge(bridge) }?.wait(limit))).unwrap_or(false)
}

/// Makes the socket of `gangway_fileno` readable, which wakes the app's event loop or a
/// `gangway_wait`. The socket stays readable until `gangway_next` returns NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_wake(bridge: *mut GangwayBridge) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }.map(|bridge| bridge.signal().raise()))
}

/// Asks for one `GANGWAY_NOTICE_READY`, as soon as one of the app's own sockets is ready or a time
/// has passed. This lets a second event loop run inside the app's main loop, which then only has to
/// watch `gangway_fileno`.
///
/// `awaited` is JSON such as `{"read": [7], "write": [], "timeoutMs": 250}`, in which each member
/// may be left out. Each call replaces the previous one. A socket that gets closed is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_watch(
    bridge: *mut GangwayBridge,
    awaited: *const c_char,
) -> ErrorCode {
    run(|| {
        let bridge = unsafe { pointer::bridge(bridge) }?;
        let awaited = Awaited::read(unsafe { pointer::text(awaited, "awaited") }?);
        bridge.watch(awaited.map_err(|why| Error::invalid(format!("awaited is wrong: {why}")))?)
    })
}

/// Returns the next notice, or NULL if there is none. Free the notice with `gangway_notice_free`.
/// Call this until it returns NULL, because only then does the socket of `gangway_fileno` stop
/// being readable.
///
/// A request counts as run from the moment that this function returns it. If `takes_requests` is
/// false, requests for declared items stay in the queue, and only other notices come. Pass false
/// while a tool has a nested event loop open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_next(
    bridge: *mut GangwayBridge,
    takes_requests: bool,
) -> *mut GangwayNotice {
    let next = catch(|| Ok(unsafe { pointer::bridge(bridge) }?.next(takes_requests)));
    let Ok(Some(Notice { kind, id, subject, text })) = next else { return ptr::null_mut() };
    let (name, length) = (kind.name().as_ptr(), text.len());
    let strings = [subject, text].map(|string| string + "\0");
    let [subject, text] = strings.each_ref().map(|string| string.as_ptr().cast());
    let notice = GangwayNotice { kind, name, id, subject, text, length };
    Box::into_raw(Box::new(Given { notice, strings })).cast()
}

/// Frees a notice, which may outlive its bridge. `notice` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_notice_free(notice: *mut GangwayNotice) {
    if !notice.is_null() {
        drop(unsafe { Box::from_raw(notice.cast::<Given>()) });
    }
}

/// Chooses whether the app gets the events `call_started` and `call_finished`. Both are off at
/// first, since they wake the app for every call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_report_calls(
    bridge: *mut GangwayBridge,
    started: bool,
    finished: bool,
) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }.map(|it| it.polled().report_calls(started, finished)))
}
