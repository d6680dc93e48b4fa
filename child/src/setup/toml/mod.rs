//! Edits TOML. `toml_edit` only parses here: its printer changes line endings and moves keys.

#[cfg(any(test, fuzzing))]
pub(super) mod fuzz;
mod sections;

use std::ops::Range;

use serde_json::Value;
use toml_edit::{Document, Item, Key, Table, TableLike};

use super::syntax::{
    Fault, Node, Syntax, SyntaxError, line_start, newline, quote, quote_all, splice,
};

pub(super) enum Toml {
    /// Servers are the keys of a table.
    Keyed,
    /// Servers are the items of the array with this key. In a path, an item's `name` serves as its
    /// key.
    Listed(&'static str),
}

const NAME: &str = "name";

impl Toml {
    /// The top-level table, with any array of servers turned into a table by their names. Tables
    /// with a header are left out unless they are under `key`.
    fn root(&self, text: &str, key: &str) -> Result<Item, Fault> {
        let mut root = parse(&sections::outline(text, key))?.into_table();
        if let Self::Listed(section) = self
            && let Some(list) = root.get_mut(section)
        {
            *list = by_name(section, list)?;
        }
        Ok(Item::Table(root))
    }
}

fn by_name(section: &str, list: &Item) -> Result<Item, Fault> {
    let fault = |item: &Item, error| Fault { at: span(item.span()).start, error };
    let items: Vec<_> = match (list.as_array_of_tables(), list.as_array()) {
        (Some(tables), _) => tables.iter().cloned().map(Item::Table).collect(),
        (_, Some(values)) => values.iter().cloned().map(Item::Value).collect(),
        _ => return Err(fault(list, SyntaxError::NotAList(section.into()))),
    };
    let mut table = Table::new();
    for item in items {
        let Some(name) = item.get(NAME).and_then(Item::as_str).map(String::from) else { continue };
        if table.contains_key(&name) {
            return Err(fault(&item, SyntaxError::DuplicateKey(name)));
        }
        table.insert(&name, item);
    }
    Ok(Item::Table(table))
}

/// Adds a last item to the array of servers, in the form that the array has.
fn append_item(text: &str, section: &str, members: &[(String, Node)]) -> Result<String, Fault> {
    let outline = sections::outline(text, section);
    let document = parse(&outline)?;
    let Some(array) = document.get(section).and_then(Item::as_array) else {
        return Ok(append_table(text, &format!("[[{}]]", dotted(&[section])), members));
    };
    let item = render(&Node::Table(members.into()));
    let (at, new) = match array.iter().last() {
        Some(last) => (span(last.span()).end, format!(", {item}")),
        None => (span(array.span()).start + 1, item),
    };
    Ok(splice(text, at..at, &new))
}

impl Syntax for Toml {
    fn read(&self, text: &str, wanted: &[&[&str]]) -> Result<Value, Fault> {
        if !sections::are_surely_valid(text) {
            parse(text)?;
        }
        let mut data = serde_json::Map::new();
        for key in wanted.iter().filter_map(|path| path.first()) {
            if let Some(item) = self.root(text, key)?.get(key) {
                data.insert(key.to_string(), item_data(item));
            }
        }
        Ok(data.into())
    }

    fn repeated_keys(&self, _: &str, _: &[&str]) -> Vec<String> {
        Vec::new()
    }

    fn locate(&self, text: &str, path: &[&str]) -> Result<Option<usize>, Fault> {
        let root = self.root(text, path[0])?;
        Ok(walk(&root, path).get(path.len() - 1).map(|(key, item)| extent(key, item).start))
    }

    fn spans(&self, text: &str, path: &[&str]) -> Result<Vec<Range<usize>>, Fault> {
        let (root, mut found) = (self.root(text, path[0])?, Vec::new());
        if let Some((key, item)) = walk(&root, path).get(path.len() - 1) {
            statements(key, item, &mut found);
        }
        found.sort_by_key(|(range, _)| range.start);
        Ok(found.into_iter().map(|(range, _)| range).collect())
    }

    fn set(&self, text: &str, path: &[&str], value: &Node) -> Result<String, Fault> {
        let (root, end) = (self.root(text, path[0])?, newline(text));
        let steps = walk(&root, path);
        if let Some((_, old)) = steps.get(path.len() - 1) {
            return Ok(splice(text, span(old.span()), &render(value)));
        }
        if let (Self::Listed(section), [_, _], Node::Table(members)) = (self, path, value) {
            return append_item(text, section, members);
        }
        // A table that exists only through dotted keys has no place of its own in the text.
        let has_place = |item: &Item| item.as_table_like().is_some_and(|table| !table.is_dotted());
        let depth = steps.iter().rposition(|(_, item)| has_place(item)).map_or(0, |at| at + 1);
        let holder = depth.checked_sub(1).map_or(&root, |at| steps[at].1);
        let pairs = holder.as_table_like().map(TableLike::get_values).unwrap_or_default();
        let last = pairs.iter().map(|(_, value)| span(value.span()).end).max();
        let pair = format!("{} = {}", dotted(&path[depth..]), render(value));
        let (at, new) = match (value, last) {
            (_, Some(last)) if holder.is_inline_table() => (last, format!(", {pair}")),
            (_, None) if holder.is_inline_table() => (span(holder.span()).start + 1, pair),
            (Node::Table(members), _) => {
                return Ok(append_table(text, &format!("[{}]", dotted(path)), members));
            }
            _ => (line_end(text, last.unwrap_or(span(holder.span()).end)), format!("{end}{pair}")),
        };
        Ok(splice(text, at..at, &new))
    }

    fn remove(&self, text: &str, path: &[&str]) -> Result<String, Fault> {
        let root = self.root(text, path[0])?;
        let steps = walk(&root, path);
        let Some(&(key, item)) = steps.get(path.len() - 1) else { return Ok(text.to_owned()) };
        let is_in_braces = |(_, item): &(&Key, &Item)| item.is_inline_table();
        let is_in_brackets = key.span().is_none() && item.is_value();
        if is_in_brackets || steps.iter().rev().skip(1).any(is_in_braces) {
            return Ok(cut_pair(text, extent(key, item)));
        }
        let mut found = Vec::new();
        statements(key, item, &mut found);
        found.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        // Lines go from the last to the first, so that the earlier ones stay where they were.
        let cut = |text: String, (range, is_header)| cut_lines(&text, range, is_header);
        Ok(found.into_iter().fold(text.to_owned(), cut))
    }
}

fn parse(text: &str) -> Result<Document<&str>, Fault> {
    Document::parse(text).map_err(|error| Fault {
        at: span(error.span()).start,
        error: SyntaxError::Invalid {
            format: "TOML",
            detail: error.message().trim().replace('\n', "; "),
        },
    })
}

/// Follows `path` as far as it exists.
fn walk<'d>(root: &'d Item, path: &[&str]) -> Vec<(&'d Key, &'d Item)> {
    let step = |item: &mut &'d Item, key: &&str| {
        let found = item.as_table_like()?.get_key_value(key)?;
        *item = found.1;
        Some(found)
    };
    path.iter().scan(root, step).collect()
}

/// The range of text from a key to the end of its value. For an item of an array, which has no key
/// in the text, it is the item alone.
fn extent(key: &Key, item: &Item) -> Range<usize> {
    span(key.span().or(item.span())).start..span(item.span()).end
}

/// Collects the headers (marked true) and the pairs that make up an item.
fn statements(key: &Key, item: &Item, found: &mut Vec<(Range<usize>, bool)>) {
    let tables: Vec<_> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter().collect(),
        _ => return found.push((extent(key, item), false)),
    };
    for table in tables {
        if !table.is_implicit() && !table.is_dotted() {
            found.push((span(table.span()), true));
        }
        for (key, item) in table.iter().filter_map(|(name, _)| table.get_key_value(name)) {
            statements(key, item, found);
        }
    }
}

/// Adds a table after a blank line, and leaves the file's last line ending, or its lack, as it is.
fn append_table(text: &str, header: &str, members: &[(String, Node)]) -> String {
    let end = newline(text);
    let lines: String = members.iter().map(|member| format!("{end}{}", pair(member))).collect();
    let table = format!("{header}{lines}");
    if text.is_empty() {
        return table + end;
    }
    let at = without_break(text).len();
    splice(text, at..at, &format!("{end}{end}{table}"))
}

/// Removes the lines that `range` touches, and a blank line before a header.
fn cut_lines(text: &str, range: Range<usize>, is_header: bool) -> String {
    let (before, after) =
        (&text[..line_start(text, range.start)], &text[line_end(text, range.end)..]);
    if before.is_empty() {
        return after.split_once('\n').map_or("", |(_, rest)| rest).to_owned();
    }
    let before = without_break(before);
    [if is_header { without_break(before) } else { before }, after].concat()
}

/// Removes a pair from an inline table, or an item from an array, with one comma.
fn cut_pair(text: &str, range: Range<usize>) -> String {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match (before.trim_end().strip_suffix(','), after.trim_start().strip_prefix(',')) {
        (Some(before), _) => [before, after].concat(),
        (None, Some(after)) => [before, after.trim_start_matches(' ')].concat(),
        (None, None) => [before, after].concat(),
    }
}

fn without_break(text: &str) -> &str {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

/// Unwraps a span. Everything that was parsed from a text has one.
fn span(span: Option<Range<usize>>) -> Range<usize> {
    span.unwrap_or_default()
}

fn dotted(path: &[&str]) -> String {
    let is_bare = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let key = |key: &&str| if is_bare(key) { key.to_string() } else { quote(key) };
    path.iter().map(key).collect::<Vec<_>>().join(".")
}

fn pair((key, value): &(String, Node)) -> String {
    format!("{} = {}", dotted(&[key]), render(value))
}

fn render(value: &Node) -> String {
    match value {
        Node::Text(text) => quote(text),
        Node::List(items) => quote_all(items),
        Node::Table(members) => {
            format!("{{ {} }}", members.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
    }
}

fn table_data(table: &dyn TableLike) -> Value {
    table.iter().map(|(key, item)| (key, item_data(item))).collect()
}

fn item_data(item: &Item) -> Value {
    match item {
        Item::None => Value::Null,
        Item::Value(value) => value_data(value),
        Item::Table(table) => table_data(table),
        Item::ArrayOfTables(tables) => tables.iter().map(|table| table_data(table)).collect(),
    }
}

fn value_data(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Integer(number) => (*number.value()).into(),
        toml_edit::Value::Float(number) => (*number.value()).into(),
        toml_edit::Value::Boolean(flag) => (*flag.value()).into(),
        toml_edit::Value::Datetime(time) => time.value().to_string().into(),
        toml_edit::Value::Array(items) => items.iter().map(value_data).collect(),
        toml_edit::Value::InlineTable(table) => table_data(table),
    }
}
