//! Reads a call's arguments from the command line, from stdin and from files.

use std::fs::File;
use std::io::{self, Read};

use anyhow::{Context, bail};
use gangway_protocol::wire::text::{BOM, without_bom};
use serde_json::value::RawValue;

use super::pairs::Pair;
use crate::cli::UsageError;

const STDIN: &str = "-";

pub(super) enum Input {
    /// One object as it was written, on one line.
    Json(String),
    Pairs(Vec<Pair>),
}

impl Input {
    /// Reads the words after the tool's name. Stdin and all files together may have `limit` bytes.
    pub(super) fn read(words: &[String], limit: usize) -> anyhow::Result<Self> {
        let mut reader = Reader { limit, used: 0, has_read_stdin: false };
        let is_pair = |word: &str| {
            word.contains('=') && !word.trim_start().starts_with(['{', '[', '\u{feff}'])
        };
        match words {
            [] => Ok(Self::Json("{}".into())),
            [word] if word == STDIN => json(&reader.text(STDIN)?),
            [word] if !is_pair(word) => json(word),
            _ => match words.iter().find(|word| !is_pair(word)) {
                Some(word) => {
                    bail!(misuse(&format!("{word:?} is no pair; quote a value that has spaces")))
                }
                None => words
                    .iter()
                    .map(|it| reader.pair(it))
                    .collect::<Result<_, _>>()
                    .map(Self::Pairs),
            },
        }
    }
}

struct Reader {
    limit: usize,
    used: usize,
    has_read_stdin: bool,
}

impl Reader {
    fn pair(&mut self, word: &str) -> anyhow::Result<Pair> {
        let (key, value) = word.split_once('=').unwrap_or((word, ""));
        let value = match value.strip_prefix('@') {
            Some(escaped) if escaped.starts_with('@') => escaped.into(),
            Some(path) => self.text(path).with_context(|| {
                format!(
                    "{word} cannot be read (for a value that starts with @, write {key}=@{value})"
                )
            })?,
            None => value.into(),
        };
        Ok(Pair { key: key.into(), value })
    }

    /// The text of a file or of stdin, without the byte order mark that Windows programs write.
    fn text(&mut self, path: &str) -> anyhow::Result<String> {
        let source: Box<dyn Read> = match path {
            STDIN if std::mem::replace(&mut self.has_read_stdin, true) => {
                bail!("Stdin can give only one value.")
            }
            STDIN => Box::new(io::stdin()),
            _ => Box::new(File::open(path)?),
        };
        let (mut bytes, limit) = (Vec::new(), self.limit);
        let room = ((limit - self.used) as u64).saturating_add(1);
        self.used += source.take(room).read_to_end(&mut bytes)?;
        if self.used > limit {
            bail!("The arguments are larger than {limit} bytes. Raise --max-message.");
        }
        Ok(str::from_utf8(without_bom(&bytes)).context("The input is not text in UTF-8")?.into())
    }
}

fn json(text: &str) -> anyhow::Result<Input> {
    match serde_json::from_str::<&RawValue>(text.trim_start_matches(BOM)) {
        Ok(raw) if raw.get().starts_with('{') => {
            Ok(Input::Json(raw.get().replace(['\r', '\n'], " ")))
        }
        Ok(_) => bail!(misuse("this is another kind of value")),
        Err(error) => bail!(misuse(&error.to_string())),
    }
}

fn misuse(fault: &str) -> UsageError {
    let text = format!(
        "the arguments must be pairs such as name=value, or one JSON object such as \
         '{{\"name\": \"value\"}}' ({fault}). If your shell drops the quotes of JSON, pass - and \
         send it on stdin."
    );
    UsageError::new("call", text)
}
