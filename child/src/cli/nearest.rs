//! Finds the name that a user may have meant.

use gangway_protocol::Name;

/// How alike two names have to be, by Jaro's measure, which is 1 for equal ones.
const MIN_LIKENESS: f64 = 0.7;

/// How many characters of a name are compared. Jaro's measure takes quadratic time, and no tool or
/// key has a longer name.
const MAX_CHARS: usize = 256;

/// The known name that is most like `name`, if any is much like it.
pub(super) fn among<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |name: &str| {
        let letters = name.chars().filter(|c| c.is_alphanumeric()).take(MAX_CHARS);
        letters.collect::<String>().to_lowercase()
    };
    let name = letters(name);
    let scored = known.into_iter().map(|known| (strsim::jaro(&name, &letters(known)), known));
    let close = scored.filter(|(likeness, _)| *likeness > MIN_LIKENESS);
    close.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, known)| known)
}

/// Says that the app has no such tool, and how to find the right one.
pub(super) fn no_such_tool(app: &Name, tool: &str, known: &[String]) -> String {
    let nearest = among(tool, known.iter().map(String::as_str));
    let guess = nearest.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
    format!("{app} lists no tool {tool}.{guess} `gangway tools {app} --search WORDS` finds tools.")
}
