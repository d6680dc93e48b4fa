//! Puts the gate's questions to the app's approver.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::notice::NoticeKind;
use crate::questions::{Outcome, Questions};
use crate::queue::NoticeSender;
use crate::reading::{Spelling, parse};
use crate::to_json;
use gangway_bridge::{self as bridge, Approval, ApprovalRequest, ApproverError};

/// An approver's answer that refuses the call, with a reason for the model to read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Denial {
    deny: String,
}

/// Why an approval prompt no longer needs an answer. `why` is a word for programs, and `message` is
/// a clause for people.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Withdrawal {
    why: bridge::Withdrawal,
    message: String,
}

pub(crate) struct Approvals {
    /// The prompts that have no answer yet. The gate bounds their number for each connection.
    pub(crate) open: Questions<Result<Approval, bridge::Denial>>,
    notices: Arc<NoticeSender>,
}

impl Approvals {
    pub(crate) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Questions::default(), notices }
    }

    /// Puts one call to the app's approver, and waits for the answer. The bridge drops this future
    /// when the answer no longer matters.
    pub(crate) async fn ask(
        self: Arc<Self>,
        request: ApprovalRequest,
    ) -> Result<Approval, ApproverError> {
        loop {
            let (id, outcome) = self.open.add();
            let mut prompt = Prompt { approvals: &self, id, request: &request, shown: false };
            self.notices.send_paced(NoticeKind::Ask, id, to_json(&request)).await;
            prompt.shown = true;
            if let Outcome::Answered(answer) =
                outcome.await.map_err(|_| "it threw, or gave no valid answer")?
            {
                return Ok(answer?);
            }
        }
    }

    /// Closes a prompt. An answer that is not valid counts as a failure of the approver.
    pub(crate) fn answer(&self, id: u64, answer: &str) -> Result<(), Error> {
        let prompt = self.open.remove(id);
        let (answer, spelling, name) = (parse(answer)?, Spelling::default(), "its answer");
        let answer = match answer.is_object() {
            true => Err(bridge::Denial::new(spelling.convert::<Denial>(answer, name)?.deny)),
            false => Ok(spelling.convert(answer, name)?),
        };
        if let Some(prompt) = prompt {
            let _ = prompt.send(Outcome::Answered(answer));
        }
        Ok(())
    }

    pub(crate) fn fail(&self, id: u64) {
        self.open.remove(id);
    }
}

/// A guard that withdraws its prompt when it is dropped, if the prompt is still open.
struct Prompt<'a> {
    approvals: &'a Approvals,
    id: u64,
    request: &'a ApprovalRequest,
    shown: bool,
}

impl Drop for Prompt<'_> {
    fn drop(&mut self) {
        let was_open = self.approvals.open.remove(self.id).is_some();
        if was_open && self.shown {
            let why = self.request.withdrawal().unwrap_or(bridge::Withdrawal::Closed);
            let text = to_json(&Withdrawal { why, message: why.to_string() });
            self.approvals.notices.send(NoticeKind::Withdraw, self.id, text);
        }
    }
}
