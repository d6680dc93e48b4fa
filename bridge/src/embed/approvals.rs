//! Puts the gate's questions to the app's approver.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::oneshot;

use super::error::Error;
use super::json;
use super::notice::NoticeKind;
use super::queue::NoticeSender;
use super::rule::{Field, Rule};
use crate::model::approval::{Approval, ApprovalRequest, ApproverError, Denial, Withdrawal};
use gangway_protocol::locked;

const ANSWERS: [(&str, Approval); 3] =
    [("once", Approval::Once), ("always", Approval::Always), ("deny", Approval::Deny)];

/// All bridges share it, so that a late answer cannot fit a prompt of a bridge that was opened again.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub(super) struct Approvals {
    /// The gate bounds the number of prompts for each connection.
    open: Mutex<HashMap<u64, oneshot::Sender<Result<Approval, Denial>>>>,
    notices: Arc<NoticeSender>,
}

impl Approvals {
    pub(super) fn new(notices: Arc<NoticeSender>) -> Self {
        Self { open: Mutex::default(), notices }
    }

    /// The bridge drops this future when the answer no longer matters.
    pub(super) async fn ask(
        self: Arc<Self>,
        request: ApprovalRequest,
    ) -> Result<Approval, ApproverError> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (sender, answer) = oneshot::channel();
        locked(&self.open).insert(id, sender);
        let mut prompt = Prompt { approvals: &self, id, request: &request, shown: false };
        self.notices.send_paced(NoticeKind::Ask, id, json::write(&request)).await;
        prompt.shown = true;
        Ok(answer.await.map_err(|_| "it threw, or gave no valid answer")??)
    }

    /// Closes a prompt. An answer that is not valid counts as a failure of the approver.
    pub(super) fn answer(&self, id: u64, answer: &str) -> Result<(), Error> {
        let prompt = locked(&self.open).remove(&id);
        let answer = json::read(answer)?;
        let rule = match answer.is_object() {
            true => Rule::Object(vec![Field::required("deny", Rule::Text)]),
            false => Rule::OneOf(ANSWERS.map(|(word, _)| word).into()),
        };
        rule.check(&answer, "its answer")?;
        let approval = ANSWERS.iter().find(|(word, _)| answer == *word).map(|(_, it)| *it);
        let denial = || Denial::new(answer["deny"].as_str().unwrap_or_default());
        if let Some(prompt) = prompt {
            let _ = prompt.send(approval.ok_or_else(denial));
        }
        Ok(())
    }

    pub(super) fn fail(&self, id: u64) {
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
            let why = self.request.withdrawal().unwrap_or(Withdrawal::Closed);
            let text = json!({"why": why, "message": why.to_string()}).to_string();
            self.approvals.notices.send(NoticeKind::Withdraw, self.id, text);
        }
    }
}
