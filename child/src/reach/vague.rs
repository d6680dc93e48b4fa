//! Recognises the *vague* folders, which cannot be a project. A desktop client starts its servers
//! in whichever folder it was started in itself, such as System32 or its own install folder.
//!
//! Paths are judged as text, by the rules of every system at once, since a child in WSL gets the
//! folder of a client on Windows. A folder that may hold projects is never listed, such as `/opt/x` or
//! `~/AppData/Roaming/x`: a client that works there must not be sent to another project's window.

use std::path::Path;

/// Folders of programs at the top of a drive, with all below them.
const ON_A_DRIVE: [&str; 4] =
    ["windows", "program files", "program files (x86)", "program files (arm)"];

/// Folders of programs on Linux and macOS, with all below them.
const SYSTEM_TREES: [&str; 11] = [
    "bin",
    "sbin",
    "snap",
    "nix/store",
    "usr/bin",
    "usr/sbin",
    "usr/lib",
    "usr/libexec",
    "usr/local/bin",
    "system/library",
    "system/applications",
];

/// Folders that are no project themselves, though one may be below them.
const SYSTEM_FOLDERS: [&str; 6] = ["applications", "home", "library", "opt", "users", "usr"];

/// Where programs are installed for one user, and where LM Studio starts each server.
const IN_A_HOME: [&str; 4] = [
    "appdata/local/programs",
    "appdata/local/anthropicclaude",
    "appdata/local/microsoft/windowsapps",
    "extensions/plugins/mcp",
];

/// Files that mark a folder as an install folder, wherever it is. They are found in the folder of
/// an Electron app, and from the `bin` of a JetBrains IDE.
const INSTALLED_FILES: [&str; 2] = ["resources.pak", "../product-info.json"];

/// Whether a resolved folder says nothing of what a client works on. `exists` looks for a file.
pub(super) fn is_vague(folder: &Path, home: Option<&Path>, exists: impl Fn(&Path) -> bool) -> bool {
    if folder.parent().is_none() || Some(folder) == home {
        return true;
    }
    // A folder in the user's home never counts as the system's, since the home of a service account
    // may lie in one of the system's folders.
    let is_in_home = home.is_some_and(|home| home.parent().is_some() && folder.starts_with(home));
    let text = folder.to_string_lossy().to_lowercase();
    let names: Vec<_> = text.split(['/', '\\']).filter(|name| !name.is_empty()).collect();
    let is_bundle = |pair: &[&str]| pair[0].ends_with(".app") && pair[1] == "contents";
    !is_in_home && is_of_the_system(&names)
        || names.windows(2).any(is_bundle)
        || (0..names.len()).any(|at| IN_A_HOME.iter().any(|tree| is_below(&names[at..], tree)))
        || INSTALLED_FILES.iter().any(|file| exists(&folder.join(file)))
}

fn is_of_the_system(names: &[&str]) -> bool {
    let on_drive = match names {
        [drive, rest @ ..] if drive.len() == 2 && drive.ends_with(':') => rest,
        ["mnt", drive, rest @ ..] if drive.len() == 1 => rest,
        [only] if SYSTEM_FOLDERS.contains(only) => return true,
        _ => return SYSTEM_TREES.iter().any(|tree| is_below(names, tree)),
    };
    matches!(on_drive, [] | ["users"] | ["users", _]) || ON_A_DRIVE.contains(&on_drive[0])
}

/// Whether the path with the components `names` is `tree`, or a folder inside it.
fn is_below(names: &[&str], tree: &str) -> bool {
    tree.split('/').enumerate().all(|(at, name)| names.get(at) == Some(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(folder: &str) -> bool {
        // Backslashes become slashes, so that a Windows path has a parent on every system.
        let (folder, home) = (folder.replace('\\', "/"), Path::new("/home/me"));
        is_vague(folder.as_ref(), Some(home), |file| file == Path::new("/opt/Cursor/resources.pak"))
    }

    #[test]
    fn the_folders_in_which_clients_start_servers_are_vague() {
        for folder in [
            "/",
            "/home/me",
            r"C:\",
            r"C:\WINDOWS\system32",
            r"D:\Windows\SysWOW64",
            r"C:\Program Files\WindowsApps\Claude_1.1_x64__abc\app",
            r"C:\Users\me\AppData\Local\AnthropicClaude\app-1.1.0",
            r"C:\Users\me\AppData\Local\Programs\Microsoft VS Code",
            "/mnt/c/Windows/System32",
            "/mnt/c/Users/me",
            "/Applications",
            "/Applications/Claude.app/Contents/MacOS",
            "/home/me/Applications/Zed.app/Contents",
            "/home/me/.lmstudio/extensions/plugins/mcp/notes",
            "/usr/lib/claude-desktop",
            "/snap/code/200",
            "/opt/Cursor",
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
        ] {
            assert!(!judge(folder), "{folder}");
        }
    }
}
