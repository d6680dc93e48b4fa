//! The long texts of which the client has had only a part. They are kept under the same limits of
//! time and size as the results of jobs.

use std::time::Instant;

use gangway_protocol::wire::Id;

use crate::machine::fit::parts::LongText;
use crate::machine::jobs::{HARD_MAX_BYTES, KEEP_TIME, MAX_BYTES, MAX_FETCHED};

#[derive(Default)]
pub(in crate::machine) struct Kept {
    /// The texts, with the most recently used one last.
    texts: Vec<(LongText, Life)>,
    /// Whether a text has come or has been used since the last settle step.
    is_unsettled: bool,
    deadline: Option<Instant>,
}

#[derive(PartialEq)]
enum Life {
    /// The text belongs to the jobs whose calls have these ids. It does not expire until the client
    /// has fetched the result of each. There are several if jobs have given the same text.
    Unfetched(Vec<Id>),
    JustUsed,
    Until(Instant),
}

impl Life {
    fn into_jobs(self) -> Vec<Id> {
        if let Self::Unfetched(jobs) = self { jobs } else { Vec::new() }
    }
}

impl Kept {
    /// Keeps a text. `job` is the id of the job's call that it answers, if any.
    pub(super) fn add(&mut self, text: LongText, job: Option<Id>) {
        let twin = self.position(text.id()).map(|at| self.texts.remove(at).1);
        let mut jobs = twin.map(Life::into_jobs).unwrap_or_default();
        jobs.extend(job);
        self.put_last(text, jobs);
    }

    /// Returns the text with this id, and restarts the time for which it is kept.
    pub(in crate::machine) fn read(&mut self, id: &str) -> Option<&LongText> {
        let (text, life) = self.texts.remove(self.position(id)?);
        self.put_last(text, life.into_jobs());
        self.texts.last().map(|(text, _)| text)
    }

    /// Starts the time for which a job's text is kept, since the client has fetched the job's
    /// result. `call` is the id of the job's call.
    pub(in crate::machine) fn on_job_fetched(&mut self, call: &Id) {
        let is_its = |life: &Life| matches!(life, Life::Unfetched(jobs) if jobs.contains(call));
        if let Some(at) = self.texts.iter().position(|(_, life)| is_its(life)) {
            let (text, life) = self.texts.remove(at);
            let mut jobs = life.into_jobs();
            jobs.retain(|job| job != call);
            self.put_last(text, jobs);
        }
    }

    pub(in crate::machine) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub(in crate::machine) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Forgets the texts whose time is up, and those for which there is no room.
    pub(in crate::machine) fn settle(&mut self, now: Instant) {
        if !std::mem::take(&mut self.is_unsettled) && self.deadline.is_none_or(|at| now < at) {
            return;
        }
        self.texts.retain(|(_, life)| !matches!(life, Life::Until(at) if now >= *at));
        let mut bytes: usize = self.texts.iter().map(|(text, _)| text.bytes()).sum();
        let (mut count, mut newer) = (self.texts.len(), self.texts.len());
        self.texts.retain_mut(|(text, life)| {
            newer -= 1;
            let has_no_room = match life {
                Life::Unfetched(_) => bytes > HARD_MAX_BYTES,
                _ => bytes > MAX_BYTES || count > MAX_FETCHED,
            };
            if has_no_room && newer > 0 {
                (bytes, count) = (bytes - text.bytes(), count - 1);
                return false;
            } else if *life == Life::JustUsed {
                *life = Life::Until(now + KEEP_TIME);
            }
            true
        });
        let end = |(_, life): &(_, Life)| if let Life::Until(at) = life { Some(*at) } else { None };
        self.deadline = self.texts.iter().filter_map(end).min();
    }

    /// Stores a text as the most recently used one. `jobs` are its unfetched jobs.
    fn put_last(&mut self, text: LongText, jobs: Vec<Id>) {
        let life = if jobs.is_empty() { Life::JustUsed } else { Life::Unfetched(jobs) };
        self.texts.push((text, life));
        self.is_unsettled = true;
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.texts.iter().position(|(text, _)| text.id() == id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(kept: &mut Kept, text: String, job: Option<Id>, now: Instant) -> String {
        let text = LongText::new(text);
        let id = text.id().to_owned();
        kept.add(text, job);
        kept.settle(now);
        id
    }

    #[test]
    fn a_jobs_text_expires_only_after_the_job_was_fetched() {
        let (mut kept, start) = (Kept::default(), Instant::now());
        let plain = add(&mut kept, "a".into(), None, start);
        let of_job = add(&mut kept, "b".into(), Some(Id::Int(1)), start);
        let later = start + 100 * KEEP_TIME;
        kept.settle(later);
        assert_eq!((kept.position(&plain), kept.position(&of_job)), (None, Some(0)));
        kept.on_job_fetched(&Id::Int(1));
        kept.settle(later);
        assert_eq!(kept.deadline(), Some(later + KEEP_TIME));
        kept.settle(later + KEEP_TIME);
        assert!(kept.is_empty() && kept.deadline().is_none());
    }

    #[test]
    fn a_text_that_two_jobs_gave_lasts_until_both_were_fetched() {
        let (mut kept, start) = (Kept::default(), Instant::now());
        add(&mut kept, "a".into(), Some(Id::Int(1)), start);
        let id = add(&mut kept, "a".into(), Some(Id::Int(2)), start);
        kept.on_job_fetched(&Id::Int(2));
        assert!(kept.read(&id).is_some());
        kept.settle(start);
        assert_eq!(kept.deadline(), None);
        kept.on_job_fetched(&Id::Int(1));
        kept.settle(start);
        assert_eq!(kept.deadline(), Some(start + KEEP_TIME));
    }

    #[test]
    fn the_text_that_was_read_longest_ago_gives_way() {
        let (mut kept, now) = (Kept::default(), Instant::now());
        let ids: Vec<_> =
            (0..MAX_FETCHED).map(|n| add(&mut kept, n.to_string(), None, now)).collect();
        kept.read(&ids[0]);
        add(&mut kept, "new".into(), None, now);
        assert!(kept.position(&ids[0]).is_some() && kept.position(&ids[1]).is_none());
        assert_eq!(kept.texts.len(), MAX_FETCHED);
    }
}
