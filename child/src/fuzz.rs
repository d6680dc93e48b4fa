//! What the fuzzer calls. Each function panics if an input breaks a rule.

use crate::{machine, reach, setup};

/// Reads the input as a script of a client and an app.
pub fn machine(input: &[u8]) {
    machine::fuzz::run(input);
}

/// Reads the input as a client's config, in each dialect.
pub fn config(input: &[u8]) {
    setup::fuzz::run(input);
}

/// Reads the input as what a user gives for an app on HTTP, and as that app's messages.
pub fn http(input: &[u8]) {
    reach::http::fuzz::run(input);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_fuzzers_seeds_pass_its_checks() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fuzz/seeds");
        let read = |seed: std::io::Result<std::fs::DirEntry>| std::fs::read(seed?.path());
        let inputs: Vec<_> = std::fs::read_dir(folder).unwrap().map(read).collect();
        assert!(!inputs.is_empty());
        for input in inputs.into_iter().map(Result::unwrap) {
            [super::machine, super::config, super::http].iter().for_each(|check| check(&input));
        }
    }
}
