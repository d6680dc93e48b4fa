//! Status, grants, approvals and the app's state.

use std::ffi::c_char;

use gangway_bridge::Grant;
use gangway_embed::{Error, Opening, Polled};

use super::code::{ErrorCode, run};
use super::pointer;
use crate::handle::GangwayBridge;

/// Stores in `address` a JSON object with the `port`, `instance` and `discoveryPath` of an open
/// bridge. Free the string with `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_address(
    bridge: *mut GangwayBridge,
    address: *mut *mut c_char,
) -> ErrorCode {
    unsafe { fetch(bridge, (address, "address"), |polled| Ok(polled.address()?.to_json())) }
}

/// Stores in `status` a JSON object with the grants, connections and unfinished calls of an open
/// bridge. Free the string with `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_status(
    bridge: *mut GangwayBridge,
    status: *mut *mut c_char,
) -> ErrorCode {
    unsafe { fetch(bridge, (status, "status"), |polled| Ok(polled.opening()?.status())) }
}

/// Makes a grant for the app's own agent. `options` is NULL, or a JSON object such as
/// `{"permission": "observe"}`.
///
/// Stores `{"grant": ..., "spawn": {"command", "args", "env"}}` in `grant`. Give the agent `spawn`
/// as its MCP server. The string holds the grant's secret token. Free it with
/// `gangway_string_free`.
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

/// Stores in `info` the current state of the grant with this id as JSON, or `null` if the grant has
/// ended. Free the string with `gangway_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_grant_info(
    bridge: *mut GangwayBridge,
    grant: u64,
    info: *mut *mut c_char,
) -> ErrorCode {
    unsafe { fetch(bridge, (info, "info"), |polled| Ok(polled.opening()?.grant_info(grant))) }
}

/// Stores in `info` the current state of an external grant as JSON, or `null` if there is no such
/// grant. If `client` is NULL, this is the grant that external clients share. Otherwise it is the
/// grant that the app has given to the client with that name. Free the string with
/// `gangway_string_free`.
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

/// Sets a grant's mode to `observe`, `confirm` or `auto`. It does nothing if the grant has ended.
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

/// Forgets every answer of `always` under a grant, so that the user is asked again. It does nothing
/// if the grant has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_forget_approvals(
    bridge: *mut GangwayBridge,
    grant: u64,
) -> ErrorCode {
    unsafe { with_grant(bridge, grant, Grant::forget_approvals) }
}

/// Forgets a grant's answers of `always` for one tool and one client, both given by name. NULL
/// stands for every tool, or for every client. It does nothing if the grant has ended.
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

/// Cancels all of a grant's calls, as a Stop button would. A call that the app has not taken yet
/// never runs. It does nothing if the grant has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_cancel_calls(bridge: *mut GangwayBridge, grant: u64) -> ErrorCode {
    unsafe { with_grant(bridge, grant, Grant::cancel_calls) }
}

/// Ends a grant and closes its connections. It does nothing if the grant has ended already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_revoke(bridge: *mut GangwayBridge, grant: u64) -> ErrorCode {
    unsafe { with_grant(bridge, grant, Grant::revoke) }
}

/// Forgets what the app has decided about the external client with this name. The client's next
/// request brings a new `GANGWAY_NOTICE_CLIENT`. Use this to let a client back in after its grant
/// was revoked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_forget_client(
    bridge: *mut GangwayBridge,
    name: *const c_char,
) -> ErrorCode {
    unsafe { with_open(bridge, |open| open.forget_client(pointer::text(name, "name")?)) }
}

/// Answers a `GANGWAY_NOTICE_ASK`, whose id is `approval`. `answer` is JSON: `"once"`, `"always"`
/// or `"deny"`, each with its quotes, or `{"deny": "a reason"}`.
///
/// Pass NULL if the app could not ask the user, which denies the call. Any other answer is an
/// error, and denies the call too.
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

/// Answers a `GANGWAY_NOTICE_CLIENT`, whose id is `question`. `options` is a JSON object with the
/// options of that client's grant, or NULL to refuse the client. Options that are not valid are an
/// error, and refuse the client too.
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

/// Switches external access on or off. Switching it off removes the discovery record, and closes
/// the connections of external clients.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_set_external_access(
    bridge: *mut GangwayBridge,
    on: bool,
) -> ErrorCode {
    unsafe { with_open(bridge, |open| open.set_external_access(on)) }
}

/// Replaces the list of folders that the app has open. `folders` is a JSON array of paths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_set_workspaces(
    bridge: *mut GangwayBridge,
    folders: *const c_char,
) -> ErrorCode {
    unsafe { with_open(bridge, |open| open.set_workspaces(pointer::text(folders, "folders")?)) }
}

/// Marks the app as busy, with a reason such as "a dialog is open". Pass NULL when the app can take
/// calls again. While the app is busy, a new call waits for up to 3 s, and is then refused with
/// that reason.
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

/// Runs the body of a function that gives the app JSON, and stores that JSON in the out-parameter
/// `json`. `name` is what an error calls that parameter.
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
