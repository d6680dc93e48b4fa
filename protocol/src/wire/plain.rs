//! Finds how far the plain text in a JSON string goes.
//!
//! Most bytes of a large message are in one string, such as an image, so this looks at 16 bytes at
//! a time.

use wide::u8x16;

/// How many bytes come before the first quote, backslash or control character.
pub(super) fn plain_run(bytes: &[u8]) -> usize {
    let (chunks, rest) = bytes.as_chunks();
    for (index, chunk) in chunks.iter().enumerate() {
        let special = special_bytes(*chunk);
        if special != 0 {
            return 16 * index + special.trailing_zeros() as usize;
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | 0..b' ');
    16 * chunks.len() + rest.iter().take_while(is_plain).count()
}

/// A bit for each quote, backslash and control character.
#[inline(always)]
fn special_bytes(chunk: [u8; 16]) -> u32 {
    let bytes = u8x16::from_array(chunk);
    let equal = |byte| bytes.simd_eq(u8x16::splat(byte));
    let controls = bytes.min(u8x16::splat(b' ' - 1)).simd_eq(bytes);
    (equal(b'"') | equal(b'\\') | controls).to_bitmask()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_run_ends_at_the_first_special_byte_in_any_place() {
        // This length has several whole chunks of 16 bytes, and some bytes left over.
        const LENGTH: usize = 211;
        for filler in [b' ', b'#', b']', 0x80, 0xFF] {
            for (at, byte) in (0..LENGTH).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut bytes = [filler; LENGTH];
                bytes[at] = byte;
                let is_special = matches!(byte, b'"' | b'\\' | 0..0x20);
                assert_eq!(plain_run(&bytes), if is_special { at } else { LENGTH }, "{bytes:?}");
            }
        }
    }
}
