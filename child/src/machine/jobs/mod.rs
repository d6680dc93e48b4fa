//! `--detach-after`: a call that outlasts it is answered as "still running", and goes on as a job.
//!
//! A job's call stays among its link's requests, under an id of the child's making. So it ends as
//! any call does, and [`Client`] sets its answer aside for [`Jobs::settle`].

mod job;
mod table;
mod words;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::Form;
use gangway_protocol::mcp;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::Envelope;

use self::job::{Job, Stage};
pub(super) use self::table::{HARD_MAX_BYTES, KEEP_TIME, MAX_BYTES, MAX_FETCHED};
use self::table::{JobId, Table};
use self::words::{Answer, Asker, Next, Setting, Waits};
use super::client::Client;
use super::failure::RequestFailure;
use super::interface::Detach;
use super::link::{Link, Status};
use super::locator::Chooser;
use super::own_tools::job::BadArguments;
use super::request::{Message, Request};
use super::waiting::Waiting;
use crate::logs::NoteKind;

const MAX_WAITS: usize = 1024;

pub(super) struct Jobs {
    after: Duration,
    table: Table,
    /// The calls of `gangway_job` that wait, in the order of their deadlines.
    waits: VecDeque<Wait>,
    /// The next time to look for calls that have to become jobs. No call is due before it. It is
    /// not moved when a call is answered, so a fast call sets no timer.
    check_at: Option<Instant>,
}

struct Wait {
    id: Id,
    form: Form,
    token: Option<Id>,
    job: JobId,
    until: Instant,
}

/// The methods that the machine calls.
impl Jobs {
    pub(super) fn new(Detach { after, secret }: Detach) -> Self {
        Self { after, table: Table::new(secret), waits: VecDeque::new(), check_at: None }
    }

    /// Takes a call that is for the app, and returns it to be sent. A repeat is answered here
    /// instead. A repeat is the same call as that of a job whose outcome the client has not had, to
    /// the same instance and workspace. Only an external child has a `chooser`.
    pub(super) fn on_call(
        &mut self,
        mut request: Request,
        envelope: &Envelope<'_>,
        chooser: Option<&Chooser>,
        client: &mut Client,
        now: Instant,
    ) -> Option<Request> {
        let fields = &envelope.fields;
        // A further round is never a repeat. It belongs to a call that was never detached, and must
        // not be lost.
        let is_new = || !fields.params.is_some_and(mcp::is_further_round);
        let is_here = |id: &JobId| {
            let place = self.table.get(id).and_then(Job::place);
            chooser.zip(place).is_none_or(|(chooser, place)| chooser.may_lead_to(place))
        };
        let find = || {
            let spellings = std::iter::once(request.fingerprint())
                .chain(request.other_spelling.as_deref().copied());
            spellings.flat_map(|call| self.table.find_open(call)).find(is_here)
        };
        if let Some(id) = (self.table.has_open(&request.name) && is_new()).then(find).flatten() {
            let wait = self.table.next_wait(&id);
            let repeat = Answer::Repeat(Next { id: &id, wait }, self.table.get(&id)?);
            self.answer(&request, &repeat, client, now);
            return None;
        }
        self.start_clock(&mut request, envelope, now);
        Some(request)
    }

    /// Sets when a call becomes a job, unless the client has asked for an MCP task.
    pub(super) fn start_clock(
        &mut self,
        call: &mut Request,
        envelope: &Envelope<'_>,
        now: Instant,
    ) {
        if envelope.fields.task.is_none_or(|task| task == "null") {
            call.detach_at = Some(now + self.after);
            self.check_at = self.check_at.or(call.detach_at);
        }
    }

    pub(super) fn has_wait(&self, id: &Id) -> bool {
        self.waits.iter().any(|wait| wait.id == *id)
    }

    /// The client cancels a request. If that is a wait, its job goes on.
    pub(super) fn cancel_wait(&mut self, id: &Id) {
        self.waits.retain(|wait| wait.id != *id);
    }

    /// Passes the progress of the job whose call is `call` to the waits that asked for any.
    pub(super) fn on_progress(&self, call: &Id, progress: Message<'_>, client: &mut Client) {
        let (job, field) = (self.table.job_of(call), progress.envelope.fields.progress_of);
        for wait in self.waits.iter().filter(|wait| Some(&wait.job) == job.as_ref()) {
            if let Some(change) = field.zip(wait.token.as_ref()) {
                client.send(progress.envelope.with_ids(&[change]));
            }
        }
    }

    /// Ends the jobs whose calls have been answered.
    pub(super) fn settle(&mut self, client: &mut Client, now: Instant) {
        while let Some((call, reply)) = client.next_job_reply() {
            if let Some(job) = self.table.job_of(&call) {
                self.end(&job, reply, client, now);
            }
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let first_wait = self.waits.front().map(|wait| wait.until);
        [self.check_at, first_wait, self.table.deadline()].into_iter().flatten().min()
    }

    /// Answers the calls and the waits whose time is up. A call that still waits for a link is left
    /// to expire in `waiting`.
    pub(super) fn on_time(
        &mut self,
        (client, link, waiting): (&mut Client, &mut Link, &mut Waiting),
        chooser: Option<&Chooser>,
        now: Instant,
    ) {
        self.settle(client, now);
        self.table.forget_expired(now);
        while self.waits.front().is_some_and(|wait| now >= wait.until)
            && let Some(wait) = self.waits.pop_front()
        {
            self.say_still_running(
                &wait.job,
                (&wait.id, wait.form, Asker::Wait),
                client,
                link,
                now,
            );
        }
        if self.check_at.is_some_and(|at| now >= at) {
            let due = link.requests().map(|all| all.due_to_detach(now)).unwrap_or_default();
            due.iter().for_each(|wire_id| self.detach(wire_id, chooser, client, link, now));
            let in_flight = link.requests().and_then(|all| all.next_detach());
            self.check_at = in_flight.into_iter().chain(waiting.next_detach(now)).min();
        }
    }
}

/// The methods that serve the tool `gangway_job`.
impl Jobs {
    pub(super) fn knows(&self, id: &str) -> bool {
        self.table.get(id).is_some()
    }

    pub(super) fn list(&self, request: &Request, client: &mut Client, now: Instant) {
        self.answer(request, &Answer::List(&self.table), client, now);
    }

    pub(super) fn refuse(
        &self,
        request: &Request,
        error: BadArguments,
        client: &mut Client,
        now: Instant,
    ) {
        self.answer(request, &Answer::BadArguments(error), client, now);
    }

    /// Lets `request` wait for a job. Returns the job's next round, if `request` brings its input.
    pub(super) fn wait(
        &mut self,
        request: Request,
        id: String,
        client: &mut Client,
        now: Instant,
    ) -> Option<Request> {
        let Some(stage) = self.table.get(&id).map(Job::stage) else {
            self.answer(&request, &Answer::Unknown(&id), client, now);
            return None;
        };
        if stage != Stage::Ended && self.waits.len() >= MAX_WAITS {
            self.answer(&request, &Answer::TooManyWaits, client, now);
            return None;
        }
        let round = (stage == Stage::NeedsInput).then(|| self.next_round(&request, &id));
        let Request { id: wait_id, form, token, .. } = request;
        let until = now + self.after;
        self.waits.push_back(Wait { id: wait_id, form, token, job: id.clone(), until });
        if let Some(reply) = self.table.get(&id).and_then(Job::reply).cloned() {
            self.answer_waits(&id, &reply, client, now);
        }
        round.flatten()
    }

    pub(super) fn cancel(
        &mut self,
        request: &Request,
        id: &str,
        (client, link, waiting): (&mut Client, &mut Link, &mut Waiting),
        now: Instant,
    ) {
        let job = match self.table.get(id) {
            Some(job) if job.stage() != Stage::Ended => job,
            Some(_) => {
                let next = Next { id, wait: self.table.next_wait(id) };
                return self.answer(request, &Answer::HasEnded(next), client, now);
            }
            None => return self.answer(request, &Answer::Unknown(id), client, now),
        };
        let call_id = self.table.call_id(id);
        waiting.remove(&call_id);
        link.cancel_job(&call_id);
        client.results_mut().withdraw(|id| *id == call_id);
        self.answer(request, &Answer::Cancelled(id, job), client, now);
        let result =
            self.line(&Answer::WasCancelled(id, job), (&call_id, request.form), client, now);
        self.end(id, result, client, now);
        self.table.on_fetched(id, now);
    }
}

/// The steps of a job.
impl Jobs {
    fn detach(
        &mut self,
        wire_id: &Id,
        chooser: Option<&Chooser>,
        client: &mut Client,
        link: &mut Link,
        now: Instant,
    ) {
        // A call that still waits for the tool list has not been sent either.
        let reading = link.requests().and_then(|all| all.get(wire_id)?.reading.as_ref());
        let unsent = match reading.is_some() {
            true => link.withdraw(wire_id).map(|(request, _)| request),
            false => link.take_back(wire_id),
        };
        if let Some(request) = unsent {
            return client.fail(&request, &RequestFailure::NotTaken(self.after));
        }
        let Some(call) = link.requests().and_then(|all| all.get(wire_id)).cloned() else { return };
        let since = call.detach_at.map_or(now, |at| at - self.after);
        let place = chooser.zip(link.server()).map(|(it, server)| it.place_in(server.instance()));
        let job = self.table.add(Job::new(&call, place, since));
        link.make_job(wire_id, self.table.call_id(&job));
        client.note_request(NoteKind::Detached, &call.name, "unknown", format!("it is job {job}"));
        self.say_still_running(&job, (&call.id, call.form, Asker::Call), client, link, now);
    }

    /// The call that continues a job, if `wait` brings the input that the job needs.
    fn next_round(&mut self, wait: &Request, id: &str) -> Option<Request> {
        let params = Envelope::read(&wait.line).ok()?.fields.params?;
        let call_id = self.table.call_id(id);
        let line = self.table.update(id, |job| job.continue_with(params, &call_id))??;
        let name = self.table.get(id)?.tool().into();
        Some(Request { line, name, ..wait.clone() }.into_job(call_id))
    }

    /// Gives a job the answer to its call, and passes that answer to the requests that wait for the
    /// job.
    fn end(&mut self, id: &str, mut reply: Bytes, client: &mut Client, now: Instant) {
        self.table.update(id, |job| job.on_reply(reply.clone()));
        if let Some(job) = self.table.get(id).filter(|job| job.is_stuck()) {
            reply = self.result(&Answer::Stuck(id, job), id, client, now);
            self.table.update(id, |job| job.on_reply(reply.clone()));
        }
        self.answer_waits(id, &reply, client, now);
        while let Some(oldest) = self.table.overflowing()
            && let Some(job) = self.table.get(&oldest)
        {
            let note = self.result(&Answer::NotKept(&oldest, job), &oldest, client, now);
            self.table.update(&oldest, |job| job.on_reply(note));
        }
    }

    /// A result of the child's making for the job `id`.
    fn result(&self, answer: &Answer<'_>, id: &str, client: &Client, now: Instant) -> Bytes {
        let form = Form::of(mcp::method::CALL_TOOL, client.session().is_modern());
        self.line(answer, (&self.table.call_id(id), form), client, now)
    }

    /// Gives this reply to each wait for a job.
    fn answer_waits(&mut self, id: &str, reply: &Bytes, client: &mut Client, now: Instant) {
        let Ok(reply) = Envelope::read(reply) else { return };
        let Some(field) = reply.fields.id else { return };
        let (answered, others) = self.waits.drain(..).partition(|wait| wait.job == id);
        self.waits = others;
        for wait in answered {
            client.send(reply.with_ids(&[(field, &wait.id)]));
            client.results_mut().kept_mut().on_job_fetched(&self.table.call_id(id));
            self.table.on_fetched(id, now);
        }
    }

    fn say_still_running(
        &mut self,
        id: &str,
        (to, form, asker): (&Id, Form, Asker),
        client: &mut Client,
        link: &Link,
        now: Instant,
    ) {
        let peer = link.peer().filter(|_| !matches!(link.status(), Status::Closing { .. }));
        let waits = peer.map_or_else(Waits::default, |peer| Waits {
            activity: peer.requests().activity(&self.table.call_id(id)),
            busy: peer.busy(),
            has_question: peer.has_questions(),
        });
        let next = Next { id, wait: self.table.next_wait(id) };
        let running = |job| Answer::StillRunning(next, job, waits, asker);
        let answer = self.table.get(id).map_or(Answer::Unknown(id), running);
        client.send(self.line(&answer, (to, form), client, now));
    }

    fn answer(&self, request: &Request, answer: &Answer<'_>, client: &mut Client, now: Instant) {
        client.send(self.line(answer, (&request.id, request.form), client, now));
    }

    fn line(&self, answer: &Answer<'_>, to: (&Id, Form), client: &Client, now: Instant) -> Bytes {
        answer.to_line(
            to.0,
            to.1,
            &Setting { title: client.title(), detach_after: self.after, now },
        )
    }
}
