//! The native addon of the npm package `mcp-gangway`. `src/native.ts` is its only caller.
//!
//! It only converts between JavaScript and [`gangway_bridge::embed`], which documents each method.

mod error;
mod grant;
mod host;
mod options;

pub use grant::Grant;
pub use host::Host;
pub use options::{check_options, options_rule};
