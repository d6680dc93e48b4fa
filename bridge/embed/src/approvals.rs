//! Puts the gate's questions to the app's approver.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use crate::error::Error;
use crate::notice::NoticeKind;
use crate::queue::NoticeSender;
use crate::reading::{Spelling, parse};
use crate::to_json;
use gangway_bridge::{self as bridge, Approval, ApprovalRequest, ApproverError};
use gangway_protocol::locked;

/// An approver's answer that refuses the call, with a reason for the model to read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Denial {
    deny: String,
}

/// Why the answer to a prompt no longer matters, as a word and in a clause.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Withdrawal {
    why: bridge::Withdrawal,
    message: String,
}

/// All bridges share it, so that a late answer cannot fit a prompt of a bridge that was opened again.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Approvals {
    /// The gate bounds the number of prompts for each connection.
    open: Mutex<HashMap<u64, oneshot::Sender<Result<Approval, bridge::Denial>>>>,
    notices: Arc<NoticeSender>,
}

impl Approvals {
    pub(crate) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Mutex::default(), notices }
    }

    /// The bridge drops this future when the answer no longer matters.
    pub(crate) async fn ask(
        self: Arc<Self>,
        request: ApprovalRequest,
    ) -> Result<Approval, ApproverError> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        locked(&self.open).insert(id, sender);
        let mut prompt = Prompt { approvals: &self, id, request: &request, shown: false };
        self.notices.send_paced(NoticeKind::Ask, id, to_json(&request)).await;
        prompt.shown = true;
        Ok(answer.await.map_err(|_| "it threw, or gave no valid answer")??)
    }

    /// Closes a prompt. An answer that is not valid counts as a failure of the approver.
    pub(crate) fn answer(&self, id: u64, answer: &str) -> Result<(), Error> {
        let prompt = locked(&self.open).remove(&id);
        let (answer, spelling, name) = (parse(answer)?, Spelling::default(), "its answer");
        let answer = match answer.is_object() {
            true => Err(bridge::Denial::new(spelling.convert::<Denial>(answer, name)?.deny)),
            false => Ok(spelling.convert(answer, name)?),
        };
        if let Some(prompt) = prompt {
            let _ = prompt.send(answer);
        }
        Ok(())
    }

    pub(crate) fn fail(&self, id: u64) {
        locked(&self.open).remove(&id);
    }
}

/// Withdraws a prompt that is still open when this is dropped.
struct Prompt<'a> {
    approvals: &'a Approvals,
    id: u64,
    request: &'a ApprovalRequest,
    shown: bool,
}

impl Drop for Prompt<'_> {
    fn drop(&mut self) {
        let was_open = locked(&self.approvals.open).remove(&self.id).is_some();
        if was_open && self.shown {
            let why = self.request.withdrawal().unwrap_or(bridge::Withdrawal::Closed);
            let text = to_json(&Withdrawal { why, message: why.to_string() });
            self.approvals.notices.send(NoticeKind::Withdraw, self.id, text);
        }
    }
}
