//! The kinds of item that an app can declare.

/// One of the lists of what the app has declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// Tools, each known by its `name`.
    Tools,
    /// Resources, each known by its `uri`.
    Resources,
    /// Prompts, each known by its `name`.
    Prompts,
    /// Resource templates, each known by its `uriTemplate`.
    Templates,
    /// The prompts and templates whose arguments the app completes, each known by its `name`.
    /// Clients do not see this list.
    Completions,
}

impl List {
    /// How many variants there are.
    pub(crate) const COUNT: usize = Self::Completions as usize + 1;

    /// What messages call one item of the list.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tools => "tool",
            Self::Resources => "resource",
            Self::Prompts => "prompt",
            Self::Templates => "resource template",
            Self::Completions => "completion",
        }
    }
}
