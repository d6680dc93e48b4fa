//! Gives each input to the fitting of calls and results, to the search and to `gangway call`.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gangway_child::fuzz::fit(input));
