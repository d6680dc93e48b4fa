//! Fits calls, results and tool lists to the client, so that its model gets what the app sent.
//!
//! `profile` says what each known client loses, `settings` joins that with the flags, and `tools`
//! holds the app's definitions. The other files decide, as functions without I/O.
#![allow(dead_code)]

pub(super) mod lists;
pub(crate) mod profile;
mod settings;
mod tools;

pub(crate) use self::settings::{Choice, Fit, Settings};
pub(super) use self::tools::Tools;
