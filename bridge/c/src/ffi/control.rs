//! Status, grants, approvals and the app's state.

use std::ffi::c_char;

use gangway_bridge::Grant;
use gangway_embed::{Error, Opening, Polled};

use super::code::{ErrorCode, run};
use super::pointer;
use crate::handle::GangwayBridge;

/// The `port`, `instance` and `discoveryPath` of an open bridge, in JSON. Free it with
/// `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_address(
    bridge: *mut GangwayBridge,
    address: *mut *mut c_char,
) -> ErrorCode {
    unsafe { fetch(bridge, (address, "address"), |polled| Ok(polled.address()?.to_json())) }
}

/// The grants, connections and calls of an open bridge, in JSON. Free it with `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_status(
    bridge: *mut GangwayBridge,
    status: *mut *mut c_char,
) -> ErrorCode {
    unsafe { fetch(bridge, (status, "status"), |polled| Ok(polled.opening()?.status())) }
}

/// Makes a grant for a managed child, from JSON options or NULL. It gives `{"grant": ..., "spawn":
/// {"command", "args", "env"}}`, which holds the token. Free that with `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_grant(
    bridge: *mut GangwayBridge,
    options: *const c_char,
    grant: *mut *mut c_char,
) -> ErrorCode {
    let make = |polled: &Polled| {
        let options = unsafe { pointer::optional_text(options, "options") }?;
        polled.opening()?.grant(options.unwrap_or("{}"))
    };
    unsafe { fetch(bridge, (grant, "grant"), make) }
}

/// The grant with this id as it is now, in JSON, or `null` if it has ended. Free it with
/// `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_grant_info(
    bridge: *mut GangwayBridge,
    grant: u64,
    info: *mut *mut c_char,
) -> ErrorCode {
    unsafe { fetch(bridge, (info, "info"), |polled| Ok(polled.opening()?.grant_info(grant))) }
}

/// The same for the external grant if `client` is NULL, and else for the own grant of the external
/// client with that name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_external_grant(
    bridge: *mut GangwayBridge,
    client: *const c_char,
    info: *mut *mut c_char,
) -> ErrorCode {
    let find = |polled: &Polled| {
        Ok(polled.opening()?.external_grant(unsafe { pointer::optional_text(client, "client") }?))
    };
    unsafe { fetch(bridge, (info, "info"), find) }
}

/// Sets a grant's mode to `observe`, `confirm` or `auto`. Like the next four, it does nothing to a
/// grant that has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_set_permission(
    bridge: *mut GangwayBridge,
    grant: u64,
    permission: *const c_char,
) -> ErrorCode {
    let set = |open: &Opening| {
        let permission = unsafe { pointer::text(permission, "permission") }?;
        open.set_permission(grant, &serde_json::Value::from(permission).to_string())
    };
    unsafe { with_open(bridge, set) }
}

/// Forgets each answer of `always` under a grant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_forget_approvals(
    bridge: *mut GangwayBridge,
    grant: u64,
) -> ErrorCode {
    unsafe { with_grant(bridge, grant, Grant::forget_approvals) }
}

/// Forgets a grant's answer of `always` for this tool and the client with this name. NULL stands for
/// any tool, or any client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_forget_approval(
    bridge: *mut GangwayBridge,
    grant: u64,
    tool: *const c_char,
    client: *const c_char,
) -> ErrorCode {
    let forget = |open: &Opening| {
        let tool = unsafe { pointer::optional_text(tool, "tool") }?;
        let client = unsafe { pointer::optional_text(client, "client") }?;
        open.find_grant(grant).inspect(|grant| grant.forget_approval(tool, client));
        Ok(())
    };
    unsafe { with_open(bridge, forget) }
}

/// Cancels a grant's calls. One that the app has not taken never runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_cancel_calls(bridge: *mut GangwayBridge, grant: u64) -> ErrorCode {
    unsafe { with_grant(bridge, grant, Grant::cancel_calls) }
}

/// Ends a grant and its connections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_revoke(bridge: *mut GangwayBridge, grant: u64) -> ErrorCode {
    unsafe { with_grant(bridge, grant, Grant::revoke) }
}

/// Has the app decide anew on the external client with this name, by a `GANGWAY_NOTICE_CLIENT` at
/// its next request. That lets a client whose grant was revoked come back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_forget_client(
    bridge: *mut GangwayBridge,
    name: *const c_char,
) -> ErrorCode {
    unsafe { with_open(bridge, |open| open.forget_client(pointer::text(name, "name")?)) }
}

/// Answers a `GANGWAY_NOTICE_ASK` in JSON: `"once"`, `"always"` or `"deny"`, each with its quotes,
/// or `{"deny": "a reason"}`. NULL says that the app failed to ask. Anything else is an error, and
/// denies the call too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_answer(
    bridge: *mut GangwayBridge,
    approval: u64,
    answer: *const c_char,
) -> ErrorCode {
    let give = |open: &Opening| match unsafe { pointer::optional_text(answer, "answer") } {
        Ok(Some(answer)) => open.answer(approval, answer),
        other => {
            open.fail_prompt(approval);
            other.map(drop)
        }
    };
    unsafe { with_open(bridge, give) }
}

/// Answers a `GANGWAY_NOTICE_CLIENT` with that client's grant options in JSON, or refuses it with
/// NULL. Options that are not valid are an error, and refuse it too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_admit(
    bridge: *mut GangwayBridge,
    question: u64,
    options: *const c_char,
) -> ErrorCode {
    let admit = |open: &Opening| match unsafe { pointer::optional_text(options, "options") } {
        Ok(options) => open.admit(question, options),
        Err(error) => open.admit(question, None).and(Err(error)),
    };
    unsafe { with_open(bridge, admit) }
}

/// Switches external access. Off removes the record and closes external connections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_set_external_access(
    bridge: *mut GangwayBridge,
    on: bool,
) -> ErrorCode {
    unsafe { with_open(bridge, |open| open.set_external_access(on)) }
}

/// Replaces the open folders with a JSON array of paths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_set_workspaces(
    bridge: *mut GangwayBridge,
    folders: *const c_char,
) -> ErrorCode {
    unsafe { with_open(bridge, |open| open.set_workspaces(pointer::text(folders, "folders")?)) }
}

/// Says why the app cannot take calls, as in "a dialog is open", or with NULL that it can again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_set_busy(
    bridge: *mut GangwayBridge,
    reason: *const c_char,
) -> ErrorCode {
    let reason = unsafe { pointer::optional_text(reason, "reason") };
    unsafe { with_open(bridge, |open| reason.map(|reason| open.set_busy(reason))) }
}

/// Runs the body of a function that needs an open bridge.
pub(super) unsafe fn with_open(
    bridge: *mut GangwayBridge,
    body: impl FnOnce(&Opening) -> Result<(), Error>,
) -> ErrorCode {
    run(|| body(&*unsafe { pointer::bridge(bridge) }?.polled().opening()?))
}

/// Runs the body of a function that gives the app JSON, in the parameter with this name.
unsafe fn fetch(
    bridge: *mut GangwayBridge,
    (json, name): (*mut *mut c_char, &str),
    body: impl FnOnce(&Polled) -> Result<String, Error>,
) -> ErrorCode {
    run(|| {
        let place = unsafe { pointer::place(json, name) }?;
        *place = pointer::give(body(unsafe { pointer::bridge(bridge) }?.polled())?);
        Ok(())
    })
}

unsafe fn with_grant(bridge: *mut GangwayBridge, id: u64, change: fn(&Grant)) -> ErrorCode {
    let find = |open: &Opening| {
        open.find_grant(id).inspect(change);
        Ok(())
    };
    unsafe { with_open(bridge, find) }
}
