//! The settings of one gate.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use crate::registry::client_workspace::ClientWorkspace;

pub(crate) struct Config {
    pub(crate) title: String,
    /// The size limit of a message from the child.
    pub(crate) max_message: usize,
    pub(crate) max_from_app: usize,
    pub(crate) strict_json: bool,
    /// Whether the bridge has a history, which needs each call's arguments.
    pub(crate) keeps_arguments: bool,
    pub(crate) approval_timeout: ApprovalTimeout,
    /// The secret from which the ids of the gate's own requests are made.
    pub(crate) id_prefix: String,
    /// The id of the next call on any link of the bridge.
    pub(crate) next_call: Arc<AtomicU64>,
    pub(crate) workspace: Arc<ClientWorkspace>,
}

/// How long a prompt stays open.
#[derive(Clone, Copy)]
pub(crate) struct ApprovalTimeout {
    /// The timeout while a client waits for the call's answer.
    pub(crate) call: Duration,
    /// The timeout once the call has become a job.
    pub(crate) job: Duration,
}

impl ApprovalTimeout {
    /// The default timeouts. Common clients give up on a call after 60 s, and the refusal should
    /// reach them first. A job has no such limit, so its user gets time to come back to the app.
    pub(crate) const DEFAULT: Self =
        Self { call: Duration::from_secs(55), job: Duration::from_secs(600) };

    /// A time that the app has set, which holds for jobs too.
    pub(crate) fn fixed(time: Duration) -> Self {
        Self { call: time, job: time }
    }
}

#[cfg(any(test, fuzzing, feature = "harness"))]
impl Config {
    /// The settings for a gate that has no bridge around it.
    pub(crate) fn alone(max_message: usize, approval_timeout: Duration) -> Self {
        let role = gangway_protocol::link::handshake::Role::Managed;
        Self {
            title: "App".into(),
            max_message,
            max_from_app: max_message,
            strict_json: false,
            keeps_arguments: false,
            approval_timeout: ApprovalTimeout::fixed(approval_timeout),
            id_prefix: "gate:".into(),
            next_call: Arc::default(),
            workspace: Arc::new(ClientWorkspace::new(Arc::default(), role)),
        }
    }
}
