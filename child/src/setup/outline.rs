//! Blanks the parts of a JSON text that do not matter. A syntax tree takes twenty times the memory
//! of its text, and most of a large config is history that has nothing to do with servers.

use std::borrow::Cow;

use gangway_protocol::wire::text::with_whole_characters;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

/// The key in a wanted path that matches any key.
const ANY: &str = "*";

/// The text with its unwanted parts replaced by spaces, so that every position stays the same. The
/// text must be valid JSON.
///
/// An object or array keeps its content only if it is on the way to a `wanted` path or below one.
/// The key `*` matches any key. Since it may match thousands of objects, their unwanted members are
/// blanked whole, keys included.
pub(super) fn outline(text: &str, wanted: &[&[&str]]) -> String {
    // The parser refuses half a surrogate pair, so the outline has none. Edits are made to the
    // original text, which keeps it.
    let text = &*with_whole_characters(text);
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut outline = String::with_capacity(text.len());
    let mut blank = |start: usize, end: usize| {
        outline.push_str(&text[outline.len()..start]);
        outline.extend(std::iter::repeat_n(' ', end.saturating_sub(start)));
    };
    let is_wanted = |keys: &[Cow<'_, str>]| wanted.iter().any(|path| is_along(path, keys));
    // `open` holds the key of each open object or array. The root's key is empty, and is no part of
    // a path.
    let (mut open, mut key, mut key_start) = (Vec::<Cow<'_, str>>::new(), Cow::default(), 0);
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::String(text) => (key, key_start) = (text, scanner.token_start()),
            Token::Colon
                if wanted.iter().any(|path| ends_at_any(path, &open[1..]))
                    && !is_wanted(&[&open[1..], std::slice::from_ref(&key)].concat()) =>
            {
                if skip_to(&mut scanner, Some(&Token::Comma)) == Some(Token::Comma) {
                    blank(key_start, scanner.token_end());
                } else {
                    blank(key_start, scanner.token_start());
                    open.pop();
                }
            }
            Token::OpenBrace | Token::OpenBracket => {
                open.push(std::mem::take(&mut key));
                if !is_wanted(&open[1..]) {
                    let start = scanner.token_end();
                    skip_to(&mut scanner, None);
                    blank(start, scanner.token_start());
                    open.pop();
                }
            }
            Token::CloseBrace | Token::CloseBracket => drop(open.pop()),
            _ => {}
        }
    }
    outline.push_str(&text[outline.len()..]);
    outline
}

/// Whether one of the two paths starts with the other.
fn is_along(wanted: &[&str], keys: &[Cow<'_, str>]) -> bool {
    wanted.iter().zip(keys).all(|(wanted, key)| *wanted == ANY || wanted == key)
}

/// Whether `keys` follow the wanted path, and the last of them is matched by a `*`.
fn ends_at_any(wanted: &[&str], keys: &[Cow<'_, str>]) -> bool {
    wanted.get(..keys.len()).is_some_and(|start| start.last() == Some(&ANY))
        && is_along(wanted, keys)
}

/// Reads to the end of the innermost open object or array, or to a `stop` directly inside it, and
/// returns that token.
fn skip_to<'a>(scanner: &mut Scanner<'a>, stop: Option<&Token<'_>>) -> Option<Token<'a>> {
    let mut depth = 0;
    loop {
        match scanner.scan().ok()?? {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket if depth > 0 => depth -= 1,
            close @ (Token::CloseBrace | Token::CloseBracket) => return Some(close),
            token if depth == 0 && Some(&token) == stop => return Some(token),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_wanted_paths_keep_their_content() {
        let text =
            r#"{"a": {"é": "}"}, "p": {"x": {"h": [1, {}], "d": [{"n": 2}], "i": 4}, "y": 5}}"#;
        let rest =
            r#"{"a": {         }, "p": {"x": {              "d": [{"n": 2}],       }, "y": 5}}"#;
        assert_eq!(outline(text, &[&["p", "*", "d"]]), rest);
    }
}
