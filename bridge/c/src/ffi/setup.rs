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

/// Starts to add the app to the configs of the user's MCP clients. Call it while the bridge is
/// open, so that the app's tools are saved and clients can list them while the app is closed.
/// `options` is NULL, or JSON such as `{"clients": ["cursor"], "dryRun": true}`.
///
/// Stores a handle in `setup`. Get the result with `gangway_setup_result`, and free the handle with
/// `gangway_setup_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_install(
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    unsafe { start(SetupCommand::Install, app, options, setup) }
}

/// Starts to remove the app from the configs of the user's MCP clients. Use `options` and `setup`
/// as with `gangway_install`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_uninstall(
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    unsafe { start(SetupCommand::Uninstall, app, options, setup) }
}

/// Starts to find out which MCP clients have the app in their config, and changes nothing. Use
/// `options` and `setup` as with `gangway_install`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gangway_client_states(
    app: *const c_char,
    options: *const c_char,
    setup: *mut *mut GangwaySetup,
) -> ErrorCode {
    unsafe { start(SetupCommand::ClientStates, app, options, setup) }
}

/// Waits up to `timeout_ms` for a setup to finish. Stores its result in `result` as JSON, or NULL
/// if the setup is still running. Free the string with `gangway_string_free`.
///
/// An app that answers `GANGWAY_NOTICE_CLIENT` has to take its notices between these calls, because
/// the `gangway` binary connects as a client to read the app's tools.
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

/// Frees a setup's handle, and ends the `gangway` binary if it is still running. `setup` may be
/// NULL.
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
