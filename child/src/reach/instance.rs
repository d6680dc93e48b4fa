//! The rules for choosing among an app's instances. The same rules apply to records, catalog
//! entries and launch commands.

use std::fmt;
use std::path::{Path, PathBuf};

use gangway_protocol::Name;
use gangway_protocol::link::workspace::WorkspaceClaim;
use serde::{Deserialize, Serialize};

use super::client_workspace::ClientWorkspace;

/// An instance's name and the folders that it has open, with symbolic links resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Instance {
    pub(crate) name: Name,
    pub(crate) workspaces: Vec<PathBuf>,
}

/// Which instance a child wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    /// Whichever the client's workspace points to.
    Any,
    /// The one of this name.
    Named(Name),
    /// The instance that the child has been connected to. It has to have the same name, and still
    /// have these workspaces open.
    Pinned(Instance),
}

impl Instance {
    /// Whether one of its workspaces contains a folder of the client's workspace.
    pub(crate) fn contains(&self, client_workspace: &ClientWorkspace) -> bool {
        client_workspace.folders.iter().any(|folder| self.workspace_around(folder).is_some())
    }

    /// The workspace that contains `folder` most closely.
    fn workspace_around(&self, folder: &Path) -> Option<&PathBuf> {
        let around = self.workspaces.iter().filter(|workspace| folder.starts_with(workspace));
        around.max_by_key(|workspace| workspace.components().count())
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.name)?;
        let folders: Vec<_> = self.workspaces.iter().map(|path| path.to_string_lossy()).collect();
        if folders.is_empty() { Ok(()) } else { write!(f, " ({})", folders.join(", ")) }
    }
}

impl Choice {
    /// The choice of a child that stays with `instance` and with what it has open for the client.
    pub(crate) fn pin(instance: &Instance, client_workspace: &ClientWorkspace) -> Self {
        // A vague workspace cannot judge the folders that the instance opens later.
        if client_workspace.is_vague && instance.workspaces.is_empty() {
            return Self::Named(instance.name.clone());
        }
        let around =
            client_workspace.folders.iter().find_map(|folder| instance.workspace_around(folder));
        let workspaces = around.map_or_else(|| instance.workspaces.clone(), |it| vec![it.clone()]);
        Self::Pinned(Instance { name: instance.name.clone(), workspaces })
    }

    /// What the instance must have open for the bridge to let this child's calls pass.
    pub(crate) fn claim(&self, client_workspace: &ClientWorkspace) -> WorkspaceClaim {
        match self {
            Self::Any | Self::Named(_) => WorkspaceClaim::default(),
            Self::Pinned(Instance { workspaces, .. }) if workspaces.is_empty() => {
                WorkspaceClaim { workspaces: Vec::new(), places: client_workspace.folders.clone() }
            }
            // The client works in none of the instance's several workspaces. Its calls pass for as
            // long as any one of them is open.
            Self::Pinned(Instance { workspaces, .. }) if workspaces.len() > 1 => {
                WorkspaceClaim { workspaces: Vec::new(), places: workspaces.clone() }
            }
            Self::Pinned(pinned) => {
                WorkspaceClaim { workspaces: pinned.workspaces.clone(), places: Vec::new() }
            }
        }
    }

    pub(crate) fn name(&self) -> Option<&Name> {
        match self {
            Self::Any => None,
            Self::Named(name) | Self::Pinned(Instance { name, .. }) => Some(name),
        }
    }

    pub(crate) fn admits(&self, instance: &Instance, client_workspace: &ClientWorkspace) -> bool {
        self.name().is_none_or(|name| *name == instance.name)
            && self.claim(client_workspace).holds(&instance.workspaces)
    }

    /// The instance that this choice means among `instances`. Returns `None` if there is none, or
    /// if picking one would be a guess.
    pub(crate) fn choose<'a>(
        &self,
        client_workspace: &ClientWorkspace,
        instances: impl IntoIterator<Item = &'a Instance>,
    ) -> Option<&'a Instance> {
        let mut admitted: Vec<&Instance> = Vec::new();
        for instance in
            instances.into_iter().filter(|instance| self.admits(instance, client_workspace))
        {
            if !admitted.contains(&instance) {
                admitted.push(instance);
            }
        }
        let is_closest_to = |instance: &Instance, folder: &PathBuf| {
            let depth =
                |it: &Instance| it.workspace_around(folder).map(|it| it.components().count());
            depth(instance).is_some_and(|own| admitted.iter().all(|it| depth(it) <= Some(own)))
        };
        let mut closest = admitted.clone();
        closest
            .retain(|it| client_workspace.folders.iter().any(|folder| is_closest_to(it, folder)));
        let is_outside = closest.is_empty();
        match (self, &if is_outside { admitted } else { closest }[..]) {
            (Self::Any, [only])
                if is_outside && !client_workspace.is_vague && !only.workspaces.is_empty() =>
            {
                None
            }
            (_, [only]) | (Self::Pinned(_), [only, ..]) => Some(only),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instance(name: &str, workspaces: &[&str]) -> Instance {
        Instance {
            name: name.parse().unwrap(),
            workspaces: workspaces.iter().map(PathBuf::from).collect(),
        }
    }

    /// Makes a client's workspace from folders that are separated by commas.
    fn client_workspace(folders: &str) -> ClientWorkspace {
        ClientWorkspace {
            folders: folders.split(',').map(PathBuf::from).collect(),
            is_vague: folders == "/",
        }
    }

    fn choose(choice: &Choice, folders: &str, instances: &[Instance]) -> Option<String> {
        choice.choose(&client_workspace(folders), instances).map(|chosen| chosen.name.to_string())
    }

    #[test]
    fn the_closest_workspace_wins_and_nothing_is_guessed() {
        let open = [instance("a", &["/p"]), instance("b", &["/p/sub"]), instance("c", &[])];
        assert_eq!(choose(&Choice::Any, "/p/sub/x", &open).unwrap(), "b");
        assert_eq!(choose(&Choice::Any, "/p/subway", &open).unwrap(), "a");
        assert_eq!(choose(&Choice::Any, "/q", &open), None);
        assert_eq!(choose(&Choice::Any, "/q", &open[..1]), None);
        assert_eq!(choose(&Choice::Any, "/q", &open[2..]).unwrap(), "c");
        assert_eq!(choose(&Choice::Named("a".parse().unwrap()), "/p/sub", &open).unwrap(), "a");
        let twins = [instance("a", &["/p"]), instance("b", &["/p"])];
        assert_eq!(choose(&Choice::Any, "/p", &twins), None);
    }

    #[test]
    fn a_pin_holds_the_name_and_the_workspace() {
        let pin = Choice::pin(&instance("a", &["/p", "/lib"]), &client_workspace("/p/src"));
        assert_eq!(choose(&pin, "/p/src", &[instance("a", &["/p"])]).unwrap(), "a");
        for other in [instance("b", &["/p"]), instance("a", &["/lib"]), instance("a", &[])] {
            assert_eq!(choose(&pin, "/p/src", &[other]), None);
        }
        let bare = Choice::pin(&instance("a", &[]), &client_workspace("/p"));
        assert_eq!(choose(&bare, "/p", &[instance("a", &["/other"])]), None);
        assert_eq!(choose(&bare, "/p", &[instance("a", &["/other", "/p"])]).unwrap(), "a");
    }

    #[test]
    fn several_roots_have_to_agree_and_a_vague_workspace_takes_the_only_instance() {
        let open = [instance("a", &["/p", "/lib"]), instance("b", &["/q"])];
        assert_eq!(choose(&Choice::Any, "/x,/lib,/p", &open).unwrap(), "a");
        assert_eq!(choose(&Choice::Any, "/p,/q", &open), None);
        assert_eq!(choose(&Choice::Any, "/", &open), None);
        assert_eq!(choose(&Choice::Any, "/", &open[1..]).unwrap(), "b");
    }
}
