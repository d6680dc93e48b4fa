//! Reads what the app gives, as JSON, into serde types. This is the only check of options.
//!
//! It differs from reading with serde_json in three ways. An error names the option as the app's
//! language spells it. Null is refused as an option's value, since a mistaken `allowTools: null`
//! would allow every tool. And with [`Spelling::SnakeCase`] it takes Python's spelling of each
//! name, where null leaves an option out.

use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use crate::error::Error;

/// How an app's language writes options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Spelling {
    /// As in `approvalTimeoutMs`.
    #[default]
    CamelCase,
    /// As in `approval_timeout`, with times in seconds. Null leaves an option out, as `None` does.
    SnakeCase,
}

impl Spelling {
    /// Parses an object of options, and takes out its member `spelling`.
    pub(crate) fn split_off(options: &str) -> Result<(Self, Value), Error> {
        let mut options = parse(options)?;
        let spelling = options.as_object_mut().and_then(|members| members.remove("spelling"));
        let read = |spelling| Self::CamelCase.convert(spelling, "options.spelling");
        Ok((spelling.map_or(Ok(Self::CamelCase), read)?, options))
    }

    /// Reads JSON text. An error calls the whole value `name`.
    pub(crate) fn read<T: DeserializeOwned>(self, text: &str, name: &str) -> Result<T, Error> {
        self.convert(parse(text)?, name)
    }

    pub(crate) fn convert<T: DeserializeOwned>(self, value: Value, name: &str) -> Result<T, Error> {
        serde_path_to_error::deserialize(Given(value, self)).map_err(|error| {
            let step = |segment: &Segment| match segment {
                Segment::Map { key } => format!(".{}", self.of(key)),
                Segment::Seq { index } => format!("[{index}]"),
                _ => String::new(),
            };
            let path: String = error.path().iter().map(step).collect();
            Error::invalid(match error.into_inner() {
                Problem::Wrong(words) => format!("{name}{path} {words}"),
                Problem::Missing(field) => format!("{name}{path}.{} is missing", self.of(field)),
                Problem::Unknown(known) => {
                    let known: Vec<_> = known.iter().map(|field| self.of(field)).collect();
                    format!("{name}{path} is not an option; use {}", known.join(", "))
                }
            })
        })
    }

    /// Converts the name of a field of the serde types to this spelling.
    pub(crate) fn of(self, name: &str) -> String {
        if self == Self::CamelCase {
            return name.into();
        }
        let letters = name.strip_suffix("Ms").unwrap_or(name).chars();
        letters
            .flat_map(|c| c.is_ascii_uppercase().then_some('_').into_iter().chain(c.to_lowercase()))
            .collect()
    }

    /// Converts one member of an object to the name and the value that the serde type with these
    /// `fields` expects. Returns `None` for a member that counts as left out.
    fn translate(self, key: String, value: Value, fields: &[&str]) -> Option<(String, Given)> {
        let field = fields.iter().find(|field| self.of(field) == key);
        let value = match (self, field) {
            (Self::SnakeCase, Some(_)) if value.is_null() => return None,
            (Self::SnakeCase, Some(field)) if field.ends_with("Ms") => json!({"seconds": value}),
            _ => value,
        };
        Some((field.map_or(key, |field| field.to_string()), Given(value, self)))
    }
}

pub(crate) fn parse(text: &str) -> Result<Value, Error> {
    serde_json::from_str(text)
        .map_err(|cause| Error::invalid(format!("an option cannot be used: {cause}")))
}

/// What is wrong with one value.
#[derive(Debug, thiserror::Error)]
enum Problem {
    /// The value is of the wrong kind. Holds words such as "must be a string".
    #[error("{0}")]
    Wrong(String),
    #[error("{0} is missing")]
    Missing(&'static str),
    /// The member has an unknown name. Holds the names that its object may have.
    #[error("is not an option")]
    Unknown(&'static [&'static str]),
}

impl de::Error for Problem {
    fn custom<T: Display>(words: T) -> Self {
        Self::Wrong(words.to_string())
    }

    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        must_be(expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }

    fn unknown_field(_: &str, known: &'static [&'static str]) -> Self {
        Self::Unknown(known)
    }
}

fn must_be(what: impl Display) -> Problem {
    Problem::Wrong(format!("must be {what}"))
}

struct Given(Value, Spelling);

impl<'de> Deserializer<'de> for Given {
    type Error = Problem;

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.0.deserialize_any(visitor).map_err(de::Error::custom)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_bool(self.0.as_bool().ok_or_else(|| must_be("true or false"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_str(self.0.as_str().ok_or_else(|| must_be("a string"))?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        let Self(Value::Array(items), spelling) = self else { return Err(must_be("an array")) };
        visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(|item| Self(item, spelling))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let Self(Value::Object(all), spelling) = self else { return Err(must_be("an object")) };
        let members = all.into_iter().filter_map(|(key, it)| spelling.translate(key, it, fields));
        visitor.visit_map(MapDeserializer::new(members))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.0.as_str().filter(|word| words.contains(word)) {
            Some(word) => visitor.visit_enum(word.into_deserializer()),
            None => Err(must_be(format_args!("one of \"{}\"", words.join("\", \"")))),
        }
    }
}

impl IntoDeserializer<'_, Problem> for Given {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
