//! One request that needs the app, from the check of its arguments to its answer.

use std::pin::pin;
use std::sync::Arc;

use gangway_bridge::internal::{Caller, Pass, Refusal};
use gangway_protocol::wire::code;
use rmcp::model::{ErrorCode, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::json;

use crate::arguments::Arguments;
use crate::offer::Offer;
use crate::reply::Answer;
use crate::requests::{Progress, Requests, Ticket};
use crate::settings::Settings;

/// A call of a tool, a read of a resource or a request for a prompt.
pub(super) struct Call<'a> {
    pub(super) settings: &'a Settings,
    pub(super) requests: &'a Requests,
    pub(super) caller: &'a Caller,
    pub(super) context: &'a RequestContext<RoleServer>,
    pub(super) offer: Arc<Offer>,
}

impl<'a> Call<'a> {
    /// Checks the request, queues it for the app, and passes on its progress until it ends.
    pub(super) async fn run(self, arguments: Arguments) -> Result<Answer, ErrorData> {
        let mut ticket = self.queue(arguments)?;
        let mut expiry = pin!(tokio::time::sleep(self.settings.queue_timeout()));
        let (mut has_expired, mut last_done) = (false, None);
        loop {
            tokio::select! {
                biased;
                () = self.context.ct.cancelled() => return Err(cancelled()),
                Some(progress) = ticket.progress.recv() => self.report(progress, &mut last_done).await,
                outcome = &mut ticket.outcome => {
                    let outcome = outcome.map_err(|_| cancelled())?;
                    return outcome.map_err(|refusal| self.refuse(code::REFUSED, &refusal));
                }
                () = &mut expiry, if !has_expired => {
                    has_expired = true;
                    ticket.expire();
                }
            }
        }
    }

    fn queue(&self, arguments: Arguments) -> Result<Ticket<'a>, ErrorData> {
        let wrong = |faults| self.refuse(code::INVALID_PARAMS, &Refusal::wrong_arguments(faults));
        let arguments = match &self.offer.schema {
            Some(schema) => arguments.check(schema).map_err(wrong)?,
            None => "{}",
        };
        if self.context.ct.is_cancelled() {
            return Err(cancelled());
        }
        let (connection, name) = (json!(self.caller.info()), json!(self.offer.name));
        let end = format!(r#","connection":{connection},"name":{name}}}"#);
        let text = [r#"{"arguments":"#, arguments, &end].concat();
        let pass = self.context.extensions.get::<Pass>();
        let pass = pass.expect("the transport gives each request a pass").clone();
        let added = self.requests.add(self.offer.clone(), text, move |tool| pass.take_for(tool));
        added.map_err(|refusal| self.refuse(code::REFUSED, &refusal))
    }

    /// Sends progress, if the client has asked for it. `last_done` is the value last sent.
    async fn report(&self, progress: Progress, last_done: &mut Option<f64>) {
        let Progress { done, total, message } = progress;
        let Some(token) = self.context.meta.get_progress_token() else { return };
        // MCP wants each value above the one before, also where only the message is new.
        let done = last_done.filter(|last| *last >= done).map_or(done, |last| last + 1e-6);
        *last_done = Some(done);
        let mut report = ProgressNotificationParam::new(token, done);
        (report.total, report.message) = (total, message);
        let _ = self.context.peer.notify_progress(report).await;
    }

    fn refuse(&self, code: i64, refusal: &Refusal) -> ErrorData {
        refused(code, refusal, &self.offer.name, self.settings)
    }
}

/// The error for a request for the item `name` that did not run.
pub(super) fn refused(code: i64, refusal: &Refusal, name: &str, settings: &Settings) -> ErrorData {
    let words = refusal.words(name, settings.title());
    ErrorData::new(ErrorCode(code as i32), words, Some(refusal.marks()))
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("The request was cancelled.", None)
}
