//! Tells whether two calls are the same, however each is spelled.

use sha2::{Digest, Sha256};

use crate::wire::json::{self, JsonError, Scanner};

/// A digest of a tool's name and arguments. The order of keys, white space, escapes and the
/// difference between `1` and `1.0` do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    /// The fingerprint of a call of `tool`. `arguments` is valid JSON text, and missing arguments
    /// count as an empty object.
    pub fn of_call(tool: &str, arguments: Option<&str>) -> Self {
        let arguments = arguments.filter(|raw| *raw != "null").unwrap_or("{}");
        Self::of_json(arguments).with(tool)
    }

    /// Adds the `requestState` of `container` to this call's fingerprint, which then identifies one
    /// round of the call. `container` is a result, or the `params` of a request.
    pub fn with_state(self, container: &str) -> Self {
        let state = json::member(container, "requestState").unwrap_or("null");
        self.with(Self::of_json(state).0)
    }

    fn of_json(text: &str) -> Self {
        Self::read(&mut Scanner::new(text)).unwrap_or_else(|_| Self::of(b'?', text))
    }

    fn read(scanner: &mut Scanner<'_>) -> Result<Self, JsonError> {
        Ok(match scanner.peek() {
            Some(b'{') => {
                let mut members = Vec::new();
                scanner.members(&mut |scanner, key| {
                    Self::read(scanner).map(|value| members.push(value.with(key).0))
                })?;
                members.sort_unstable();
                Self::of(b'{', members.as_flattened())
            }
            Some(b'[') => {
                let mut items = Sha256::new_with_prefix(b"[");
                scanner.items(&mut |scanner| Self::read(scanner).map(|it| items.update(it.0)))?;
                Self(items.finalize().into())
            }
            _ => Self::of_scalar(scanner.value()?),
        })
    }

    /// An integer keeps its digits, which may be more than a float holds.
    fn of_scalar(raw: &str) -> Self {
        let float = || raw.parse::<f64>().ok().filter(|_| raw.contains(['.', 'e', 'E']));
        match (json::string(raw), float()) {
            (Some(text), _) => Self::of(b'"', &*text),
            (None, Some(number)) => Self::of(b'#', number.to_string()),
            (None, None) => Self::of(b'#', raw),
        }
    }

    fn of(kind: u8, bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::new_with_prefix([kind]).chain_update(bytes).finalize().into())
    }

    fn with(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::new_with_prefix(self.0).chain_update(bytes).finalize().into())
    }
}

/// Whether the `params` of a call answer an `input_required` result.
pub fn is_further_round(params: &str) -> bool {
    let has = |key| json::member(params, key).is_some_and(|value| value != "null");
    has("requestState") || has("inputResponses")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(arguments: &str) -> Fingerprint {
        Fingerprint::of_call("t", Some(arguments))
    }

    #[test]
    fn spelling_does_not_count() {
        assert_eq!(
            of(r#"{"a":1,"b":{"é":[1.50,"é"],"d":null}}"#),
            of(r#"{ "b":{"d":null,"\u00e9":[15e-1, "\u00e9"]}, "a":1.0 }"#)
        );
        assert_eq!([Fingerprint::of_call("t", None), of("null")], [of("{ }"); 2]);
    }

    #[test]
    fn any_other_difference_does() {
        let values = [
            "1",
            r#""1""#,
            "[1]",
            "[1,2]",
            "[2,1]",
            "[[1],2]",
            "[]",
            "{}",
            r#"{"1":1}"#,
            "18446744073709551617",
            "18446744073709551618",
            r#""\ud83d""#,
            r#""\ud83e""#,
        ];
        let mut all: Vec<_> = values.iter().map(|it| of(&format!(r#"{{"a":{it}}}"#))).collect();
        all.extend([of(r#"{"b":1}"#), Fingerprint::of_call("u", Some(r#"{"a":1}"#))]);
        assert_eq!(all.iter().collect::<std::collections::BTreeSet<_>>().len(), all.len());
    }
}
