//! Gives each folder one spelling, so that workspaces and working folders can be compared.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf, Prefix};

/// Resolves a path's symbolic links, and its case where the file system ignores case. A path that
/// cannot be opened is returned as it is.
pub fn resolve(path: &Path) -> PathBuf {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    with_plain_root(&path).unwrap_or(path)
}

/// Removes the `\\?\` prefix from a path. Windows resolves `C:\a` to `\\?\C:\a`, which would differ
/// from the `C:\a` that is kept when the folder cannot be opened. Returns `None` for a path without
/// a Windows prefix.
fn with_plain_root(path: &Path) -> Option<PathBuf> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    let root = path.ancestors().last()?;
    let plain = match prefix.kind() {
        // `dunce` leaves the paths of network shares as they are.
        Prefix::VerbatimUNC(server, share) => {
            OsString::from_iter([OsStr::new(r"\\"), server, OsStr::new(r"\"), share]).into()
        }
        // `dunce` gets only the root. Given a long path, it would keep the prefix, and the path
        // would then no longer start with its shorter workspace.
        _ => dunce::simplified(root).to_owned(),
    };
    Some(plain.components().chain(path.strip_prefix(root).ok()?.components()).collect())
}

#[cfg(all(test, windows))]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_lose_the_verbatim_prefix_at_any_length() {
        let long = ["folder"; 60].join(r"\");
        let cases = [
            (r"\\?\C:\".to_owned(), r"C:\".to_owned()),
            (r"\\?\C:\a\b".to_owned(), r"C:\a\b".to_owned()),
            (r"\\?\UNC\server\share\a".to_owned(), r"\\server\share\a".to_owned()),
            (format!(r"\\?\C:\{long}"), format!(r"C:\{long}")),
        ];
        for (verbatim, plain) in cases {
            assert_eq!(with_plain_root(Path::new(&verbatim)).unwrap().to_str(), Some(&*plain));
        }
    }
}
