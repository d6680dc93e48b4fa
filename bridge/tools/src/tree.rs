//! Reads a client's JSON into a tree, in one pass and within a bound.
//!
//! `serde_json::from_str::<Value>` cannot be used for this. It has no bound, and a tree can be a
//! hundred times the size of its text. It hides a repeated key. And if an object has one of
//! serde_json's private keys, it parses that member's string as JSON in place of the object, which
//! no other parser does.

use std::fmt;

use gangway_protocol::wire::TreeSize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// How serde_json's private keys begin.
const PRIVATE: &str = "$serde_json::private";

/// JSON as it was read, with what a [`Value`] cannot show of its text.
#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) value: Value,
    /// The first key that an object had twice. The tree holds that key's last value.
    pub(crate) repeated_key: Option<String>,
    /// Whether any key is one of serde_json's. The tree holds it as a plain key, but serde_json
    /// would misread it if the tree were deserialized into another type.
    pub(crate) has_private_key: bool,
    /// The numbers beyond the range of 64-bit integers. The tree holds such an integer rounded.
    pub(crate) huge_numbers: Vec<f64>,
}

/// Why there is no tree.
#[derive(Debug)]
pub(crate) enum Unread {
    TooLarge,
    Invalid(serde_json::Error),
}

impl Tree {
    /// Reads one JSON value, and stops as soon as it has more values or objects than `limit`.
    pub(crate) fn read(text: &str, limit: TreeSize) -> Result<Self, Unread> {
        let mut reader = Reader { room: limit, is_too_large: false, tree: Self::default() };
        let mut parser = serde_json::Deserializer::from_str(text);
        match reader.deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)) {
            Ok(value) => Ok(Self { value, ..reader.tree }),
            Err(_) if reader.is_too_large => Err(Unread::TooLarge),
            Err(error) => Err(Unread::Invalid(error)),
        }
    }
}

/// Whether an integer that does not fit 64 bits can round to this number.
pub(crate) fn is_huge(number: f64) -> bool {
    number >= u64::MAX as f64 || number <= i64::MIN as f64
}

struct Reader {
    /// How much more may be read.
    room: TreeSize,
    is_too_large: bool,
    /// What has been noted so far. Its `value` is filled in at the end.
    tree: Tree,
}

impl Reader {
    fn count<E: de::Error>(&mut self, values: usize, objects: usize) -> Result<(), E> {
        if self.room.values < values || self.room.objects < objects {
            self.is_too_large = true;
            return Err(E::custom("it is too large"));
        }
        self.room.values -= values;
        self.room.objects -= objects;
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.count(1, 0)?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        if is_huge(number) {
            self.tree.huge_numbers.push(number);
        }
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(&mut *self)? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        self.count(0, 1)?;
        let mut object = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            self.tree.has_private_key |= key.starts_with(PRIVATE);
            if self.tree.repeated_key.is_none() && object.contains_key(&key) {
                self.tree.repeated_key = Some(key.clone());
            }
            object.insert(key, members.next_value_seed(&mut *self)?);
        }
        Ok(object.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_counts_values_and_objects_at_all_depths() {
        let text = r#"{"a": [1, -2, 0.5, null, true, {"b": "\u00e9"}], "c": {}}"#;
        let TreeSize { values, objects } = TreeSize::of(text);
        let read = |values, objects| Tree::read(text, TreeSize { values, objects });
        let expected: Value = serde_json::from_str(text).unwrap();
        assert_eq!(read(values, objects).unwrap().value, expected);
        assert!(matches!(read(values - 1, objects), Err(Unread::TooLarge)));
        assert!(matches!(read(values, objects - 1), Err(Unread::TooLarge)));
    }

    #[test]
    fn what_is_not_one_whole_value_is_invalid() {
        let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
        for text in ["", "{} {}", r#""\ud83d""#, "1e999", &deep] {
            let read = Tree::read(text, TreeSize { values: 1000, objects: 1000 });
            assert!(matches!(read, Err(Unread::Invalid(_))), "{text}");
        }
    }
}
