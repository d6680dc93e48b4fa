//! The three kinds of item that an app can declare.

/// One of the lists that clients read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// Tools, each known by its `name`.
    Tools,
    /// Resources, each known by its `uri`.
    Resources,
    /// Prompts, each known by its `name`.
    Prompts,
}

impl List {
    /// Every list, in the order of the variants.
    pub(crate) const ALL: [Self; 3] = [Self::Tools, Self::Resources, Self::Prompts];

    /// What messages call one item of the list.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Resources => "resource",
            Self::Prompts => "prompt",
        }
    }
}
