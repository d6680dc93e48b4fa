//! What the fuzzer calls. Each function panics if an input breaks a rule.

use crate::catalog::Entry;
use crate::{cli, machine, reach, setup};

/// Reads the input as a script of a client and an app.
pub fn machine(input: &[u8]) {
    machine::fuzz::run(input);
}

/// Reads the input's first line as a schema, and the others as arguments, results and tools.
pub fn fit(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (schema, rest) = input.split_once('\n').unwrap_or((&input, ""));
    let schema = serde_json::from_str(schema).unwrap_or_default();
    machine::fit::fuzz::run(&schema, rest);
    cli::fuzz::run(&schema, rest);
}

/// Reads the input as an image file.
pub fn image(input: &[u8]) {
    machine::fit::fuzz::scale(input);
}

/// Reads the input as a client's config in each dialect, and as a file of the catalog.
pub fn config(input: &[u8]) {
    setup::fuzz::run(input);
    if let Some(entry) = Entry::read(input.into()) {
        let file = serde_json::to_string(&entry).expect("an entry cannot be written");
        assert!(!file.contains(['\n', '\r']), "a list would be served on several lines: {file}");
        assert!(Entry::read(file.clone().into()).is_some_and(|it| it.is_sound()), "{file}");
    }
}

/// Reads the input as what a user gives for an app on HTTP, and as all that comes from it.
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
            for check in [super::machine, super::fit, super::image, super::config, super::http] {
                check(&input);
            }
        }
    }
}
