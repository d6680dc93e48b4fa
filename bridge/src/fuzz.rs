//! What the fuzzer calls.

use crate::{history, pipeline, registry};

/// Gives the input to the gate, the history and the rights file. Panics if it breaks a rule.
pub fn all(input: &[u8]) {
    pipeline::oracle::fuzz(input);
    history::fuzz::run(input);
    registry::fuzz::run(input);
}
