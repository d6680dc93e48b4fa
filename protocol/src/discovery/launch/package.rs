//! Recognises the packages in which a program's path disappears when the app quits or is updated.

use std::path::{Path, PathBuf};

pub(super) enum Package {
    /// One file that mounts or unpacks itself in `folder`: an AppImage, or a portable Electron app.
    SingleFile {
        file: PathBuf,
        folder: PathBuf,
    },
    Flatpak {
        id: String,
    },
    Snap {
        name: String,
    },
    /// A Mac app that Gatekeeper runs from a random place, since it was never moved after download.
    Translocated {
        bundle_id: String,
    },
}

impl Package {
    /// The package that `program` is in, if any. An app may have inherited a package's variables
    /// from the app that started it, so they count only together with the program's path.
    pub(super) fn of(program: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let holding = |name| variable(name).map(PathBuf::from).filter(|it| program.starts_with(it));
        let single = |file, folder| Some(Self::SingleFile { file: variable(file)?.into(), folder });
        if let Some(folder) = holding("APPDIR") {
            return single("APPIMAGE", folder);
        } else if holding("SNAP").is_some() {
            return variable("SNAP_INSTANCE_NAME").map(|name| Self::Snap { name });
        } else if holding("TEMP").is_some() && variable("PORTABLE_EXECUTABLE_FILE").is_some() {
            return single("PORTABLE_EXECUTABLE_FILE", program.parent()?.into());
        } else if program.iter().any(|part| part == "AppTranslocation") {
            return variable("__CFBundleIdentifier")
                .map(|bundle_id| Self::Translocated { bundle_id });
        }
        // Any program that an app in a Flatpak names is inside that Flatpak, except for the
        // `flatpak` command itself.
        variable("FLATPAK_ID")
            .filter(|_| !program.ends_with("flatpak"))
            .map(|id| Self::Flatpak { id })
    }

    /// Whether the package points `HOME` and `XDG_*` at its own folders, so that the app's values
    /// of those variables are not the user's.
    pub(super) fn sets_own_profile(&self) -> bool {
        matches!(self, Self::Flatpak { .. } | Self::Snap { .. })
    }

    /// The command that runs `program` with these arguments when the app is closed.
    pub(super) fn command(self, program: &Path, args: Vec<String>) -> (PathBuf, Vec<String>) {
        let after = |first: &[&str]| {
            first.iter().map(|word| word.to_string()).chain(args.clone()).collect()
        };
        match self {
            // Leave out the leading arguments that lie inside the package. They name the script for
            // an interpreter, and the package passes that by itself.
            Self::SingleFile { file, folder } => (
                file,
                args.into_iter().skip_while(|arg| Path::new(arg).starts_with(&folder)).collect(),
            ),
            Self::Flatpak { id } => (
                "flatpak".into(),
                after(&["run", &format!("--command={}", program.display()), &id]),
            ),
            Self::Snap { name } => ("snap".into(), after(&["run", &name])),
            Self::Translocated { bundle_id } => {
                ("/usr/bin/open".into(), after(&["-n", "-b", &bundle_id, "--args"]))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_in_a_package_is_started_through_it() {
        let image = "APPDIR=/tmp/.m APPIMAGE=/a.AppImage";
        let cases = [
            (image, "/tmp/.m/python /tmp/.m/main.py -x", Some("/a.AppImage -x")),
            (image, "/opt/other -x", None),
            ("FLATPAK_ID=org.A", "/app/a -x", Some("flatpak run --command=/app/a org.A -x")),
            ("FLATPAK_ID=org.A", "flatpak run org.A", None),
            ("SNAP=/snap/a/7 SNAP_INSTANCE_NAME=a", "/snap/a/7/a -x", Some("snap run a -x")),
            ("SNAP=/snap/code/7 SNAP_INSTANCE_NAME=code", "/opt/other", None),
            ("TEMP=/t PORTABLE_EXECUTABLE_FILE=/a.exe", "/t/1/a.exe -x", Some("/a.exe -x")),
            (
                "__CFBundleIdentifier=a",
                "/AppTranslocation/1/a",
                Some("/usr/bin/open -n -b a --args"),
            ),
        ];
        for (env, line, expected) in cases {
            let variable = |name: &str| {
                env.split(' ')
                    .find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
                    .map(String::from)
            };
            let mut args: Vec<_> = line.split(' ').map(String::from).collect();
            let program = PathBuf::from(args.remove(0));
            let command = Package::of(&program, &variable).map(|it| it.command(&program, args));
            let command =
                command.map(|(program, args)| format!("{} {}", program.display(), args.join(" ")));
            assert_eq!(command.as_deref(), expected, "{line}");
        }
    }
}
