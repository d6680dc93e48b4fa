//! The arguments that an approval is for, and the further rounds that it covers.

use std::collections::VecDeque;
use std::fmt;
use std::time::{Duration, Instant};

use gangway_protocol::mcp::{Fingerprint, is_further_round};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// How long a person may take to give the input that a tool asked for.
const ROUND_LIFETIME: Duration = Duration::from_secs(600);
const MAX_ROUNDS: usize = 64;

/// The next round of each approved call that asked the client for input.
#[derive(Default)]
pub(super) struct Rounds(VecDeque<(Fingerprint, Instant)>);

impl Rounds {
    /// Notes that the approved `call` ended in this `input_required` result.
    pub(super) fn expect(&mut self, call: Fingerprint, result: &str, now: Instant) {
        if self.0.len() == MAX_ROUNDS {
            self.0.pop_front();
        }
        self.0.push_back((call.with_state(result), now + ROUND_LIFETIME));
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether a call with these `params` is the next round of an approved call. Each expected
    /// round is accepted only once.
    pub(super) fn take(&mut self, call: Fingerprint, params: &str, now: Instant) -> bool {
        self.0.retain(|(_, end)| now < *end);
        if self.0.is_empty() || !is_further_round(params) {
            return false;
        }
        let round = call.with_state(params);
        let found = self.0.iter().position(|(expected, _)| *expected == round);
        found.and_then(|at| self.0.remove(at)).is_some()
    }
}

/// Parses a call's arguments for the approver. A repeated key is an error: parsers differ on which
/// value counts, so the approver could see one and the tool another.
pub(super) fn parse_arguments(raw: Option<&str>) -> serde_json::Result<Value> {
    let raw = raw.unwrap_or("{}");
    serde_json::from_str::<UniqueKeys>(raw)?;
    serde_json::from_str(raw)
}

struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64));
    accept!(visit_f64(f64), visit_str(&str));

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut keys = std::collections::HashSet::new();
        while let Some((key, Self)) = members.next_entry::<String, Self>()? {
            // serde_json reads an object with such a key as the JSON inside its string.
            if key.starts_with("$serde_json::private") || !keys.insert(key) {
                return Err(A::Error::custom("a key is repeated or reserved"));
            }
        }
        Ok(self)
    }
}
