//! Gives each input to the editors of configs and to the catalog.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gangway_child::fuzz::config(input));
