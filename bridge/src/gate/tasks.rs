//! Calls that the app has answered with an MCP task. Such a call ends when its task does. The gate
//! learns of that only from the messages that pass through it.

use std::collections::VecDeque;

use gangway_protocol::failure::Form;
use gangway_protocol::mcp::method;
use gangway_protocol::wire::envelope::{self, Envelope};

use super::reply;
use super::running::Running;
use crate::model::event::Outcome;

/// How many tasks are followed. A client need not follow a task to its end, so beyond this number
/// the oldest is given up.
const MAX_TASKS: usize = 4096;
const MAX_TASK_ID: usize = 1024;

/// The id of each open task with its call, oldest first.
#[derive(Default)]
pub(super) struct Tasks(VecDeque<(String, Running)>);

/// A request of the client about a task.
pub(super) struct TaskRequest {
    task: String,
    method: &'static str,
}

impl TaskRequest {
    pub(super) fn read(name: &str, request: &Envelope<'_>) -> Option<Self> {
        let methods = [method::GET_TASK, method::GET_TASK_RESULT, method::CANCEL_TASK];
        let method = methods.into_iter().find(|method| *method == name)?;
        Some(Self { task: id_in(request.fields.params?)?, method })
    }
}

impl Tasks {
    /// Takes the reply to a call that expects a failure in `form`. Returns the call with its
    /// outcome, unless it goes on as a task. If it does and there are too many tasks, this returns
    /// the call of the oldest task as interrupted.
    pub(super) fn on_call_reply(
        &mut self,
        call: Running,
        form: Form,
        reply: &Envelope<'_>,
    ) -> Option<(Running, Outcome)> {
        let task = match form {
            // Under 2025-11-25 only a call that asks for a task has this form.
            Form::Error => reply.fields.task,
            _ => reply.fields.result.filter(|_| reply.fields.result_type == Some(r#""task""#)),
        };
        let Some((task, id)) = task.and_then(|task| Some((task, id_in(task)?))) else {
            return Some((call, reply::outcome(reply)));
        };
        if let Some(outcome) = ending(task) {
            return Some((call, outcome));
        }
        self.0.push_back((id, call));
        (self.0.len() > MAX_TASKS).then(|| self.interrupt_oldest()).flatten()
    }

    /// Takes the reply to a request about a task. Returns the task's call if the reply shows that
    /// the task has ended.
    pub(super) fn on_task_reply(
        &mut self,
        request: &TaskRequest,
        reply: &Envelope<'_>,
    ) -> Option<(Running, Outcome)> {
        let outcome = match request.method {
            method::GET_TASK_RESULT => reply::outcome(reply),
            method::CANCEL_TASK => ending(reply.fields.result?).unwrap_or(Outcome::Cancelled),
            _ => ending(reply.fields.result?)?,
        };
        Some((self.take(&request.task)?, outcome))
    }

    /// Takes a notification from the app. Returns the call whose end it reports, if any.
    pub(super) fn on_notification(
        &mut self,
        name: &str,
        notification: &Envelope<'_>,
    ) -> Option<(Running, Outcome)> {
        let task = notification.fields.params.filter(|_| method::TASK_STATUS.contains(&name))?;
        let outcome = ending(task)?;
        Some((self.take(&id_in(task)?)?, outcome))
    }

    /// Stops following the oldest task, whose end then stays unknown.
    pub(super) fn interrupt_oldest(&mut self) -> Option<(Running, Outcome)> {
        self.0.pop_front().map(|(_, call)| (call, Outcome::Interrupted))
    }

    fn take(&mut self, id: &str) -> Option<Running> {
        let at = self.0.iter().position(|(known, _)| known == id)?;
        self.0.remove(at).map(|(_, call)| call)
    }
}

fn id_in(object: &str) -> Option<String> {
    let id = envelope::member(object, "taskId").and_then(envelope::string)?;
    (id.len() <= MAX_TASK_ID).then(|| id.into_owned())
}

/// How a task has ended, if it has.
fn ending(task: &str) -> Option<Outcome> {
    let is_error = || ["result", "isError"].into_iter().try_fold(task, envelope::member);
    match &*envelope::member(task, "status").and_then(envelope::string)? {
        "completed" if is_error() != Some("true") => Some(Outcome::Ok),
        "completed" | "failed" => Some(Outcome::Error),
        "cancelled" => Some(Outcome::Cancelled),
        _ => None,
    }
}
