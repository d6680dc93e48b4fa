//! Describes tools for a reader, at several lengths. No I/O.

use serde_json::Value;

use crate::cli::shape::Shape;

/// How many characters of a description stand in a tool's one line.
const MAX_SUMMARY: usize = 80;

/// How many levels of a schema the help spells out, and how many members in all.
const MAX_DEPTH: usize = 8;
const MAX_PLACES: usize = 500;

pub(super) fn name(tool: &Value) -> &str {
    tool["name"].as_str().unwrap_or("?")
}

/// A tool's name and the start of its description, on one line.
pub(super) fn summary(tool: &Value) -> String {
    let line = description(tool).lines().next().unwrap_or_default();
    let sentence = line.split_inclusive(". ").next().unwrap_or_default().trim_end();
    let start: String = sentence.chars().take(MAX_SUMMARY).collect();
    let more = if start.len() < sentence.len() { "…" } else { "" };
    format!("{}  {start}{more}", name(tool)).trim_end().into()
}

/// A tool as a signature, with its description below.
pub(super) fn signature(tool: &Value) -> String {
    let shape = Shape::of(&tool["inputSchema"]);
    let parameter =
        |key| Some(format!("{key}{}: {}", mark(&shape, key), shape.member(key)?.kind()));
    let parameters = shape.keys().into_iter().filter_map(parameter).collect::<Vec<_>>().join(", ");
    let mark = if tool["annotations"]["readOnlyHint"] == true { "  [read-only]" } else { "" };
    format!("{}({parameters}){mark}{}", name(tool), indented(description(tool), 4))
}

/// The full help of a tool, with all that its definition says. Each argument is shown under the key
/// that `gangway call` takes.
pub(super) fn whole(tool: &Value) -> String {
    let mut sections = vec![signature(tool)];
    let title = tool["title"].as_str().or(tool["annotations"]["title"].as_str());
    let hints = tool["annotations"].as_object().into_iter().flatten();
    let hints = hints.filter(|(key, _)| *key != "title").map(|(key, is)| format!("{key}: {is}"));
    let facts: Vec<_> =
        title.map(|title| format!("title: {title}")).into_iter().chain(hints).collect();
    sections.extend(Some(facts.join(", ")).filter(|facts| !facts.is_empty()));
    for (heading, key) in
        [("Arguments (? marks an optional one):", "inputSchema"), ("Result:", "outputSchema")]
    {
        let mut places = Vec::new();
        spell_out(&mut vec![Shape::of(&tool[key])], "", &mut places);
        if places.len() >= MAX_PLACES {
            places.push("  --json shows the rest.".into());
        }
        sections.extend((!places.is_empty()).then(|| format!("{heading}\n{}", places.join("\n"))));
    }
    sections.join("\n\n")
}

/// Adds to `places` a text for each member of the last shape in `around`, and for the members of
/// those. The earlier shapes in `around` are the objects that enclose it.
fn spell_out(around: &mut Vec<Shape<'_>>, prefix: &str, places: &mut Vec<String>) {
    let Some(shape) = around.last().cloned() else { return };
    for key in shape.keys() {
        let Some(member) = shape.member(key).filter(|_| places.len() < MAX_PLACES) else { return };
        let (path, facts) =
            (format!("{prefix}{key}"), [vec![member.kind()], member.rules()].concat());
        let about = indented(member.description().unwrap_or_default(), 6);
        places.push(format!("  {path}{}: {}{about}", mark(&shape, key), facts.join(", ")));
        let (inner, prefix) = match member.item(0).filter(|_| member.keys().is_empty()) {
            Some(item) => (item, format!("{path}.0.")),
            None => (member, format!("{path}.")),
        };
        if around.iter().any(|outer| inner.has_keys_of(outer)) {
            places.push(format!("  {prefix}…: as in the object around it"));
        } else if around.len() < MAX_DEPTH {
            around.push(inner);
            spell_out(around, &prefix, places);
            around.pop();
        } else if !inner.keys().is_empty() {
            places.push(format!("  {prefix}…: --json shows the rest"));
        }
    }
}

fn mark(shape: &Shape<'_>, key: &str) -> &'static str {
    if shape.requires(key) { "" } else { "?" }
}

fn description(tool: &Value) -> &str {
    tool["description"].as_str().unwrap_or_default().trim()
}

/// Puts a line break and `width` spaces before each line of a text.
fn indented(text: &str, width: usize) -> String {
    text.trim().lines().map(|line| format!("\n{:width$}{line}", "")).collect()
}
