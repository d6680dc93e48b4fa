//! What a grant lets its holder do.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a grant lets its holder do with tools. A tool counts as read-only if the app's own list
/// gives it `readOnlyHint: true`; any other tool, known or not, counts as a write.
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

/// The rights and context of a grant to be made.
#[derive(Clone, Debug, Default)]
pub struct GrantOptions {
    pub(crate) permission: Option<Permission>,
    pub(crate) allow_tools: Option<Vec<String>>,
    pub(crate) context: Value,
    pub(crate) detach_after: Option<Duration>,
}

impl GrantOptions {
    /// Every tool, no context, and the default mode: `confirm` if the bridge has an approver,
    /// else `auto`.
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

    /// Attaches any JSON, which the app reads back from each connection. It never leaves the app.
    pub fn context(mut self, context: impl Into<Value>) -> Self {
        self.context = context.into();
        self
    }

    /// Has the managed child answer a call that takes longer than this as "still running", and keep
    /// its result for the tool `gangway_job`. The default is 45 s, and zero turns jobs off. It does
    /// nothing for the external grant, whose children take `--detach-after` from their client's
    /// config.
    pub fn detach_after(mut self, time: Duration) -> Self {
        self.detach_after = Some(time);
        self
    }
}
