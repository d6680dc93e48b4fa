//! What a process inside a Flatpak can write. Without a permission, the user's home is an empty
//! folder in memory there, so a write succeeds and reaches nobody.

use std::path::{Path, PathBuf};

/// Every Flatpak has this file.
const INFO: &str = "/.flatpak-info";

#[derive(Clone)]
pub(super) struct Flatpak {
    id: String,
    /// The host's folders that the Flatpak may write to.
    shared: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this runs inside the Flatpak {id}, which may not write to the real {}. Allow that with \
     `flatpak override --user --filesystem=home {id}` and restart the app, or run gangway \
     outside the Flatpak.",
    path.display()
)]
pub(crate) struct NotShared {
    id: String,
    path: PathBuf,
}

impl Flatpak {
    /// The Flatpak that this process runs in. `config` is the host's `XDG_CONFIG_HOME`.
    pub(super) fn current(home: &Path, config: &Path) -> Option<Self> {
        Some(Self::parse(&std::fs::read_to_string(INFO).ok()?, home, config))
    }

    pub(super) fn check(&self, path: &Path) -> Result<(), NotShared> {
        match self.shared.iter().any(|folder| path.starts_with(folder)) {
            true => Ok(()),
            false => Err(NotShared { id: self.id.clone(), path: path.into() }),
        }
    }

    fn parse(info: &str, home: &Path, config: &Path) -> Self {
        let value = |key| info.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        let id = value("name=").to_owned();
        let folder = |permission: &str| {
            let (place, mode) = permission.rsplit_once(':').unwrap_or((permission, "rw"));
            let (root, rest) = place.split_once('/').unwrap_or((place, ""));
            let root = match root {
                _ if mode == "ro" || place.is_empty() => return None,
                "home" | "~" => home,
                "xdg-config" => config,
                "host" | "" => Path::new("/"),
                _ => return None,
            };
            Some(root.join(rest))
        };
        let own = home.join(".var/app").join(&id);
        let shared = value("filesystems=").split(';').filter_map(folder).chain([own]).collect();
        Self { id, shared }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_permission_is_understood() {
        let cases = [
            ("home;", "/h/.gangway", true),
            ("xdg-download;host;", "/h/.gangway", true),
            ("~/.gangway:create;", "/h/.gangway/bin", true),
            ("xdg-config/Code;", "/c/Code/User/mcp.json", true),
            ("/srv;", "/srv/a.json", true),
            ("", "/h/.var/app/org.A/config/a.json", true),
            ("", "/h/.gangway", false),
            ("home:ro;!host;host-os;", "/h/.gangway", false),
            ("~/.gangway:create;", "/h/.cursor/mcp.json", false),
        ];
        for (permissions, path, is_shared) in cases {
            let info = format!("[Application]\nname=org.A\n[Context]\nfilesystems={permissions}\n");
            let flatpak = Flatpak::parse(&info, "/h".as_ref(), "/c".as_ref());
            assert_eq!(flatpak.check(path.as_ref()).is_ok(), is_shared, "{permissions} {path}");
        }
    }
}
