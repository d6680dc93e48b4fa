//! `gangway_job`, the child's own tool for calls that have outlasted `--detach-after`.

use std::time::Instant;

use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::text;
use serde_json::{Value, json};

use super::{OwnTool, Parts};
use crate::machine::request::Request;

pub(in crate::machine) const NAME: &str = "gangway_job";

/// What a call of the tool asks for.
enum Ask {
    List,
    Wait(String),
    Cancel(String),
}

#[derive(Debug, thiserror::Error)]
pub(in crate::machine) enum BadArguments {
    #[error("\"job\" must be a string: the id from a \"still running\" answer.")]
    Job,
    #[error("\"cancel\" must be true or false, and needs a \"job\".")]
    Cancel,
    #[error("The only arguments of {NAME} are \"job\", \"wait\" and \"cancel\".")]
    Other,
}

impl Ask {
    /// Reads the JSON text of the arguments. Models fill optional ones with null or `""`.
    ///
    /// `wait` is not read. It only makes one wait differ from the last, since some clients end an
    /// agent's run at the fifth identical call.
    fn read(arguments: Option<&str>) -> Result<Self, BadArguments> {
        let member = |key| arguments.and_then(|all| envelope::member(all, key));
        let job = match member("job") {
            None | Some("null" | r#""""#) => None,
            Some(raw) => Some(envelope::string(raw).ok_or(BadArguments::Job)?.trim().to_owned()),
        };
        let members = arguments.and_then(text::members).unwrap_or_default();
        // A misspelt "job" must not pass for a request for the list.
        let is_known = |it: &text::Member<'_>| ["job", "wait", "cancel"].contains(&it.key.as_str());
        if job.is_none() && !members.iter().all(is_known) {
            return Err(BadArguments::Other);
        }
        match (job, member("cancel")) {
            (None, None | Some("null" | "false")) => Ok(Self::List),
            (Some(job), None | Some("null" | "false")) => Ok(Self::Wait(job)),
            (Some(job), Some("true")) => Ok(Self::Cancel(job)),
            _ => Err(BadArguments::Cancel),
        }
    }
}

/// Lists the jobs, waits for one or cancels one. Returns a request for the app, if there is one.
/// That is either a job's next round, or the call itself if the job belongs to the app's own
/// `gangway_job`.
pub(super) fn take_call(
    call: Request,
    envelope: &Envelope<'_>,
    Parts { client, link, waiting, jobs, locator, .. }: Parts<'_>,
    now: Instant,
) -> Option<Request> {
    let Some(jobs) = jobs else { return Some(call) };
    let app_has_jobs = client.own_tools().also_the_apps.contains(&OwnTool::Job);
    match Ask::read(envelope.fields.arguments) {
        // The app's server is itself a child, and may have named this job.
        Ok(Ask::Wait(job) | Ask::Cancel(job)) if app_has_jobs && !jobs.knows(&job) => {
            return jobs.on_call(call, envelope, locator.map(|it| it.chooser()), client, now);
        }
        Ok(Ask::Wait(job)) => return jobs.wait(call, job, client, now),
        Ok(Ask::Cancel(job)) => jobs.cancel(&call, &job, (client, link, waiting), now),
        Ok(Ask::List) => jobs.list(&call, client, now),
        Err(error) => jobs.refuse(&call, error, client, now),
    }
    None
}

pub(super) fn describe(title: &str) -> Value {
    let description = format!(
        "Gets the result of a slow call to {title}. When a tool answers that it is \"still \
         running\" as a job, its work goes on: do not repeat that call, but call this with the \
         arguments that the answer gives, and again for as long as it says \"still running\". \
         With no arguments, this lists the jobs."
    );
    let properties = json!({
        "job": {"type": "string", "description": "The id of the job to wait for."},
        "wait": {"type": "integer", "description": "The number that the last answer gave. It counts the waits, and is not a time."},
        "cancel": {"type": "boolean", "description": "Cancel the job instead of waiting."},
    });
    json!({
        "name": NAME,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
        "annotations": {"destructiveHint": false, "idempotentHint": true, "openWorldHint": false},
    })
}
