//! The jobs of one child: their ids, how long they are kept, and their bounds.
//!
//! Reaching a bound never refuses a call, so a client that never fetches its jobs can still work.
//! An answer that the client has not fetched never expires by age alone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use gangway_protocol::mcp::Fingerprint;
use gangway_protocol::wire::Id;
use sha2::{Digest, Sha256};

use super::job::{Job, Stage};

/// How long a job is kept after the client has had its result or its question.
pub(in crate::machine) const KEEP_TIME: Duration = Duration::from_secs(3600);

/// The most fetched results that are kept, and the most bytes in all results. Past either bound,
/// the oldest fetched result is forgotten.
pub(in crate::machine) const MAX_FETCHED: usize = 256;
pub(in crate::machine) const MAX_BYTES: usize = 128 * 1024 * 1024;

/// The most bytes in results that nobody has fetched. Past it, the oldest such result is replaced
/// by a note that it was not kept.
pub(in crate::machine) const HARD_MAX_BYTES: usize = 8 * MAX_BYTES;

/// The most jobs that are kept. Past it, the oldest job that is not running is forgotten. There
/// always is such a job, since a link has fewer calls than this in flight.
const HARD_MAX_JOBS: usize = 100_000;

/// The note that replaces a result is shorter than this, so a shorter result stays.
const MAX_NOTE: usize = 4096;

/// A job's id, as the client knows it.
pub(super) type JobId = String;

pub(super) struct Table {
    /// Random text, from which the ids are made.
    secret: String,
    made: u64,
    jobs: BTreeMap<JobId, Entry>,
    /// The jobs whose outcome the client has not had.
    open: BTreeSet<(Fingerprint, JobId)>,
    /// The same jobs by their tool.
    open_tools: BTreeSet<(Box<str>, JobId)>,
    /// The time at which to forget each job whose present answer the client has had.
    expiries: BTreeSet<(Instant, JobId)>,
    /// The jobs in `expiries` that have ended.
    fetched: BTreeSet<(Instant, JobId)>,
    bytes: usize,
}

struct Entry {
    job: Job,
    /// Set once the client has had the job's present answer.
    expires_at: Option<Instant>,
}

impl Table {
    pub(super) fn new(secret: String) -> Self {
        let (jobs, open, open_tools, expiries, fetched) = Default::default();
        Self { secret, made: 0, jobs, open, open_tools, expiries, fetched, bytes: 0 }
    }

    /// The request id that a job's call has in place of the client's id. No client can know it, and
    /// it never leaves the child.
    pub(super) fn call_id(&self, job: &str) -> Id {
        format!("{}{job}", self.secret).into()
    }

    /// The reverse of [`Self::call_id`].
    pub(super) fn job_of(&self, call: &Id) -> Option<JobId> {
        let Id::Str(text) = call else { return None };
        text.strip_prefix(&self.secret).map(String::from)
    }

    pub(super) fn get(&self, id: &str) -> Option<&Job> {
        self.jobs.get(id).map(|entry| &entry.job)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&JobId, &Job)> {
        self.jobs.iter().map(|(id, entry)| (id, &entry.job))
    }

    /// Whether this tool has a job whose outcome the client has not had. If not, a call of the tool
    /// cannot be a repeat, and needs no fingerprint.
    pub(super) fn has_open(&self, tool: &str) -> bool {
        let mut from_first = self.open_tools.range((tool.into(), JobId::new())..);
        from_first.next().is_some_and(|(found, _)| **found == *tool)
    }

    /// The jobs with this tool and these arguments whose outcome the client has not had.
    pub(super) fn find_open(&self, call: Fingerprint) -> Vec<JobId> {
        let from_first = self.open.range((call, JobId::new())..);
        from_first.take_while(|(found, _)| *found == call).map(|(_, id)| id.clone()).collect()
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.expiries.first().map(|(at, _)| *at)
    }

    /// The job that has to give up its answer, while the answers take too much memory.
    pub(super) fn overflowing(&self) -> Option<JobId> {
        (self.bytes > HARD_MAX_BYTES).then(|| self.oldest_answered(MAX_NOTE))?
    }

    /// The number of the next wait to suggest for a job.
    pub(super) fn next_wait(&mut self, id: &str) -> u64 {
        self.jobs.get_mut(id).map_or(0, |entry| entry.job.next_wait())
    }

    pub(super) fn add(&mut self, job: Job) -> JobId {
        loop {
            self.made += 1;
            let id = hex::encode(&Sha256::digest(format!("{}{}", self.secret, self.made))[..5]);
            // An id has to start with a letter, since a model might write one without letters as a
            // number.
            let is_word = id.starts_with(char::is_alphabetic);
            if is_word && !self.jobs.contains_key(&id) {
                self.insert(&id, job, None);
                self.trim();
                return id;
            }
        }
    }

    /// Changes a job. If that changes its stage, the job's answer counts as not fetched again.
    pub(super) fn update<T>(&mut self, id: &str, change: impl FnOnce(&mut Job) -> T) -> Option<T> {
        let Entry { mut job, expires_at } = self.remove(id)?;
        let before = job.stage();
        let outcome = change(&mut job);
        let expires_at = expires_at.filter(|_| job.stage() == before);
        self.insert(id, job, expires_at);
        self.trim();
        Some(outcome)
    }

    /// Notes that the client has had a job's answer.
    pub(super) fn on_fetched(&mut self, id: &str, now: Instant) {
        if let Some(Entry { job, .. }) = self.remove(id) {
            let expires_at = job.reply().map(|_| now + KEEP_TIME);
            self.insert(id, job, expires_at);
            self.trim();
        }
    }

    pub(super) fn was_fetched(&self, id: &str) -> bool {
        let expires_at = self.jobs.get(id).and_then(|entry| entry.expires_at);
        expires_at.is_some_and(|at| self.fetched.contains(&(at, id.into())))
    }

    pub(super) fn forget_expired(&mut self, now: Instant) {
        while let Some((_, id)) = self.expiries.first().filter(|(at, _)| now >= *at).cloned() {
            self.remove(&id);
        }
    }

    /// Forgets the jobs for which there is no room.
    fn trim(&mut self) {
        while (self.fetched.len() > MAX_FETCHED || self.bytes > MAX_BYTES)
            && let Some((_, oldest)) = self.fetched.first().cloned()
        {
            self.remove(&oldest);
        }
        while self.jobs.len() > HARD_MAX_JOBS
            && let Some(oldest) = self.oldest_answered(0)
        {
            self.remove(&oldest);
        }
    }

    /// The oldest job that is not running and holds at least `bytes` bytes.
    fn oldest_answered(&self, bytes: usize) -> Option<JobId> {
        let answered = self.iter().filter(|(_, job)| job.reply().is_some() && job.bytes() >= bytes);
        answered.min_by_key(|(_, job)| job.since()).map(|(id, _)| id.clone())
    }

    fn insert(&mut self, id: &str, job: Job, expires_at: Option<Instant>) {
        match expires_at.filter(|_| job.stage() == Stage::Ended) {
            Some(at) => _ = self.fetched.insert((at, id.into())),
            None => {
                self.open.extend(job.fingerprints().map(|call| (call, id.into())));
                self.open_tools.insert((job.tool().into(), id.into()));
            }
        }
        self.expiries.extend(expires_at.map(|at| (at, id.into())));
        self.bytes += job.bytes();
        self.jobs.insert(id.into(), Entry { job, expires_at });
    }

    fn remove(&mut self, id: &str) -> Option<Entry> {
        let entry = self.jobs.remove(id)?;
        for call in entry.job.fingerprints() {
            self.open.remove(&(call, id.into()));
        }
        self.open_tools.remove(&(entry.job.tool().into(), id.into()));
        if let Some(key) = entry.expires_at.map(|at| (at, id.into())) {
            self.expiries.remove(&key);
            self.fetched.remove(&key);
        }
        self.bytes -= entry.job.bytes();
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use gangway_protocol::mcp::method::CALL_TOOL;
    use gangway_protocol::wire::envelope::Envelope;
    use gangway_protocol::wire::message;

    use super::*;
    use crate::machine::request::{Message, Request};

    /// Adds a job that began at `since` and has ended with this reply.
    fn add_ended(table: &mut Table, since: Instant, reply: &Bytes) -> JobId {
        let line = message::request(&Id::Int(1), CALL_TOOL, r#"{"name":"render"}"#);
        let message = Message { envelope: &Envelope::read(&line).unwrap(), line: &line };
        let call = Request::new(&Id::Int(1), CALL_TOOL, message, false, None, since);
        let id = table.add(Job::new(&call, None, since));
        table.update(&id, |job| job.on_reply(reply.clone()));
        id
    }

    #[test]
    fn a_result_expires_only_after_it_was_fetched() {
        let (mut table, start) = (Table::new("secret".into()), Instant::now());
        let id = add_ended(&mut table, start, &Bytes::from_static(b"done"));
        let (call, later) =
            (table.get(&id).unwrap().fingerprints().next().unwrap(), start + 100 * KEEP_TIME);
        table.forget_expired(later);
        assert_eq!((table.deadline(), table.find_open(call)), (None, vec![id.clone()]));
        assert!(table.has_open("render") && !table.has_open("rend") && !table.has_open("save"));
        table.on_fetched(&id, later);
        assert!(!table.has_open("render"));
        assert_eq!((table.deadline(), table.find_open(call)), (Some(later + KEEP_TIME), vec![]));
        table.forget_expired(later + KEEP_TIME);
        assert!(table.get(&id).is_none());
    }

    #[test]
    fn past_the_hard_bound_the_oldest_large_result_gives_way() {
        let (mut table, start) = (Table::new("secret".into()), Instant::now());
        let (large, note) = (Bytes::from(vec![b'x'; HARD_MAX_BYTES / 64]), Bytes::from("note"));
        add_ended(&mut table, start, &note);
        let mut add = |n| add_ended(&mut table, start + Duration::from_secs(n), &large);
        let ids: Vec<_> = (1..=64).map(&mut add).collect();
        assert_eq!(table.overflowing().as_ref(), Some(&ids[0]));
        table.update(&ids[0], |job| job.on_reply(note));
        assert_eq!((table.overflowing(), table.iter().count()), (None, 65));
    }
}
