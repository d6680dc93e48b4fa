//! Fits calls, results and tool lists to the client, so that its model gets what the app sent.
//!
//! `profile` says what each known client loses, `settings` joins that with the flags, and `tools`
//! holds the app's definitions. The other files decide, as functions without I/O.

pub(crate) mod arguments;
mod content;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzz;
mod image;
pub(super) mod lists;
pub(super) mod parts;
pub(crate) mod profile;
pub(super) mod result;
pub(crate) mod schema;
mod settings;
mod tools;
mod words;

pub(crate) use self::settings::{Choice, Fit, Settings, TextLimit};
pub(super) use self::tools::Tools;
