//! The MCP clients that Gangway can set up, and where each keeps its servers.

use std::io::Read;
use std::path::{Path, PathBuf};

use gangway_protocol::discovery::files;

use super::client::{Blocks, Candidate, Client, Dialect, Quirk, StartFolder, Switch};
use super::expansion::Expansion;
use super::json::Extra;
use super::places::{Os, Places};
use crate::machine::fit::profile::Profile;

/// The form that most clients outside the table take. It also supplies the defaults for each client
/// in the table.
pub(super) static OTHER: Client = Client {
    name: "other",
    title: "Other client",
    section: "mcpServers",
    dialect: Dialect::Plain,
    files: |_| Vec::new(),
    endings: &[],
    rejects: &[],
    expansion: Expansion::None,
    starts_in: StartFolder::Project,
    quirks: &[],
    switches: &[],
};

const VS_CODE: Client = Client {
    name: "vscode",
    title: "VS Code",
    section: "servers",
    dialect: Dialect::Typed,
    files: |at| vs_code(at.app_data().join("Code")),
    endings: &[".vscode/mcp.json", "User/mcp.json"],
    expansion: Expansion::Editor,
    starts_in: StartFolder::Home,
    quirks: &[Quirk::ReadsCopilotsFile],
    switches: &[
        Switch {
            file: "settings.json",
            path: &["chat.mcp.access"],
            blocks: Blocks::IfText("none"),
        },
        Switch { file: "settings.json", path: &["chat.mcp.enabled"], blocks: Blocks::IfFalse },
    ],
    ..OTHER
};

const ALLOWED: Switch =
    Switch { file: "", path: &["mcp", "allowed"], blocks: Blocks::UnlessListed };
const EXCLUDED: Switch = Switch { file: "", path: &["mcp", "excluded"], blocks: Blocks::IfListed };
const STRICT_JSON: &[Extra] = &[Extra::Bom, Extra::Comment, Extra::TrailingComma];

/// Whether the client that gives this `clientInfo.name` never starts its servers in a project.
pub(crate) fn starts_anywhere(says: &str) -> bool {
    let name = Profile::of_client(says).map(|profile| profile.name);
    CLIENTS.iter().any(|it| Some(it.name) == name && it.starts_in == StartFolder::Anywhere)
}

pub(crate) static CLIENTS: &[Client] = &[
    Client {
        name: "claude-desktop",
        title: "Claude Desktop",
        files: claude_desktop,
        endings: &["claude_desktop_config.json"],
        rejects: STRICT_JSON,
        starts_in: StartFolder::Anywhere,
        quirks: &[Quirk::PlainToolNames, Quirk::DropsOutsideEdits],
        ..OTHER
    },
    Client {
        name: "claude-code",
        title: "Claude Code",
        dialect: Dialect::Typed,
        files: claude_code,
        rejects: &[Extra::Comment, Extra::TrailingComma],
        expansion: Expansion::Braces,
        switches: &[
            Switch {
                file: "",
                path: &["projects", "*", "disabledMcpServers"],
                blocks: Blocks::IfListed,
            },
            Switch {
                file: ".claude/settings.json",
                path: &["deniedMcpServers"],
                blocks: Blocks::IfListed,
            },
            Switch {
                file: ".claude/settings.json",
                path: &["allowedMcpServers"],
                blocks: Blocks::UnlessListed,
            },
        ],
        ..OTHER
    },
    Client {
        name: "cursor",
        title: "Cursor",
        dialect: Dialect::Typed,
        files: |at| vec![in_folder(at.home.join(".cursor"), "mcp.json")],
        endings: &[".cursor/mcp.json"],
        expansion: Expansion::Editor,
        starts_in: StartFolder::Home,
        ..OTHER
    },
    VS_CODE,
    Client {
        name: "codex",
        title: "Codex",
        section: "mcp_servers",
        dialect: Dialect::Toml,
        files: |at| {
            vec![in_folder(
                at.folder("CODEX_HOME").unwrap_or(at.home.join(".codex")),
                "config.toml",
            )]
        },
        endings: &[".codex/config.toml"],
        ..OTHER
    },
    Client {
        name: "gemini",
        title: "Gemini CLI",
        files: |at| {
            let home = at.folder("GEMINI_CLI_HOME").unwrap_or(at.home.clone());
            vec![in_folder(home.join(".gemini"), "settings.json")]
        },
        endings: &[".gemini/settings.json"],
        rejects: &[Extra::Bom, Extra::TrailingComma],
        expansion: Expansion::Dollar,
        quirks: &[Quirk::NoUnderscoreInName, Quirk::TrustedFoldersOnly],
        switches: &[
            ALLOWED,
            EXCLUDED,
            Switch {
                file: "mcp-server-enablement.json",
                path: &["@", "enabled"],
                blocks: Blocks::IfFalse,
            },
        ],
        ..OTHER
    },
    Client {
        name: "windsurf",
        title: "Windsurf",
        files: |at| vec![in_folder(at.home.join(".codeium").join("windsurf"), "mcp_config.json")],
        starts_in: StartFolder::Home,
        ..OTHER
    },
    Client {
        name: "zed",
        title: "Zed",
        section: "context_servers",
        files: |at| {
            let name = if at.os == Os::Windows { "Zed" } else { "zed" };
            vec![in_folder(at.dot_config().join(name), "settings.json")]
        },
        endings: &[".zed/settings.json", "zed/settings.json", "Zed/settings.json"],
        ..OTHER
    },
    Client {
        name: "opencode",
        title: "OpenCode",
        section: "mcp",
        dialect: Dialect::OpenCode,
        files: |at| json_or_jsonc(at.xdg_config().join("opencode"), "opencode"),
        endings: &["opencode.json", "opencode.jsonc"],
        expansion: Expansion::Tags,
        ..OTHER
    },
    Client {
        name: "amp",
        title: "Amp",
        section: "amp.mcpServers",
        files: |at| json_or_jsonc(at.xdg_config().join("amp"), "settings"),
        endings: &[".amp/settings.json", ".amp/settings.jsonc", "amp/settings.json"],
        expansion: Expansion::Braces,
        ..OTHER
    },
    Client {
        name: "antigravity",
        title: "Antigravity",
        files: antigravity,
        quirks: &[Quirk::SeveralFiles],
        ..OTHER
    },
    Client {
        name: "augment",
        title: "Augment",
        files: |at| vec![in_folder(at.home.join(".augment"), "settings.json")],
        endings: &[".augment/settings.json"],
        ..OTHER
    },
    Client {
        name: "cline",
        title: "Cline",
        files: cline,
        endings: &["cline_mcp_settings.json"],
        starts_in: StartFolder::Home,
        ..OTHER
    },
    Client {
        name: "continue",
        title: "Continue",
        files: |at| {
            let folder = at.folder("CONTINUE_GLOBAL_DIR").unwrap_or(at.home.join(".continue"));
            vec![below(folder, "mcpServers", "gangway.json")]
        },
        ..OTHER
    },
    Client {
        name: "copilot",
        title: "Copilot CLI",
        files: |at| {
            vec![in_folder(
                at.folder("COPILOT_HOME").unwrap_or(at.home.join(".copilot")),
                "mcp-config.json",
            )]
        },
        endings: &["mcp-config.json"],
        expansion: Expansion::Dollar,
        switches: &[Switch {
            file: "settings.json",
            path: &["disabledMcpServers"],
            blocks: Blocks::IfListed,
        }],
        ..OTHER
    },
    Client {
        name: "crush",
        title: "Crush",
        section: "mcp",
        dialect: Dialect::Typed,
        files: |at| {
            let folder = at.folder("CRUSH_GLOBAL_CONFIG");
            vec![in_folder(folder.unwrap_or(at.xdg_config().join("crush")), "crush.json")]
        },
        endings: &["crush.json", ".crush.json"],
        expansion: Expansion::Shell,
        ..OTHER
    },
    Client {
        name: "devin",
        title: "Devin CLI",
        files: |at| vec![in_folder(at.dot_config().join("devin"), "mcp_config.json")],
        ..OTHER
    },
    Client {
        name: "droid",
        title: "Factory Droid",
        dialect: Dialect::Typed,
        files: |at| vec![in_folder(at.home.join(".factory"), "mcp.json")],
        endings: &[".factory/mcp.json"],
        ..OTHER
    },
    Client {
        name: "junie",
        title: "Junie",
        files: |at| vec![below(at.home.join(".junie"), "mcp", "mcp.json")],
        ..OTHER
    },
    Client {
        name: "kilo",
        title: "Kilo",
        section: "mcp",
        dialect: Dialect::OpenCode,
        files: |at| json_or_jsonc(at.xdg_config().join("kilo"), "kilo"),
        endings: &["kilo.json", "kilo.jsonc"],
        expansion: Expansion::Tags,
        ..OTHER
    },
    Client {
        name: "kimi",
        title: "Kimi CLI",
        files: |at| {
            vec![in_folder(
                at.folder("KIMI_SHARE_DIR").unwrap_or(at.home.join(".kimi")),
                "mcp.json",
            )]
        },
        rejects: STRICT_JSON,
        ..OTHER
    },
    Client {
        name: "kimi-code",
        title: "Kimi Code",
        files: |at| {
            let folder = at.folder("KIMI_CODE_HOME").unwrap_or(at.home.join(".kimi-code"));
            vec![in_folder(folder, "mcp.json")]
        },
        endings: &[".kimi-code/mcp.json"],
        rejects: &[Extra::Comment, Extra::TrailingComma],
        ..OTHER
    },
    Client {
        name: "kiro",
        title: "Kiro",
        files: |at| vec![below(at.home.join(".kiro"), "settings", "mcp.json")],
        ..OTHER
    },
    Client {
        name: "lm-studio",
        title: "LM Studio",
        files: lm_studio,
        starts_in: StartFolder::Anywhere,
        ..OTHER
    },
    Client {
        name: "qwen",
        title: "Qwen Code",
        files: |at| {
            vec![in_folder(
                at.folder("QWEN_HOME").unwrap_or(at.home.join(".qwen")),
                "settings.json",
            )]
        },
        endings: &[".qwen/settings.json"],
        expansion: Expansion::Dollar,
        switches: &[ALLOWED, EXCLUDED],
        ..OTHER
    },
    Client {
        name: "trae",
        title: "Trae",
        files: |at| vs_code(at.app_data().join("Trae")),
        endings: &["Trae/User/mcp.json"],
        ..OTHER
    },
    Client {
        name: "vibe",
        title: "Mistral Vibe",
        section: "mcp_servers",
        dialect: Dialect::Vibe,
        files: |at| {
            vec![in_folder(at.folder("VIBE_HOME").unwrap_or(at.home.join(".vibe")), "config.toml")]
        },
        endings: &[".vibe/config.toml"],
        ..OTHER
    },
    Client {
        name: "vscode-insiders",
        title: "VS Code Insiders",
        files: |at| vs_code(at.app_data().join("Code - Insiders")),
        endings: &[],
        ..VS_CODE
    },
    Client {
        name: "warp",
        title: "Warp",
        files: |at| vec![in_folder(at.home.join(".warp"), ".mcp.json")],
        ..OTHER
    },
];

/// The config files that the clients read for this user, whether or not they exist.
pub(crate) fn own_files(places: &Places) -> impl Iterator<Item = (&'static Client, PathBuf)> {
    CLIENTS.iter().flat_map(|client| {
        let paths = [client.locate(places).0].into_iter().chain(client.further_files(places));
        paths.map(move |path| (client, path))
    })
}

pub(super) fn named(name: &str) -> Option<&'static Client> {
    CLIENTS.iter().find(|client| client.name.eq_ignore_ascii_case(name))
}

/// A file in a subfolder that the client may not have made yet.
fn below(folder: PathBuf, subfolder: &str, name: &str) -> Candidate {
    Candidate { file: folder.join(subfolder).join(name), marker: folder }
}

fn in_folder(folder: PathBuf, name: &str) -> Candidate {
    Candidate { file: folder.join(name), marker: folder }
}

fn if_present(file: PathBuf) -> Candidate {
    Candidate { marker: file.clone(), file }
}

/// Claude Desktop's possible configs. As an MSIX package, it sees its private copy of a file in
/// AppData if there is one, and otherwise the real file. Creating that copy would hide the real
/// file, with all the servers in it.
fn claude_desktop(at: &Places) -> Vec<Candidate> {
    const FILE: &str = "claude_desktop_config.json";
    let usual = in_folder(at.app_data().join("Claude"), FILE);
    let Some(package) = at.msix_package("Claude_") else { return vec![usual] };
    let private = package.join("LocalCache").join("Roaming").join("Claude").join(FILE);
    vec![
        if_present(private.clone()),
        if_present(usual.file),
        Candidate { file: private, marker: package },
    ]
}

fn claude_code(at: &Places) -> Vec<Candidate> {
    if let Some(folder) = at.folder("CLAUDE_CONFIG_DIR") {
        return vec![in_folder(folder, ".claude.json")];
    }
    let file = at.home.join(".claude.json");
    vec![if_present(file.clone()), Candidate { file, marker: at.home.join(".claude") }]
}

fn vs_code(folder: PathBuf) -> Vec<Candidate> {
    vec![Candidate { file: folder.join("User").join("mcp.json"), marker: folder }]
}

/// `<stem>.jsonc` if that exists, else `<stem>.json`.
fn json_or_jsonc(folder: PathBuf, stem: &str) -> Vec<Candidate> {
    vec![
        if_present(folder.join(format!("{stem}.jsonc"))),
        in_folder(folder, &format!("{stem}.json")),
    ]
}

/// Cline's possible configs. Its extension for VS Code kept its servers in that editor's storage
/// before it had `~/.cline`.
fn cline(at: &Places) -> Vec<Candidate> {
    if let Some(file) = at.folder("CLINE_MCP_SETTINGS_PATH") {
        return vec![Candidate { marker: file.parent().unwrap_or(&file).into(), file }];
    }
    let settings = |data: PathBuf, marker: &Path| Candidate {
        file: data.join("settings").join("cline_mcp_settings.json"),
        marker: marker.into(),
    };
    let folder = at.folder("CLINE_DIR").unwrap_or(at.home.join(".cline"));
    let usual = match at.folder("CLINE_DATA_DIR") {
        Some(data) => settings(data.clone(), &data),
        None => settings(folder.join("data"), &folder),
    };
    let storage = ["Code", "User", "globalStorage", "saoudrizwan.claude-dev"];
    let storage = at.app_data().join(PathBuf::from_iter(storage));
    vec![
        if_present(usual.file.clone()),
        if_present(settings(storage.clone(), &storage).file),
        usual,
    ]
}

/// LM Studio's possible configs. A pointer file names its home. Without that file, it takes the
/// home of its early releases if there is one.
fn lm_studio(at: &Places) -> Vec<Candidate> {
    const MAX_POINTER: u64 = 32 * 1024;
    let pointer = files::open_regular(&at.home.join(".lmstudio-home-pointer"))
        .and_then(|file| std::io::read_to_string(file.take(MAX_POINTER)));
    let named = pointer.ok().map(|text| PathBuf::from(text.trim())).filter(|it| it.is_absolute());
    let usual = [at.home.join(".cache").join("lm-studio"), at.home.join(".lmstudio")];
    named.into_iter().chain(usual).map(|home| in_folder(home, "mcp.json")).collect()
}

/// Antigravity's possible configs, which are inside Gemini CLI's folder. The config has moved, but
/// some editions still read it in the former place.
fn antigravity(at: &Places) -> Vec<Candidate> {
    let gemini = at.home.join(".gemini");
    let [present, former] =
        ["config", "antigravity"].map(|name| in_folder(gemini.join(name), "mcp_config.json"));
    let usual = Candidate { file: present.file.clone(), marker: present.marker.clone() };
    vec![present, former, usual]
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn locate(name: &str, os: Os, home: &Path, variables: &[(&str, &str)]) -> String {
        let variables = variables.iter().map(|(k, v)| (k.into(), home.join(v).into())).collect();
        let (path, _) = named(name).unwrap().locate(&Places::new(os, home.into(), variables));
        path.strip_prefix(home).unwrap().to_str().unwrap().replace('\\', "/")
    }

    #[test]
    fn each_system_has_its_own_folders() {
        let home = tempfile::tempdir().unwrap();
        let set = [("XDG_CONFIG_HOME", "xdg"), ("APPDATA", "roaming")];
        let cases = [
            ("vscode", Os::Linux, "xdg/Code/User/mcp.json"),
            ("vscode", Os::Mac, "Library/Application Support/Code/User/mcp.json"),
            ("vscode", Os::Windows, "roaming/Code/User/mcp.json"),
            ("zed", Os::Linux, "xdg/zed/settings.json"),
            ("zed", Os::Mac, ".config/zed/settings.json"),
            ("zed", Os::Windows, "roaming/Zed/settings.json"),
            ("opencode", Os::Mac, "xdg/opencode/opencode.json"),
            ("opencode", Os::Windows, "xdg/opencode/opencode.json"),
            ("devin", Os::Mac, ".config/devin/mcp_config.json"),
            ("devin", Os::Windows, "roaming/devin/mcp_config.json"),
            ("trae", Os::Mac, "Library/Application Support/Trae/User/mcp.json"),
        ];
        for (name, os, expected) in cases {
            assert_eq!(locate(name, os, home.path(), &set), expected);
        }
    }

    #[test]
    fn the_msix_copy_never_hides_the_real_file() {
        let home = tempfile::tempdir().unwrap();
        let real = "AppData/Roaming/Claude/claude_desktop_config.json";
        let package = "AppData/Local/Packages/Claude_abc";
        let private = format!("{package}/LocalCache/Roaming/Claude/claude_desktop_config.json");
        let chosen = || locate("claude-desktop", Os::Windows, home.path(), &[]);
        let create = |file: &str| {
            fs::create_dir_all(home.path().join(file).parent().unwrap()).unwrap();
            fs::write(home.path().join(file), "{}").unwrap();
        };
        assert_eq!(chosen(), real);
        fs::create_dir_all(home.path().join(package)).unwrap();
        assert_eq!(chosen(), private);
        create(real);
        assert_eq!(chosen(), real);
        create(&private);
        assert_eq!(chosen(), private);
    }
}
