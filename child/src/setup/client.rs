//! What Gangway knows of one MCP client. The table of all clients is in the module `clients`.

use std::path::PathBuf;

use gangway_protocol::discovery::resolve;

use super::expansion::Expansion;
use super::json::Extra;
use super::places::Places;

#[derive(Clone, Copy)]
pub(crate) struct Client {
    /// The value of `--client`.
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    /// The top-level key that holds the servers.
    pub(super) section: &'static str,
    pub(super) dialect: Dialect,
    /// The config files that the client may read, in order of preference. The last is the usual
    /// one.
    pub(super) files: fn(&Places) -> Vec<Candidate>,
    /// How the paths of the client's other config files end, such as a project's.
    pub(super) endings: &'static [&'static str],
    /// The extensions of JSON that the client does not accept in its config.
    pub(super) rejects: &'static [Extra],
    /// The variables that the client expands in the strings of an entry.
    pub(crate) expansion: Expansion,
    pub(crate) starts_in: StartFolder,
    pub(super) quirks: &'static [Quirk],
    /// The settings by which the client may keep an entry from starting.
    pub(super) switches: &'static [Switch],
}

/// Where a client starts the servers of its user-level config.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StartFolder {
    Project,
    /// The user's home. The client may name its project as a root.
    Home,
    /// A folder of the system's, or the client's own folder. The client has no project to name.
    Anywhere,
}

/// The form of an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// `command`, `args` and `env`.
    Plain,
    /// The same, and `"type": "stdio"`.
    Typed,
    /// The same as `Plain`, in a TOML file.
    Toml,
    /// `"type": "local"`, the arguments in `command`, and `environment`.
    OpenCode,
    /// An item of a TOML array, with `name` and `transport`. `command` is a list, since a string
    /// would be split as by a shell.
    Vibe,
}

/// A way in which a client fails with a sound entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quirk {
    /// A tool's name has to match `[a-zA-Z0-9_-]{1,64}`.
    PlainToolNames,
    /// The client splits the names in its policy rules at underscores.
    NoUnderscoreInName,
    /// While the client runs, it writes its config from memory, and so undoes others' edits.
    DropsOutsideEdits,
    /// The client's editions read different files, and nothing shows which edition is in use.
    SeveralFiles,
    /// The client starts servers only in folders that the user has trusted.
    TrustedFoldersOnly,
    /// The client may also start the servers of Copilot CLI's config.
    ReadsCopilotsFile,
}

/// One setting that can block an entry.
pub(super) struct Switch {
    /// The file that holds the setting, relative to the folder of the client's config. It is empty
    /// if the setting is in that config itself.
    pub(super) file: &'static str,
    /// The keys that lead to the setting. `*` is any key, and `@` the entry's name.
    pub(super) path: &'static [&'static str],
    pub(super) blocks: Blocks,
}

/// The values with which a setting blocks an entry.
pub(super) enum Blocks {
    IfListed,
    /// The setting is a list that is not empty and lacks the entry's name.
    UnlessListed,
    IfFalse,
    IfText(&'static str),
}

/// A config file, and the path whose presence shows that the client uses it.
pub(super) struct Candidate {
    pub(super) file: PathBuf,
    pub(super) marker: PathBuf,
}

impl Client {
    /// The file that the client reads, and whether the client seems to be installed.
    pub(crate) fn locate(&self, places: &Places) -> (PathBuf, bool) {
        let mut candidates = self.candidates(places);
        match candidates.iter().position(|candidate| candidate.marker.exists()) {
            Some(at) => (candidates.swap_remove(at).file, true),
            None => (candidates.pop().map(|usual| usual.file).unwrap_or_default(), false),
        }
    }

    /// The files that the client may be reading besides the one that `locate` gives.
    pub(crate) fn further_files(&self, places: &Places) -> Vec<PathBuf> {
        if !self.quirks.contains(&Quirk::SeveralFiles) {
            return Vec::new();
        }
        // Paths are compared once resolved, since one of the files may be a link to another.
        let (mut files, mut seen) = (self.all_files(places), vec![resolve(&self.locate(places).0)]);
        files.retain(|file| {
            let resolved = resolve(file);
            let is_new = file.is_file() && !seen.contains(&resolved);
            seen.push(resolved);
            is_new
        });
        files
    }

    /// Every file that some release of the client reads.
    pub(super) fn all_files(&self, places: &Places) -> Vec<PathBuf> {
        self.candidates(places).into_iter().map(|candidate| candidate.file).collect()
    }

    /// The client's possible configs. Inside a Flatpak, those in the Flatpak's own folders come
    /// first, since that Flatpak may be the client itself.
    fn candidates(&self, places: &Places) -> Vec<Candidate> {
        [Some(places), places.outside_flatpak().as_ref()]
            .into_iter()
            .flatten()
            .flat_map(self.files)
            .collect()
    }
}

impl Dialect {
    pub(super) fn is_toml(self) -> bool {
        matches!(self, Self::Toml | Self::Vibe)
    }
}
