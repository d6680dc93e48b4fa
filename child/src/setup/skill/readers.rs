//! The clients that read Agent Skills, and the folder in which each looks for the user's own.

use std::path::PathBuf;

use crate::setup::places::Places;

/// The folder of skills of the client with this name, if it has one.
pub(super) fn folder(client: &str, at: &Places) -> Option<PathBuf> {
    let own = |variable, usual| at.folder(variable).unwrap_or(at.home.join(usual));
    let parent = match client {
        "cline" | "codex" | "copilot" | "droid" | "gemini" | "kimi" | "kimi-code" | "vscode"
        | "vscode-insiders" | "warp" | "zed" => at.home.join(".agents"),
        "claude-code" => claude_code(at),
        "amp" => at.xdg_config().join("agents"),
        "antigravity" => at.home.join(".gemini").join("antigravity"),
        "augment" | "cursor" | "junie" | "kilo" | "kiro" | "trae" => {
            at.home.join(format!(".{client}"))
        }
        "continue" => own("CONTINUE_GLOBAL_DIR", ".continue"),
        "crush" | "devin" | "goose" | "opencode" => at.xdg_config().join(client),
        "hermes" => own("HERMES_HOME", ".hermes"),
        "qwen" => own("QWEN_HOME", ".qwen"),
        "vibe" => own("VIBE_HOME", ".vibe"),
        "windsurf" => at.home.join(".codeium").join("windsurf"),
        _ => return None,
    };
    Some(parent.join("skills"))
}

/// The folder of Claude Code's settings and skills.
pub(super) fn claude_code(at: &Places) -> PathBuf {
    at.folder("CLAUDE_CONFIG_DIR").unwrap_or(at.home.join(".claude"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::setup::places::Os;
    use crate::setup::selection::client_names;

    #[test]
    fn only_the_clients_without_a_shell_have_no_folder() {
        let places = Places::new(Os::Linux, "/home/me".into(), Default::default());
        let without: Vec<_> = client_names().filter(|it| folder(it, &places).is_none()).collect();
        assert_eq!(without, ["claude-desktop", "lm-studio"]);
    }
}
