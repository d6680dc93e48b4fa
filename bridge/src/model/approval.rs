//! What the app's approver is asked, and what it answers.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::status::{ClientInfo, GrantInfo, epoch_milliseconds};

/// An approver's answer: run this call, always let this client run this tool, or refuse this call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approval {
    /// Run this call. If the tool asks the client for input, the approval also covers the requests
    /// that carry the client's answers.
    Once,
    /// Run this call, and every later call of this tool by this client under this grant, for as
    /// long as the tool's annotations stay the same.
    Always,
    /// Refuse this call.
    Deny,
}

/// The error that an approver may return. Any error denies the call. A [`Denial`] counts as a
/// deliberate answer, and any other error as a failure of the approver.
pub type ApproverError = Box<dyn std::error::Error + Send + Sync>;

/// A denial with a reason for the model to read. The approver returns it as its error:
/// `Err(Denial::new("use the staging database").into())`.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Denial(String);

impl Denial {
    /// How many characters of a reason are kept.
    const MAX_REASON: usize = 16 * 1024;

    /// Makes a denial with this reason. Only the first 16,384 characters of the reason are kept.
    pub fn new(reason: impl AsRef<str>) -> Self {
        Self(reason.as_ref().chars().take(Self::MAX_REASON).collect())
    }
}

/// Why a request for approval was withdrawn before the approver answered.
///
/// `Display` gives a clause for a longer sentence, such as "the approval timed out".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "embed", schemars(inline))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Withdrawal {
    /// No answer came in time.
    #[error("the approval timed out")]
    TimedOut,
    /// The client cancelled the call.
    #[error("the client cancelled the call")]
    Cancelled,
    /// The app cancelled the grant's calls.
    #[error("the call was stopped in the app")]
    Stopped,
    /// The client or the app's server has left.
    #[error("the connection ended")]
    Disconnected,
    /// The grant has ended, or external access went off.
    #[error("the client's access was revoked")]
    Revoked,
    /// The bridge has closed.
    #[error("the bridge closed")]
    Closed,
    /// The approver itself failed.
    #[error("the approver failed")]
    Failed,
    /// The folder that the client works in was closed.
    #[error("the client's folder was closed")]
    WorkspaceClosed,
}

/// Tells the holders of a request that its prompt is withdrawn, and why.
#[derive(Clone, Debug, Default)]
pub(crate) struct WithdrawalSignal(CancellationToken, Arc<OnceLock<Withdrawal>>);

impl WithdrawalSignal {
    pub(crate) fn raise(&self, why: Withdrawal) {
        self.1.get_or_init(|| why);
        self.0.cancel();
    }
}

type Answer = Pin<Box<dyn Future<Output = Result<Approval, ApproverError>> + Send>>;
pub(crate) type Approver = Arc<dyn Fn(ApprovalRequest) -> Answer + Send + Sync>;

/// A call that waits for the app's approval.
///
/// The request is withdrawn when its answer no longer matters, as after a time-out, a cancellation,
/// a disconnect or a revocation. The approver's future is then dropped, and [`Self::withdrawn`]
/// resolves. The app should close its prompt at that moment.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The call's id, as in its events.
    pub call: u64,
    /// When the call arrived.
    #[serde(serialize_with = "epoch_milliseconds")]
    #[cfg_attr(feature = "embed", schemars(with = "u64"))]
    pub since: SystemTime,
    /// The id of the connection that the call came on.
    pub connection: u64,
    /// The name and version that the client gives for itself. Nothing verifies them.
    pub client: Option<ClientInfo>,
    /// The grant that the client holds.
    pub grant: GrantInfo,
    /// The tool's name.
    pub tool: String,
    /// The tool's title for people, if the app has given it one.
    pub title: Option<String>,
    /// The tool's annotations as the app lists them, such as `destructiveHint`.
    pub annotations: Map<String, Value>,
    /// The call's arguments, or an empty object if it has none. They have not been checked against
    /// the tool's schema yet. A call whose arguments have more than 100,000 JSON values is refused
    /// without a prompt.
    pub arguments: Value,
    #[serde(skip)]
    pub(crate) withdrawal: WithdrawalSignal,
}

impl ApprovalRequest {
    /// Resolves when the request is withdrawn, which is the moment to close the prompt. Once the
    /// approver has answered, this never resolves.
    pub fn withdrawn(&self) -> impl Future<Output = ()> + Send + use<> {
        self.withdrawal.0.clone().cancelled_owned()
    }

    /// Whether the request has been withdrawn.
    pub fn is_withdrawn(&self) -> bool {
        self.withdrawal.0.is_cancelled()
    }

    /// Why the request was withdrawn, or `None` if it has not been.
    pub fn withdrawal(&self) -> Option<Withdrawal> {
        self.withdrawal.1.get().copied()
    }
}
