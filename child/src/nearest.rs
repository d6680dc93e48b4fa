//! Finds the name that a user may have meant.

use gangway_protocol::Name;
use gangway_protocol::discovery::Home;

use crate::catalog::saved;
use crate::reach::scan::Scan;

/// How alike two names have to be, by Jaro's measure, which is 1 for equal ones.
const MIN_LIKENESS: f64 = 0.7;

/// How many characters of a name are compared. Jaro's measure takes quadratic time, and no tool or
/// key has a longer name.
const MAX_CHARS: usize = 256;

/// The known name that is most like `name`, if any is much like it.
pub(crate) fn among<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let letters = |name: &str| {
        let letters = name.chars().filter(|c| c.is_alphanumeric()).take(MAX_CHARS);
        letters.collect::<String>().to_lowercase()
    };
    let name = letters(name);
    let scored = known.into_iter().map(|known| (strsim::jaro(&name, &letters(known)), known));
    let close = scored.filter(|(likeness, _)| *likeness > MIN_LIKENESS);
    close.min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, known)| known)
}

/// Whether `word` is `known` with one typing mistake. A short word never counts, since two of those
/// can differ by one letter on purpose, as the clients kilo and kiro do.
pub(crate) fn is_slip(word: &str, known: &str) -> bool {
    known.len() > 4 && strsim::damerau_levenshtein(known, word) == 1
}

/// The app that the user may have meant, if `app` has never run and one with a similar name has.
/// That is only a guess, since an app may be installed before its first run.
pub(crate) fn app(home: &Home, app: &Name) -> Option<Name> {
    // An app's folder proves nothing, since `install --config` makes one too.
    let has_run = |name: &Name| {
        let folder = home.app(name);
        Scan::of(&folder).instances().next().is_some() || saved::has_tools(&folder)
    };
    if has_run(app) {
        return None;
    }
    let known: Vec<_> = home.app_names().ok()?.into_iter().filter(has_run).collect();
    among(app.as_str(), known.iter().map(Name::as_str))?.parse().ok()
}

/// Says what to do if `app` is a misspelling of `meant`, and what to do if it is not.
pub(crate) fn app_remedy(app: &Name, meant: &Name) -> String {
    format!(
        "If you meant {meant}, run `gangway uninstall {app}` to remove any wrong entries, and then \
         `gangway install {meant}`. If {app} is right, open that app and run this again."
    )
}

/// Says that the app has no such tool, and how to find the right one.
pub(crate) fn no_such_tool(app: &Name, tool: &str, known: &[String]) -> String {
    let nearest = among(tool, known.iter().map(String::as_str));
    let guess = nearest.map(|name| format!(" Did you mean {name}?")).unwrap_or_default();
    format!("{app} lists no tool {tool}.{guess} `gangway tools {app} --search WORDS` finds tools.")
}
