//! What the child says in a result that it has changed. The reader is a model that has seen no docs,
//! so each text says what happened and what to do next.

use std::ops::Range;

use serde_json::Value;

use super::image::{Shrunk, Unfit};
use crate::machine::own_tools::read::NAME;

pub(super) const FAILED: &str = "The call failed. The tool's error follows.";

pub(super) const NOT_STRUCTURED: &str = "The call succeeded, so do not repeat it. This answer is \
    marked as an error only because its structured content was too large to deliver as such. It \
    follows as text.";

pub(super) fn structured(json: &str) -> String {
    format!("The structured content of this result, as JSON:\n{json}")
}

pub(super) fn resource(uri: &str, text: &str) -> String {
    format!("The resource {uri}:\n{text}")
}

pub(super) fn shrunk(Shrunk { from, to, format, .. }: &Shrunk) -> String {
    let ((width, height), (new_width, new_height)) = (from, to);
    if from == to {
        return format!(
            "[The image above was encoded again as {} to make it smaller. It still has its \
             original {width}x{height} pixels.]",
            format.to_mime_type()
        );
    }
    let scale = f64::from(*width.max(height)) / f64::from(*new_width.max(new_height));
    format!(
        "[The image above was scaled down from {width}x{height} to {new_width}x{new_height} \
         pixels. Multiply a coordinate in it by {scale:.4} to get the coordinate in the original.]"
    )
}

/// The text in the place of an image, a sound or a file that cannot be delivered.
pub(super) fn left_out(kind: &str, bytes: usize, limit: usize, why: Option<Unfit>) -> String {
    let why = why.map(|why| format!(" It could not be made smaller, since {why}."));
    format!(
        "[The tool ran, but its {kind} content of {bytes} bytes was left out here, since a result \
         for this client can have at most {limit} bytes.{} Ask the tool for a smaller one, or to \
         save it to a file.]",
        why.unwrap_or_default()
    )
}

pub(super) fn part(id: &str, Range { start, end }: Range<usize>, total: usize) -> String {
    if end >= total {
        return format!("[That was the last part: characters {start} to {end} of {total}.]");
    }
    format!(
        "[The result is too long for one answer. That was characters {start} to {end} of {total}. \
         To search all of it, give {NAME} the same \"result\" and \"find\": \"some text\". To read \
         on, call the tool {NAME} with {{\"result\": \"{id}\", \"offset\": {end}}}]"
    )
}

/// The note after the last lines that match. `first` is the offset of the first of them, and `from`
/// is the offset at which the search began.
pub(super) fn matches(id: &str, from: usize, first: Option<usize>) -> String {
    match first {
        Some(offset) => format!(
            "[There are no more matches. Each line starts with its offset. To read from the first \
             of them, call the tool {NAME} with {{\"result\": \"{id}\", \"offset\": {offset}}}]"
        ),
        None if from > 0 => format!(
            "[No line from offset {from} on has that text. To search the whole result, leave out \
             \"offset\". \"find\" takes plain text, and no pattern.]"
        ),
        None => "[No line has that text. \"find\" takes plain text, and no pattern.]".into(),
    }
}

pub(super) fn more_matches(id: &str, wanted: &str, offset: usize) -> String {
    format!(
        "[Each line starts with its offset. For more matches, call the tool {NAME} with \
         {{\"result\": \"{id}\", \"find\": {}, \"offset\": {offset}}}]",
        Value::from(wanted)
    )
}
