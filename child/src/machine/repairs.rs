//! When the machine repairs a call's arguments.
//!
//! A repair comes before the refusal of repeats and before the link, so jobs, the gate and the
//! approver all see the arguments that the app gets. A call that has to wait for its tool's schema
//! stays in `Waiting`, and later calls keep their place behind it.

use std::time::{Duration, Instant};

use gangway_protocol::mcp;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;

use super::Machine;
use super::fit::{Tools, arguments};
use super::request::{Kind, Request};
use super::waiting::Waiter;

/// How long a call waits for the app's tool list, which has the schema that its repair needs.
const PATIENCE: Duration = Duration::from_secs(1);

impl Machine {
    /// Handles a call of one of the app's tools, and repairs it if its schema is at hand. Returns
    /// the call, unless it has been refused as a repeat of a job.
    pub(super) fn on_app_call(
        &mut self,
        mut call: Request,
        envelope: &Envelope<'_>,
        now: Instant,
    ) -> Option<Request> {
        let fit = self.client.fit();
        call.needs_schema = fit.is_on
            && self.client.session().has_begun()
            && envelope
                .fields
                .arguments
                .is_some_and(|it| arguments::may_need_repair(it, fit.added_arguments));
        if call.needs_schema && self.link.is_up() && self.has_schema_for(&call) {
            return self.repair(call, envelope, now);
        }
        self.check_repeat(call, envelope, now)
    }

    /// Whether a request has to wait although the link is up.
    pub(super) fn must_wait(&self, request: &Request) -> bool {
        request.needs_schema || (request.kind == Kind::Call && !self.waiting.is_empty())
    }

    /// Sends the requests that wait, up to the first call whose schema is still being read.
    pub(super) fn send_waiting(&mut self, now: Instant) {
        while self.link.is_up()
            && let Some(first) = self.waiting.first()
        {
            if first.needs_schema && !self.has_schema_for(first) {
                let call = Envelope::read(&first.line).ok().filter(|_| first.modern);
                let meta = call.and_then(|call| call.fields.meta).map(mcp::protocol_meta);
                // Waiting for the schemas must not use up the time that any waiting call has left.
                let left = self.waiting.deadline(false).map(|at| at.saturating_duration_since(now));
                let patience = left.map_or(PATIENCE, |left| PATIENCE.min(left / 2));
                return self.link.read_schemas(meta, now + patience);
            }
            let Some(Waiter { request, followers, .. }) = self.waiting.pop_first() else { return };
            if let Some(request) = self.repair_late(request, now) {
                self.dispatch(request);
            }
            followers.into_iter().for_each(|line| self.link.send(line));
        }
    }

    /// Takes the calls that are waiting although the link is up. When the link ends, they count as
    /// unsent.
    pub(super) fn take_held_calls(&mut self) -> Vec<Request> {
        let held = self.link.is_up().then(|| self.waiting.take_all());
        held.into_iter().flatten().map(|waiter| waiter.request).collect()
    }

    fn has_schema_for(&self, call: &Request) -> bool {
        self.link.peer().is_some_and(|peer| peer.schemas().is_settled(&call.name))
    }

    /// Repairs a call that has waited for its schema. The time at which the call becomes a job
    /// stays the same.
    fn repair_late(&mut self, call: Request, now: Instant) -> Option<Request> {
        if !call.needs_schema {
            return Some(call);
        }
        let (line, detach_at) = (call.line.clone(), call.detach_at);
        let Ok(envelope) = Envelope::read(&line) else { return Some(call) };
        Some(Request { detach_at, ..self.repair(call, &envelope, now)? })
    }

    fn repair(&mut self, call: Request, envelope: &Envelope<'_>, now: Instant) -> Option<Request> {
        let call = Request { needs_schema: false, ..call };
        let schemas = self.link.peer().map(|peer| peer.schemas());
        let is_late =
            schemas.is_some_and(|it| it.is_reading() && it.tools().get(&call.name).is_none());
        let line = schemas.and_then(|it| self.repaired_line(it.tools(), envelope));
        match line.as_ref().and_then(|line| Some((line, Envelope::read(line).ok()?))) {
            Some((line, repaired)) => {
                tracing::debug!("repaired the arguments of {}", call.name);
                let other_spelling = self.jobs.is_some().then(|| Box::new(call.fingerprint()));
                self.check_repeat(
                    Request { line: line.clone(), other_spelling, ..call },
                    &repaired,
                    now,
                )
            }
            None if is_late => {
                let call = self.with_former_spelling(call, envelope);
                self.check_repeat(call, envelope, now)
            }
            None => self.check_repeat(call, envelope, now),
        }
    }

    /// Records how the call would be repaired by the schema that the client was last shown. This is
    /// for an app that is too slow to give its present schema.
    ///
    /// The old schema may be out of date, so no argument is changed. The repaired form only serves
    /// to recognise the call as a repeat of a running one.
    fn with_former_spelling(&self, mut call: Request, envelope: &Envelope<'_>) -> Request {
        if self.jobs.is_some()
            && let Some(former) = self.repaired_line(self.client.tools(), envelope)
        {
            let line = std::mem::replace(&mut call.line, former);
            call.other_spelling = Some(Box::new(call.fingerprint()));
            call.line = line;
        }
        call
    }

    fn repaired_line(&self, tools: &Tools, call: &Envelope<'_>) -> Option<bytes::Bytes> {
        let (name, given) = (envelope::string(call.fields.name?)?, call.fields.arguments?);
        let schema = tools.get(&name)?.input_schema()?;
        let repaired = arguments::repair(schema, given, self.client.fit().added_arguments)?;
        Some(text::replace(call.text, given, &repaired).into())
    }

    fn check_repeat(
        &mut self,
        call: Request,
        envelope: &Envelope<'_>,
        now: Instant,
    ) -> Option<Request> {
        let chooser = self.standin.as_ref().map(|it| it.locator.chooser());
        match &mut self.jobs {
            Some(jobs) => jobs.on_call(call, envelope, chooser, &mut self.client, now),
            None => Some(call),
        }
    }
}
