//! Turns a tool's result into what a person can read.

use gangway_protocol::wire::{envelope, text};
use serde_json::Value;

use super::files::{Blob, Folder};
use crate::cli::output;

/// A text for each block of a result, in order. The structured content follows if no block has text.
pub(super) fn texts(result: &str, folder: &mut Folder) -> Vec<String> {
    let (mut texts, mut has_text) = (Vec::new(), false);
    for block in blocks(result) {
        let text = block["text"].as_str().or(block["resource"]["text"].as_str());
        has_text |= text.is_some();
        texts.push(match text {
            Some(text) => text.strip_suffix('\n').unwrap_or(text).into(),
            None => save(&block, folder).unwrap_or_else(|| mention(&block)),
        });
    }
    let structure = envelope::member(result, "structuredContent").filter(|_| !has_text);
    texts.extend(structure.map(String::from));
    texts
}

/// Saves the files of a result, and returns a line for each.
pub(super) fn save_files(result: &str, folder: &mut Folder) -> Vec<String> {
    blocks(result).filter_map(|block| save(&block, folder)).collect()
}

fn blocks(result: &str) -> impl Iterator<Item = Value> {
    let blocks = envelope::member(result, "content").and_then(text::items);
    blocks.into_iter().flatten().map(text::to_value)
}

/// Saves a block if it is binary, and returns the line that says where.
fn save(block: &Value, folder: &mut Folder) -> Option<String> {
    let (holder, key) = block.get("resource").map_or((block, "data"), |inner| (inner, "blob"));
    let (mime_type, uri) = (holder["mimeType"].as_str(), holder["uri"].as_str());
    match folder.save(&Blob { base64: holder[key].as_str()?, mime_type, uri }) {
        Ok(path) => Some(format!("Saved {}: {}", kind(block), path.display())),
        Err(error) => {
            output::note(format_args!(
                "The call has run, but its {} is not saved: {error:#}",
                kind(block)
            ));
            None
        }
    }
}

fn mention(block: &Value) -> String {
    let detail = [&block["uri"], &block["resource"]["uri"], &block["mimeType"]];
    let detail = detail.into_iter().find_map(Value::as_str).unwrap_or("no description");
    format!("[{}: {detail}; --json shows all of it]", kind(block))
}

fn kind(block: &Value) -> &str {
    block["type"].as_str().unwrap_or("content")
}
