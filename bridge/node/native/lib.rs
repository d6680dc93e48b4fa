//! The native addon of the npm package `mcp-gangway`. `src/native.ts` is its only caller.
//!
//! It only converts between JavaScript and [`gangway_embed`], which documents each method.

#![allow(missing_docs)]

use std::sync::Arc;
use std::time::Duration;

use gangway_embed::{
    self as embed, BridgeOptions, Error, Notice, NoticeQueue, Opening, ServerFault, SetupCommand,
    Wake,
};
use napi::bindgen_prelude::{FnArgs, Function, Unknown};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Env, Result};
use napi_derive::napi;

/// The JavaScript function that gets each notice's name, id and text.
type Notify<'a> = Function<'a, FnArgs<(&'static str, f64, String)>, Unknown<'static>>;

#[napi]
pub struct Host {
    bridge: Arc<Opening>,
}

#[napi]
impl Host {
    #[napi(constructor)]
    pub fn new(
        env: Env,
        options: String,
        log_level: String,
        notify: Notify<'_>,
    ) -> Result<Self, &'static str> {
        embed::log_to_stderr(&log_level);
        let options = BridgeOptions::read(&options).and_then(BridgeOptions::without_declared_tools);
        let (options, queue) = (options.map_err(to_js)?, NoticeQueue::default());
        let wake = deliverer(queue.clone(), &notify).map_err(cannot_start)?;
        let bridge = Arc::new(Opening::start(&options, queue, wake).map_err(to_js)?);
        // Hooks run newest first, so this one lets go of the callback before Node frees it.
        env.add_env_cleanup_hook(Arc::downgrade(&bridge), |bridge| {
            if let Some(bridge) = bridge.upgrade() {
                bridge.abandon();
            }
        })
        .inspect_err(|_| bridge.abandon())
        .map_err(cannot_start)?;
        Ok(Self { bridge })
    }

    #[napi]
    pub fn write(&self, connection: f64, lines: String) -> bool {
        self.bridge.write(connection as u64, lines)
    }

    #[napi]
    pub fn fail(&self, connection: f64, about: String, fault: String, why: String) -> bool {
        let fault = ServerFault::named(&fault).expect("the wrapper names a known fault");
        self.bridge.fail(connection as u64, &about, fault, &why)
    }

    #[napi]
    pub fn consumed(&self, connection: f64) {
        self.bridge.consumed(connection as u64);
    }

    #[napi]
    pub fn may_begin(&self, connection: f64, id: String) -> bool {
        self.bridge.may_begin(connection as u64, &id)
    }

    #[napi]
    pub fn call_number(&self, connection: f64, id: String) -> Option<f64> {
        self.bridge.call_number(connection as u64, &id).map(|number| number as f64)
    }

    #[napi]
    pub fn end(&self, connection: f64, why: String) {
        self.bridge.end(connection as u64, why);
    }

    #[napi]
    pub fn answer(&self, prompt: f64, answer: String) -> Result<(), &'static str> {
        self.bridge.answer(prompt as u64, &answer).map_err(to_js)
    }

    #[napi]
    pub fn fail_prompt(&self, prompt: f64) {
        self.bridge.fail_prompt(prompt as u64);
    }

    #[napi]
    pub fn report_calls(&self, started: bool, finished: bool) {
        self.bridge.report_calls(started, finished);
    }

    #[napi]
    pub fn admit(&self, question: f64, options: Option<String>) -> Result<(), &'static str> {
        self.bridge.admit(question as u64, options.as_deref()).map_err(to_js)
    }

    #[napi]
    pub fn forget_client(&self, name: String) -> Result<(), &'static str> {
        self.bridge.forget_client(&name).map_err(to_js)
    }

    #[napi]
    pub fn set_workspaces(&self, folders: String) -> Result<(), &'static str> {
        self.bridge.set_workspaces(&folders).map_err(to_js)
    }

    #[napi]
    pub fn grant(&self, options: String) -> Result<String, &'static str> {
        self.bridge.grant(&options).map_err(to_js)
    }

    #[napi]
    pub fn grant_info(&self, grant: f64) -> String {
        self.bridge.grant_info(grant as u64)
    }

    #[napi]
    pub fn external_grant(&self, client: Option<String>) -> String {
        self.bridge.external_grant(client.as_deref())
    }

    #[napi]
    pub fn set_permission(&self, grant: f64, permission: String) -> Result<(), &'static str> {
        self.bridge.set_permission(grant as u64, &permission).map_err(to_js)
    }

    #[napi]
    pub fn forget_approvals(&self, grant: f64, tool: Option<String>, client: Option<String>) {
        self.bridge
            .find_grant(grant as u64)
            .inspect(|grant| grant.forget_approval(tool.as_deref(), client.as_deref()));
    }

    #[napi]
    pub fn cancel_calls(&self, grant: f64) {
        self.bridge.find_grant(grant as u64).inspect(|grant| grant.cancel_calls());
    }

    #[napi]
    pub fn revoke(&self, grant: f64) {
        self.bridge.find_grant(grant as u64).inspect(|grant| grant.revoke());
    }

    #[napi]
    pub fn set_external_access(&self, on: bool) -> Result<(), &'static str> {
        self.bridge.set_external_access(on).map_err(to_js)
    }

    #[napi]
    pub fn status(&self) -> String {
        self.bridge.status()
    }

    #[napi]
    pub fn set_busy(&self, reason: Option<String>) {
        self.bridge.set_busy(reason.as_deref());
    }

    #[napi]
    pub fn close(&self, options: String) -> Result<(), &'static str> {
        self.bridge.close(&options).map_err(to_js)
    }

    #[napi]
    pub fn abandon(&self) {
        self.bridge.abandon();
    }
}

#[napi]
pub struct Setup {
    setup: embed::Setup,
}

#[napi]
impl Setup {
    #[napi(constructor)]
    pub fn new(command: String, app: String, options: String) -> Result<Self, &'static str> {
        let command = match command.as_str() {
            "install" => SetupCommand::Install,
            "uninstall" => SetupCommand::Uninstall,
            _ => SetupCommand::ClientStates,
        };
        Ok(Self { setup: embed::Setup::start(command, &app, &options).map_err(to_js)? })
    }

    #[napi]
    pub fn result(&mut self) -> Result<Option<String>, &'static str> {
        self.setup.result(Duration::ZERO).map_err(to_js)
    }
}

/// A function that makes the event loop hand one notice to `notify`, and keeps that loop alive.
///
/// Each notice gets a call of its own, so that promises settle between two notices.
fn deliverer(queue: NoticeQueue, notify: &Notify<'_>) -> Result<impl Fn(Wake) + Send + use<>> {
    let callback = notify.build_threadsafe_function::<Wake>().build_callback(move |call| {
        Ok(FnArgs::from(match call.value {
            Wake::Opened(Ok(address)) => ("ready", 0.0, address.to_json()),
            Wake::Opened(Err(error)) => (error.code.as_str(), 0.0, error.message),
            Wake::Finished => ("closed", 0.0, String::new()),
            Wake::Notice => {
                let Notice { kind, id, text, .. } = queue.pop().expect("a notice precedes each");
                (kind.name().to_str().unwrap_or_default(), id as f64, text)
            }
        }))
    })?;
    Ok(move |why| {
        callback.call(why, ThreadsafeFunctionCallMode::NonBlocking);
    })
}

/// Converts an error for JavaScript. napi-rs makes the status the `code` of the error that it
/// throws.
fn to_js(error: Error) -> napi::Error<&'static str> {
    napi::Error::new(error.code.as_str(), error.message)
}

fn cannot_start(cause: napi::Error) -> napi::Error<&'static str> {
    to_js(Error::cannot_start(cause))
}
