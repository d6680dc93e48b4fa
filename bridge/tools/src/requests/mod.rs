//! The requests that wait for the app, and those that it has taken.
//!
//! One lock decides between the app taking a request and the request's end by a cancel or a
//! time-out, so a request that was called `not_sent` never runs. Responses to a taken request's
//! questions wait in the same queue, since they make the app go on with that request.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};

use gangway_bridge::internal::{CurrentTool, Refusal};
use gangway_protocol::locked;
use gangway_protocol::wire::text;
use tokio::sync::{mpsc, oneshot};

use crate::backlog::{Backlog, Held};
use crate::error::Error;
use crate::list::List;
use crate::offer::Offer;
use crate::question::{MAX_QUESTIONS, Question};
use crate::reply::{Answer, Reply};
use crate::report::Report;

/// How many requests may wait for the app, and the number of their bytes at which no more are
/// added.
const MAX_WAITING: usize = 4096;
const MAX_WAITING_BYTES: usize = 256 * 1024 * 1024;

/// How many reports of one request may wait to be sent. Further ones are dropped.
const MAX_REPORTS: usize = 1024;

const CLOSED: &str = "the app closed its bridge";

type Wake = Box<dyn Fn() + Send + Sync>;
type TakePass = Box<dyn Fn(CurrentTool) -> bool + Send>;

/// A request that the app has taken, and has to reply to.
#[derive(Debug)]
pub struct Request {
    /// The id for its reply. No two requests of one [`Tools`](crate::Tools) have the same.
    pub id: u64,
    /// Whether it calls a tool, reads a resource or gets a prompt.
    pub list: List,
    /// The name of the tool or prompt, or the URI of the resource.
    pub name: String,
    /// A JSON object with `name`, `arguments`, `connection` and more. If `is_response` is set, it
    /// holds the responses instead.
    pub text: String,
    /// Whether this is no new request, but responses to questions of the request with this id. Under
    /// each question's key, the text has an object with the client's `result` or an `error` in words.
    pub is_response: bool,
}

pub(crate) struct Requests {
    table: Mutex<Table>,
    wake: Wake,
}

#[derive(Default)]
struct Table {
    is_open: bool,
    /// Whether the app has unloaded its old code and not yet resumed with its new code.
    is_suspended: bool,
    last_id: u64,
    /// The requests that the app has not taken, by id and so oldest first, each with its text.
    waiting: BTreeMap<u64, (Entry, String)>,
    waiting_bytes: usize,
    /// The requests that the app has taken, and for whose reply a client still waits.
    taken: BTreeMap<u64, Entry>,
    /// Responses that need no pass, each with the id of its taken request.
    responses: VecDeque<(u64, String)>,
    /// Taken requests whose cancel the app has not been told of.
    cancelled: BTreeSet<u64>,
    /// The last request that the app took, until the app replies or has heard of its cancel. It is
    /// named as what keeps the app busy. `taken` cannot serve for that, since a cancelled request
    /// leaves it while the app may still be running it.
    latest: Option<(u64, Arc<Offer>)>,
}

/// A request in the table.
struct Entry {
    offer: Arc<Offer>,
    /// Checks the request's pass. If this returns true, the gate counts the call as begun.
    take_pass: TakePass,
    reports: mpsc::Sender<Report>,
    questions: mpsc::Sender<Vec<Question>>,
    /// Gets the request's answer or refusal. For an entry that holds responses, this is dropped
    /// unused once the app has taken them.
    outcome: oneshot::Sender<Result<Answer, Refusal>>,
    /// If this entry holds responses, the id of the taken request that they are for.
    responds_to: Option<u64>,
    /// How many of the request's questions have had no response yet.
    open_questions: usize,
    backlog: Arc<Backlog>,
    /// Counts the reply in `backlog` for as long as the ticket lives.
    held: Arc<OnceLock<Held>>,
}

/// The server's handle on a queued or taken request. Dropping it cancels the request.
pub(crate) struct Ticket {
    requests: Arc<Requests>,
    id: u64,
    offer: Arc<Offer>,
    backlog: Arc<Backlog>,
    _held: Arc<OnceLock<Held>>,
    pub(crate) reports: mpsc::Receiver<Report>,
    pub(crate) questions: mpsc::Receiver<Vec<Question>>,
    pub(crate) outcome: oneshot::Receiver<Result<Answer, Refusal>>,
}

impl Requests {
    pub(crate) fn new(wake: Wake) -> Self {
        Self { table: Mutex::default(), wake }
    }

    pub(crate) fn open(&self) {
        let mut table = locked(&self.table);
        (table.is_open, table.is_suspended) = (true, false);
    }

    /// Fails the requests that the app has taken, and drops their waiting responses and cancels.
    pub(crate) fn suspend(&self) {
        let mut table = locked(&self.table);
        table.is_suspended = true;
        table.latest = None;
        table.responses.clear();
        table.cancelled.clear();
        for request in std::mem::take(&mut table.taken).into_values() {
            let _ = request.outcome.send(Ok(Answer::Interrupted));
        }
    }

    /// Refuses the requests that wait, and any that still come. Taken requests end with their link.
    pub(crate) fn close(&self) {
        let mut table = locked(&self.table);
        table.is_open = false;
        table.latest = None;
        table.responses.clear();
        while let Some((_, request, _)) = table.pop_waiting() {
            request.refuse(Refusal::ended(CLOSED));
        }
    }

    /// Makes the backlog of a new link.
    pub(crate) fn new_backlog(self: &Arc<Self>) -> Arc<Backlog> {
        let requests = Arc::downgrade(self);
        Backlog::new(move || {
            if let Some(requests) = requests.upgrade() {
                (requests.wake)();
            }
        })
    }

    /// Queues a request. `text` is what the app will get. `take_pass` is called at the moment that
    /// the app takes the request, under the table's lock, and tells whether it may still run.
    pub(crate) fn add(
        self: &Arc<Self>,
        offer: Arc<Offer>,
        backlog: &Arc<Backlog>,
        text: String,
        take_pass: impl Fn(CurrentTool) -> bool + Send + 'static,
    ) -> Result<Ticket, Refusal> {
        self.push(offer, backlog.clone(), text, Box::new(take_pass), None)
    }

    /// Queues the responses that a further round has brought for the request of `ticket`. They are
    /// checked and refused as a new request is.
    pub(crate) fn add_round(
        self: &Arc<Self>,
        ticket: &Ticket,
        text: String,
        take_pass: impl Fn(CurrentTool) -> bool + Send + 'static,
    ) -> Result<Ticket, Refusal> {
        self.push(
            ticket.offer.clone(),
            ticket.backlog.clone(),
            text,
            Box::new(take_pass),
            Some(ticket.id),
        )
    }

    fn push(
        self: &Arc<Self>,
        offer: Arc<Offer>,
        backlog: Arc<Backlog>,
        text: String,
        take_pass: TakePass,
        responds_to: Option<u64>,
    ) -> Result<Ticket, Refusal> {
        let mut table = locked(&self.table);
        if !table.is_open {
            return Err(Refusal::ended(CLOSED));
        } else if table.waiting.len() >= MAX_WAITING || table.waiting_bytes >= MAX_WAITING_BYTES {
            return Err(Refusal::busy("too many calls wait for it"));
        }
        let ((report, reports), (end, outcome)) = (mpsc::channel(MAX_REPORTS), oneshot::channel());
        let (ask, questions) = mpsc::channel(MAX_QUESTIONS);
        table.last_id += 1;
        table.waiting_bytes += text.len();
        let id = table.last_id;
        let held = Arc::new(OnceLock::new());
        let entry = Entry {
            offer: offer.clone(),
            take_pass,
            reports: report,
            questions: ask,
            outcome: end,
            responds_to,
            open_questions: 0,
            backlog: backlog.clone(),
            held: held.clone(),
        };
        table.waiting.insert(id, (entry, text));
        drop(table);
        (self.wake)();
        Ok(Ticket {
            requests: self.clone(),
            id,
            offer,
            backlog,
            _held: held,
            reports,
            questions,
            outcome,
        })
    }

    /// Hands the app the oldest request that may still run, and whose link has room for a reply.
    pub(crate) fn take(&self) -> Option<Request> {
        let mut table = locked(&self.table);
        while let Some((id, text)) = table.responses.pop_front() {
            if let Some(responses) = table.responses_for(id, text) {
                return Some(responses);
            }
        }
        loop {
            let id = *table.waiting.iter().find(|(_, it)| !it.0.backlog.is_full())?.0;
            let (request, text) = table.remove_waiting(id)?;
            if let Err(refusal) = request.check() {
                request.refuse(refusal);
                continue;
            }
            if let Some(id) = request.responds_to {
                match table.responses_for(id, text) {
                    Some(responses) => return Some(responses),
                    None => continue,
                }
            }
            let (list, name) = (request.offer.list, request.offer.name.clone());
            table.latest = Some((id, request.offer.clone()));
            table.taken.insert(id, request);
            return Some(Request { id, list, name, text, is_response: false });
        }
    }

    pub(crate) fn next_cancelled(&self) -> Option<u64> {
        let mut table = locked(&self.table);
        let id = table.cancelled.pop_first()?;
        table.latest.take_if(|(latest, _)| *latest == id);
        Some(id)
    }

    pub(crate) fn is_cancelled(&self, id: u64) -> bool {
        !locked(&self.table).taken.contains_key(&id)
    }

    pub(crate) fn report(&self, id: u64, report: Report) {
        if let Some(request) = locked(&self.table).taken.get(&id) {
            let _ = request.reports.try_send(report);
        }
    }

    /// Passes on questions of a taken request. The error is a clause.
    pub(crate) fn ask(&self, id: u64, questions: Vec<Question>) -> Result<(), String> {
        let mut table = locked(&self.table);
        let request = table.taken.get_mut(&id).ok_or("its request has ended")?;
        if request.offer.list == List::Completions {
            return Err("MCP has no questions in a completion".into());
        } else if request.open_questions + questions.len() > MAX_QUESTIONS {
            return Err(format!("a request may have {MAX_QUESTIONS} open questions"));
        }
        request.open_questions += questions.len();
        // The channel has room for each open question.
        let _ = request.questions.try_send(questions);
        Ok(())
    }

    /// Ends a request. A reply that cannot be used fails it, and is an error here too.
    pub(crate) fn reply(&self, id: u64, reply: Result<Reply<'_>, String>) -> Result<(), Error> {
        let request = {
            let mut table = locked(&self.table);
            table.latest.take_if(|(latest, _)| *latest == id);
            table.cancelled.remove(&id);
            table.taken.remove(&id)
        };
        let answer = match request {
            Some(Entry { offer, outcome, backlog, held, .. }) => {
                let _ = held.set(backlog.hold(reply.as_ref().map_or(0, |it| it.data.len())));
                let answer = reply.and_then(|reply| reply.answer(&offer));
                let fault = answer.as_ref().err().cloned();
                let _ = outcome.send(Ok(answer.unwrap_or_else(Answer::Unusable)));
                fault.map_or(Ok(()), Err)
            }
            None => reply.and_then(|reply| reply.check()),
        };
        answer.map_err(Error::Reply)
    }
}

impl Table {
    /// Makes the `Request` by which the app gets responses, if the request that asked still runs.
    fn responses_for(&mut self, id: u64, text: String) -> Option<Request> {
        let request = self.taken.get_mut(&id)?;
        let count = text::members(&text).map_or(0, |members| members.len());
        request.open_questions = request.open_questions.saturating_sub(count);
        let (list, name) = (request.offer.list, request.offer.name.clone());
        Some(Request { id, list, name, text, is_response: true })
    }

    fn pop_waiting(&mut self) -> Option<(u64, Entry, String)> {
        let id = *self.waiting.first_key_value()?.0;
        self.remove_waiting(id).map(|(request, text)| (id, request, text))
    }

    fn remove_waiting(&mut self, id: u64) -> Option<(Entry, String)> {
        let (request, text) = self.waiting.remove(&id)?;
        self.waiting_bytes -= text.len();
        Some((request, text))
    }

    /// Why the app has not taken a request in time, as a clause.
    fn busy_reason(&self) -> String {
        let newest = self.taken.values().next_back().map(|request| &request.offer);
        match self.latest.as_ref().map(|(_, offer)| offer).or(newest) {
            Some(offer) => format!("it is running {:?}", offer.name),
            None if self.is_suspended => "it is reloading its code".into(),
            None => "it is not taking calls, as when a dialog is open or it is at work".into(),
        }
    }
}

impl Entry {
    /// Whether the request may begin now. The pass comes last, since taking it begins the call.
    fn check(&self) -> Result<(), Refusal> {
        if self.offer.is_withdrawn() {
            Err(Refusal::ended("it was removed or changed while the request waited"))
        } else if (self.take_pass)(self.offer.as_tool()) {
            Ok(())
        } else {
            // For a call, the gate answers with the exact reason in place of this.
            Err(Refusal::ended("this client's access has ended"))
        }
    }

    fn refuse(self, refusal: Refusal) {
        let _ = self.outcome.send(Err(refusal));
    }
}

impl Ticket {
    /// Queues responses that have come while the client's request is open, and so need no new pass.
    pub(crate) fn respond(&self, text: String) {
        locked(&self.requests.table).responses.push_back((self.id, text));
        (self.requests.wake)();
    }

    /// Refuses the request, unless the app has taken it.
    pub(crate) fn expire(&self) {
        let mut table = locked(&self.requests.table);
        if let Some((request, _)) = table.remove_waiting(self.id) {
            let reason = match request.backlog.is_full() {
                true => "this client has not read its earlier results yet".into(),
                false => table.busy_reason(),
            };
            request.refuse(Refusal::busy(reason));
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut table = locked(&self.requests.table);
        table.remove_waiting(self.id);
        table.responses.retain(|(id, _)| *id != self.id);
        if table.taken.remove(&self.id).is_some() && table.is_open {
            table.cancelled.insert(self.id);
            drop(table);
            (self.requests.wake)();
        }
    }
}

#[cfg(test)]
mod tests;
