//! The `gangway` command, an MCP server on stdio that relays to an app's bridge, and the stdout
//! [`guard`] that it uses.
//!
//! The default feature `cli` builds the command. Without it the crate holds only the guard.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(all(feature = "cli", any(test, fuzzing)))]
#[doc(hidden)]
pub mod fuzz;
pub mod guard;

#[cfg(feature = "cli")]
mod catalog;
#[cfg(feature = "cli")]
mod connect_args;
#[cfg(feature = "cli")]
mod doctor;
#[cfg(feature = "cli")]
mod driver;
#[cfg(feature = "cli")]
mod fit_args;
#[cfg(feature = "cli")]
mod logs;
#[cfg(feature = "cli")]
mod machine;
#[cfg(feature = "cli")]
mod nearest;
#[cfg(feature = "cli")]
mod owner;
#[cfg(feature = "cli")]
mod probe;
#[cfg(feature = "cli")]
mod reach;
#[cfg(feature = "cli")]
mod search;
#[cfg(feature = "cli")]
mod setup;
#[cfg(feature = "cli")]
mod url_args;
#[cfg(feature = "cli")]
mod url_secrets;
