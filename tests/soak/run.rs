//! The loop of calls and faults.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use gangway_protocol::discovery::files::write_atomic;
use gangway_tests::{DEADLINE, eventually};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use crate::apps::{Apps, Window};
use crate::book::Book;
use crate::caller::{Caller, Heard};
use crate::holdings::Holdings;
use crate::journal::Journal;
use crate::slot::{FOLDERS, Slot};
use crate::spells::{Spell, Spells, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    KillChild,
    StopChild,
    StopApp,
    DeleteRecord,
    DamageRecord,
    Busy,
    CloseFolder,
    MoveFolder,
    Observe,
    Revoke,
    KillApp,
    QuitApp,
}

use Fault::*;

const FAULTS: [Fault; 12] = [
    KillChild,
    StopChild,
    StopApp,
    DeleteRecord,
    DamageRecord,
    Busy,
    CloseFolder,
    MoveFolder,
    Observe,
    Revoke,
    KillApp,
    QuitApp,
];

/// How many entries at the start of `FAULTS` leave the apps and their managed children running.
const MILD: usize = 9;

/// Every `LONG_BUSY`th busy spell lasts until calls are refused, which takes 3 s.
const LONG_BUSY: usize = 10;

pub struct Soak {
    rng: StdRng,
    book: Book,
    spells: Spells,
    callers: Vec<Caller>,
    heard: (SyncSender<Heard>, Receiver<Heard>),
    made: BTreeMap<Fault, usize>,
    journal: Journal,
    apps: Apps,
}

impl Soak {
    pub fn new(seed: u64, python: Option<PathBuf>) -> Self {
        let slots = Slot::all(python.is_some());
        let apps = Apps::start(python, seed);
        let mut soak = Self {
            rng: StdRng::seed_from_u64(seed),
            book: Book::default(),
            spells: Spells::default(),
            callers: Vec::new(),
            heard: mpsc::sync_channel(4096),
            made: BTreeMap::new(),
            journal: Journal::at(apps.scratch().journal_path()),
            apps,
        };
        soak.callers = slots.map(|slot| soak.start_caller(slot)).collect();
        FOLDERS.into_iter().for_each(|folder| soak.begin(Window::Annex, State::Closed(folder)));
        soak
    }

    pub fn run(mut self, calls: usize, faults: usize) {
        let began = Instant::now();
        let fifth = faults.div_ceil(5);
        let step = calls.div_ceil(5 * fifth);
        self.make_faults(fifth, step, &FAULTS);
        self.drain();
        let external = Holdings::of("external child", self.callers[0].child.id());
        let web = Holdings::of_many_sockets("child with --url", self.callers[4].child.id());
        self.make_faults(2 * fifth, step, &FAULTS);
        // Each of these two phases has a fifth of the faults. One app and its managed child live
        // through the whole phase, so that a leak in them would show.
        for (hosted, app) in [(false, "app"), (true, "gangway-bridge")] {
            self.end_apps(KillApp);
            self.apps.restart(hosted);
            self.call_until(self.book.results + calls / 50);
            self.drain();
            let managed = Holdings::of("managed child", self.callers[2].child.id());
            let app = Holdings::of(app, self.apps.pid(Window::Lab));
            let python = self.apps.python_pid().map(|pid| Holdings::of("Python app", pid));
            self.make_faults(fifth, step, &FAULTS[..MILD]);
            self.drain();
            [managed, app].iter().chain(&python).for_each(Holdings::assert_flat);
        }
        external.assert_flat();
        web.assert_flat();
        self.shut_down();
        println!("{} faults in {:.0?}: {:?}", 5 * fifth, began.elapsed(), self.made);
        self.apps.print_transports();
        let runs = self.journal.read();
        self.book.audit(&runs);
        self.spells.audit(&runs, &self.book);
        println!("No call was unanswered, answered twice or run twice, and no process is left.");
    }

    /// Makes `count` faults, with about `step` results after each.
    fn make_faults(&mut self, count: usize, step: usize, kinds: &[Fault]) {
        let first = self.book.results;
        for made in 1..=count {
            let possible: Vec<_> = kinds.iter().filter(|it| self.is_possible(**it)).collect();
            // Each kind comes once before any comes again, so that a short run has them all.
            let untried = possible.iter().find(|it| !self.made.contains_key(it));
            let fault = **untried.or_else(|| possible.choose(&mut self.rng)).unwrap();
            *self.made.entry(fault).or_default() += 1;
            self.make(fault);
            // A quarter of the time, the next fault falls into the recovery from this one.
            if made == count || self.rng.random_bool(0.75) {
                self.call_until(first + made * step);
            } else {
                self.call_for(Duration::from_millis(2));
            }
        }
    }

    fn is_possible(&self, fault: Fault) -> bool {
        match fault {
            Busy | CloseFolder | Observe | Revoke => !self.apps.changeable().is_empty(),
            MoveFolder => self.apps.changeable().contains(&Window::Lab),
            _ => true,
        }
    }

    fn make(&mut self, fault: Fault) {
        let slot = self.rng.random_range(0..self.callers.len());
        let pause = Duration::from_millis(self.rng.random_range(0..30));
        let folder = *FOLDERS.choose(&mut self.rng).unwrap();
        // About a third of the faults that begin a spell or end the apps are made while a child is
        // stopped.
        let stopped = (fault == StopChild || (fault >= Busy && self.rng.random_bool(0.3)))
            .then_some(slot)
            .inspect(|slot| self.callers[*slot].signal(Signal::STOP));
        match fault {
            KillChild => self.callers[slot | 1].signal(Signal::KILL),
            StopChild => self.call_for(pause),
            StopApp => {
                self.apps.stop();
                self.call_for(pause);
                self.apps.resume();
            }
            DeleteRecord => self.delete_records(),
            DamageRecord => self.damage_records(pause),
            Busy => return self.be_busy(stopped, pause),
            CloseFolder => return self.refuse(State::Closed(folder), stopped, pause),
            Observe => return self.refuse(State::Observing, stopped, pause),
            Revoke => return self.revoke(stopped, pause),
            MoveFolder => return self.move_folder(folder, stopped, pause),
            KillApp | QuitApp => {
                self.end_apps(fault);
                self.call_for(pause);
                self.apps.restart(self.rng.random_bool(0.3));
            }
        }
        self.resume(stopped);
    }

    fn resume(&mut self, stopped: Option<usize>) {
        stopped.into_iter().for_each(|slot| self.callers[slot].signal(Signal::CONT));
    }

    fn delete_records(&self) {
        self.apps.records().for_each(|record| drop(fs::remove_file(record)));
    }

    fn damage_records(&mut self, pause: Duration) {
        for record in self.apps.records() {
            let content = fs::read(&record).unwrap_or_default();
            let _ = write_atomic(&record, &content[..content.len() / 2]);
        }
        // Only a new child reads a record, so some children are killed and replaced.
        let readers = self.callers.iter_mut().filter(|it| it.slot.folder().is_some());
        readers.filter(|it| it.slot.has_jobs()).for_each(|it| it.signal(Signal::KILL));
        self.call_for(pause);
        self.delete_records();
    }

    fn be_busy(&mut self, stopped: Option<usize>, pause: Duration) {
        let windows = self.apps.changeable();
        self.callers.iter_mut().for_each(|caller| caller.met_refusals = true);
        windows.iter().for_each(|window| self.begin(*window, State::Busy));
        self.resume(stopped);
        if self.made[&Busy].is_multiple_of(LONG_BUSY) {
            self.call_until_answered(&windows, State::Busy);
        }
        self.call_for(pause);
        windows.iter().for_each(|window| self.end(*window, State::Busy));
    }

    /// Puts the apps into a state in which they refuse calls, until each child that the state
    /// concerns has answered a call.
    fn refuse(&mut self, state: State, stopped: Option<usize>, pause: Duration) {
        let windows = self.apps.changeable();
        self.callers.iter_mut().for_each(|it| it.met_refusals |= state == State::Observing);
        windows.iter().for_each(|window| self.begin(*window, state));
        self.resume(stopped);
        self.call_for(pause);
        self.call_until_answered(&windows, state);
        windows.iter().for_each(|window| self.end(*window, state));
    }

    fn revoke(&mut self, stopped: Option<usize>, pause: Duration) {
        let windows = self.apps.changeable();
        self.callers.iter_mut().for_each(|caller| caller.lost_app = true);
        windows.iter().for_each(|window| self.begin(*window, State::Revoked));
        self.resume(stopped);
        self.call_for(pause);
        windows.iter().for_each(|window| self.end(*window, State::Revoked));
    }

    /// Moves a folder to the annex, where the folder's client must get results, and then back.
    fn move_folder(&mut self, folder: &'static str, stopped: Option<usize>, pause: Duration) {
        let closed = State::Closed(folder);
        self.begin(Window::Lab, closed);
        self.end(Window::Annex, closed);
        self.resume(stopped);
        self.call_until(0);
        self.begin(Window::Annex, closed);
        self.call_for(pause);
        self.end(Window::Lab, closed);
    }

    /// Puts a window into a state. The spell counts from when the app has confirmed the change.
    fn begin(&mut self, window: Window, state: State) {
        // Send calls first, so that some are on their way to the app when the change reaches it.
        self.fill();
        self.apps.set(window, state, true);
        self.spells.begin(Spell {
            state,
            app: self.apps.pid(window),
            slots: self.slots_kept_out(&[window], state),
            // A busy app still gets the calls that have already passed the gate. Withdrawing a
            // right stops those calls too.
            first_call: if state == State::Busy { self.book.fates.len() } else { 0 },
            journal: self.journal.len()..u64::MAX,
        });
    }

    /// Takes a window out of a state. The spell stops counting before the app is told.
    fn end(&mut self, window: Window, state: State) {
        self.spells.end(self.apps.pid(window), state, self.journal.len());
        self.apps.set(window, state, false);
    }

    fn slots_kept_out(&self, windows: &[Window], state: State) -> Vec<usize> {
        let is_kept_out = |slot: &Slot| {
            windows.iter().any(|window| window.app() == slot.app)
                && (!matches!(state, State::Closed(_))
                    || slot.folder().map(State::Closed) == Some(state))
        };
        self.callers.iter().map(|it| it.slot).filter(is_kept_out).map(|it| it.number).collect()
    }

    /// Keeps calling until each child that a spell concerns has answered a call that was made
    /// during the spell.
    fn call_until_answered(&mut self, windows: &[Window], state: State) {
        let (slots, first) = (self.slots_kept_out(windows, state), self.book.fates.len());
        let end = Instant::now() + DEADLINE;
        while slots.iter().any(|slot| self.callers[*slot].last_answered < first) {
            self.fill();
            assert!(self.hear(DEADLINE) && Instant::now() < end, "no answer in {state:?}");
        }
    }

    fn end_apps(&mut self, how: Fault) {
        self.callers.iter_mut().for_each(|caller| caller.lost_app = true);
        if how == QuitApp {
            self.apps.quit();
        }
        self.apps.kill();
    }

    fn start_caller(&self, slot: Slot) -> Caller {
        let mut caller = Caller::start(self.apps.child_command(slot), slot, self.heard.0.clone());
        caller.lost_app = !self.apps.are_up() || self.spells.is_on(State::Revoked);
        caller.met_refusals = self.spells.is_on(State::Busy) || self.spells.is_on(State::Observing);
        caller
    }

    /// Takes one line from some child, if one comes in time.
    fn hear(&mut self, limit: Duration) -> bool {
        let Ok((slot, line)) = self.heard.1.recv_timeout(limit) else { return false };
        match line {
            Some(line) => self.callers[slot].on_line(&line, &mut self.book),
            None => {
                self.callers[slot].on_end(&mut self.book);
                self.callers[slot] = self.start_caller(self.callers[slot].slot);
            }
        }
        true
    }

    fn fill(&mut self) {
        self.callers.iter_mut().for_each(|caller| caller.fill(&mut self.book));
    }

    fn call_for(&mut self, pause: Duration) {
        let end = Instant::now() + pause;
        while Instant::now() < end {
            self.fill();
            self.hear(end.saturating_duration_since(Instant::now()));
        }
    }

    /// Keeps calling until there are this many results in all, and every slot has recovered from
    /// the fault.
    fn call_until(&mut self, results: usize) {
        // A call in flight may have got its result before the fault, so it does not prove a
        // recovery.
        self.drain();
        self.callers.iter_mut().for_each(|caller| caller.had_result = false);
        let mut end = Instant::now() + DEADLINE;
        while self.book.results < results || !self.callers.iter().all(|caller| caller.had_result) {
            self.fill();
            let is_in_time = self.hear(DEADLINE) && Instant::now() < end;
            let mut late = self.callers.iter().filter(|caller| !caller.had_result);
            assert!(is_in_time, "{:?} has not recovered", late.next().map(|caller| caller.slot));
            if self.callers.iter().all(|caller| caller.had_result) {
                end = Instant::now() + DEADLINE;
            }
        }
    }

    fn drain(&mut self) {
        while self.callers.iter().any(|caller| !caller.open.is_empty()) {
            assert!(self.hear(DEADLINE), "a living child left a call unanswered");
        }
    }

    fn shut_down(&mut self) {
        self.drain();
        // Nothing is killed here: each child leaves with its client, and `serve` with its stdin.
        for caller in &mut self.callers {
            caller.is_spent = true;
            caller.hang_up_if_done();
            eventually("the child exits", || caller.child.try_wait().unwrap().is_some());
            caller.on_end(&mut self.book);
        }
        self.end_apps(QuitApp);
        self.apps.quit_annex();
        let home = format!("HOME={}\0", self.apps.scratch().path().display());
        let is_ours = |process: fs::DirEntry| {
            let variables = fs::read(process.path().join("environ")).unwrap_or_default();
            memchr::memmem::find(&variables, home.as_bytes()).is_some()
        };
        eventually("no process is left", || !fs::read_dir("/proc").unwrap().flatten().any(is_ours));
    }
}
