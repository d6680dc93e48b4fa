//! Shows the change to a config, and nothing else of it: the rest often holds API keys.

use std::ops::Range;
use std::path::Path;

/// The text before or after a change.
pub(super) struct Side<'a> {
    pub(super) text: &'a str,
    /// The parts that may be shown, in order.
    pub(super) shown: Vec<Range<usize>>,
}

/// A unified diff with one hunk and no context lines. On a changed line, text outside the parts
/// that may be shown becomes `…`, except for punctuation and the key `section`.
pub(super) fn unified(path: &Path, section: &str, old: &Side<'_>, new: &Side<'_>) -> String {
    let start = shared_lines(lines(old.text), lines(new.text));
    let end = shared_lines(lines(&old.text[start..]).rev(), lines(&new.text[start..]).rev());
    let line = old.text[..start].matches('\n').count();
    let [old, new] = [old, new].map(|side| side.masked(start..side.text.len() - end, section));
    let range = |text: &str| format!("{},{}", line + text.len().min(1), lines(text).count());
    let path = path.display();
    let mut diff = format!("--- {path}\n+++ {path}\n@@ -{} +{} @@\n", range(&old), range(&new));
    for (sign, text) in [('-', old), ('+', new)] {
        for line in lines(&text) {
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            diff.push_str(&format!("{sign}{line}{end}"));
        }
    }
    diff
}

impl Side<'_> {
    fn masked(&self, range: Range<usize>, section: &str) -> String {
        let (mut masked, mut at) = (String::new(), range.start);
        for span in self.shown.iter().chain([&(range.end..range.end)]) {
            let [start, end] = [span.start, span.end].map(|edge| edge.clamp(at, range.end));
            masked.extend(lines(&self.text[at..start]).map(|line| mask(line, section)));
            masked.push_str(&self.text[start..end]);
            at = end;
        }
        masked
    }
}

fn mask(line: &str, section: &str) -> String {
    let is_plain = |c: char| c.is_whitespace() || "{}[],:=.\"".contains(c);
    let core = line.trim_matches(is_plain);
    if core.is_empty() || core == section {
        return line.into();
    }
    let is_outside = |c: char| c.is_whitespace() || c == ',';
    let start = line.len() - line.trim_start_matches(is_outside).len();
    format!("{}…{}", &line[..start], &line[line.trim_end_matches(is_outside).len()..])
}

fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_inclusive('\n')
}

/// The length in bytes of the lines that `a` and `b` both begin with.
fn shared_lines<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
}
