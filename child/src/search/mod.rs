//! Finds the tools that best match a few words, without I/O.
//!
//! The ranking is BM25 over stemmed words. A word counts most in a tool's name, and least in its
//! parameters.

mod words;

use std::collections::{BTreeSet, HashMap};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use gangway_protocol::wire::{envelope, text};

use self::words::Stems;

/// How many times a word counts in each part of a definition.
const NAME_WEIGHT: usize = 6;
const DESCRIPTION_WEIGHT: usize = 2;
const PARAMETER_WEIGHT: usize = 1;

/// BM25's usual `k1`, for counts in which a word of the description counts twice.
const SATURATION: f32 = 1.2 * DESCRIPTION_WEIGHT as f32;

/// How much a synonym counts, compared with the word that was asked for.
const SYNONYM_SHARE: f32 = 0.5;

/// How many words are read of each part of a definition, and how many different ones of a query.
/// These bound the index and the time of a search.
const MAX_PART_WORDS: usize = 400;
const MAX_QUERY_WORDS: usize = 64;

/// A list of tools, ready to be searched. Results are positions in that list.
pub(crate) struct Index {
    embedder: Embedder<u64, Spaces>,
    scorer: Scorer<usize, u64>,
    /// Each tool's name in lower case.
    names: Vec<String>,
}

/// Splits a text that already consists of stems.
struct Spaces;

impl Tokenizer for Spaces {
    fn tokenize(&self, stems: &str) -> Vec<String> {
        stems.split_whitespace().map(String::from).collect()
    }
}

impl Index {
    /// Indexes the JSON text of each tool.
    pub(crate) fn new<'a>(definitions: impl IntoIterator<Item = &'a str>) -> Self {
        let mut stems = Stems::new();
        let read = |tool| (string(tool, "name").to_lowercase(), document(tool, &mut stems));
        let (names, documents): (Vec<_>, Vec<_>) = definitions.into_iter().map(read).unzip();
        let corpus: Vec<_> = documents.iter().map(String::as_str).collect();
        let embedder = EmbedderBuilder::<u64, _>::with_tokenizer_and_fit_to_corpus(Spaces, &corpus)
            .k1(SATURATION)
            .build();
        let mut scorer = Scorer::new();
        for (at, document) in corpus.into_iter().enumerate() {
            // The embedding has an entry for each occurrence of a word. The scorer reads only one,
            // so the others are dropped.
            let mut embedding = embedder.embed(document);
            embedding.0.sort_unstable_by_key(|word| word.index);
            embedding.0.dedup_by_key(|word| word.index);
            embedding.0.shrink_to_fit();
            scorer.upsert(&at, embedding);
        }
        Self { embedder, scorer, names }
    }

    /// The tools that match `query`, best first. A tool that the query names comes before the others.
    pub(crate) fn search(&self, query: &str) -> Vec<usize> {
        let mut scores = vec![0.0; self.names.len()];
        let (mut stems, mut seen) = (Stems::new(), BTreeSet::new());
        let asked = words::of(query).map(|word| stems.of(&word).to_owned());
        let asked: Vec<_> =
            asked.filter(|stem| seen.insert(stem.clone())).take(MAX_QUERY_WORDS).collect();
        for stem in asked {
            // A tool gains nothing by having both a word and its synonym.
            let mut best = vec![0.0_f32; scores.len()];
            let synonyms = stems.synonyms(&stem).into_iter().map(|it| (it, SYNONYM_SHARE));
            for (stem, share) in synonyms.chain([(stem, 1.0)]) {
                for found in self.scorer.matches(&self.embedder.embed(&stem)) {
                    best[found.id] = best[found.id].max(share * found.score);
                }
            }
            scores.iter_mut().zip(best).for_each(|(score, gain)| *score += gain);
        }
        let named = names_in(query);
        for (score, name) in scores.iter_mut().zip(&self.names) {
            if named.contains(name) {
                *score = f32::INFINITY;
            }
        }
        let mut found: Vec<_> = (0..scores.len()).filter(|&at| scores[at] > 0.0).collect();
        found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        found
    }
}

/// The words that say what these tools cover, the most common first. They come from the tools' names,
/// and from the descriptions too if the names have fewer than `count` different words.
pub(crate) fn topics<'a>(
    definitions: impl Iterator<Item = &'a str> + Clone,
    count: usize,
) -> Vec<String> {
    let mut topics = Vec::new();
    for key in ["name", "description"] {
        if topics.len() >= count {
            break;
        }
        let mut uses = HashMap::<String, usize>::new();
        for tool in definitions.clone() {
            let own: BTreeSet<_> = words::of(&string(tool, key)).take(MAX_PART_WORDS).collect();
            own.into_iter().for_each(|word| *uses.entry(word).or_default() += 1);
        }
        uses.retain(|word, _| word.starts_with(char::is_alphabetic) && !topics.contains(word));
        let mut uses: Vec<_> = uses.into_iter().collect();
        uses.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        topics.extend(uses.into_iter().take(count - topics.len()).map(|(word, _)| word));
    }
    topics
}

/// The stems of one tool, each as many times as it counts.
fn document(tool: &str, stems: &mut Stems) -> String {
    let annotations = envelope::member(tool, "annotations").unwrap_or("{}");
    let prose = [string(tool, "title"), string(annotations, "title"), string(tool, "description")];
    let mut document = String::new();
    for (part, weight) in [
        (string(tool, "name"), NAME_WEIGHT),
        (prose.join(" "), DESCRIPTION_WEIGHT),
        (parameters(tool), PARAMETER_WEIGHT),
    ] {
        for word in words::of(&part).take(MAX_PART_WORDS) {
            let stem = stems.of(&word);
            (0..weight).for_each(|_| document.extend([stem, " "]));
        }
    }
    document
}

/// The name, the description and the allowed values of each parameter.
fn parameters(tool: &str) -> String {
    let properties = ["inputSchema", "properties"].into_iter().try_fold(tool, envelope::member);
    let describe = |text::Member { key, value, .. }| {
        let allowed = envelope::member(value, "enum").and_then(text::items).unwrap_or_default();
        let allowed: Vec<_> = allowed.into_iter().filter_map(envelope::string).collect();
        format!("{key} {} {} ", string(value, "description"), allowed.join(" "))
    };
    properties.and_then(text::members).unwrap_or_default().into_iter().map(describe).collect()
}

/// The strings in a query that may be a tool's name, in lower case. They are the whole query, and
/// each part of it that is not a plain word.
fn names_in(query: &str) -> BTreeSet<String> {
    let parts = query.split(|c: char| c.is_whitespace() || ",;:\"'`()".contains(c));
    let is_name = |part: &&str| part.chars().skip(1).any(|c| !c.is_lowercase());
    let parts = parts.map(|part| part.trim_end_matches('.')).filter(is_name);
    parts.take(MAX_QUERY_WORDS).chain([query.trim()]).map(str::to_lowercase).collect()
}

fn string(object: &str, key: &str) -> String {
    text::string_member(object, key).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TOOLS: [(&str, &str); 8] = [
        ("render", "Makes a picture."),
        ("render_settings", "The settings of a render: render size, render engine."),
        ("deleteObject", "Takes it out of the scene."),
        ("list_objects", "Names what is in the scene, such as what you could delete."),
        ("set_material", "Changes how a surface looks."),
        ("t1", "获取天气预报"),
        ("t2", "Öffnet die Tür."),
        ("is", "Compares two things."),
    ];

    fn definitions() -> Vec<String> {
        let define = |(name, description)| {
            let mut tool = json!({"name": name, "description": description});
            if name == "set_material" {
                tool["inputSchema"] = json!({"properties": {"finish": {"enum": ["glossy", 7]}}});
            }
            tool.to_string()
        };
        TOOLS.map(define).into()
    }

    #[test]
    fn the_right_tool_comes_first() {
        let index = Index::new(definitions().iter().map(String::as_str));
        for (query, expected) in [
            ("render", Some("render")),
            (" IS ", Some("is")),
            ("how does `set_material` go with render settings?", Some("set_material")),
            ("deleting the objects", Some("deleteObject")),
            ("remove", Some("deleteObject")),
            ("glossy", Some("set_material")),
            ("明天的天气", Some("t1")),
            ("TÜR", Some("t2")),
            ("of the", None),
            ("", None),
        ] {
            assert_eq!(index.search(query).first().map(|&at| TOOLS[at].0), expected, "{query}");
        }
    }

    #[test]
    fn odd_definitions_are_indexed_as_far_as_they_go() {
        let odd = ["5", "{}", r#"{"name":"a\ud83d cube","inputSchema":{"properties":{"b":true}}}"#];
        assert_eq!(Index::new(odd).search("cubes"), [2]);
        assert_eq!(Index::new([]).search("cube"), [0; 0]);
    }

    #[test]
    fn topics_come_from_names_before_descriptions() {
        let definitions = definitions();
        let topics = |count| topics(definitions.iter().map(String::as_str), count);
        assert_eq!(topics(2), ["render", "delete"]);
        assert_eq!(topics(11)[10], "scene");
    }
}
