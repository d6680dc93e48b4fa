//! What each known client loses of a call, a result or a tool list.

/// The number of tools above which a list is replaced by a search, for a client that cannot take
/// long lists.
const MANY_TOOLS: usize = 100;

/// Anthropic's API refuses an image with a longer side once a conversation has many images.
const MODEL_PIXELS: u32 = 2000;

/// What one client would lose, and so what has to be fitted for it. A limit is `None` where the
/// client deals with the excess itself, and tells its model so.
#[derive(Debug, PartialEq)]
pub(crate) struct Profile {
    /// The name for `--fit`, which is also the client's name for `install`.
    pub(crate) name: &'static str,
    /// How the client's `clientInfo.name` starts.
    pub(crate) says: &'static str,
    pub(crate) evidence: Evidence,
    /// The longest tool list. It is set only for a client that has a cap, or that sends every
    /// definition with every request.
    pub(crate) max_tools: Option<usize>,
    /// The longest side of an image, in pixels.
    pub(crate) max_image: Option<u32>,
    /// The largest result, in bytes.
    pub(crate) max_result: Option<usize>,
    /// The most text in one result, in bytes of JSON.
    pub(crate) max_text: Option<usize>,
    pub(crate) shows: Shows,
    /// Whether the model cannot tell a result with `isError` from a success.
    pub(crate) hides_errors: bool,
    /// The arguments that the client adds to calls for its own use.
    pub(crate) adds: &'static [&'static str],
}

/// How a profile's facts are known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Evidence {
    /// This version of the client was run against a mock of its model.
    Measured(&'static str),
    /// The facts were not measured, but only read in this source.
    Read(&'static str),
}

/// What reaches the model of a result that has both `content` and `structuredContent`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Shows {
    #[default]
    Both,
    Content,
    Structured,
    /// The structured part, and all of the content but its text.
    StructuredAndImages,
}

/// The profile of a client that loses nothing. The other profiles start from it.
const WHOLE: Profile = Profile {
    name: "",
    says: "",
    evidence: Evidence::Read(""),
    max_tools: None,
    max_image: None,
    max_result: None,
    max_text: None,
    shows: Shows::Both,
    hides_errors: false,
    adds: &[],
};

pub(crate) static ALL: &[Profile] = &[
    Profile {
        name: "claude-code",
        says: "claude-code",
        evidence: Evidence::Measured("2.1.358"),
        shows: Shows::StructuredAndImages,
        ..WHOLE
    },
    Profile {
        name: "codex",
        says: "codex-mcp-client",
        evidence: Evidence::Measured("0.177.4"),
        max_image: Some(MODEL_PIXELS),
        // Codex drops the middle of any text over 48,000 bytes.
        max_text: Some(46_000),
        shows: Shows::Structured,
        hides_errors: true,
        ..WHOLE
    },
    Profile {
        name: "opencode",
        says: "opencode",
        evidence: Evidence::Measured("1.19.5"),
        max_tools: Some(MANY_TOOLS),
        // OpenCode scales a larger image itself, and does not tell the model.
        max_image: Some(MODEL_PIXELS),
        shows: Shows::Content,
        hides_errors: true,
        ..WHOLE
    },
    Profile {
        name: "gemini",
        says: "gemini-cli-mcp-client",
        evidence: Evidence::Measured("0.72.0"),
        max_tools: Some(MANY_TOOLS),
        max_image: Some(MODEL_PIXELS),
        shows: Shows::Content,
        adds: &["wait_for_previous"],
        ..WHOLE
    },
    Profile {
        name: "qwen",
        says: "qwen-cli-mcp-client",
        evidence: Evidence::Measured("0.24.4"),
        max_image: Some(MODEL_PIXELS),
        ..WHOLE
    },
    Profile {
        name: "copilot",
        says: "copilot-cli",
        evidence: Evidence::Measured("1.0.102"),
        ..WHOLE
    },
    Profile {
        name: "cline",
        says: "@cline/core",
        evidence: Evidence::Measured("3.0.76"),
        max_tools: Some(MANY_TOOLS),
        ..WHOLE
    },
    Profile {
        name: "cline-vscode",
        says: "Cline",
        evidence: Evidence::Read("the source of hi-godot/godot-ai"),
        adds: &["task_progress"],
        ..WHOLE
    },
    Profile {
        name: "claude-desktop",
        says: "claude-ai",
        evidence: Evidence::Read("CursorTouch/Windows-MCP#155 and anthropics/claude-code#13383"),
        max_image: Some(MODEL_PIXELS),
        max_result: Some(1_000_000),
        ..WHOLE
    },
    Profile {
        name: "vscode",
        says: "Visual Studio Code",
        evidence: Evidence::Read("microsoft/vscode#329276"),
        // VS Code allows 128 tools, counting its own and those of all servers together.
        max_tools: Some(MANY_TOOLS),
        shows: Shows::StructuredAndImages,
        ..WHOLE
    },
    Profile {
        name: "windsurf",
        says: "windsurf",
        evidence: Evidence::Read("Windsurf's documentation"),
        // Windsurf allows 100 tools, and `gangway_job` is one of them.
        max_tools: Some(MANY_TOOLS - 1),
        ..WHOLE
    },
    Profile {
        name: "n8n",
        says: "@n8n/",
        evidence: Evidence::Read("n8n-io/n8n#21500"),
        adds: &["toolCallId"],
        ..WHOLE
    },
];

impl Profile {
    /// The profile that `--fit` calls `name`.
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|profile| profile.name == name)
    }

    /// The profile of the client that gives this `clientInfo.name`.
    pub(crate) fn of_client(client: &str) -> Option<&'static Self> {
        let start = |profile: &Self| client.get(..profile.says.len());
        ALL.iter().find(|it| start(it).is_some_and(|start| start.eq_ignore_ascii_case(it.says)))
    }
}
