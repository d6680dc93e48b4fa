//! Turns names, prose and queries into the words that a search compares.

use std::collections::HashMap;

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_segmentation::UnicodeSegmentation;

/// The longest word, in bytes. A longer run of letters is data, such as a hash.
const MAX_WORD_BYTES: usize = 48;

/// English words that are ignored, since they do not help to tell tools apart. The usual lists of
/// stop words also have "up", "off", "all" and "before", but those do help.
const FILLERS: [&str; 86] = [
    "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can",
    "could", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "his", "how",
    "if", "in", "into", "is", "it", "its", "just", "let", "like", "me", "might", "must", "my",
    "need", "of", "on", "onto", "or", "our", "please", "she", "should", "so", "some", "such",
    "than", "that", "the", "their", "them", "then", "there", "these", "they", "this", "those",
    "to", "us", "want", "was", "we", "were", "what", "when", "where", "which", "while", "who",
    "whom", "whose", "why", "will", "with", "within", "would", "yet", "you", "your", "yours",
];

/// Words that the makers of tools use for the same thing.
const SYNONYMS: [&[&str]; 13] = [
    &["create", "add", "new", "make", "generate", "insert"],
    &["delete", "remove", "erase", "clear"],
    &["get", "read", "fetch", "retrieve", "show", "view", "obtain"],
    &["find", "search", "query", "lookup"],
    &["update", "edit", "modify", "change", "set"],
    &["save", "write", "export", "store"],
    &["open", "load", "import"],
    &["run", "execute", "start", "launch"],
    &["stop", "cancel", "abort"],
    &["copy", "duplicate", "clone"],
    &["folder", "directory"],
    &["image", "picture", "photo", "screenshot"],
    &["chart", "graph", "plot", "diagram"],
];

/// The words of a text, in lower case. Names in `snake_case` and `camelCase` are taken apart.
/// Chinese and Japanese have no spaces, so each pair of neighbouring characters counts as a word.
pub(super) fn of(text: &str) -> impl Iterator<Item = String> {
    let mut last = None::<(usize, &str)>;
    let words = text.unicode_word_indices().flat_map(move |(at, word)| {
        if word.chars().count() > 1 {
            return word.to_snake_case().split('_').map(String::from).collect();
        }
        let before = last.replace((at + word.len(), word)).filter(|(end, _)| *end == at);
        Vec::from_iter(before.map(|(_, before)| format!("{before}{word}")))
    });
    words.filter(|word| {
        (2..=MAX_WORD_BYTES).contains(&word.len()) && FILLERS.binary_search(&&**word).is_err()
    })
}

/// Finds the English stems of words, and caches them.
pub(super) struct Stems {
    stemmer: Stemmer,
    known: HashMap<String, String>,
}

impl Stems {
    pub(super) fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), known: HashMap::new() }
    }

    pub(super) fn of(&mut self, word: &str) -> &str {
        if !self.known.contains_key(word) {
            self.known.insert(word.into(), self.stemmer.stem(word).into());
        }
        &self.known[word]
    }

    /// The other stems that mean the same as `stem`.
    pub(super) fn synonyms(&mut self, stem: &str) -> Vec<String> {
        let group = SYNONYMS.into_iter().find(|group| group.iter().any(|it| self.of(it) == stem));
        let stems = group.unwrap_or_default().iter().map(|word| self.of(word).to_owned());
        stems.filter(|other| other != stem).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_prose_are_taken_apart() {
        assert!(FILLERS.is_sorted());
        let words: Vec<_> = of("getHTTPStatus of a mesh.add_cube-3d, x y 查天气").collect();
        assert_eq!(words, ["get", "http", "status", "mesh", "add", "cube", "3d", "查天", "天气"]);
    }
}
