//! Gives each input to the protocol's readers and to the bridge's.
#![no_main]

mod checks;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    checks::all(input);
    gangway_bridge::fuzz::all(input);
});
