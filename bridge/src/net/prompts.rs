//! Runs the app's approver, in one task for each call that waits for it.

use std::collections::HashMap;
use std::task::{Context, Poll};

use gangway_protocol::wire::Id;
use tokio::task::{self, AbortHandle, JoinSet};

use crate::gate::action::Answer;
use crate::model::approval::{
    Approval, ApprovalRequest, Approver, ApproverError, Denial, Withdrawal, WithdrawalSignal,
};

type Outcome = Result<Approval, ApproverError>;

/// One connection's prompts. The gate bounds their number.
pub(super) struct Prompts {
    approver: Option<Approver>,
    open: HashMap<task::Id, Prompt>,
    tasks: JoinSet<Outcome>,
    /// An answer that has come, and that the relay has not taken yet. Its prompt can still be
    /// withdrawn.
    ready: Option<(task::Id, Outcome)>,
}

struct Prompt {
    call: Id,
    task: AbortHandle,
    withdrawal: WithdrawalSignal,
}

impl Prompts {
    pub(super) fn new(approver: Option<Approver>) -> Self {
        Self { approver, open: HashMap::new(), tasks: JoinSet::new(), ready: None }
    }

    pub(super) fn ask(&mut self, call: Id, request: ApprovalRequest) {
        let (approver, withdrawal) = (self.approver.clone(), request.withdrawal.clone());
        let task = self.tasks.spawn(async move { approver.ok_or("there is none")?(request).await });
        self.open.insert(task.id(), Prompt { call, task, withdrawal });
    }

    pub(super) fn withdraw(&mut self, call: &Id, why: Withdrawal) {
        for (_, prompt) in self.open.extract_if(|_, prompt| prompt.call == *call) {
            prompt.withdrawal.raise(why);
            prompt.task.abort();
        }
    }

    /// Whether an open prompt has an answer to take.
    pub(super) fn poll_answered(&mut self, cx: &mut Context<'_>) -> bool {
        while !self.ready.as_ref().is_some_and(|(task, _)| self.open.contains_key(task)) {
            self.ready = None;
            if self.tasks.is_empty() {
                return false;
            }
            let Poll::Ready(Some(joined)) = self.tasks.poll_join_next_with_id(cx) else {
                return false;
            };
            self.ready = Some(joined.unwrap_or_else(|panic| (panic.id(), Err(panic.into()))));
        }
        true
    }

    /// Closes the answered prompt, and returns the id of its call with the answer.
    pub(super) fn take_answer(&mut self) -> Option<(Id, Answer)> {
        let (task, outcome) = self.ready.take()?;
        let prompt = self.open.remove(&task)?;
        let answer = match outcome.map_err(|error| error.downcast::<Denial>()) {
            Ok(approval) => Answer::Given(approval),
            Err(Ok(denial)) => Answer::Denied(*denial),
            Err(Err(error)) => {
                tracing::warn!("the approver failed: {error}");
                prompt.withdrawal.raise(Withdrawal::Failed);
                Answer::Failed
            }
        };
        Some((prompt.call, answer))
    }
}
