//! A bridge, as JavaScript holds it.

use std::sync::Arc;

use gangway_bridge::embed::{
    self, CloseOptions, Embedded, Failure, Notice, NoticeQueue, Workspaces,
};
use napi::bindgen_prelude::{FnArgs, Function, Unknown};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Env, Result};
use napi_derive::napi;

use crate::error::{cannot_start, to_js};
use crate::grant::Grant;
use crate::options::DIALECT;

/// The JavaScript function that gets each notice's name, id and text.
type Notify<'a> = Function<'a, FnArgs<(&'static str, f64, String)>, Unknown<'static>>;

/// See [`Embedded`].
#[napi]
pub struct Host {
    bridge: Arc<Embedded>,
}

#[napi]
#[allow(missing_docs)]
impl Host {
    #[napi(constructor)]
    pub fn new(
        env: Env,
        options: String,
        log_level: String,
        notify: Notify<'_>,
    ) -> Result<Self, &'static str> {
        embed::log_to_stderr(&log_level);
        let queue = NoticeQueue::default();
        let wake = deliverer(queue.clone(), &notify).map_err(cannot_start)?;
        let bridge = Embedded::start(&options, DIALECT, None, queue, wake);
        let bridge = Arc::new(bridge.map_err(to_js)?);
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
    pub fn fail(&self, connection: f64, about: String, failure: String, why: String) -> bool {
        let failure = Failure::named(&failure).expect("the wrapper names a known failure");
        self.bridge.fail(connection as u64, &about, failure, &why)
    }

    #[napi]
    pub fn consumed(&self, connection: f64) {
        self.bridge.consumed(connection as u64);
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
    pub fn report_calls(&self, on: bool) {
        self.bridge.report_calls(on);
    }

    #[napi]
    pub fn report_call_starts(&self, on: bool) {
        self.bridge.report_call_starts(on);
    }

    #[napi]
    pub fn admit(&self, question: f64, options: Option<String>) -> Result<(), &'static str> {
        self.bridge.admit(question as u64, options.as_deref()).map_err(to_js)
    }

    #[napi]
    pub fn set_workspaces(&self, folders: String) -> Result<(), &'static str> {
        Workspaces::read(&folders).and_then(|it| self.bridge.set_workspaces(it)).map_err(to_js)
    }

    #[napi]
    pub fn may_begin(&self, connection: f64, id: String) -> bool {
        self.bridge.may_begin(connection as u64, &id)
    }

    #[napi]
    pub fn forget_client(&self, name: String) -> Result<(), &'static str> {
        self.bridge.forget_client(&name).map_err(to_js)
    }

    #[napi]
    pub fn find_grant(&self, id: f64) -> Option<Grant> {
        self.bridge.find_grant(id as u64).map(Grant::from)
    }

    #[napi]
    pub fn grant(&self, options: String) -> Result<Grant, &'static str> {
        self.bridge.grant(&options).map(Grant::from).map_err(to_js)
    }

    #[napi]
    pub fn external_grant(&self) -> Option<Grant> {
        self.bridge.external_grant().map(Grant::from)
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
        CloseOptions::read(&options).map(|it| self.bridge.close(&it)).map_err(to_js)
    }

    #[napi]
    pub fn abandon(&self) {
        self.bridge.abandon();
    }
}

/// A function that makes the event loop hand one notice to `notify`, and keeps that loop alive.
///
/// Each notice gets a call of its own, so that promises settle between two notices.
fn deliverer(queue: NoticeQueue, notify: &Notify<'_>) -> Result<impl Fn() + Send + use<>> {
    let callback = notify.build_threadsafe_function::<()>().build_callback(move |_| {
        let Notice { kind, id, text } = queue.pop().expect("each wake-up follows one notice");
        Ok(FnArgs::from((kind.name(), id as f64, text)))
    })?;
    Ok(move || {
        callback.call((), ThreadsafeFunctionCallMode::NonBlocking);
    })
}
