//! The requests that wait for the app, and those that it has taken.
//!
//! One lock decides between the app taking a request and the request's end by a cancel or a
//! time-out, so a request that was called `not_sent` never runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gangway_bridge::internal::{CurrentTool, Refusal};
use gangway_protocol::locked;
use tokio::sync::{mpsc, oneshot};

use crate::error::Error;
use crate::list::List;
use crate::offer::Offer;
use crate::reply::{Answer, Reply};

/// How many requests may wait for the app, and how many bytes they may hold before the next.
const MAX_WAITING: usize = 4096;
const MAX_WAITING_BYTES: usize = 256 * 1024 * 1024;

/// How many reports of one request's progress may wait to be sent. Further ones are dropped.
const MAX_REPORTS: usize = 256;

/// How many characters of a report's message are kept.
const MAX_MESSAGE: usize = 4096;

const CLOSED: &str = "the app closed its bridge";

type Wake = Box<dyn Fn() + Send + Sync>;

/// A request that the app has taken, and has to reply to.
#[derive(Debug)]
pub struct Request {
    /// The id for its reply. No two requests of one [`Tools`](crate::Tools) have the same.
    pub id: u64,
    /// Whether it calls a tool, reads a resource or gets a prompt.
    pub list: List,
    /// The name of the tool or prompt, or the URI of the resource.
    pub name: String,
    /// A JSON object with `name`, `arguments` and `connection`.
    pub text: String,
}

pub(crate) struct Requests {
    table: Mutex<Table>,
    wake: Wake,
}

#[derive(Default)]
struct Table {
    is_open: bool,
    last_id: u64,
    /// The requests that the app has not taken, by id and so oldest first, each with its text.
    waiting: BTreeMap<u64, (Entry, String)>,
    waiting_bytes: usize,
    /// The requests that the app has taken, and for whose reply a client still waits.
    taken: BTreeMap<u64, Entry>,
    /// Taken requests whose cancel the app has not been told of.
    cancelled: BTreeSet<u64>,
    /// The last request that the app took, until the app replies or has heard of its cancel. A
    /// cancelled request may still be what keeps the app busy, so `taken` cannot tell that.
    latest: Option<(u64, Arc<Offer>)>,
}

/// A request in the table.
struct Entry {
    offer: Arc<Offer>,
    /// Asks the request's pass. If it gives true, the gate counts the call as begun.
    take_pass: Box<dyn Fn(CurrentTool) -> bool + Send>,
    progress: mpsc::Sender<Progress>,
    outcome: oneshot::Sender<Result<Answer, Refusal>>,
}

/// One report of how far a request has come.
pub(crate) struct Progress {
    pub(crate) done: f64,
    pub(crate) total: Option<f64>,
    pub(crate) message: Option<String>,
}

impl Progress {
    pub(crate) fn new(done: f64, total: Option<f64>, message: Option<&str>) -> Result<Self, Error> {
        if !(done.is_finite() && total.is_none_or(f64::is_finite)) {
            return Err(Error::Progress);
        }
        Ok(Self { done, total, message: message.map(|it| it.chars().take(MAX_MESSAGE).collect()) })
    }
}

/// The server's hold on a request. Dropping it cancels the request.
pub(crate) struct Ticket<'a> {
    requests: &'a Requests,
    id: u64,
    pub(crate) progress: mpsc::Receiver<Progress>,
    pub(crate) outcome: oneshot::Receiver<Result<Answer, Refusal>>,
}

impl Requests {
    pub(crate) fn new(wake: Wake) -> Self {
        Self { table: Mutex::default(), wake }
    }

    pub(crate) fn open(&self) {
        locked(&self.table).is_open = true;
    }

    /// Refuses the requests that wait, and any that still come. Taken requests end with their link.
    pub(crate) fn close(&self) {
        let mut table = locked(&self.table);
        table.is_open = false;
        table.latest = None;
        while let Some((_, request, _)) = table.pop_waiting() {
            request.refuse(Refusal::ended(CLOSED));
        }
    }

    /// Queues a request. `text` is what the app will get. `take_pass` is called at the moment that
    /// the app takes the request, under the table's lock, and tells whether it may still run.
    pub(crate) fn add(
        &self,
        offer: Arc<Offer>,
        text: String,
        take_pass: impl Fn(CurrentTool) -> bool + Send + 'static,
    ) -> Result<Ticket<'_>, Refusal> {
        let mut table = locked(&self.table);
        if !table.is_open {
            return Err(Refusal::ended(CLOSED));
        } else if table.waiting.len() >= MAX_WAITING || table.waiting_bytes >= MAX_WAITING_BYTES {
            return Err(Refusal::busy("too many calls wait for it"));
        }
        let ((report, progress), (end, outcome)) = (mpsc::channel(MAX_REPORTS), oneshot::channel());
        table.last_id += 1;
        table.waiting_bytes += text.len();
        let id = table.last_id;
        let entry = Entry { offer, take_pass: Box::new(take_pass), progress: report, outcome: end };
        table.waiting.insert(id, (entry, text));
        drop(table);
        (self.wake)();
        Ok(Ticket { requests: self, id, progress, outcome })
    }

    /// Hands the app the oldest request that may still run.
    pub(crate) fn take(&self) -> Option<Request> {
        let mut table = locked(&self.table);
        loop {
            let (id, request, text) = table.pop_waiting()?;
            if let Err(refusal) = request.check() {
                request.refuse(refusal);
                continue;
            }
            let (list, name) = (request.offer.list, request.offer.name.clone());
            table.latest = Some((id, request.offer.clone()));
            table.taken.insert(id, request);
            return Some(Request { id, list, name, text });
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

    pub(crate) fn report(&self, id: u64, progress: Progress) {
        if let Some(request) = locked(&self.table).taken.get(&id) {
            let _ = request.progress.try_send(progress);
        }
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
            Some(Entry { offer, outcome, .. }) => {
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

impl Ticket<'_> {
    /// Refuses the request, unless the app has taken it.
    pub(crate) fn expire(&self) {
        let mut table = locked(&self.requests.table);
        if let Some((request, _)) = table.remove_waiting(self.id) {
            request.refuse(Refusal::busy(table.busy_reason()));
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut table = locked(&self.requests.table);
        table.remove_waiting(self.id);
        if table.taken.remove(&self.id).is_some() && table.is_open {
            table.cancelled.insert(self.id);
            drop(table);
            (self.requests.wake)();
        }
    }
}

#[cfg(test)]
mod tests;
