//! Edits JSON, with comments and trailing commas, in the style of the text around the change.
//!
//! `jsonc-parser` only parses here. Its `cst` editor also reformats the text near a change, so
//! removing an entry would not give back the file as it was.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use gangway_protocol::wire::text::with_whole_characters;
use jsonc_parser::ast::{self, Object, ObjectProp};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{
    CollectOptions, CommentCollectionStrategy, ParseOptions, Scanner, ScannerOptions,
};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::outline::outline;
use super::syntax::{
    Fault, Node, Syntax, SyntaxError, line_start, newline, quote, quote_all, splice,
};

pub(super) struct Json;

/// What a file may have beyond plain JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extra {
    Bom,
    Comment,
    TrailingComma,
}

/// The parser's options: JSON with comments and trailing commas, and nothing more. No client reads
/// JSON5, so a file that needs it is broken.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl fmt::Display for Extra {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bom => "byte order mark",
            Self::Comment => "comment",
            Self::TrailingComma => "trailing comma",
        })
    }
}

impl Json {
    /// Where the first comment, or the first trailing comma, stands.
    pub(super) fn find(text: &str, extra: Extra) -> Option<usize> {
        let options = ParseOptions {
            allow_comments: extra != Extra::Comment,
            allow_trailing_commas: extra != Extra::TrailingComma,
            ..JSONC
        };
        check(text, &options).err().map(|fault| fault.at)
    }
}

impl Syntax for Json {
    fn read(&self, text: &str, wanted: &[&[&str]]) -> Result<Value, Fault> {
        check(text, &JSONC)?;
        Ok(Parsed::new(text, &outline(text, wanted))?.root.as_ref().map_or(Value::Null, data))
    }

    fn locate(&self, text: &str, path: &[&str]) -> Result<Option<usize>, Fault> {
        Ok(self.spans(text, path)?.first().map(|span| span.start))
    }

    fn repeated_keys(&self, text: &str, path: &[&str]) -> Vec<String> {
        let outline = outline(text, &[path]);
        let Ok(parsed) = Parsed::new(text, &outline) else { return Vec::new() };
        let steps = parsed.walk(path).unwrap_or_default();
        let table = steps.get(path.len() - 1).and_then(|&(_, found)| found?.value.as_object());
        let keys = table.iter().flat_map(|table| &table.properties).map(|own| own.name.as_str());
        let mut seen = BTreeSet::new();
        keys.filter(|key| !seen.insert(*key)).map(String::from).collect()
    }

    fn spans(&self, text: &str, path: &[&str]) -> Result<Vec<Range<usize>>, Fault> {
        let outline = outline(text, &[path]);
        let parsed = Parsed::new(text, &outline)?;
        let found = parsed.walk(path)?.get(path.len() - 1).and_then(|(_, found)| *found);
        Ok(found.map(|member| member.start()..member.end()).into_iter().collect())
    }

    fn set(&self, text: &str, path: &[&str], value: &Node) -> Result<String, Fault> {
        let outline = outline(text, &[path]);
        let parsed = Parsed::new(text, &outline)?;
        let steps = parsed.walk(path)?;
        let Some(&(object, found)) = steps.last() else {
            let end = newline(text);
            let gap = if line_start(text, text.len()) == text.len() { "" } else { end };
            return self.set(&format!("{text}{gap}{{}}{end}"), path, value);
        };
        let value = value.nested(&path[steps.len()..]);
        if let Some(old) = found {
            let indent = parsed.begins_line(old.start()).then(|| parsed.indent_at(old.start()));
            let new = parsed.render(&value, indent);
            return Ok(splice(text, old.value.start()..old.value.end(), &new));
        }
        let in_lines = steps.iter().rev().find_map(|(_, found)| *found);
        let in_lines = in_lines.is_none_or(|parent| parsed.begins_line(parent.start()));
        Ok(parsed.append(object, path[steps.len() - 1], &value, in_lines))
    }

    fn remove(&self, text: &str, path: &[&str]) -> Result<String, Fault> {
        let outline = outline(text, &[path]);
        let parsed = Parsed::new(text, &outline)?;
        Ok(match parsed.walk(path)?.get(path.len() - 1) {
            Some((object, Some(member))) => parsed.cut(object, member),
            _ => text.to_owned(),
        })
    }
}

struct Parsed<'a> {
    text: &'a str,
    root: Option<ast::Value<'a>>,
    /// All tokens of the outline, comments included.
    tokens: Vec<TokenAndRange<'a>>,
}

/// An object on a path, and its member for the next key.
type Step<'p, 'a> = (&'p Object<'a>, Option<&'p ObjectProp<'a>>);

impl<'a> Parsed<'a> {
    /// Parses `outline`, which is the outline of `text`. A position in one is the same in the
    /// other.
    fn new(text: &'a str, outline: &'a str) -> Result<Self, Fault> {
        let collect =
            CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
        let parsed = jsonc_parser::parse_to_ast(outline, &collect, &JSONC).map_err(fault)?;
        if let Some(root) = parsed.value.as_ref().filter(|root| root.as_object().is_none()) {
            return Err(Fault { at: root.start(), error: SyntaxError::NotAnObject });
        }
        Ok(Self { text, root: parsed.value, tokens: parsed.tokens.unwrap_or_default() })
    }

    /// Follows `path` as far as there are objects.
    fn walk(&self, path: &[&str]) -> Result<Vec<Step<'_, 'a>>, Fault> {
        let (mut steps, mut value) = (Vec::new(), self.root.as_ref());
        for key in path {
            let Some(object) = value.and_then(ast::Value::as_object) else { break };
            let mut members = object.properties.iter().filter(|own| own.name.as_str() == *key);
            let found = members.next();
            if let Some(second) = members.next() {
                let error = SyntaxError::DuplicateKey(key.to_string());
                return Err(Fault { at: second.start(), error });
            }
            steps.push((object, found));
            value = found.map(|member| &member.value);
        }
        Ok(steps)
    }

    /// Adds a member at the end of an object. In an empty object, the member gets a line of its own
    /// if `in_lines` is true or the braces are on different lines.
    fn append(&self, object: &Object<'_>, key: &str, value: &Node, in_lines: bool) -> String {
        let (text, end, outer) = (self.text, newline(self.text), self.indent_at(object.start()));
        let Some(last) = object.properties.last() else {
            let inner = &text[object.start() + 1..object.end() - 1];
            let at = self.before(object.end() - 1).next().map_or(object.start() + 1, |t| t.end());
            if !in_lines && !inner.contains(['\n', '\r']) {
                return splice(text, at..at, &self.member(key, value, None));
            }
            // Braces that were on two lines get one more line break, which `cut` takes back. That
            // is how `cut` knows whether to restore them or `{}`.
            let tail = match inner {
                "" => format!("{end}{outer}"),
                _ if self.is_only_breaks(inner, outer) => end.to_owned(),
                _ => String::new(),
            };
            let indent = format!("{outer}{}", self.indent_unit());
            let member = self.member(key, value, Some(&indent));
            return splice(text, at..at, &format!("{end}{indent}{member}{tail}"));
        };
        let comma = self.comma_after(last);
        let mut at = comma.map_or(last.end(), |comma| comma + 1);
        let mut new = if self.begins_line(last.start()) {
            // A comment at the end of a line stays with that line.
            for comment in self.after(at).take_while(|token| is_comment(token)) {
                if !text[at..comment.start()].trim_matches([' ', '\t']).is_empty() {
                    break;
                }
                at = comment.end();
            }
            let indent = self.indent_at(last.start());
            format!("{end}{indent}{}", self.member(key, value, Some(indent)))
        } else {
            format!(" {}", self.member(key, value, None))
        };
        if comma.is_some() {
            new.push(',');
            return splice(text, at..at, &new);
        }
        splice(&splice(text, at..at, &new), last.end()..last.end(), ",")
    }

    /// Removes a member, one comma and the space before the member. Comments outside it stay.
    fn cut(&self, object: &Object<'_>, member: &ObjectProp<'_>) -> String {
        let (text, previous) = (self.text, self.before(member.start()).next());
        let mut range = previous.map_or(member.start(), |token| token.end())..member.end();
        let next = self.after(member.end()).find(|token| token.token != Token::Comma);
        let shares_line = next.filter(|next| line_start(text, next.start()) < member.end());
        let on_new_line = line_start(text, member.start()) > range.start;
        let follows_comment = previous.is_some_and(|t| matches!(t.token, Token::CommentLine(_)));
        if on_new_line && shares_line.is_some_and(|t| follows_comment || t.end() != object.end()) {
            range.start = member.start();
        }
        if let Some(comma) = self.comma_after(member) {
            return splice(&splice(text, comma..comma + 1, ""), range, "");
        }
        let earlier = object.properties.iter().rev().nth(1);
        if let Some(comma) = earlier.and_then(|earlier| self.comma_after(earlier)) {
            return splice(&splice(text, range, ""), comma..comma + 1, "");
        }
        let (rest, outer) = (&text[range.end..object.end() - 1], self.indent_at(object.start()));
        if on_new_line && range.start == object.start() + 1 && self.is_only_breaks(rest, outer) {
            let is_last = rest.len() == newline(text).len() + outer.len();
            range.end += if is_last { rest.len() } else { newline(text).len() };
        }
        splice(text, range, "")
    }

    /// Whether `space` is one or more line breaks, then `indent`.
    fn is_only_breaks(&self, space: &str, indent: &str) -> bool {
        !space.starts_with([' ', '\t'])
            && !space.is_empty()
            && space.trim_start_matches(newline(self.text)) == indent
    }

    fn member(&self, key: &str, value: &Node, indent: Option<&str>) -> String {
        format!("{}: {}", quote(key), self.render(value, indent))
    }

    /// The text of a value, for a line that has this `indent`. Without an indent, the whole value
    /// goes on one line.
    fn render(&self, value: &Node, indent: Option<&str>) -> String {
        let members = match value {
            Node::Text(text) => return quote(text),
            Node::List(items) => return quote_all(items),
            Node::Table(members) => members,
        };
        let inner = indent.map(|indent| format!("{indent}{}", self.indent_unit()));
        let members: Vec<_> =
            members.iter().map(|(key, value)| self.member(key, value, inner.as_deref())).collect();
        let end = newline(self.text);
        match indent.zip(inner) {
            Some((outer, inner)) => {
                format!("{{{end}{inner}{}{end}{outer}}}", members.join(&format!(",{end}{inner}")))
            }
            None => format!("{{{}}}", members.join(", ")),
        }
    }

    fn indent_unit(&self) -> &'a str {
        let first = self.root.as_ref().and_then(|root| root.as_object()?.properties.first());
        let first = first.filter(|member| self.begins_line(member.start()));
        first.map_or("  ", |member| self.indent_at(member.start()))
    }

    fn indent_at(&self, at: usize) -> &'a str {
        let line = &self.text[line_start(self.text, at)..at];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn begins_line(&self, at: usize) -> bool {
        line_start(self.text, at) + self.indent_at(at).len() == at
    }

    fn comma_after(&self, member: &ObjectProp<'_>) -> Option<usize> {
        let next = self.after(member.end()).find(|token| !is_comment(token))?;
        (next.token == Token::Comma).then_some(next.start())
    }

    fn after(&self, at: usize) -> impl Iterator<Item = &TokenAndRange<'a>> + use<'_, 'a> {
        self.tokens[self.tokens.partition_point(|token| token.start() < at)..].iter()
    }

    fn before(&self, at: usize) -> impl Iterator<Item = &TokenAndRange<'a>> {
        self.tokens[..self.tokens.partition_point(|token| token.start() < at)].iter().rev()
    }
}

/// Checks the syntax of the whole text, without building a tree.
fn check(text: &str, options: &ParseOptions) -> Result<(), Fault> {
    let text = &*with_whole_characters(text);
    let check = |text: &str| jsonc_parser::parse_to_serde_value::<IgnoredAny>(text, options);
    check(text).or_else(|_| check(&without_huge_numbers(text))).map(drop).map_err(fault)
}

/// The text with a zero for each number such as `1e999`, which is valid and which serde refuses.
fn without_huge_numbers(text: &str) -> String {
    let (mut scanner, mut rest) = (Scanner::new(text, &ScannerOptions::default()), text.to_owned());
    while let Ok(Some(token)) = scanner.scan() {
        if let Token::Number(number) = token
            && number.parse::<serde_json::Number>().is_err()
            && serde_json::from_str::<IgnoredAny>(number).is_ok()
        {
            let zero = format!("0{}", " ".repeat(number.len() - 1));
            rest.replace_range(scanner.token_start()..scanner.token_end(), &zero);
        }
    }
    rest
}

fn fault(error: ParseError) -> Fault {
    let detail = error.kind().to_string();
    Fault { at: error.range().start, error: SyntaxError::Invalid { format: "JSON", detail } }
}

fn is_comment(token: &TokenAndRange<'_>) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

fn data(value: &ast::Value<'_>) -> Value {
    match value {
        ast::Value::StringLit(text) => text.value.as_ref().into(),
        ast::Value::NumberLit(number) => number.value.parse().map_or(Value::Null, Value::Number),
        ast::Value::BooleanLit(flag) => flag.value.into(),
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::Array(array) => array.elements.iter().map(data).collect(),
        ast::Value::Object(object) => {
            object.properties.iter().map(|own| (own.name.as_str(), data(&own.value))).collect()
        }
    }
}
