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
        let mut digest = Sha256::new();
        if add_value(&mut Scanner::new(text), &mut digest).is_err() {
            digest = Sha256::new_with_prefix(b"?").chain_update(text);
        }
        Self(digest.finalize().into())
    }

    fn with(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::new_with_prefix(self.0).chain_update(bytes).finalize().into())
    }
}

/// Adds a value to a digest, in bytes that are the same for each spelling of it. Each kind of value has
/// its own first byte and a clear end, so that no two values have the same bytes.
fn add_value(scanner: &mut Scanner<'_>, digest: &mut Sha256) -> Result<(), JsonError> {
    match scanner.peek() {
        Some(b'{') => {
            let mut members = Vec::<[u8; 32]>::new();
            scanner.members(&mut |scanner, key| {
                let mut member = Sha256::new();
                add_text(b':', key, &mut member);
                add_value(scanner, &mut member).map(|()| members.push(member.finalize().into()))
            })?;
            members.sort_unstable();
            digest.update(b"{");
            digest.update(members.len().to_le_bytes());
            digest.update(members.as_flattened());
        }
        Some(b'[') => {
            digest.update(b"[");
            scanner.items(&mut |scanner| add_value(scanner, digest))?;
            digest.update(b"]");
        }
        _ => add_scalar(scanner.value()?, digest),
    }
    Ok(())
}

/// Adds a string, a number, a boolean or null to a digest. An integer is added by its digits, since
/// it may have more than a float holds.
fn add_scalar(raw: &str, digest: &mut Sha256) {
    if let Some(text) = json::string(raw) {
        return add_text(b'"', &text, digest);
    }
    let is_float = raw.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'));
    match is_float.then(|| raw.parse::<f64>().ok()).flatten() {
        Some(number) if number.fract() == 0.0 => add_text(b'#', &number.to_string(), digest),
        Some(number) => {
            digest.update(b".");
            digest.update(number.to_le_bytes());
        }
        None => add_text(b'#', raw, digest),
    }
}

/// Adds a text to a digest, after the byte `kind`. Its end is marked by a byte that UTF-8 never
/// has.
fn add_text(kind: u8, text: &str, digest: &mut Sha256) {
    digest.update([kind]);
    digest.update(text);
    digest.update([0xFF]);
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
            "[[1,2]]",
            "[12]",
            "1.5",
            "1.25",
            "true",
            r#"["a","b"]"#,
            r#"["a\"b"]"#,
            r#"[{"b":1},{"c":2}]"#,
            r#"[{"b":1,"c":2}]"#,
            r#"{"b":2,"c":1}"#,
            r#"{"b":1,"c":2}"#,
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
