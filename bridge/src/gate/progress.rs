//! Progress notifications for calls that wait for approval.
//!
//! MCP demands that each progress value is above the last, and the tool's own values are still to
//! come. So the gate counts in millionths. If a value of the tool's is not above the gate's last,
//! as with a first value of 0, the gate raises it just enough.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use gangway_protocol::mcp::method::PROGRESS;
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{Id, message, text};
use serde_json::Value;

const STEP: f64 = 1e-6;
const INTERVAL: Duration = Duration::from_secs(5);

/// The progress reported so far, by the id of its call. An entry lasts from the prompt to the
/// call's end.
#[derive(Default)]
pub(super) struct ApprovalProgress(HashMap<Id, Reported>);

struct Reported {
    token: Id,
    steps: u32,
    /// When the next notification is due, while the prompt is open.
    next_at: Option<Instant>,
}

impl ApprovalProgress {
    pub(super) fn on_prompt(&mut self, call: &Id, token: Id, now: Instant) {
        // Keep an entry that exists. A call gets a second prompt if its tool changes, and its
        // progress values must still rise.
        let reported = Reported { token, steps: 0, next_at: None };
        self.0.entry(call.clone()).or_insert(reported).next_at = Some(now);
    }

    pub(super) fn on_approved(&mut self, call: &Id) {
        if let Some(reported) = self.0.get_mut(call) {
            reported.next_at = None;
        }
    }

    pub(super) fn on_end(&mut self, call: &Id) {
        if !self.0.is_empty() {
            self.0.remove(call);
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.0.values().filter_map(|reported| reported.next_at).min()
    }

    /// The notifications that are due.
    pub(super) fn take_due(&mut self, title: &str, now: Instant) -> Vec<Bytes> {
        let due = self.0.values_mut().filter(|it| it.next_at.is_some_and(|at| now >= at));
        let report = |reported: &mut Reported| {
            reported.next_at = Some(now + INTERVAL);
            let text = Value::from(format!("Waiting for the user's approval in {title}"));
            let (progress, token) = (reported.step(), &reported.token);
            let params = format_args!(
                r#"{{"progressToken":{token},"progress":{progress},"message":{text}}}"#
            );
            message::notification(PROGRESS, params)
        };
        due.map(report).collect()
    }

    /// The app's progress notification with its value raised, if that is needed.
    pub(super) fn raised(&mut self, progress: &Envelope<'_>) -> Option<Bytes> {
        let token = progress.fields.progress_of.filter(|_| !self.0.is_empty())?;
        let token = Id::from_json(token)?;
        let (call, reported) = self.0.iter_mut().find(|(_, it)| it.token == token)?;
        let field = envelope::member(progress.fields.params?, "progress")?;
        if field.parse::<f64>().ok()? <= f64::from(reported.steps) * STEP {
            return Some(text::replace(progress.text, field, &reported.step()).into());
        }
        let call = call.clone();
        self.0.remove(&call);
        None
    }
}

impl Reported {
    /// The next value, as JSON text.
    fn step(&mut self) -> String {
        self.steps += 1;
        format!("{:.6}", f64::from(self.steps) * STEP)
    }
}
