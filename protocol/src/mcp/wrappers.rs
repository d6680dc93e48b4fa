//! The child's tools that call another tool, whose name is among their arguments.

/// The tool that calls any tool.
pub const CALL_ANY_TOOL: &str = "gangway_call";
/// The tool that calls a read-only tool.
pub const LOOK_TOOL: &str = "gangway_look";

/// The environment variable that a bridge sets for a server that it hosts. If that server is itself a
/// child, it leaves long tool lists alone, since the gate has to see each tool by its own name.
pub const HOSTED: &str = "GANGWAY_HOSTED";

/// Whether a tool with this name calls another. A child turns such a call into a plain one. The gate
/// refuses one that reaches it, since its rules would not apply to the tool that runs.
pub fn is_wrapper(tool: &str) -> bool {
    [CALL_ANY_TOOL, LOOK_TOOL].contains(&tool)
}
