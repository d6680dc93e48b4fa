//! Starts a Mac app as the Finder does, through `open`. macOS holds the client responsible for any
//! program that the child starts directly, and would give such an app the client's rights to the
//! camera, the screen and folders.

use std::path::{Path, PathBuf};

use gangway_protocol::discovery::Launch;

/// The `open` command that does this launch. There is one if the launch names an app bundle or the
/// bundle's main program, and no argument is a relative path.
pub(super) fn open_command(launch: &Launch) -> Option<(PathBuf, Vec<String>)> {
    let bundle = bundle_of(&launch.command)?.to_str()?;
    // `open` starts an app in the root folder, where a relative path means something else.
    let is_relative_path = |arg: &String| {
        Path::new(arg).is_relative()
            && launch.cwd.as_ref().is_some_and(|cwd| cwd.join(arg).exists())
    };
    if launch.args.iter().any(is_relative_path) {
        return None;
    }
    // Without `-n`, another instance that runs would only come to the front.
    let args = ["-n", "-a", bundle, "--args"].map(String::from);
    Some(("/usr/bin/open".into(), [&args, &launch.args[..]].concat()))
}

fn bundle_of(program: &Path) -> Option<&Path> {
    let is_bundle = |path: &&Path| path.extension().is_some_and(|extension| extension == "app");
    let is_main = |bundle: &&Path| {
        program.parent().is_some_and(|folder| folder.ends_with("Contents/MacOS"))
            && bundle
                .file_stem()
                .zip(program.file_name())
                .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
    };
    program.ancestors().nth(3).filter(is_bundle).filter(is_main).or(Some(program).filter(is_bundle))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bundle_or_its_own_program_goes_through_open() {
        let cases = [
            ("/A/Notes.app/Contents/MacOS/Notes", "-x", Some("-n -a /A/Notes.app --args -x")),
            ("/A/Notes.app", "-x", Some("-n -a /A/Notes.app --args -x")),
            ("/A/Notes.app/Contents/MacOS/python", "-x", None),
            ("/A/Electron.app/Contents/MacOS/Electron", ".", None),
            ("/usr/bin/open", "-a", None),
        ];
        for (program, arg, expected) in cases {
            let launch = Launch::new(program.into(), vec![arg.into()], Vec::new());
            assert_eq!(open_command(&launch).map(|(_, args)| args.join(" ")).as_deref(), expected);
        }
    }
}
