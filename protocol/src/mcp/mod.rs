//! The facts of MCP that both ends rely on.

pub mod method;

mod extension;
mod fingerprint;
pub(crate) mod list;
pub(crate) mod meta;
pub(crate) mod pager;
pub(crate) mod revision;
mod tool_patterns;
mod wrappers;

pub use extension::{TASKS_EXTENSION, app_capabilities, has_apps, has_page, is_app_only};
pub use fingerprint::{Fingerprint, is_further_round};
pub use list::List;
pub use meta::{
    BUSY, CAUSE, CLIENT_CAPABILITIES, CLIENT_INFO, CONNECTED, HABITS, JOB, PINNED,
    PROTOCOL_VERSION, SERVER_INFO, SUBSCRIPTION_ID, protocol_meta,
};
pub use method::is_reserved;
pub use pager::{Page, PageError, Pager, list_params};
pub use revision::{FIRST_MODERN, LATEST_LEGACY, LEGACY_REVISIONS, is_modern};
pub use tool_patterns::ToolPatterns;
pub use wrappers::{CALL_ANY_TOOL, HOSTED, LOOK_TOOL, is_wrapper};
