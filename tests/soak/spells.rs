//! A spell is a time in which an app must not get certain calls, as when it is busy. This module
//! records the spells, and checks them against the journal.

use std::ops::Range;

use crate::book::Book;
use crate::journal::Run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Busy,
    /// This folder is not among the app's workspaces.
    Closed(&'static str),
    /// Every grant is in `observe`.
    Observing,
    /// Every grant has ended.
    Revoked,
}

#[derive(Debug)]
pub struct Spell {
    pub state: State,
    /// The app's process id.
    pub app: u32,
    /// The slots whose calls must not reach the app, from the call `first_call` on.
    pub slots: Vec<usize>,
    pub first_call: usize,
    /// The bytes that were added to the journal during the spell.
    pub journal: Range<u64>,
}

#[derive(Default)]
pub struct Spells {
    on: Vec<Spell>,
    past: Vec<Spell>,
}

impl Spells {
    pub fn begin(&mut self, spell: Spell) {
        self.on.push(spell);
    }

    pub fn end(&mut self, app: u32, state: State, journal_length: u64) {
        let at = self.on.iter().position(|spell| (spell.app, spell.state) == (app, state));
        let mut spell = self.on.remove(at.unwrap());
        spell.journal.end = journal_length;
        self.past.push(spell);
    }

    pub fn is_on(&self, state: State) -> bool {
        self.on.iter().any(|spell| spell.state == state)
    }

    pub fn audit(&self, runs: &[Run], book: &Book) {
        for spell in self.past.iter().chain(&self.on) {
            let index = |at: u64| runs.partition_point(|run| run.at < at);
            for run in &runs[index(spell.journal.start)..index(spell.journal.end)] {
                let is_kept_out = run.app == Some(spell.app)
                    && run.call >= spell.first_call
                    && spell.slots.contains(&book.slot_of(run.call));
                assert!(!is_kept_out, "call {} ran in {spell:?}", run.call);
            }
        }
        let count = self.past.len() + self.on.len();
        println!("In {count} spells, no call reached a busy app or began without its right.");
    }
}
