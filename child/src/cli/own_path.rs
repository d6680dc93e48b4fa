//! Tells a user who does not have `gangway` on the `PATH` how to type the commands in a remedy.

use std::path::Path;

use super::output;
use crate::setup::via::{PROGRAM, quote};

/// Prints what to type in place of `gangway`, if one of these texts gives a command that the user's
/// shell would not find.
pub(super) fn explain<'a>(texts: impl IntoIterator<Item = &'a String>) -> anyhow::Result<()> {
    if texts.into_iter().any(|text| gives_command(text))
        && which::which(PROGRAM).is_err()
        && let Ok(path) = std::env::current_exe()
    {
        let typed = output::printable(&as_typed(&path, cfg!(windows)));
        let shell = if cfg!(windows) { " in PowerShell" } else { "" };
        output::line(format_args!(
            "\nTo run a command above{shell}, type this in place of the word gangway: {typed}"
        ))?;
    }
    Ok(())
}

/// Whether a text quotes a command for the user. `gangway connect` is none, since clients run it.
fn gives_command(text: &str) -> bool {
    text.split("`gangway ").skip(1).any(|rest| !rest.starts_with("connect"))
}

fn as_typed(program: &Path, is_for_powershell: bool) -> String {
    let path = program.to_string_lossy();
    if is_for_powershell { format!("& '{}'", path.replace('\'', "''")) } else { quote(&path) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_quoted_for_its_shell() {
        assert_eq!(as_typed(Path::new(r"C:\Jo's $x\g.exe"), true), r"& 'C:\Jo''s $x\g.exe'");
        assert_eq!(as_typed(Path::new("/My Notes.app/g"), false), "\"/My Notes.app/g\"");
    }
}
