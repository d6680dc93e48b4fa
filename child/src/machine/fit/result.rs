//! Fits the result of a call to its client. What needs no change keeps its bytes.

use std::cmp::Reverse;

use bytes::Bytes;
use gangway_protocol::failure::DELIVERY;
use gangway_protocol::mcp::JOB;
use gangway_protocol::wire::{envelope, text};

use super::content::{self, Block, Kind};
use super::image::{self, Bounds};
use super::parts::{LongText, Room};
use super::profile::Shows;
use super::settings::{Fit, TextLimit};
use super::words;

/// Anthropic's API refuses an image with more base64 than this.
const MODEL_IMAGE_BYTES: usize = 5_000_000;

/// The size of one part of a long text, for a client that limits only the size of the whole result.
const PART_BYTES: usize = 40_000;

/// How many bytes of JSON surround the text of one block.
const BLOCK_BYTES: usize = 26;

/// How many bytes are reserved for what the child adds to one image, or around one part of a text.
const SLACK: usize = 300;

/// The limits and the client's habits by which one result is fitted.
#[derive(Clone, Copy, Debug)]
pub(in crate::machine) struct Rules {
    /// `--max-message`. A longer line cannot be delivered at all.
    max_message: usize,
    /// The longest line that the client passes on to its model.
    max_bytes: usize,
    max_image: Option<u32>,
    max_text: Option<TextLimit>,
    shows: Shows,
    hides_errors: bool,
    /// Whether the client needs `structuredContent` as such.
    keeps_structured: bool,
}

/// What a client does with a tool's `structuredContent`, besides showing it to the model.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::machine) enum StructuredUse {
    None,
    /// The client has the tool's `outputSchema`, and may reject a success without structured
    /// content.
    Checked,
    /// The client gives the structured content to the tool's MCP Apps page.
    Page,
}

pub(crate) enum Fitted {
    Same,
    /// The new line. If that holds only the first part of a long text, the whole text comes with
    /// it.
    Changed(Bytes, Option<Box<LongText>>),
    /// The result is over `--max-message`, and cannot be made small enough.
    TooLarge,
}

/// A result, taken apart.
struct Draft<'a> {
    line: &'a str,
    result: &'a str,
    /// The result's members other than `content`, `structuredContent` and `isError`, as they were
    /// written.
    others: Vec<&'a str>,
    blocks: Vec<Block<'a>>,
    structured: Option<&'a str>,
    is_error: Option<&'a str>,
    /// Whether a text block holds the structured content.
    has_copy: bool,
    /// Whether Gangway itself wrote the result. Its text then already says what became of the call.
    is_own: bool,
    is_changed: bool,
}

impl Rules {
    pub(in crate::machine) fn new(fit: &Fit, max_message: usize, used: StructuredUse) -> Self {
        Self {
            max_message,
            max_bytes: fit.max_result.map_or(max_message, |max| max.min(max_message)),
            max_image: fit.max_image,
            max_text: fit.max_text,
            shows: if used == StructuredUse::Page { Shows::Both } else { fit.shows },
            hides_errors: fit.hides_errors,
            keeps_structured: used != StructuredUse::None,
        }
    }

    /// Whether a line of this length, with its LF, has to be looked into.
    pub(in crate::machine) fn may_change(&self, length: usize) -> bool {
        length > self.max_bytes.saturating_add(1)
            || self.max_image.is_some()
            || self.max_text.is_some()
            || self.shows != Shows::Both
            || self.hides_errors
    }

    /// The room for one part of a long text.
    pub(in crate::machine) fn part_room(&self) -> Room {
        let room = self.text_room().unwrap_or(Room { bytes: PART_BYTES, ..Room::ANY });
        Room { bytes: room.bytes.min(self.max_bytes.saturating_sub(SLACK)), ..room }
    }

    /// How many bytes are reserved for the first part of a long text, whatever else the result
    /// holds.
    fn first_part_bytes(&self) -> usize {
        self.part_room().bytes.min(PART_BYTES).min(self.max_bytes / 2)
    }

    fn text_room(&self) -> Option<Room> {
        self.max_text.map(|limit| match limit {
            TextLimit::Chars(chars) => Room { chars, ..Room::ANY },
            TextLimit::Bytes(bytes) => Room { bytes, ..Room::ANY },
        })
    }

    fn image_bounds(&self) -> Bounds {
        let bytes = if self.max_image.is_some() { MODEL_IMAGE_BYTES } else { usize::MAX };
        Bounds { side: self.max_image.unwrap_or(u32::MAX), bytes }
    }
}

/// Fits the reply `line`, in which `result` is the slice that holds the result. Returns `None` if
/// that would mean decoding an image, which is left to [`fit`].
pub(in crate::machine) fn fit_quickly(line: &str, result: &str, rules: &Rules) -> Option<Fitted> {
    match Draft::read(line, result) {
        Some(draft) if draft.may_need_scaling(rules) => None,
        Some(draft) => Some(draft.fit(rules)),
        None => Some(unchanged(line, rules)),
    }
}

/// Fits any reply, and scales its images if needed. This can take seconds.
pub(in crate::machine) fn fit(line: &str, result: &str, rules: &Rules) -> Fitted {
    let Some(mut draft) = Draft::read(line, result) else { return unchanged(line, rules) };
    draft.scale_images(rules);
    draft.fit(rules)
}

fn unchanged(line: &str, rules: &Rules) -> Fitted {
    if line.len() - 1 <= rules.max_message { Fitted::Same } else { Fitted::TooLarge }
}

impl<'a> Draft<'a> {
    /// Takes a result apart. Returns `None` if it is not the final result of a tool.
    fn read(line: &'a str, result: &'a str) -> Option<Self> {
        let (mut others, mut content, mut structured) = (Vec::new(), None, None);
        let (mut is_error, mut is_own) = (None, false);
        for member in text::members(result)? {
            match (member.key.as_str(), member.value) {
                ("content", value) => content = Some(value),
                ("structuredContent", value) if value != "null" => structured = Some(value),
                ("isError", value) => is_error = Some(value),
                ("resultType", value) if value != r#""complete""# => return None,
                (key, value) => {
                    let has = |mark| envelope::member(value, mark).is_some();
                    is_own |= key == "_meta" && (has(DELIVERY) || has(JOB));
                    others.push(member.text);
                }
            }
        }
        let blocks = text::items(content.or(structured.and(Some("[]")))?)?;
        let blocks = blocks.into_iter().map(Block::read).collect();
        let (has_copy, is_changed) = (false, false);
        Some(Self {
            line,
            result,
            others,
            blocks,
            structured,
            is_error,
            has_copy,
            is_own,
            is_changed,
        })
    }

    /// Applies every step but the scaling of images. The order matters, since each step may add
    /// text that the later steps have to deliver.
    fn fit(mut self, rules: &Rules) -> Fitted {
        if rules.hides_errors && self.is_error == Some("true") && !self.is_own {
            self.blocks.insert(0, Block::note(words::FAILED));
            self.is_changed = true;
        }
        self.leave_out_media(rules);
        self.show_both(rules);
        let long = (self.has_too_much_text(rules) || self.size() > rules.max_bytes)
            .then(|| self.cut_text(rules))
            .flatten();
        match self.is_changed.then(|| self.write()) {
            Some(line) if line.len() - 1 <= rules.max_message => {
                Fitted::Changed(line.into(), long.map(Box::new))
            }
            _ => unchanged(self.line, rules),
        }
    }

    /// The length of the line without its LF. After a change this is an estimate, and the true
    /// length may be a few bytes less.
    fn size(&self) -> usize {
        if !self.is_changed {
            return self.line.len() - 1;
        }
        let blocks = self.blocks.iter().map(|block| block.json.len());
        let members = self.others.iter().copied().chain(self.structured).map(str::len);
        let keys = r#"{"content":[],"structuredContent":,"isError":false}"#.len();
        self.line.len() - self.result.len()
            + keys
            + blocks.chain(members).map(|it| it + 1).sum::<usize>()
    }

    fn size_of(&self, is_counted: impl Fn(&Block<'a>) -> bool) -> usize {
        self.blocks.iter().filter(|it| is_counted(it)).map(|it| it.json.len()).sum()
    }

    /// The size without the blocks that can be given in parts.
    fn size_without_text(&self) -> usize {
        self.size() - self.size_of(|block| block.is_text() || block.is_link())
    }

    /// How many bytes the images, sounds and files may take together. Images are scaled to fit this
    /// room. Text keeps up to half of the whole result, and any more of it is delivered in parts.
    fn media_room(&self, rules: &Rules) -> usize {
        let media = self.size_of(Block::is_media);
        let copy = self.structured.filter(|_| rules.shows == Shows::Content).map_or(0, str::len);
        let rest = self.size() - media + 2 * copy;
        rules.max_bytes - rest.min(rules.max_bytes / 2)
    }

    fn write(&self) -> String {
        let blocks: Vec<_> = self.blocks.iter().map(|block| &*block.json).collect();
        let mut members = vec![format!(r#""content":[{}]"#, blocks.join(","))];
        members.extend(self.structured.map(|json| format!(r#""structuredContent":{json}"#)));
        members.extend(self.is_error.map(|json| format!(r#""isError":{json}"#)));
        members.extend(self.others.iter().map(|member| (*member).to_owned()));
        text::replace(self.line, self.result, &format!("{{{}}}", members.join(",")))
    }
}

/// Images and other media.
impl Draft<'_> {
    fn may_need_scaling(&self, rules: &Rules) -> bool {
        let (bounds, is_too_large) = (rules.image_bounds(), self.size() > rules.max_bytes);
        self.blocks.iter().any(|block| {
            let Kind::Image { data, .. } = block.kind else { return false };
            let is_within = |side| {
                envelope::string(data).is_some_and(|data| image::is_surely_within(&data, side))
            };
            is_too_large || data.len() > bounds.bytes || !rules.max_image.is_none_or(is_within)
        })
    }

    /// Shrinks the images. The smallest comes first, so that the room which it does not need goes
    /// to the larger ones.
    fn scale_images(&mut self, rules: &Rules) {
        let mut images: Vec<_> =
            (0..self.blocks.len()).filter(|at| self.blocks[*at].is_image()).collect();
        images.sort_by_key(|at| self.blocks[*at].json.len());
        let other_media = self.size_of(|block| block.kind == Kind::Other);
        let mut room = self.media_room(rules);
        // Media that cannot fit will be left out, and then takes no room.
        room -= if other_media < room { other_media } else { 0 };
        let is_tight = self.size() > rules.max_bytes;
        let mut notes = vec![None; self.blocks.len()];
        for (done, &at) in images.iter().enumerate() {
            let block = &mut self.blocks[at];
            let Kind::Image { data, .. } = block.kind else { continue };
            let mut bounds = rules.image_bounds();
            let is_in_bounds = |data: &str| {
                data.len() <= bounds.bytes && image::is_surely_within(data, bounds.side)
            };
            let base64 = envelope::string(data).unwrap_or_default();
            if is_tight || !is_in_bounds(&base64) {
                let around = block.json.len() - data.len() + SLACK;
                let share = (room / (images.len() - done)).saturating_sub(around);
                bounds.bytes = bounds.bytes.min(share);
            }
            match image::shrink(&base64, bounds) {
                Ok(Some(shrunk)) => {
                    block.set_image(&shrunk);
                    notes[at] = Some(words::shrunk(&shrunk));
                    room = room.saturating_sub(SLACK);
                    self.is_changed = true;
                }
                Ok(None) => {}
                Err(why) => block.kind = Kind::FittedImage(Some(why)),
            }
            room = room.checked_sub(block.json.len()).unwrap_or(room);
        }
        let with_note = |(block, note): (_, Option<String>)| {
            std::iter::once(block).chain(note.as_deref().map(Block::note))
        };
        self.blocks = self.blocks.drain(..).zip(notes).flat_map(with_note).collect();
    }

    /// Puts a note in the place of media for which there is no room, so that the rest arrives.
    fn leave_out_media(&mut self, rules: &Rules) {
        if self.size() <= rules.max_bytes {
            return;
        }
        let mut total = self.size_of(Block::is_media);
        // Text loses nothing by coming in parts, so it keeps only the room for its first part.
        let movable = self.structured.filter(|_| !rules.keeps_structured).map_or(0, str::len);
        let reserved = self.size_without_text() - total - movable + rules.first_part_bytes();
        let room = self.media_room(rules).max(rules.max_bytes.saturating_sub(reserved));
        let mut media: Vec<_> = self.blocks.iter_mut().filter(|it| it.is_media()).collect();
        let fault = |block: &Block<'_>| match block.kind {
            Kind::FittedImage(why) => why,
            _ => None,
        };
        media.sort_by_key(|it| (it.is_image() && fault(it).is_none(), Reverse(it.json.len())));
        for block in media.into_iter().filter(|block| block.json.len() > SLACK) {
            if total <= room {
                break;
            }
            let kind = text::string_member(&block.json, "type").filter(|kind| kind.len() < 20);
            let (kind, bytes) = (kind.as_deref().unwrap_or("other"), block.json.len());
            *block = Block::note(&words::left_out(kind, bytes, rules.max_bytes, fault(block)));
            total -= bytes;
            self.is_changed = true;
        }
    }
}

/// Text and structured content.
impl Draft<'_> {
    /// Makes sure that nothing is hidden from the model by a client that shows only one of
    /// `content` and `structuredContent`. If something would be, the structured content is put into
    /// `content` as text.
    fn show_both(&mut self, rules: &Rules) {
        let Some(structured) = self.structured.filter(|_| rules.shows != Shows::Both) else {
            return;
        };
        if rules.shows == Shows::Content {
            return self.copy_structured();
        }
        let shows_images = rules.shows == Shows::StructuredAndImages;
        let is_hidden =
            |(block, is_copy): (&Block<'_>, bool)| !(is_copy || shows_images && block.is_image());
        if self.blocks.iter().zip(content::copies_of(structured, &self.blocks)).any(is_hidden) {
            self.move_structured();
        }
    }

    /// Adds the structured content as a text block, unless a text block already holds it.
    fn copy_structured(&mut self) {
        if let Some(structured) = self.structured
            && !std::mem::replace(&mut self.has_copy, true)
            && !content::copies_of(structured, &self.blocks).contains(&true)
        {
            self.blocks.push(Block::of_text(&words::structured(structured), Kind::Text));
            self.is_changed = true;
        }
    }

    fn move_structured(&mut self) {
        self.copy_structured();
        self.is_changed |= self.structured.take().is_some();
    }

    /// Whether the model would be shown more text than the client keeps.
    fn has_too_much_text(&self, rules: &Rules) -> bool {
        // A character takes at least one byte, so the text of a line that is within the limit needs
        // no counting.
        let Some(room) = rules.text_room().filter(|it| self.size() > it.chars.min(it.bytes)) else {
            return false;
        };
        let structured = self.structured.filter(|_| rules.shows != Shows::Content);
        let shows_content = structured.is_none() || rules.shows == Shows::Both;
        let mut texts = self.blocks.iter().filter(|_| shows_content).filter_map(Block::text);
        let after = |room: Room, text: String| {
            Room { bytes: room.bytes.checked_sub(BLOCK_BYTES)?, ..room }.after(&text)
        };
        let left = texts.try_fold(room, after);
        left.and_then(|room| {
            room.after(structured.filter(|_| !rules.keeps_structured).unwrap_or(""))
        })
        .is_none()
    }

    /// Turns the chosen blocks into text that holds their JSON, if they leave no room for the first
    /// part of the text. As text, they can be delivered in parts.
    fn make_room_for_text(&mut self, rules: &Rules, is_chosen: impl Fn(&Block<'_>) -> bool) {
        let later_parts = self.size_of(Block::is_text).saturating_sub(rules.first_part_bytes());
        if self.size() - later_parts > rules.max_bytes {
            for block in self.blocks.iter_mut().filter(|it| is_chosen(it)) {
                *block = Block::of_text(&block.json, Kind::Text);
                self.is_changed = true;
            }
        }
    }

    /// Joins all the text, and leaves only its first part in the result. Returns the whole text for
    /// `gangway_read`, or `None` if the first part is all of it.
    fn cut_text(&mut self, rules: &Rules) -> Option<LongText> {
        let least = self.size_without_text() + 3 * SLACK;
        if !rules.keeps_structured {
            self.move_structured();
        } else if self.structured.is_some() && least > rules.max_bytes {
            self.move_structured();
            // Only a result with `isError` may lack what the tool's `outputSchema` promises.
            if self.is_error.replace("true") != Some("true") {
                self.blocks.insert(0, Block::note(words::NOT_STRUCTURED));
            }
        }
        self.make_room_for_text(rules, |block| block.is_link());
        // Small blocks of other kinds become text too. Leaving one out would save nothing, since
        // the note in its place would be as long.
        self.make_room_for_text(rules, |it| it.kind == Kind::Other && it.json.len() <= SLACK);
        let first = self.blocks.iter().position(Block::is_text)?;
        let texts = self.blocks.extract_if(.., |block| block.is_text());
        let long = LongText::new(texts.filter_map(|it| it.text()).collect::<Vec<_>>().join("\n"));
        self.is_changed = true;
        let mut room = rules.part_room().less(self.size_of(|block| block.kind == Kind::Note));
        room.bytes = room.bytes.min(rules.max_bytes.saturating_sub(self.size() + 2 * BLOCK_BYTES));
        let [part, note] = long.part(0, room);
        let is_whole = part.len() == long.bytes();
        let note = (!is_whole).then(|| Block::note(&note));
        self.blocks
            .splice(first..first, [Block::of_text(&part, Kind::Text)].into_iter().chain(note));
        (!is_whole).then_some(long)
    }
}

/// Removes the output schemas from a page of tools. Returns `None` if the page has none. A client
/// that has no schema accepts a result whose structured content has become text.
pub(in crate::machine) fn without_output_schemas(line: &[u8]) -> Option<Bytes> {
    const KEY: &str = "outputSchema";
    let reply = envelope::Envelope::read(line).ok()?;
    let array = reply.fields.tools.filter(|array| array.contains(KEY))?;
    let strip = |tool: &str| {
        let Some(members) = text::members(tool) else { return tool.to_owned() };
        let others: Vec<_> = members.iter().filter(|it| it.key != KEY).map(|it| it.text).collect();
        format!("{{{}}}", others.join(","))
    };
    let tools: Vec<_> = text::items(array)?.into_iter().map(strip).collect();
    Some(text::replace(reply.text, array, &format!("[{}]", tools.join(","))).into())
}

#[cfg(test)]
mod tests;
