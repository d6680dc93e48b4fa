//! Records what became of each call, and checks those records against the apps' journal.

use std::collections::{BTreeMap, HashMap};

use gangway_protocol::mcp::CAUSE;
use gangway_tests::wire::{delivery, text};
use serde_json::Value;

use crate::journal::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Open,
    Result,
    NotSent,
    Unknown,
    /// Its child was killed before it answered.
    Orphaned,
    /// Its managed child found no bridge at its start, and exited.
    Unread,
}

/// The fate of every call. A call's id is its index in `fates`.
#[derive(Default)]
pub struct Book {
    pub fates: Vec<Fate>,
    pub results: usize,
    slots: Vec<u8>,
    /// How many calls a bridge has refused, by the cause that it gave.
    refusals: BTreeMap<String, usize>,
    /// The job that each slow call became.
    jobs: HashMap<usize, String>,
}

impl Book {
    pub fn open(&mut self, slot: usize) -> usize {
        self.slots.push(slot as u8);
        self.fates.push(Fate::Open);
        self.fates.len() - 1
    }

    pub fn on_job(&mut self, id: usize, job: &str) {
        let known = self.jobs.entry(id).or_insert_with(|| job.into());
        assert_eq!(known, job, "call {id} became two jobs");
    }

    pub fn close(&mut self, id: usize, reply: &Value) -> Fate {
        assert_eq!(self.fates[id], Fate::Open, "call {id} was answered twice: {reply}");
        if let Some(cause) = refusal(reply) {
            *self.refusals.entry(cause.into()).or_default() += 1;
        }
        self.fates[id] = match delivery(reply) {
            Some("not_sent") => Fate::NotSent,
            Some(_) => Fate::Unknown,
            None => {
                assert_eq!(text(reply), id.to_string(), "call {id} got another's answer");
                self.results += 1;
                Fate::Result
            }
        };
        self.fates[id]
    }

    /// The slot whose child was given this call.
    pub fn slot_of(&self, id: usize) -> usize {
        self.slots[id].into()
    }

    pub fn audit(&self, journal: &[Run]) {
        let mut runs = vec![0_u8; self.fates.len()];
        journal.iter().for_each(|run| runs[run.call] += 1);
        for (id, (fate, runs)) in self.fates.iter().zip(&runs).enumerate() {
            let is_sound = match fate {
                Fate::Open => false,
                Fate::Result => *runs == 1,
                Fate::NotSent | Fate::Unread => *runs == 0,
                Fate::Unknown | Fate::Orphaned => *runs <= 1,
            };
            assert!(is_sound, "call {id} is {fate:?} and ran {runs} times");
        }
        let fetched = self.jobs.keys().filter(|id| self.fates[**id] == Fate::Result).count();
        assert!(fetched > 0, "no job had a result");
        let (calls, jobs) = (self.fates.len(), self.jobs.len());
        println!("{calls} calls; {jobs} became jobs, of which {fetched} had a result");
        for fate in [Fate::Result, Fate::NotSent, Fate::Unknown, Fate::Orphaned, Fate::Unread] {
            let ran = self
                .fates
                .iter()
                .zip(&runs)
                .filter(|(one, _)| **one == fate)
                .map(|(_, runs)| *runs);
            let (count, ran) =
                ran.fold((0, 0), |(count, ran), runs| (count + 1, ran + u64::from(runs)));
            println!("  {fate:?}: {count}, of which {ran} ran");
        }
        println!("  refused by a bridge: {:?}", self.refusals);
    }
}

/// The cause for which a bridge has refused a call, or `None` if the reply is no such refusal.
pub fn refusal(reply: &Value) -> Option<&str> {
    reply["result"]["_meta"][CAUSE].as_str().filter(|_| delivery(reply) == Some("not_sent"))
}
