//! Runs the child's machine and the bridge's gate against a random client, server and network, on
//! one virtual clock, for both kinds of child, both eras and each permission mode.
//!
//! The events are requests, cancels, replies, questions, approvals, partial writes, damaged lines,
//! list changes, searches, a busy app, waits for jobs with their repeats, cancels and further
//! rounds, goodbyes, crashes and restarts of up to three instances, and the end of stdin, after
//! which the next child starts with the saved catalog. The test fails if one of those never
//! occurred. It checks that
//!
//! - each request gets one answer unless it was cancelled, and never another's;
//! - no call runs twice, without permission, or in another instance than the client meant;
//! - all that also holds through `gangway_call` and `gangway_look`, and a look never writes;
//! - all that also holds for a call whose arguments are repaired, and the app gets what was approved;
//! - `not_sent` is never false;
//! - a job's result is its own, never changes, and is not lost once the child has read it;
//! - a child whose client reads exits within a second of its stdin's end;
//! - an idle child has no timer;
//! - once the faults stop, a call works and the client has been told if the tools changed.
//!
//! `GANGWAY_SIMULATION_EVENTS` and `GANGWAY_SIMULATION_SEED` set the length and the first seed.

mod app;
mod client;
mod jobs;
mod lines;
mod link;
mod referee;
mod server;
mod world;

use self::referee::{Referee, Tally};
use self::world::World;

const EVENTS_PER_RUN: u64 = 1000;

#[test]
fn the_promise_holds_under_random_faults() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let events: u64 = setting("GANGWAY_SIMULATION_EVENTS", 100_000);
    let first: u64 = setting("GANGWAY_SIMULATION_SEED", 0);
    let mut tally = Tally::default();
    for seed in first..first + events.div_ceil(EVENTS_PER_RUN) {
        let mut world = World::new(seed, Referee::new(seed, &mut tally));
        (0..EVENTS_PER_RUN).for_each(|_| world.step());
        world.finish();
    }
    println!("{events} events: {tally:?}");
    // A run in which some outcome never occurs has checked nothing about it.
    assert_eq!(tally.missing(), []);
}
