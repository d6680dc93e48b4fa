//! The client's workspace: the folders that a client works in, by which its child chooses an
//! instance.

use std::fmt;
use std::path::{Path, PathBuf};

use gangway_protocol::discovery::resolve;
use percent_encoding::percent_decode_str;

use super::vague::is_vague;

/// The folders that a client works in, with their symbolic links resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClientWorkspace {
    pub(crate) folders: Vec<PathBuf>,
    /// Whether none of the folders can be a project, as with the user's home or System32. Such a
    /// folder says nothing of which instance is meant.
    pub(crate) is_vague: bool,
}

impl ClientWorkspace {
    /// A folder that the user has named.
    pub(crate) fn exactly(folder: &Path) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self { folders: vec![resolve(&folder)], is_vague: false }
    }

    /// The workspace of a client with these roots. If no root is on this machine, the child's
    /// working folder is added. A root on another machine is kept, and lies in no instance's
    /// workspace.
    pub(crate) fn of(roots: &[PathBuf]) -> Self {
        let local = |root: &PathBuf| if root.is_absolute() { resolve(root) } else { root.clone() };
        let mut folders: Vec<_> = roots.iter().map(local).collect();
        if !folders.iter().any(|folder| folder.is_absolute()) {
            folders.push(resolve(&std::env::current_dir().unwrap_or_default()));
        }
        let home = std::env::home_dir().map(|home| resolve(&home));
        let (vague, specific): (Vec<_>, Vec<_>) =
            folders.into_iter().partition(|folder| is_vague(folder, home.as_deref(), Path::exists));
        match specific.is_empty() {
            true => Self { folders: vague, is_vague: true },
            false => Self { folders: specific, is_vague: false },
        }
    }
}

impl fmt::Display for ClientWorkspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let folders: Vec<_> = self.folders.iter().map(|path| path.to_string_lossy()).collect();
        f.write_str(&folders.join(", "))
    }
}

/// The folder that a root names, if it is on this machine. Some clients give a bare path.
pub(crate) fn folder_of_root(uri: &str) -> Option<PathBuf> {
    let Some(rest) = uri.strip_prefix("file://") else {
        return Some(PathBuf::from(uri)).filter(|path| path.is_absolute());
    };
    let path =
        percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).decode_utf8().ok()?;
    let path = match path.as_bytes() {
        // `/C:/a` has a drive, and `host/share` is on the network.
        [b'/', _, b':', ..] if cfg!(windows) => path[1..].to_owned(),
        [first, second, ..] if cfg!(windows) && *first != b'/' && *second != b':' => {
            format!("//{path}")
        }
        _ => path.into_owned(),
    };
    Some(PathBuf::from(path)).filter(|path| path.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_is_decoded_as_clients_write_it() {
        let cases: &[(&str, Option<&str>)] = match cfg!(windows) {
            true => &[
                ("file:///c%3A/my%20boat", Some("c:/my boat")),
                ("file://C:/boat", Some("C:/boat")),
                ("file://host/share/boat", Some("//host/share/boat")),
            ],
            false => &[
                ("file:///my%20b%C3%A5t/", Some("/my båt")),
                ("file://localhost/100%", Some("/100%")),
                ("/my%20boat", Some("/my%20boat")),
                ("file://host/boat", None),
            ],
        };
        for (uri, folder) in cases.iter().chain(&[("vscode-remote://ssh/boat", None)]) {
            assert_eq!(folder_of_root(uri), folder.map(PathBuf::from), "{uri}");
        }
    }
}
