//! The child's tools that call another tool, whose name is among their arguments.

/// The tool that calls any tool.
pub const CALL_ANY_TOOL: &str = "gangway_call";
/// The tool that calls a read-only tool.
pub const LOOK_TOOL: &str = "gangway_look";

/// The environment variable that a bridge sets for a server that it hosts. If that server is itself
/// a child, it leaves long tool lists alone, since the gate has to see each tool by its own name.
pub const HOSTED: &str = "GANGWAY_HOSTED";

/// Whether the tool with this name is one that calls another tool. A child turns such a call into a
/// direct call of the other tool. If one still reaches the gate, the gate refuses it, since the
/// grant would not be applied to the tool that really runs.
pub fn is_wrapper(tool: &str) -> bool {
    [CALL_ANY_TOOL, LOOK_TOOL].contains(&tool)
}
