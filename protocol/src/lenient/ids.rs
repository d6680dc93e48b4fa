//! Finds the request that a peer means when it gives an id back in another type.

use crate::wire::id::Id;

/// The types of the ids that a peer has been given.
///
/// When the peer gives back `"7"`, that is taken for `7` only if the peer has never been given a
/// string of digits, and likewise in reverse. Then no other request can be meant, not even one that
/// was cancelled or answered long ago.
#[derive(Clone, Copy, Debug, Default)]
pub struct IdTypes {
    has_integer: bool,
    has_digits: bool,
}

impl IdTypes {
    /// Notes an id that the peer gets.
    pub fn note(&mut self, id: &Id) {
        match id {
            Id::Int(_) => self.has_integer = true,
            _ => self.has_digits |= id.as_integer().is_some(),
        }
    }

    /// The id that the peer was given, if `id` is that id in another type.
    pub fn original_of(&self, id: &Id) -> Option<Id> {
        match id {
            Id::Int(number) if self.has_digits && !self.has_integer => {
                Some(number.to_string().into())
            }
            Id::Str(_) if self.has_integer && !self.has_digits => id.as_integer().map(Id::Int),
            _ => None,
        }
    }

    /// Spells `number` as an id of a type that the peer has already been given, since the peer may
    /// accept no other. Returns `None` if it has been given neither integers nor strings of digits.
    pub fn spell(&self, number: i64) -> Option<Id> {
        match self {
            Self { has_integer: true, .. } => Some(Id::Int(number)),
            Self { has_digits: true, .. } => Some(number.to_string().into()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_forgiven_only_while_it_is_unambiguous() {
        let (number, digits) = (Id::Int(7), Id::from("7".to_owned()));
        let mut types = IdTypes::default();
        types.note(&Id::Int(1));
        types.note(&"listen:0".to_owned().into());
        assert_eq!(types.original_of(&digits), Some(number.clone()));
        assert_eq!(types.original_of(&"07".to_owned().into()), None);
        assert_eq!(types.original_of(&number), None);
        types.note(&"2".to_owned().into());
        assert_eq!((types.original_of(&digits), types.original_of(&number)), (None, None));
    }
}
