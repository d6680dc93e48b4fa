//! What a grant lets its holder do.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The permission mode of a grant, which says what its holder may do with tools. A tool counts as
/// read-only if the app lists it with `readOnlyHint: true`. Any other tool counts as a write, and
/// so does a tool that the app does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "embed", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Permission {
    /// Read-only tools run; the others are refused.
    Observe,
    /// Read-only tools run; the others run once the app approves.
    Confirm,
    /// Every tool runs.
    Auto,
}

/// The options for a new grant: what its holder may do, and the app's own data about it.
#[derive(Clone, Debug, Default)]
pub struct GrantOptions {
    pub(crate) permission: Option<Permission>,
    pub(crate) allow_tools: Option<Vec<String>>,
    pub(crate) context: Value,
    pub(crate) detach_after: Option<Duration>,
}

impl GrantOptions {
    /// Options that allow every tool and have no context. The mode is `confirm` if the bridge has
    /// an approver, and `auto` otherwise.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the permission mode.
    pub fn permission(mut self, permission: Permission) -> Self {
        self.permission = Some(permission);
        self
    }

    /// Lists and runs only the tools that match one of these patterns, where `*` stands for any
    /// text and `?` for one character. An empty list allows no tool.
    ///
    /// A pattern that starts with `!` excludes the tools that it matches, in upper or lower case,
    /// wherever it stands in the list. A list that has only exclusions allows every other tool.
    pub fn allow_tools(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allow_tools = Some(patterns.into_iter().map(Into::into).collect());
        self
    }

    /// Attaches the app's own JSON value to the grant, such as the id of a document. The app reads
    /// it back with [`Connection::context`](crate::Connection::context). It is never sent to a
    /// client.
    pub fn context(mut self, context: impl Into<Value>) -> Self {
        self.context = context.into();
        self
    }

    /// Sets how long a call may take before it becomes a job. The managed child then tells the
    /// client that the call is still running, and keeps the result for the client to fetch with the
    /// tool `gangway_job`. The default is 45 s, and zero turns jobs off.
    ///
    /// This has no effect on the external grant, since an external child takes `--detach-after`
    /// from its client's config.
    pub fn detach_after(mut self, time: Duration) -> Self {
        self.detach_after = Some(time);
        self
    }
}
