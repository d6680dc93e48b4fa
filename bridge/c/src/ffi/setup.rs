//! Setting up the user's MCP clients.

use std::ffi::c_char;
use std::sync::Mutex;
use std::time::Duration;

use gangway_embed::{Error, Setup, SetupCommand};
use gangway_protocol::locked;

use super::code::{ErrorCode, run};
use super::pointer;

/// A run of the `gangway` binary that looks at or changes MCP clients' configs.
pub struct GangwaySetup(Mutex<Setup>);

/// Starts to add the app to MCP clients' configs. Call it while the bridge is open, so that the app's
/// tools are saved. `options` is NULL, or JSON such as `{"clients": ["cursor"], "dryRun": true}`.
/// Give the handle to `gangway_setup_result`, and free it with `gangway_setup_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_install(
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    unsafe { start(SetupCommand::Install, app, options, setup) }
}

/// The same for removing the app's entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_uninstall(
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    unsafe { start(SetupCommand::Uninstall, app, options, setup) }
}

/// The same for finding out whether each client has the app. It changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_client_states(
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    unsafe { start(SetupCommand::ClientStates, app, options, setup) }
}

/// Waits for up to `timeout_ms`, and gives the result in JSON, or NULL if there is none yet. Free it
/// with `gangway_string_free`. An app that answers `GANGWAY_NOTICE_CLIENT` has to take notices
/// between these calls, since the binary reads its tools as a client.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_setup_result(
    setup: *mut GangwaySetup,
    timeout_ms: u32,
    result: *mut *mut c_char,
) -> ErrorCode {
    run(|| {
        let place = unsafe { pointer::place(result, "result") }?;
        let setup = unsafe { setup.as_ref() }.ok_or(Error::invalid("setup is a null pointer"))?;
        if let Some(json) = locked(&setup.0).result(Duration::from_millis(timeout_ms.into()))? {
            *place = pointer::give(json);
        }
        Ok(())
    })
}

/// Frees the handle, and ends the binary if that still runs. It takes NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_setup_free(setup: *mut GangwaySetup) {
    if !setup.is_null() {
        drop(unsafe { Box::from_raw(setup) });
    }
}

unsafe fn start(
    command: SetupCommand,
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    run(|| {
        let place = unsafe { pointer::place(setup, "setup") }?;
        let app = unsafe { pointer::text(app, "app") }?;
        let options = unsafe { pointer::optional_text(options, "options") }?.unwrap_or("{}");
        let setup = GangwaySetup(Mutex::new(Setup::start(command, app, options)?));
        *place = Box::into_raw(Box::new(setup));
        Ok(())
    })
}
