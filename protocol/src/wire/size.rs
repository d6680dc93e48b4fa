//! Tells how large a tree JSON text would make, without making it.
//!
//! A parser takes 32 bytes or more for a value and several hundred for an object, so a tree can be
//! a hundred times the size of its text.

/// The number of values and objects in valid JSON text, at all depths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeSize {
    /// The numbers, strings, booleans, nulls, arrays and objects. Keys do not count.
    pub values: usize,
    /// How many of those are objects.
    pub objects: usize,
}

impl TreeSize {
    /// How much memory serde_json takes for a value, and for the first node of an object's map.
    const VALUE_BYTES: usize = 32;
    pub(super) const OBJECT_BYTES: usize = 608;

    /// Counts valid JSON text.
    pub fn of(text: &str) -> Self {
        let (mut size, mut rest) = (Self { values: 1, objects: 0 }, text.as_bytes());
        // Every value but the outermost is the first in its container, or follows a comma.
        while let [byte, after @ ..] = rest {
            rest = after;
            match byte {
                b'"' => rest = after_string(rest),
                b',' => size.values += 1,
                b'[' | b'{' => {
                    let is_empty = matches!(rest.trim_ascii_start(), [b']' | b'}', ..]);
                    size.values += usize::from(!is_empty);
                    size.objects += usize::from(*byte == b'{');
                }
                _ => {}
            }
        }
        size
    }

    /// About how much memory the tree takes, beside its strings.
    pub(super) fn bytes(self) -> usize {
        self.values * Self::VALUE_BYTES + self.objects * Self::OBJECT_BYTES
    }
}

/// The text after the end of a string. `rest` begins just after the string's opening quote.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_objects_are_counted_at_all_depths_and_not_in_strings() {
        let rows = [
            ("1", 1, 0),
            ("[ ]", 1, 0),
            ("[1, [], {}]", 4, 1),
            (r#"{"a,{":{"b":[null,"\\\",[{"]},"c\\":1}"#, 6, 2),
        ];
        for (text, values, objects) in rows {
            assert_eq!(TreeSize::of(text), TreeSize { values, objects }, "{text}");
        }
    }
}
