//! The client's workspace: the folders that a client works in, by which its child chooses an
//! instance.

use std::fmt;
use std::path::{Path, PathBuf};

use gangway_protocol::discovery::resolve;
use percent_encoding::percent_decode_str;

use super::vague::{is_home_or_top, is_vague_start};

/// What a client has told of where it works.
#[derive(Debug, Default)]
pub(crate) struct Whereabouts {
    pub(crate) roots: Vec<PathBuf>,
    /// Whether the client is one that never starts its servers in a project. Its working folder is
    /// then vague, whichever folder that is.
    pub(crate) starts_anywhere: bool,
}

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

    /// The workspace of a client that has told nothing yet.
    pub(crate) fn of_working_folder() -> Self {
        Self::of(&Whereabouts::default())
    }

    /// The client's roots. If no root is on this machine, the child's working folder is added. A
    /// root on another machine is kept, and lies in no instance's workspace.
    pub(crate) fn of(Whereabouts { roots, starts_anywhere }: &Whereabouts) -> Self {
        let home = std::env::home_dir().map(|home| resolve(&home));
        let local = |root: &PathBuf| if root.is_absolute() { resolve(root) } else { root.clone() };
        let (mut vague, mut specific): (Vec<_>, Vec<_>) =
            roots.iter().map(local).partition(|root| is_home_or_top(root, home.as_deref()));
        if !roots.iter().any(|root| root.is_absolute()) {
            let start = resolve(&std::env::current_dir().unwrap_or_default());
            match *starts_anywhere || is_vague_start(&start, home.as_deref()) {
                true => vague.push(start),
                false => specific.push(start),
            }
        }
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
    fn a_root_is_a_project_even_where_a_working_folder_is_none() {
        let root = if cfg!(windows) { r"C:\Program Files\Boat" } else { "/mnt/c/Users/boat" };
        assert!(is_vague_start(root.as_ref(), None));
        for starts_anywhere in [false, true] {
            let told = Whereabouts { roots: vec![root.into()], starts_anywhere };
            assert_eq!(ClientWorkspace::of(&told), ClientWorkspace::exactly(root.as_ref()));
        }
    }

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
