//! The results of calls on their way to the client: those that wait for their images to be scaled,
//! and the long texts that `gangway_read` continues. `fit` decides what each result becomes.

mod kept;

use std::collections::VecDeque;
use std::fmt;

use bytes::Bytes;
use gangway_protocol::limits::DEFAULT_MAX_REPLY;
use gangway_protocol::wire::Id;
use gangway_protocol::wire::envelope::Envelope;

pub(super) use self::kept::Kept;
use super::fit::result::{self, Fitted, Rules};
use super::request::Request;

/// The child stops reading from the app while this many results, or this many bytes of them, wait
/// for their images to be scaled. With default settings one result alone never reaches the limit,
/// so it holds up no other.
const MAX_WAITING: usize = 1024;
const MAX_BYTES: usize = DEFAULT_MAX_REPLY + 2;

#[derive(Default)]
pub(super) struct Results {
    /// The results that wait for their images. The driver works on only the first, which bounds the
    /// memory for pixels.
    waiting: VecDeque<Waiter>,
    is_first_with_driver: bool,
    bytes: usize,
    kept: Kept,
}

struct Waiter {
    /// The call that the result answers, or `None` once that call has been withdrawn.
    call: Option<Request>,
    task: Task,
}

/// The fitting of one result, where that is too slow for the thread that relays.
#[derive(Clone)]
pub(crate) struct Task {
    line: Bytes,
    rules: Rules,
}

/// The line for the client, or `None` if the result is too large to deliver.
pub(super) type Outcome = Option<Bytes>;

impl Task {
    pub(crate) fn run(&self) -> Fitted {
        let reply = Envelope::read(&self.line).ok();
        let parts = reply.and_then(|reply| Some((reply.text, reply.fields.result?)));
        parts.map_or(Fitted::Same, |(line, it)| result::fit(line, it, &self.rules))
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a result of {} bytes", self.line.len())
    }
}

impl Results {
    /// Fits the reply to a call. Returns `None` if it has to wait for [`Self::on_fitted`].
    pub(super) fn take(&mut self, call: &Request, line: Bytes, rules: Rules) -> Option<Outcome> {
        let reply = Envelope::read(&line).ok();
        let fitted = match reply.and_then(|reply| Some((reply.text, reply.fields.result?))) {
            Some((text, it)) => result::fit_quickly(text, it, &rules),
            None => Some(Fitted::Same),
        };
        if let Some(fitted) = fitted {
            return Some(self.finish(call, line, fitted));
        }
        self.bytes += line.len();
        let call = Some(Request { line: Bytes::new(), ..call.clone() });
        self.waiting.push_back(Waiter { call, task: Task { line, rules } });
        None
    }

    pub(super) fn next_task(&mut self) -> Option<Task> {
        let first = self.waiting.front().filter(|_| !self.is_first_with_driver)?;
        self.is_first_with_driver = true;
        Some(first.task.clone())
    }

    /// Takes the outcome of the last task. Returns the call that it answers.
    pub(super) fn on_fitted(&mut self, fitted: Fitted) -> Option<(Request, Outcome)> {
        let Waiter { call, task } = self.waiting.pop_front()?;
        self.is_first_with_driver = false;
        self.bytes -= task.line.len();
        let call = call?;
        let outcome = self.finish(&call, task.line, fitted);
        Some((call, outcome))
    }

    fn finish(&mut self, call: &Request, line: Bytes, fitted: Fitted) -> Outcome {
        match fitted {
            Fitted::Same => Some(line),
            Fitted::TooLarge => None,
            Fitted::Changed(line, long) => {
                if let Some(long) = long {
                    self.kept.add(*long, call.is_job.then(|| call.id.clone()));
                }
                Some(line)
            }
        }
    }

    /// Withdraws the calls for which `is_meant` holds, and returns them. Their results are dropped.
    pub(super) fn withdraw(&mut self, is_meant: impl Fn(&Id) -> bool) -> Vec<Request> {
        let calls = self.waiting.iter_mut().map(|waiter| &mut waiter.call);
        let calls = calls.filter_map(|call| call.take_if(|call| is_meant(&call.id))).collect();
        let mut is_with_driver = self.is_first_with_driver;
        self.waiting.retain(|it| std::mem::take(&mut is_with_driver) || it.call.is_some());
        self.bytes = self.waiting.iter().map(|waiter| waiter.task.line.len()).sum();
        calls
    }

    pub(super) fn contains(&self, id: &Id) -> bool {
        self.waiting.iter().any(|waiter| waiter.call.as_ref().is_some_and(|call| call.id == *id))
    }

    pub(super) fn has_work(&self) -> bool {
        self.waiting.iter().any(|waiter| waiter.call.is_some())
    }

    pub(super) fn is_full(&self) -> bool {
        self.waiting.len() >= MAX_WAITING || self.bytes >= MAX_BYTES
    }

    pub(super) fn kept(&self) -> &Kept {
        &self.kept
    }

    pub(super) fn kept_mut(&mut self) -> &mut Kept {
        &mut self.kept
    }
}
