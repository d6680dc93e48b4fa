//! Chooses tools by their names.

use wildmatch::WildMatch;

/// A list of patterns for tool names, in which `*` stands for any text and `?` for one character.
///
/// A pattern that starts with `!` excludes. A tool is allowed if no exclusion matches it and some
/// other pattern does, whatever their order. A list that has only exclusions allows every other
/// tool, and an empty list allows none.
///
/// An exclusion ignores case, since a server that does so too would run `Delete` as `delete`.
///
/// ```
/// use gangway_protocol::mcp::ToolPatterns;
///
/// let patterns = ToolPatterns::new(["note_*", "!*_delete"]);
/// assert!(patterns.allows("note_read"));
/// assert!(!patterns.allows("note_delete") && !patterns.allows("mail_read"));
/// ```
#[derive(Clone, Debug)]
pub struct ToolPatterns {
    included: Vec<WildMatch>,
    excluded: Vec<WildMatch>,
}

impl ToolPatterns {
    /// Reads the patterns. Any text is a valid one.
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for pattern in patterns {
            match pattern.as_ref().strip_prefix('!') {
                Some(rest) => excluded.push(WildMatch::new_case_insensitive(rest)),
                None => included.push(WildMatch::new(pattern.as_ref())),
            }
        }
        if included.is_empty() && !excluded.is_empty() {
            included.push(WildMatch::new("*"));
        }
        Self { included, excluded }
    }

    /// Whether the tool with this name may be listed and called.
    pub fn allows(&self, tool: &str) -> bool {
        let matches = |pattern: &WildMatch| pattern.matches(tool);
        self.included.iter().any(matches) && !self.excluded.iter().any(matches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_wins_in_any_order_and_any_case() {
        let tools = ["read", "Read", "delete_all", "DELETE_all", "a!b"];
        let rows: [(&[&str], &[&str]); 8] = [
            (&[], &[]),
            (&["rea?"], &["read"]),
            (&["*", "!delete_*"], &["read", "Read", "a!b"]),
            (&["!delete_*", "*"], &["read", "Read", "a!b"]),
            (&["!delete_*", "!read"], &["a!b"]),
            (&["!delete_*", "delete_all", "read"], &["read"]),
            (&["!*"], &[]),
            (&["a!b"], &["a!b"]),
        ];
        for (list, expected) in rows {
            let patterns = ToolPatterns::new(list);
            let allowed: Vec<_> = tools.into_iter().filter(|tool| patterns.allows(tool)).collect();
            assert_eq!(allowed, expected, "{list:?}");
        }
    }
}
