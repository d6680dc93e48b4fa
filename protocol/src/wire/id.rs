//! Request ids and progress tokens, compared by value.

use std::fmt;

use super::json;
use crate::limits::MAX_ID;

/// The largest integer that JavaScript holds exactly.
const MAX_SAFE: u64 = (1 << 53) - 1;

/// A request id or progress token. `"\u00e9"` equals `"é"`, and `1` is not `"1"`.
///
/// `Display` writes it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id {
    /// An integer that every SDK holds exactly.
    Int(i64),
    /// A string.
    Str(Box<str>),
    /// JSON text that some SDK would round or refuse: a huge integer, a fraction, or a string
    /// with half of a surrogate pair.
    Other(Box<str>),
}

impl Id {
    /// Reads an id from one valid JSON value. Only a string or a number of at most
    /// [`MAX_ID`] bytes is one.
    pub fn from_json(raw: &str) -> Option<Self> {
        if raw.len() > MAX_ID {
            return None;
        }
        let by_value = match raw.as_bytes().first()? {
            b'"' => json::string(raw).map(|text| Self::Str(text.into())),
            b'-' | b'0'..=b'9' => safe_integer(raw).map(Self::Int),
            _ => return None,
        };
        Some(by_value.unwrap_or_else(|| Self::Other(raw.into())))
    }

    /// Whether every SDK answers a request whose id is this value, spelled as `raw`.
    pub fn is_portable(&self, raw: &str) -> bool {
        match self {
            Self::Int(_) => raw != "-0" && !raw.contains(['.', 'e', 'E']),
            Self::Str(_) => true,
            Self::Other(_) => false,
        }
    }

    /// The id as an integer, if it is one, or if it is a string with an integer's plain digits.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Str(text) => {
                text.parse().ok().filter(|number: &i64| number.to_string() == **text)
            }
            Self::Other(_) => None,
        }
    }

    /// Whether this is a string that starts with `prefix`.
    pub fn starts_with(&self, prefix: &str) -> bool {
        matches!(self, Self::Str(text) if text.starts_with(prefix))
    }
}

fn safe_integer(raw: &str) -> Option<i64> {
    let whole = raw.parse().ok().or_else(|| {
        let float: f64 = raw.parse().ok()?;
        (float.fract() == 0.0).then_some(float as i64)
    });
    whole.filter(|value| value.unsigned_abs() <= MAX_SAFE)
}

impl From<String> for Id {
    fn from(text: String) -> Self {
        Self::Str(text.into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Str(text) => serde_json::Value::from(&**text).fmt(f),
            Self::Other(raw) => f.write_str(raw),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(raw: &str) -> Id {
        Id::from_json(raw).unwrap()
    }

    #[test]
    fn compares_by_value() {
        assert_eq!(id(r#""\u00e9""#), id(r#""é""#));
        assert_eq!(id("100"), id("1e2"));
        assert_ne!(id("1"), id(r#""1""#));
        assert_ne!(id("9007199254740992"), id("9007199254740993"));
    }

    #[test]
    fn knows_what_an_sdk_would_not_answer() {
        for raw in ["9007199254740991", "-9007199254740991", "0", r#""x""#] {
            assert!(id(raw).is_portable(raw), "{raw}");
        }
        for raw in ["9007199254740992", "1e400", "1.0", "1.5", "-0", r#""\ud800""#] {
            assert!(!id(raw).is_portable(raw), "{raw}");
        }
        for raw in ["null", "true", "[1]", "{}"] {
            assert_eq!(Id::from_json(raw), None);
        }
    }
}
