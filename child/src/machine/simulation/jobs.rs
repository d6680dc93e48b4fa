//! What the simulated client knows of its jobs, and the checks on their results.

use std::collections::BTreeMap;

use gangway_protocol::failure::DELIVERY;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;

use super::referee::{Referee, Seen};

/// How many jobs the client remembers. The child keeps far more, so it must not have forgotten any
/// of these.
const REMEMBERED: usize = 8;

#[derive(Default)]
pub(super) struct Jobs(BTreeMap<String, Job>);

#[derive(Clone)]
pub(super) struct Job {
    /// The serial of its call.
    pub(super) serial: u64,
    pub(super) tool: String,
    pub(super) arguments: Value,
    /// The `requestState` with which the job last asked for input.
    pub(super) state: Option<Value>,
    /// Whether the client may have given the job that input.
    pub(super) has_round: bool,
    /// Whether the client has waited for it or cancelled it, and so may have had its outcome.
    pub(super) was_asked_for: bool,
    result: Option<Value>,
}

impl Jobs {
    /// Picks a job at random, mostly one whose result the client lacks. A job that needs input is
    /// preferred.
    pub(super) fn choose(&mut self, rng: &mut StdRng) -> Option<(&String, &mut Job)> {
        let may_have_ended = rng.random_bool(0.2);
        let jobs = self.0.iter_mut().filter(|(_, job)| may_have_ended || job.result.is_none());
        jobs.max_by_key(|(_, job)| (job.state.is_some() && !job.has_round, rng.random::<u8>()))
    }

    /// The call with these `params` has become a job.
    pub(super) fn on_detached(&mut self, id: &str, params: &Value, referee: &mut Referee<'_>) {
        referee.check(!self.0.contains_key(id), "two calls became one job");
        referee.count(Seen::Job);
        let (tool, arguments) =
            (params["name"].as_str().unwrap().into(), params["arguments"].clone());
        let serial = params["serial"].as_u64().unwrap();
        let job = Job {
            serial,
            tool,
            arguments,
            state: None,
            has_round: false,
            was_asked_for: false,
            result: None,
        };
        self.0.insert(id.into(), job);
        if self.0.len() > REMEMBERED {
            let oldest = self.0.values().map(|job| job.serial).min();
            self.0.retain(|_, job| Some(job.serial) != oldest);
        }
    }

    /// The call with these `params` was refused as a repeat of a job.
    pub(super) fn on_repeat(&self, id: &str, params: &Value, referee: &mut Referee<'_>) {
        let is_same = |job: &Job| job.arguments == params["arguments"] && job.result.is_none();
        referee.check(self.0.get(id).is_none_or(is_same), "a new call was taken for a repeat");
        referee.count(Seen::Repeat);
    }

    /// The call with these `params` has got a result of the app's.
    pub(super) fn on_run(&self, params: &Value, referee: &mut Referee<'_>) {
        let serial = params["serial"].as_u64().unwrap();
        let is_repeated = |job: &Job| {
            job.arguments == params["arguments"]
                && !job.was_asked_for
                && referee.ran_together(job.serial, serial)
        };
        referee.check(
            !self.0.values().any(is_repeated),
            "a repeat ran before the job's outcome was given",
        );
    }

    /// A wait for a job has got this result.
    pub(super) fn on_wait(&mut self, id: &str, result: &Value, referee: &mut Referee<'_>) {
        let Some(job) = self.0.get_mut(id) else { return };
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        let is_ours = result.get("serial").is_none_or(|serial| *serial == job.serial);
        referee.check(is_ours, "another job's result");
        referee.check(!text.contains("no job"), "a job was forgotten");
        referee.check(job.result.as_ref().is_none_or(|it| it == result), "a job's result changed");
        if result["resultType"] == "input_required" {
            job.state = Some(result["requestState"].clone());
        } else if job.has_round && result["_meta"][DELIVERY] == "not_sent" {
            // The client will give its input again. So if this `not_sent` is false, the round runs
            // twice, and the referee notices that.
            referee.count(Seen::NotSent);
        } else if !text.contains("still running") {
            referee.on_job_end(job.serial, result, text.contains("was in flight"));
            job.result = Some(result.clone());
        }
    }
}
