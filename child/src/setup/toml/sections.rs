//! Takes a TOML text one section at a time. A syntax tree takes seventy times the memory of its text,
//! and most of a large config is a table for each project, which has nothing to do with servers.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use toml_edit::{Document, Table};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

/// A header with the pairs below it, or the pairs before the first header.
#[derive(Default)]
struct Section<'a> {
    text: &'a str,
    /// The keys in the header.
    keys: Vec<String>,
    /// Whether the header has double brackets.
    is_item: bool,
}

/// The text with spaces for each section whose header does not begin with `key`. Positions stay.
pub(super) fn outline(text: &str, key: &str) -> String {
    let mut outline = String::with_capacity(text.len());
    for section in sections(text) {
        match section.keys.first() {
            Some(own) if own != key => outline.push_str(&" ".repeat(section.text.len())),
            _ => outline.push_str(section.text),
        }
    }
    outline
}

/// Whether each section is valid and none touches what another defines. False does not prove an
/// error: only a parse of the whole text can then tell whether there is one, and which.
pub(super) fn are_surely_valid(text: &str) -> bool {
    let mut defined = Defined::default();
    sections(text).all(|section| defined.add(&section).is_some())
}

fn sections(text: &str) -> impl Iterator<Item = Section<'_>> {
    let source = Source::new(text);
    let (mut tokens, mut section, mut start) = (source.lex(), Section::default(), 0);
    let (mut depth, mut begins_line, mut is_in_header) = (0_usize, true, false);
    std::iter::from_fn(move || {
        loop {
            let token = tokens.next()?;
            let (kind, mut ends_section) = (token.kind(), false);
            match kind {
                TokenKind::Whitespace => continue,
                TokenKind::Eof => ends_section = true,
                TokenKind::LeftSquareBracket if depth == 0 && begins_line => {
                    (depth, is_in_header, ends_section) = (1, true, true);
                }
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => {
                    section.is_item |= is_in_header;
                    depth += 1;
                }
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => {
                    (depth, is_in_header) = (depth.saturating_sub(1), false);
                }
                TokenKind::Atom | TokenKind::BasicString | TokenKind::LiteralString
                    if is_in_header =>
                {
                    let mut key = String::new();
                    if let Some(raw) = source.get(token) {
                        raw.decode_key(&mut key, &mut ());
                    }
                    section.keys.push(key);
                }
                _ => {}
            }
            begins_line = kind == TokenKind::Newline;
            if ends_section {
                let end = token.span().start();
                let text = &text[std::mem::replace(&mut start, end)..end];
                return Some(Section { text, ..std::mem::take(&mut section) });
            }
        }
    })
}

/// The kind of each key that the sections so far define, by a hash of the key's path. If two paths
/// have the same hash, the worst result is a needless parse of the whole text.
#[derive(Default)]
struct Defined {
    kinds: HashMap<u64, Kind>,
    hasher: RandomState,
}

#[derive(Clone, Copy)]
enum Kind {
    /// A table that only the headers of its subtables have named.
    Implied,
    Table,
    /// An array of this many tables.
    Array(u32),
    /// The first key of a pair.
    Pair,
}

impl Defined {
    /// Adds the keys of a section. Returns `None` if the section is invalid, or may clash with an
    /// earlier one.
    fn add(&mut self, section: &Section<'_>) -> Option<()> {
        let document = Document::parse(section.text).ok()?;
        let (mut table, mut path): (&Table, u64) = (document.as_table(), 0);
        for (at, key) in section.keys.iter().enumerate() {
            let item = table.get(key)?;
            table = item.as_table().or_else(|| item.as_array_of_tables()?.get(0))?;
            path = self.hasher.hash_one((path, key.as_str()));
            let is_last = at + 1 == section.keys.len();
            let kind = match (self.kinds.get(&path).copied(), is_last, section.is_item) {
                (Some(Kind::Pair), ..) => return None,
                (before, false, _) => before.unwrap_or(Kind::Implied),
                (None | Some(Kind::Implied), true, false) => Kind::Table,
                (None, true, true) => Kind::Array(1),
                (Some(Kind::Array(count)), true, true) => Kind::Array(count + 1),
                _ => return None,
            };
            self.kinds.insert(path, kind);
            if let Kind::Array(count) = kind {
                path = self.hasher.hash_one((path, count));
            }
        }
        let mut paths = table.iter().map(|(key, _)| self.hasher.hash_one((path, key)));
        paths.all(|path| self.kinds.insert(path, Kind::Pair).is_none()).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn only_the_sections_of_the_key_are_kept() {
        let text = "a = [\n[1],\n]\n[b]\nc = '''\n[s]'''\n [ \"\\u0073\".é ]\n[[d.s]]";
        let kept = "a = [\n[1],\n]\n                    [ \"\\u0073\".é ]\n       ";
        assert_eq!(outline(text, "s"), kept);
    }

    #[test]
    fn a_usual_config_needs_no_parse_of_the_whole() {
        let text = "m = 1\n[p.'/a']\nt = 1\n[p.'/b']\nt = 1\n[p]\n[[s]]\n[s.e]\n[[s]]\n[s.e]\n";
        assert!(are_surely_valid(text));
    }

    #[test]
    fn no_text_passes_that_the_parser_refuses() {
        let lines = [
            "[a]",
            "['a']",
            "[b]",
            "[a.b]",
            "[a.b.a]",
            "[[a]]",
            "[[a.b]]",
            "a = 1",
            "b = {}",
            "a.b = 1",
            "b.a = 1",
            "a = [",
            "]",
            "[",
            "'''",
            "# [a]",
            "[a] b = 1",
            "\r",
            "[]",
        ];
        let (mut random, mut passed) = (StdRng::seed_from_u64(1), 0);
        for _ in 0..20_000 {
            let count = random.random_range(1..6);
            let text: Vec<_> = (0..count).map(|_| *lines.choose(&mut random).unwrap()).collect();
            let text = text.join("\n");
            if are_surely_valid(&text) {
                assert!(Document::parse(&*text).is_ok(), "{text}");
                assert!(Document::parse(outline(&text, "a")).is_ok(), "{text}");
                passed += 1;
            }
        }
        assert!(passed > 2000, "{passed}");
    }
}
