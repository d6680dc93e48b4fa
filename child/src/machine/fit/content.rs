//! The blocks of a result's `content`, each kept as JSON text.

use std::borrow::Cow;

use gangway_protocol::wire::{envelope, text};
use serde_json::Value;

use super::image::{Shrunk, Unfit};
use super::words;

pub(super) struct Block<'a> {
    pub(super) json: Cow<'a, str>,
    pub(super) kind: Kind<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind<'a> {
    Text,
    /// An embedded resource that holds text.
    TextResource,
    /// A `resource_link`, which can be given as text if there is no room for it.
    Link,
    /// A note that the child has added about the result. It is never cut.
    Note,
    /// An image, or an embedded resource that is one, with the JSON text of its data and its type.
    Image {
        data: &'a str,
        mime_type: Option<&'a str>,
    },
    /// An image that needs no further scaling. If scaling it failed, this holds the reason.
    FittedImage(Option<Unfit>),
    Other,
}

impl<'a> Block<'a> {
    pub(super) fn read(json: &'a str) -> Self {
        Self { json: json.into(), kind: Self::kind_of(json).unwrap_or(Kind::Other) }
    }

    fn kind_of(json: &'a str) -> Option<Kind<'a>> {
        let get = |members: &[text::Member<'a>], key: &str| {
            members.iter().rfind(|it| it.key == key).map(|it| it.value)
        };
        let string = |members: &[_], key| get(members, key).filter(|it| it.starts_with('"'));
        let block = text::members(json)?;
        match &*envelope::string(get(&block, "type")?)? {
            "text" => string(&block, "text").map(|_| Kind::Text),
            "resource_link" => Some(Kind::Link),
            "image" => {
                let mime_type = get(&block, "mimeType");
                Some(Kind::Image { data: string(&block, "data")?, mime_type })
            }
            "resource" => {
                let resource = text::members(get(&block, "resource")?)?;
                if string(&resource, "text").is_some() {
                    return Some(Kind::TextResource);
                }
                let mime_type = get(&resource, "mimeType");
                let is_image = envelope::string(mime_type?)?.starts_with("image/");
                is_image.then_some(Kind::Image { data: string(&resource, "blob")?, mime_type })
            }
            _ => None,
        }
    }

    pub(super) fn of_text(text: &str, kind: Kind<'a>) -> Self {
        let text = serde_json::to_string(text).unwrap_or_default();
        Self { json: format!(r#"{{"type":"text","text":{text}}}"#).into(), kind }
    }

    pub(super) fn note(text: &str) -> Self {
        Self::of_text(text, Kind::Note)
    }

    /// Whether the block is text from the app, which can be delivered in parts.
    pub(super) fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text | Kind::TextResource)
    }

    pub(super) fn is_image(&self) -> bool {
        matches!(self.kind, Kind::Image { .. } | Kind::FittedImage(_))
    }

    /// Whether the block is an image, a sound or a file, which cannot be delivered in parts.
    pub(super) fn is_media(&self) -> bool {
        self.is_image() || self.kind == Kind::Other
    }

    pub(super) fn is_link(&self) -> bool {
        self.kind == Kind::Link
    }

    /// The text that a model reads in this block, if it has any.
    pub(super) fn text(&self) -> Option<String> {
        match self.kind {
            Kind::Text | Kind::Note => text::string_member(&self.json, "text"),
            Kind::TextResource => {
                let resource = envelope::member(&self.json, "resource")?;
                let uri = text::string_member(resource, "uri").unwrap_or_default();
                Some(words::resource(&uri, &text::string_member(resource, "text")?))
            }
            _ => None,
        }
    }

    /// Puts a smaller image in the place of this one, and keeps the block's other members.
    pub(super) fn set_image(&mut self, image: &Shrunk) {
        let Kind::Image { data, mime_type } = self.kind else { return };
        let new_data = format!("\"{}\"", image.base64);
        let new_type = Value::from(image.format.to_mime_type()).to_string();
        let json = match mime_type {
            None => text::with_member(
                &text::replace(&self.json, data, &new_data),
                "mimeType",
                &new_type,
            ),
            Some(old_type) => {
                let mut changes = [(data, &new_data), (old_type, &new_type)];
                changes.sort_by_key(|(old, _)| old.as_ptr());
                let [(first, new_first), (second, new_second)] = changes;
                let (head, tail) =
                    self.json.split_at(second.as_ptr().addr() - self.json.as_ptr().addr());
                [&text::replace(head, first, new_first), new_second, &tail[second.len()..]].concat()
            }
        };
        *self = Self { json: json.into(), kind: Kind::FittedImage(None) };
    }
}

/// Returns for each block whether it only repeats `structured`. Such copies are common, since MCP
/// asks a tool to give its structured content as text too. SDKs wrap a result that is no object as
/// `{"result": …}`, so a copy of the wrapped value counts as well.
pub(super) fn copies_of(structured: &str, blocks: &[Block<'_>]) -> Vec<bool> {
    let texts = blocks.iter().map(|it| it.text().filter(|_| it.kind == Kind::Text));
    let texts: Vec<_> = texts.collect();
    let wrapped = text::members(structured).and_then(|members| match &members[..] {
        [only] if only.key == "result" => Some(only.value),
        _ => None,
    });
    // The Python SDK gives each item of a list as a text of its own.
    if let Some(items) = wrapped.and_then(text::items).filter(|items| !items.is_empty())
        && items.len() == texts.iter().flatten().count()
        && texts.iter().flatten().zip(items).all(|(text, item)| says(text, item))
    {
        return texts.iter().map(Option::is_some).collect();
    }
    let is_copy = |text: &str| says(text, structured) || wrapped.is_some_and(|it| says(text, it));
    texts.iter().map(|text| text.as_deref().is_some_and(is_copy)).collect()
}

/// Whether `text` stands for the value `json`. It does if `json` is a string with that text, or if
/// `text` is the same JSON in any spelling.
fn says(text: &str, json: &str) -> bool {
    // Apart from indentation, no spelling of a value is 16 times as long as another. This check
    // keeps the comparison fast for many short texts beside one large value.
    if text.len() < json.len() / 16 {
        return false;
    } else if json.starts_with('"') && envelope::string(json).is_some_and(|it| it == text) {
        return true;
    }
    let is_json = || serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    text == json
        || is_json()
            && match text::fits_tree(text) && text::fits_tree(json) {
                true => text::to_value(text) == text::to_value(json),
                false => without_spaces(text).eq(without_spaces(json)),
            }
}

fn without_spaces(json: &str) -> impl Iterator<Item = u8> {
    json.bytes().filter(|byte| !byte.is_ascii_whitespace())
}
