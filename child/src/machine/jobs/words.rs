//! What the child says of jobs. The reader is a model that has seen no docs, so each text says
//! whether the work goes on, and what to call next.

use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::failure::{self, DELIVERY, Delivery, Form};
use gangway_protocol::mcp::JOB;
use gangway_protocol::wire::{Id, code, message};
use serde_json::{Value, json};

use super::job::{Job, Stage};
use super::table::{HARD_MAX_BYTES, KEEP_TIME, Table};
use crate::machine::activity::{Activity, Progress};
use crate::machine::own_tools::job::{BadArguments, NAME};
use crate::machine::requests::MAX_CALL_BYTES;

/// How many jobs a list shows.
const MAX_LISTED: usize = 1024;

/// An answer about jobs that the child writes itself. Each `&str` field is a job's id.
pub(super) enum Answer<'a> {
    StillRunning(Next<'a>, &'a Job, Waits<'a>, Asker),
    /// The client's call repeats this job's call, and was not sent.
    Repeat(Next<'a>, &'a Job),
    /// The answer to the call of `gangway_job` that has cancelled the job.
    Cancelled(&'a str, &'a Job),
    /// The result of a job that was cancelled.
    WasCancelled(&'a str, &'a Job),
    HasEnded(Next<'a>),
    /// The answer for a job that has ended, if there was no room to keep its result.
    NotKept(&'a str, &'a Job),
    /// The result of a job that cannot take the input that the app asks for.
    Stuck(&'a str, &'a Job),
    Unknown(&'a str),
    BadArguments(BadArguments),
    List(&'a Table),
    TooManyWaits,
}

/// The arguments of the `gangway_job` call that the model is told to make next. No two suggestions
/// for a job have the same `wait`.
#[derive(Clone, Copy)]
pub(super) struct Next<'a> {
    pub(super) id: &'a str,
    pub(super) wait: u64,
}

/// Which request is told that a job is still running.
#[derive(Clone, Copy)]
pub(super) enum Asker {
    /// The call that has become the job. Its answer has `isError`, since an SDK would otherwise
    /// check the answer against the tool's `outputSchema`.
    Call,
    /// A call of `gangway_job`. Its answer has no `isError`, since that call has not failed.
    Wait,
}

/// What is known of why a job has not ended.
#[derive(Default)]
pub(super) struct Waits<'a> {
    pub(super) activity: Option<&'a Activity>,
    pub(super) busy: Option<&'a str>,
    pub(super) has_question: bool,
}

/// What the texts need besides the answer itself.
pub(super) struct Setting<'a> {
    pub(super) title: &'a str,
    pub(super) detach_after: Duration,
    pub(super) now: Instant,
}

impl Answer<'_> {
    pub(super) fn to_line(&self, id: &Id, form: Form, setting: &Setting<'_>) -> Bytes {
        let (text, marks) = (self.text(setting), self.marks());
        if form == Form::Error {
            return message::error_with(id, code::REFUSED, &text, marks);
        }
        let mut result = failure::tool_result(form, &text);
        result["_meta"] = marks;
        match self {
            Self::List(table) => {
                result["structuredContent"] = json!({"jobs": rows(table, setting)})
            }
            Self::StillRunning(.., Asker::Wait) | Self::Cancelled(..) | Self::HasEnded(_) => {}
            _ => result["isError"] = true.into(),
        }
        message::result(id, result)
    }

    fn marks(&self) -> Value {
        let (not_sent, unknown) = (Delivery::NotSent.as_str(), Delivery::Unknown.as_str());
        match self {
            Self::StillRunning(Next { id, .. }, ..)
            | Self::Stuck(id, _)
            | Self::Cancelled(id, _)
            | Self::WasCancelled(id, _)
            | Self::NotKept(id, _) => json!({JOB: id, DELIVERY: unknown}),
            Self::Repeat(Next { id, .. }, _) => json!({JOB: id, DELIVERY: not_sent}),
            Self::HasEnded(Next { id, .. }) => json!({JOB: id}),
            Self::TooManyWaits => json!({DELIVERY: not_sent}),
            // These get no delivery, since `not_sent` would suggest that the job's own call is safe
            // to repeat.
            Self::Unknown(_) | Self::BadArguments(_) | Self::List(_) => json!({}),
        }
    }

    fn text(&self, setting: &Setting<'_>) -> String {
        const MAY_HAVE_RUN: &str =
            "It may have run, in whole or in part; check its effect before you repeat it.";
        let title = setting.title;
        let fetch = |Next { id, wait }: &Next<'_>| {
            format!(r#"call the tool {NAME} with {{"job": "{id}", "wait": {wait}}}"#)
        };
        match self {
            Self::StillRunning(next @ Next { id, .. }, job, waits, _) => format!(
                "{title} is still running \"{tool}\" as job {id}. It has not failed: the work goes \
                 on. Do not call \"{tool}\" again for this. To get its result, {}; that waits up \
                 to {} s. The job began {} s ago.{}",
                fetch(next),
                setting.detach_after.as_secs_f64(),
                age(job, setting),
                waits.text(title),
                tool = job.tool(),
            ),
            Self::Repeat(next @ Next { id, .. }, job) if job.stage() == Stage::Ended => format!(
                "The same call of \"{}\" was made {} s ago and became job {id}. That job has ended \
                 and you have not seen its outcome, so this call was not sent. To get the outcome, \
                 {}. After that, the same call runs anew.",
                job.tool(),
                age(job, setting),
                fetch(next),
            ),
            Self::Repeat(next @ Next { id, .. }, job) => format!(
                "{title} is already running \"{}\" with these arguments as job {id}, so this call \
                 was not sent. Do not repeat it. To get the result, {}.",
                job.tool(),
                fetch(next),
            ),
            Self::Cancelled(id, job) | Self::WasCancelled(id, job) => {
                format!("Job {id}, the call of \"{}\", was cancelled. {MAY_HAVE_RUN}", job.tool())
            }
            Self::HasEnded(next @ Next { id, .. }) => format!(
                "Job {id} had already ended, so nothing was cancelled. To get its result, {}.",
                fetch(next)
            ),
            Self::NotKept(id, job) => format!(
                "Job {id}, the call of \"{}\", has ended, but its result was not kept: over {} MiB \
                 of results were waiting to be fetched. {MAY_HAVE_RUN}",
                job.tool(),
                HARD_MAX_BYTES >> 20,
            ),
            Self::Stuck(id, job) => format!(
                "Job {id}, the call of \"{}\", asked for input and cannot go on: its arguments were \
                 not kept, since over {} MiB of calls were running at once. {MAY_HAVE_RUN}",
                job.tool(),
                MAX_CALL_BYTES >> 20,
            ),
            Self::Unknown(id) => format!(
                "There is no job \"{id:.40}\". A job is kept for up to {} minutes after its result \
                 was fetched, and not past a restart of this MCP server. If there was one, its call \
                 may have run; check its effect before you repeat it. Call {NAME} with no arguments \
                 to list the jobs.",
                KEEP_TIME.as_secs() / 60,
            ),
            Self::BadArguments(error) => error.to_string(),
            Self::List(table) => list(table, setting),
            Self::TooManyWaits => {
                format!("Too many calls of {NAME} are waiting; try again when one has its answer.")
            }
        }
    }
}

impl Waits<'_> {
    /// Says what the job is waiting for, and its last progress. Each sentence has a space before
    /// it.
    fn text(&self, title: &str) -> String {
        let mut text = String::new();
        if self.activity.is_some_and(Activity::awaits_approval) {
            text += &format!(
                " It waits for the user's approval in {title}, and runs once it has that. Tell \
                 the user so."
            );
        }
        if let Some(reason) = self.busy {
            text += &format!(" {title} is busy: {reason}.");
        }
        if self.has_question {
            text +=
                &format!(" {title} waits for the answer to a question that it asked this client.");
        }
        if let Some(Progress { done, total, message }) = self.activity.and_then(Activity::progress)
        {
            // Progress has to rise, so the bridge may raise a tool's first 0 by some millionths.
            // Rounding hides that.
            let done = (done * 1000.0).round() / 1000.0;
            let total = total.map(|total| format!(" of {total}")).unwrap_or_default();
            let message = message.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
            text += &format!(" Last progress: {done}{total}{message}.");
        }
        text
    }
}

fn age(job: &Job, setting: &Setting<'_>) -> u64 {
    (setting.now - job.since()).as_secs()
}

/// The newest `MAX_LISTED` jobs, in the order in which they began.
fn listed(table: &Table) -> Vec<(&String, &Job)> {
    let mut jobs: Vec<_> = table.iter().collect();
    jobs.sort_by_key(|(_, job)| job.since());
    jobs.split_off(jobs.len().saturating_sub(MAX_LISTED))
}

fn rows(table: &Table, setting: &Setting<'_>) -> Vec<Value> {
    let row = |(id, job): (&String, &Job)| json!({"job": id, "tool": job.tool(), "state": job.stage(), "ageSeconds": age(job, setting)});
    listed(table).into_iter().map(row).collect()
}

fn list(table: &Table, setting: &Setting<'_>) -> String {
    let line = |(id, job): (&String, &Job)| {
        let state = match job.stage() {
            Stage::Running => "is running",
            Stage::NeedsInput => "needs input",
            Stage::Ended if table.was_fetched(id) => "has ended",
            Stage::Ended => "has ended; its result has not been fetched",
        };
        format!("Job {id}: \"{}\" began {} s ago and {state}.\n", job.tool(), age(job, setting))
    };
    match listed(table).into_iter().map(line).collect::<String>() {
        lines if lines.is_empty() => "There are no jobs.".into(),
        lines => format!(r#"{lines}To get a result, call {NAME} with {{"job": "<id>"}}."#),
    }
}
