//! The ids of the gate's own requests. A child must not be able to pass a reply off as the answer
//! to one of them, and some servers answer only ids of the type that their client uses.
//!
//! So the ids are numbers from a secret range for as long as the child keeps out of that range.
//! Otherwise they are strings with a secret prefix.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use gangway_protocol::lenient::IdTypes;
use gangway_protocol::wire::Id;

/// The secret range lies between `LOWEST` and `HIGHEST`. It fits 32 bits, and is above the ids of a
/// child's own requests.
const LOWEST: i64 = 3 << 29;
const HIGHEST: i64 = 1 << 31;
const RANGE: i64 = 1 << 24;

pub(super) struct OwnIds {
    prefix: String,
    first_number: i64,
    numbers: i64,
    strings: u64,
    /// Whether the child has used an id that a server might take for a number in the range.
    is_range_spoilt: bool,
}

impl OwnIds {
    /// Derives the secret range from `prefix`, which the child must not be able to guess.
    pub(super) fn new(prefix: String) -> Self {
        let secret = BuildHasherDefault::<DefaultHasher>::default().hash_one(&prefix);
        let first_number = LOWEST + (secret % (HIGHEST - LOWEST - RANGE) as u64) as i64;
        Self { prefix, first_number, numbers: 0, strings: 0, is_range_spoilt: false }
    }

    /// A new id, of one of the `types` that the child has used if that is safe.
    pub(super) fn next(&mut self, types: IdTypes) -> Id {
        let may_count = !self.is_range_spoilt && self.numbers < RANGE;
        if let Some(id) = types.spell(self.first_number + self.numbers).filter(|_| may_count) {
            self.numbers += 1;
            return id;
        }
        self.strings += 1;
        format!("{}{}", self.prefix, self.strings).into()
    }

    /// Whether the gate has used this id, in either type.
    pub(super) fn contains(&self, id: &Id) -> bool {
        let used = self.first_number..self.first_number + self.numbers;
        id.as_integer().is_some_and(|number| used.contains(&number)) || id.starts_with(&self.prefix)
    }

    /// Whether a reply under this id, which is one of the gate's, can only be the reply to the
    /// gate's request.
    pub(super) fn is_certain(&self, id: &Id) -> bool {
        !self.is_range_spoilt || id.starts_with(&self.prefix)
    }

    /// Notes the id of a child's request, and gives up the range if a server could take that id for
    /// a number in it. A server may cut an id to 32 bits, round it, or parse a string as a number.
    pub(super) fn on_child_id(&mut self, id: &Id) {
        let range = self.first_number..self.first_number + RANGE;
        self.is_range_spoilt |= match (id.as_integer(), id) {
            (Some(number), _) => range.contains(&i64::from(number as u32)),
            (None, Id::Str(text)) => !text.starts_with(|c: char| c.is_ascii_alphabetic()),
            (None, _) => true,
        };
    }
}

/// Whether two of the gate's ids are the same one, whichever type the server gave them.
pub(super) fn is_same(a: &Id, b: &Id) -> bool {
    a == b || a.as_integer().is_some_and(|number| b.as_integer() == Some(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_end_once_the_child_comes_near_them() {
        let mut types = IdTypes::default();
        types.note(&Id::Int(1));
        let first = OwnIds::new("secret:".into()).first_number;
        let near = [first + 1, first + 1 + (1 << 32)].map(Id::Int);
        let spelled = [format!("{}", first + 1), format!(" {first}")].map(Id::from);
        for id in near.into_iter().chain(spelled).chain(Id::from_json(&format!("{first}.5"))) {
            let mut ids = OwnIds::new("secret:".into());
            [Id::Int(1), "listen:0".to_owned().into()].iter().for_each(|id| ids.on_child_id(id));
            let own = ids.next(types);
            assert!(own == Id::Int(first) && ids.contains(&own) && ids.is_certain(&own));
            ids.on_child_id(&id);
            assert!(!ids.is_certain(&own) && ids.next(types).starts_with("secret:"), "{id}");
        }
    }
}
