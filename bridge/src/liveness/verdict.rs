//! Whether processes are alive, dead or unknown, and how the verdicts of several add up to one.

/// Whether any process of a set is alive. Only [`Verdict::Dead`] proves that they have all exited,
/// so do not fail a call on any other verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// At least one process is alive. A stopped process counts as alive.
    Alive,
    /// All the processes have exited. A zombie counts as exited.
    Dead,
    /// The set is empty, or no process is known to be alive and the system gave no answer about at
    /// least one.
    Unknown,
}

impl Verdict {
    pub(crate) fn of_all(each: impl IntoIterator<Item = Self>) -> Self {
        let sum = each.into_iter().reduce(|a, b| match (a, b) {
            (Self::Alive, _) | (_, Self::Alive) => Self::Alive,
            (Self::Dead, Self::Dead) => Self::Dead,
            _ => Self::Unknown,
        });
        sum.unwrap_or(Self::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{self, Alive, Dead, Unknown};

    #[test]
    fn one_living_process_is_enough_and_death_takes_them_all() {
        let rows: [(&[Verdict], Verdict); 9] = [
            (&[Alive, Alive], Alive),
            (&[Dead, Dead], Dead),
            (&[Dead, Alive], Alive),
            (&[Alive, Dead], Alive),
            (&[], Unknown),
            (&[Unknown], Unknown),
            (&[Dead, Unknown], Unknown),
            (&[Unknown, Dead], Unknown),
            (&[Unknown, Dead, Alive], Alive),
        ];
        for (each, expected) in rows {
            assert_eq!(Verdict::of_all(each.iter().copied()), expected, "{each:?}");
        }
    }
}
