//! The variables that clients expand in the strings of an entry. Clients have no common way to
//! escape them, so text that would be expanded by accident is refused.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expansion {
    None,
    /// `${NAME}`.
    Braces,
    /// The same, with `${userHome}`, `${workspaceFolder}` and `${env:NAME}`.
    Editor,
    /// `${NAME}` and `$NAME`.
    Dollar,
    /// `{env:NAME}` and `{file:PATH}`.
    Tags,
    /// All that a shell does in a here-document, which includes running `$(…)`.
    Shell,
}

impl Expansion {
    /// A sign in `text`, such as `${`, at which the client would expand something.
    pub(super) fn find(self, text: &str) -> Option<&'static str> {
        let starts_name = |rest: &str| rest.starts_with(|c: char| c == '{' || is_in_name(c));
        let signs: &[&str] = match self {
            Self::None => &[],
            Self::Braces | Self::Editor => &["${"],
            Self::Dollar => return text.split('$').skip(1).any(starts_name).then_some("$"),
            Self::Tags => &["{env:", "{file:"],
            Self::Shell => &["$", "`", "\\\\", "\\\n"],
        };
        signs.iter().copied().find(|sign| text.contains(sign))
    }

    /// Like [`Self::find`], for the value of a flag. A whole `${NAME}` or `{env:NAME}` is allowed
    /// there, since the user means the client to expand it.
    pub(super) fn find_in_flag(self, text: &str) -> Option<&'static str> {
        let opening = if self == Self::Tags { "{env:" } else { "${" };
        let mut parts = text.split(opening);
        let first = parts.next().and_then(|part| self.find(part));
        first.or_else(|| {
            parts.find_map(|part| {
                let rest = part.trim_start_matches(|c| c == ':' || is_in_name(c));
                rest.strip_prefix('}').map_or_else(|| self.find(opening), |rest| self.find(rest))
            })
        })
    }
}

/// Whether a path starts with a variable for the client to fill in.
pub(super) fn starts_with_variable(path: &str) -> bool {
    path.starts_with("${") || path.starts_with("{env:")
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_may_hold_a_whole_variable_and_nothing_else_that_expands() {
        let cases = [
            (Expansion::Editor, "${workspaceFolder}/$a/${env:B}", None),
            (Expansion::Editor, "/a/${b c}", Some("${")),
            (Expansion::Dollar, r"C:\Users\a$\b", None),
            (Expansion::Dollar, "${A}/$b", Some("$")),
            (Expansion::Tags, "{env:A}/${b}", None),
            (Expansion::Tags, "{file:/key}", Some("{file:")),
            (Expansion::Shell, r"C:\a 'b'", None),
            (Expansion::Shell, "${A:-$(id)}", Some("$")),
            (Expansion::Shell, "${A}`id`", Some("`")),
            (Expansion::None, "${a b}$(c)", None),
        ];
        for (expansion, text, sign) in cases {
            assert_eq!(expansion.find_in_flag(text), sign, "{text}");
        }
    }
}
