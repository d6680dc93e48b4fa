//! What to say when a sandbox stands between a child and its app.

/// A sandbox that can be recognised by an environment variable.
pub(super) enum Sandbox {
    Codex,
    Flatpak { id: String },
}

impl Sandbox {
    pub(super) fn current() -> Option<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let codex = variable("CODEX_SANDBOX_NETWORK_DISABLED").map(|_| Self::Codex);
        codex.or_else(|| variable("FLATPAK_ID").map(|id| Self::Flatpak { id }))
    }

    /// The sentences that say that this sandbox may hide a running app. They follow the advice to
    /// start the app.
    pub(super) fn may_hide_app(&self) -> String {
        format!("If it is running, {} hides it. {}", self.name(), self.remedy())
    }

    fn name(&self) -> String {
        match self {
            Self::Codex => "the sandbox of Codex's shell".into(),
            Self::Flatpak { id } => format!("the sandbox of the Flatpak {id}"),
        }
    }

    fn remedy(&self) -> String {
        match self {
            Self::Codex => {
                "Use the app through Codex's own MCP entry, which `gangway install` adds, \
                            or run this command outside the sandbox."
                    .into()
            }
            Self::Flatpak { id } => format!(
                "Run `flatpak override --user --share=network --filesystem=~/.gangway {id}`, then \
                 restart it."
            ),
        }
    }
}

/// The likely cause, and the remedy, when a running app's port cannot be reached.
pub(super) fn no_network() -> String {
    match Sandbox::current() {
        Some(sandbox) => format!("The likely cause is {}. {}", sandbox.name(), sandbox.remedy()),
        None => "The likely cause is a sandbox or a container with a network of its own, around \
                 gangway or around the app. Let it share the host's network, or run gangway on the \
                 app's side with `gangway install --via`. If a client in a sandbox starts the \
                 app, start it yourself instead."
            .into(),
    }
}
