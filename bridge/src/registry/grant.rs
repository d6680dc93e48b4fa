//! One grant: a token, and what its holder may do.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use gangway_protocol::link::Token;
use gangway_protocol::link::goodbye::Goodbye;
use gangway_protocol::link::handshake::Role;
use gangway_protocol::locked;
use gangway_protocol::mcp::ToolPatterns;
use serde_json::Value;
use tokio_util::sync::{CancellationToken, WaitForCancellationFuture};

use super::activity::Activity;
use super::approvals::Approvals;
use crate::model::rights::{GrantOptions, Permission};
use crate::model::status::GrantInfo;

pub(crate) struct GrantState {
    id: u64,
    kind: Role,
    token: Token,
    options: GrantOptions,
    /// The name of the external client, if this is one client's own grant.
    client: Option<String>,
    /// When the grant was last in use. An external client's own grant shares this with the external
    /// grant.
    activity: Arc<Activity>,
    /// The app has stopped each of this grant's calls whose number is lower than this.
    stopped_before: AtomicU64,
    has_stopped_calls: tokio::sync::Notify,
    /// Cancelled when the grant ends, by revocation or with the bridge.
    ended: CancellationToken,
    permission: Mutex<Permission>,
    /// Whether the grant is in `observe` only because the app has restricted its own agent.
    is_narrowed: AtomicBool,
    patterns: Option<ToolPatterns>,
    /// The answers of "always". An external client's own grant shares these with the external
    /// grant.
    approvals: Arc<Approvals>,
    goodbye: Mutex<Option<Goodbye>>,
}

impl GrantState {
    pub(crate) fn new(id: u64, kind: Role, permission: Permission, options: GrantOptions) -> Self {
        Self {
            id,
            kind,
            token: Token::generate(),
            client: None,
            activity: Arc::new(Activity::new()),
            stopped_before: AtomicU64::new(0),
            has_stopped_calls: tokio::sync::Notify::new(),
            ended: CancellationToken::new(),
            permission: Mutex::new(permission),
            patterns: options.allow_tools.as_ref().map(ToolPatterns::new),
            is_narrowed: AtomicBool::new(false),
            approvals: Arc::default(),
            goodbye: Mutex::default(),
            options,
        }
    }

    /// Turns this into the own grant of the client `name`, which has connected under `shared`.
    pub(super) fn for_client(self, name: String, shared: &Self) -> Self {
        let (activity, approvals) = (shared.activity.clone(), shared.approvals.clone());
        Self { client: Some(name), activity, approvals, ..self }
    }

    pub(super) fn with_approvals(self, approvals: Approvals) -> Self {
        Self { approvals: Arc::new(approvals), ..self }
    }

    pub(crate) fn client(&self) -> Option<&str> {
        self.client.as_deref()
    }

    /// Whether this is the external grant, whose token is in the record.
    pub(crate) fn is_shared(&self) -> bool {
        self.kind == Role::External && self.client.is_none()
    }

    pub(crate) fn stop_calls_before(&self, call: u64) {
        self.stopped_before.fetch_max(call, Ordering::SeqCst);
        self.has_stopped_calls.notify_waiters();
    }

    /// Resolves the next time that the app stops this grant's calls.
    #[cfg(feature = "embed")]
    pub(crate) fn next_stop(&self) -> impl Future<Output = ()> {
        self.has_stopped_calls.notified()
    }

    pub(crate) fn stopped_before(&self) -> u64 {
        self.stopped_before.load(Ordering::SeqCst)
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn kind(&self) -> Role {
        self.kind
    }

    pub(crate) fn token(&self) -> &Token {
        &self.token
    }

    pub(crate) fn activity(&self) -> &Activity {
        &self.activity
    }

    pub(crate) fn info(&self) -> GrantInfo {
        GrantInfo {
            id: self.id,
            kind: self.kind,
            permission: self.permission(),
            allow_tools: self.options.allow_tools.clone(),
            context: self.context().clone(),
            client: self.client.clone(),
            approvals: self.approvals.list(self.client()),
        }
    }

    pub(crate) fn context(&self) -> &Value {
        &self.options.context
    }

    pub(crate) fn permission(&self) -> Permission {
        *locked(&self.permission)
    }

    pub(crate) fn set_permission(&self, permission: Permission) {
        *locked(&self.permission) = permission;
        self.is_narrowed.store(false, Ordering::Relaxed);
    }

    pub(super) fn narrow(&self) {
        self.set_permission(Permission::Observe);
        self.is_narrowed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        self.is_narrowed.load(Ordering::Relaxed)
    }

    /// Whether the mode or an allow-list keeps any tool from running freely.
    pub(super) fn is_restricted(&self) -> bool {
        self.permission() != Permission::Auto || self.has_allow_list()
    }

    pub(crate) fn has_allow_list(&self) -> bool {
        self.patterns.is_some()
    }

    pub(crate) fn allows(&self, tool: &str) -> bool {
        !gangway_protocol::mcp::is_wrapper(tool)
            && self.patterns.as_ref().is_none_or(|patterns| patterns.allows(tool))
    }

    pub(crate) fn approvals(&self) -> &Approvals {
        &self.approvals
    }

    pub(crate) fn end(&self, goodbye: Goodbye) {
        locked(&self.goodbye).get_or_insert(goodbye);
        self.ended.cancel();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Resolves when the grant ends.
    pub(crate) fn ended(&self) -> WaitForCancellationFuture<'_> {
        self.ended.cancelled()
    }

    /// Why the grant ended, if it has.
    pub(crate) fn goodbye(&self) -> Option<Goodbye> {
        locked(&self.goodbye).clone()
    }
}
