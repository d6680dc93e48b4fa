//! Waiting for notices, and taking them.

use std::ffi::c_char;
use std::ptr;
use std::time::Duration;

use gangway_embed::{Error, Notice, NoticeKind};

use super::code::{ErrorCode, catch, run};
use super::pointer;
use crate::handle::GangwayBridge;
use crate::watch::Awaited;

/// One message to the app, from which its strings are borrowed. Ignore one of a kind that you do not know.
#[repr(C)]
pub struct GangwayNotice {
    /// What it is about.
    pub kind: NoticeKind,
    /// The kind's last word in lower case, such as `call`.
    pub name: *const c_char,
    /// The request, approval, question or connection that it is about, or 0.
    pub id: u64,
    /// For a request, the name of its tool or prompt or the URI of its resource; else empty.
    pub subject: *const c_char,
    /// JSON, lines or an empty string. It ends with NUL.
    pub text: *const c_char,
    /// The number of bytes before that NUL.
    pub length: usize,
}

/// A notice with what it points to. The app gets a pointer to the first field.
#[repr(C)]
struct Given {
    notice: GangwayNotice,
    strings: [String; 2],
}

/// A socket that is readable while there may be a notice, or -1. It is a `SOCKET` on Windows. It is
/// borrowed until `gangway_free`: watch it, and neither read nor close it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_fileno(bridge: *mut GangwayBridge) -> isize {
    catch(|| Ok(unsafe { pointer::bridge(bridge) }?.signal().fileno())).unwrap_or(-1)
}

/// Waits until that socket is readable, or for `timeout_ms`. Returns whether it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_wait(bridge: *mut GangwayBridge, timeout_ms: u32) -> bool {
    let limit = Duration::from_millis(timeout_ms.into());
    catch(|| Ok(unsafe { pointer::any_bridge(bridge) }?.wait(limit))).unwrap_or(false)
}

/// Makes that socket readable, until `gangway_next` next finds nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_wake(bridge: *mut GangwayBridge) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }.map(|bridge| bridge.signal().raise()))
}

/// Asks for one `GANGWAY_NOTICE_READY`, once one of the app's own sockets is ready or a time has
/// passed. With it, a second event loop can run inside the app's, which watches only `gangway_fileno`.
///
/// `awaited` is JSON such as `{"read": [7], "write": [], "timeoutMs": 250}`, in which each member may
/// be left out. It replaces what was awaited before. A socket that gets closed is ignored.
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

/// The next notice, or NULL if there is none. Free it with `gangway_notice_free`. Call this until it
/// gives NULL, which is what makes the socket unreadable again.
///
/// A request counts as run from the moment that this returns it. Without `takes_requests` they stay
/// in the queue, as they should while a tool has a nested event loop open.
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

/// Frees a notice, which may outlive its bridge. It takes NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_notice_free(notice: *mut GangwayNotice) {
    if !notice.is_null() {
        drop(unsafe { Box::from_raw(notice.cast::<Given>()) });
    }
}

/// Whether to send the events `call_started` and `call_finished`. Both start off, since they wake
/// the app.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_report_calls(
    bridge: *mut GangwayBridge,
    started: bool,
    finished: bool,
) -> ErrorCode {
    run(|| unsafe { pointer::bridge(bridge) }.map(|it| it.polled().report_calls(started, finished)))
}
