//! Gives each input to the decoders of images.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gangway_child::fuzz::image(input));
