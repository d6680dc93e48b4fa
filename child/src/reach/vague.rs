//! Recognises the *vague* folders, which cannot be a project. A desktop client starts its servers
//! in whichever folder it was started in itself, such as System32 or its own install folder.
//!
//! Paths are judged as text, by the rules of every system at once, since a child in WSL gets the
//! folder of a client on Windows. A call in the wrong project is worse than a refusal, so only the
//! very folders in which programs start are listed. People keep projects deeper down, such as a
//! game's mods in `Program Files`.

use std::path::Path;

/// Folders of Linux and macOS that are no project themselves, though one may be below them.
const SYSTEM_FOLDERS: [&str; 11] = [
    "applications",
    "bin",
    "home",
    "library",
    "opt",
    "sbin",
    "users",
    "usr",
    "usr/bin",
    "usr/local/bin",
    "usr/sbin",
];

const PROGRAM_FILES: [&str; 3] = ["program files", "program files (x86)", "program files (arm)"];

/// Whether a resolved folder is the user's home or a root of the file system. Those are the only
/// vague folders among the ones that a client names itself.
pub(super) fn is_home_or_top(folder: &Path, home: Option<&Path>) -> bool {
    folder.parent().is_none() || Some(folder) == home
}

/// Whether a resolved working folder says nothing of what a client works on.
pub(super) fn is_vague_start(folder: &Path, home: Option<&Path>) -> bool {
    let text = folder.to_string_lossy().to_lowercase();
    let names: Vec<_> = text.split(['/', '\\']).filter(|name| !name.is_empty()).collect();
    is_home_or_top(folder, home)
        || is_of_the_system(&names)
        || (0..names.len()).any(|at| is_of_a_client(&names[at..]))
}

fn is_of_the_system(names: &[&str]) -> bool {
    match names {
        // The system's drive and the user's home on Windows, as WSL sees them.
        ["mnt", "c"] | ["mnt", "c", "users"] | ["mnt", "c", "users", _] => true,
        ["mnt", drive, rest @ ..] if drive.len() == 1 => is_of_windows(rest),
        [drive, rest @ ..] if drive.len() == 2 && drive.ends_with(':') => is_of_windows(rest),
        // Nobody can write in these.
        ["snap", ..] | ["nix", "store", ..] | ["system", "library" | "applications", ..] => true,
        _ => SYSTEM_FOLDERS.contains(&&*names.join("/")),
    }
}

/// Whether the path with these components, from the top of a drive, belongs to Windows or a program.
fn is_of_windows(names: &[&str]) -> bool {
    match names {
        ["windows"] | ["windows", "system32" | "syswow64"] => true,
        [top, rest @ ..] => PROGRAM_FILES.contains(top) && is_install_folder(rest),
        [] => false,
    }
}

/// Whether a path that ends with these components is a client's own folder.
fn is_of_a_client(names: &[&str]) -> bool {
    match names {
        ["appdata", "local", "programs", rest @ ..] => is_install_folder(rest),
        ["appdata", "local", "anthropicclaude", ..]
        | ["appdata", "local", "microsoft", "windowsapps", ..]
        | [".lmstudio", "extensions", "plugins", "mcp", _]
        | [".cache", "lm-studio", "extensions", "plugins", "mcp", _] => true,
        [bundle, "contents", "macos"] => bundle.ends_with(".app"),
        _ => false,
    }
}

/// Whether a program starts in the folder that has these components below a folder of programs.
fn is_install_folder(names: &[&str]) -> bool {
    matches!(names, [] | [_] | [_, "bin"] | ["jetbrains", _, "bin"] | ["windowsapps", ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(folder: &str) -> bool {
        // Backslashes become slashes, so that a Windows path has a parent on every system.
        is_vague_start(folder.replace('\\', "/").as_ref(), Some(Path::new("/home/me")))
    }

    #[test]
    fn the_folders_in_which_clients_start_servers_are_vague() {
        for folder in [
            "/",
            "/home/me",
            "/mnt/c",
            r"C:\Windows",
            r"C:\Program Files\JetBrains\PyCharm 2026.1\bin",
            r"C:\WINDOWS\system32",
            r"D:\Windows\SysWOW64",
            r"C:\Program Files\WindowsApps\Claude_1.1_x64__abc\app",
            r"C:\Users\me\AppData\Local\AnthropicClaude\app-1.1.0",
            r"C:\Users\me\AppData\Local\Programs\Microsoft VS Code",
            "/mnt/c/Windows/System32",
            "/mnt/c/Users/me",
            "/Applications",
            "/Applications/Claude.app/Contents/MacOS",
            "/home/me/.cache/lm-studio/extensions/plugins/mcp/notes",
            "/home/me/.lmstudio/extensions/plugins/mcp/notes",
            "/usr/bin",
            "/snap/code/200",
        ] {
            assert!(judge(folder), "{folder}");
        }
    }

    #[test]
    fn a_folder_that_may_be_a_project_is_not() {
        for folder in [
            "/home/me/windows",
            "/home/me/bin",
            "/home/me/src/notes.app",
            "/home/me/.codex/worktrees/boat",
            r"C:\boat",
            r"C:\WindowsGame",
            r"C:\Users\me\boat",
            r"C:\Users\me\AppData\Local\Temp\boat",
            r"C:\Users\me\AppData\Roaming\Blender Foundation\addons\boat",
            r"\\host\share\windows",
            "/mnt/c/boat",
            "/Applications/MAMP/htdocs",
            "/usr/src/app",
            "/opt/boat",
            "/app",
            "/mnt/p",
            "/mnt/d/users/boat",
            "/mnt/d/windows/myapp",
            "/mnt/c/Program Files (x86)/Steam/steamapps/common/RimWorld/Mods/Mine",
            r"C:\Program Files\Ampps\www",
            r"C:\Users\me\AppData\Local\Programs\Editor\plugins\mine",
            "/usr/lib/cgi-bin",
            "/Applications/Game.app/Contents/Resources/Mods/Mine",
            "/home/me/org.kde.foo.app/contents/ui",
            "/home/me/src/extensions/plugins/mcp",
            "/home/me/src/extensions/plugins/mcp/notes",
        ] {
            assert!(!judge(folder), "{folder}");
        }
    }
}
