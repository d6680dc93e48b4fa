//! A child, and the client that keeps calls in flight on it.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::SyncSender;

use gangway_tests::wire::{Era, initialize, job_of, notification};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::book::{Book, Fate, refusal};
use crate::slot::Slot;

/// How many calls are in flight on one child. They are few enough to fit into the pipe of a stopped
/// child, so that writing them never blocks.
const WINDOW: usize = 32;

/// A line from the child in a slot, or `None` at the end of its output.
pub type Heard = (usize, Option<Vec<u8>>);

pub struct Caller {
    pub child: Child,
    pub slot: Slot,
    pub open: HashSet<usize>,
    /// Whether the child gets no more calls, because it is ending or is a managed child whose app
    /// is gone.
    pub is_spent: bool,
    /// Whether its app was gone at any time since just before it started.
    pub lost_app: bool,
    /// Whether any of its calls has had a result since this was last cleared.
    pub had_result: bool,
    /// Whether its app has been busy or in `observe` since it started.
    pub met_refusals: bool,
    /// The highest id of a call that it has answered.
    pub last_answered: usize,
    awaits_opening: bool,
    was_served: bool,
    was_killed: bool,
}

impl Caller {
    pub fn start(mut command: Command, slot: Slot, heard: SyncSender<Heard>) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while output.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
                let _ = heard.send((slot.number, Some(std::mem::take(&mut line))));
            }
            let _ = heard.send((slot.number, None));
        });
        let mut caller = Self {
            child,
            slot,
            open: HashSet::new(),
            is_spent: false,
            lost_app: false,
            had_result: false,
            met_refusals: false,
            last_answered: 0,
            awaits_opening: slot.era() == Era::Legacy,
            was_served: false,
            was_killed: false,
        };
        if slot.era() == Era::Legacy {
            caller.send(initialize("open", "2025-11-25"));
            caller.send(notification("notifications/initialized", json!({})));
        }
        caller
    }

    pub fn fill(&mut self, book: &mut Book) {
        while !self.is_spent && self.open.len() < WINDOW {
            let id = book.open(self.slot.number);
            self.open.insert(id);
            self.send(self.slot.era().call(id, "echo", json!({"text": id.to_string()})));
        }
    }

    fn send(&mut self, message: Value) {
        // The child may have exited; `on_end` checks that it had cause to.
        let _ = self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes());
    }

    pub fn on_line(&mut self, line: &[u8], book: &mut Book) {
        if self.was_killed && !line.ends_with(b"\n") {
            return;
        }
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        let is_clean = message["jsonrpc"] == "2.0" && line.ends_with(b"\n");
        assert!(is_clean, "stray bytes: {}", String::from_utf8_lossy(line));
        if let Some(id) = message["id"].as_u64().map(|id| id as usize) {
            assert!(self.open.contains(&id), "an answer that nobody waits for: {message}");
            if let Some(job) = job_of(&message) {
                book.on_job(id, job);
                return self.send(self.slot.era().call(id, "gangway_job", json!({"job": job})));
            }
            self.open.remove(&id);
            let fate = book.close(id, &message);
            self.last_answered = self.last_answered.max(id);
            // A child that makes jobs also fails a call that it could not send by the time at which
            // the call would become a job.
            let may_fail = self.lost_app
                || !self.slot.is_managed
                || (self.slot.has_jobs() && fate == Fate::NotSent)
                || (self.met_refusals
                    && matches!(refusal(&message), Some("busy" | "observe_only")));
            assert!(fate == Fate::Result || may_fail, "{message}");
            self.had_result |= fate == Fate::Result;
            self.was_served |= self.had_result;
            self.is_spent |= fate == Fate::NotSent && self.slot.is_managed && self.lost_app;
        } else if message["id"] == "open" {
            assert!(std::mem::take(&mut self.awaits_opening), "a second answer: {message}");
        } else {
            let method = message["method"].as_str().unwrap_or_default();
            assert!(method.ends_with("/list_changed"), "a message that nothing caused: {message}");
        }
        self.hang_up_if_done();
    }

    /// Closes the stdin of a spent child that has answered everything.
    pub fn hang_up_if_done(&mut self) {
        if self.is_spent && self.open.is_empty() && !self.awaits_opening {
            self.child.stdin = None;
        }
    }

    pub fn on_end(&mut self, book: &mut Book) {
        let status = self.child.wait().unwrap();
        let found_no_bridge =
            self.slot.is_managed && self.lost_app && !self.was_served && status.code() == Some(1);
        let left_in_order =
            status.success() && self.is_spent && self.open.is_empty() && !self.awaits_opening;
        assert!(self.was_killed || found_no_bridge || left_in_order, "a child ended with {status}");
        let fate = if found_no_bridge { Fate::Unread } else { Fate::Orphaned };
        self.open.drain().for_each(|id| book.fates[id] = fate);
    }

    pub fn signal(&mut self, signal: Signal) {
        self.was_killed |= signal == Signal::KILL;
        self.is_spent |= self.was_killed;
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
