//! The facts of MCP that both ends rely on.

#[doc(hidden)]
pub mod method;

mod extension;
mod fingerprint;
pub(crate) mod list;
pub(crate) mod meta;
pub(crate) mod pager;
pub(crate) mod revision;
mod tool_patterns;

#[doc(hidden)]
pub use extension::{TASKS_EXTENSION, app_capabilities, has_apps, is_app_only};
#[doc(hidden)]
pub use fingerprint::{Fingerprint, is_further_round};
#[doc(hidden)]
pub use list::List;
pub use meta::{
    CLIENT_CAPABILITIES, CLIENT_INFO, PROTOCOL_VERSION, SERVER_INFO, SUBSCRIPTION_ID, protocol_meta,
};
pub use method::is_reserved;
#[doc(hidden)]
pub use pager::{Page, PageError, Pager, list_params};
pub use revision::{FIRST_MODERN, LATEST_LEGACY, LEGACY_REVISIONS, is_modern};
pub use tool_patterns::ToolPatterns;
