//! `gangway_read`, the child's own tool for the rest of a text that was too long for one result.

use std::time::Instant;

use gangway_protocol::failure::{self, Form};
use gangway_protocol::wire::envelope::{self, Envelope};
use gangway_protocol::wire::{code, message, text};
use serde_json::{Value, json};

use super::Parts;
use crate::machine::client::Client;
use crate::machine::request::Request;

pub(in crate::machine) const NAME: &str = "gangway_read";

/// The longest text to look for, in bytes. The limit is small, since the answer repeats that text.
const MAX_FIND: usize = 200;

struct Ask {
    result: String,
    offset: usize,
    find: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("\"result\" must be a string: the id that the long result gave.")]
    Result,
    #[error("\"offset\" must be a whole number, from 0 up.")]
    Offset,
    #[error("\"find\" must be a string of at most {MAX_FIND} bytes.")]
    Find,
    #[error("That text has only {0} characters, so \"offset\" must be less than that.")]
    PastEnd(usize),
    #[error(
        "No result is kept under that id. Check the id. A result is kept for an hour after it was \
         last read, and not across a restart of the client. To get it anew, call the original tool \
         again, if that is safe to repeat."
    )]
    Unknown,
}

impl Ask {
    fn read(all: &str) -> Result<Self, Refusal> {
        let result = text::string_member(all, "result").ok_or(Refusal::Result)?.trim().to_owned();
        let offset = envelope::member(all, "offset").map_or(Some(0.0), |raw| raw.parse().ok());
        let offset = offset.filter(|it: &f64| *it >= 0.0 && it.fract() == 0.0);
        let find = envelope::member(all, "find").filter(|raw| *raw != r#""""#).map(|raw| {
            let find = envelope::string(raw).filter(|find| find.len() <= MAX_FIND);
            find.map(String::from).ok_or(Refusal::Find)
        });
        Ok(Self {
            result,
            offset: offset.ok_or(Refusal::Offset)? as usize,
            find: find.transpose()?,
        })
    }

    fn answer(&self, client: &mut Client) -> Result<[String; 2], Refusal> {
        let room = client.part_room();
        let text = client.results_mut().kept_mut().read(&self.result).ok_or(Refusal::Unknown)?;
        match &self.find {
            _ if self.offset >= text.chars() => Err(Refusal::PastEnd(text.chars())),
            Some(wanted) => Ok(text.find(wanted, self.offset, room)),
            None => Ok(text.part(self.offset, room)),
        }
    }
}

/// Answers with a part of a long text, or with its lines that match.
///
/// If the text is unknown and the app has a `gangway_read` too, because its server is itself a
/// child, the call is returned for the app.
pub(super) fn take_call(
    call: Request,
    envelope: &Envelope<'_>,
    Parts { client, jobs, locator, .. }: Parts<'_>,
    now: Instant,
) -> Option<Request> {
    let ask = Ask::read(envelope.fields.arguments.unwrap_or("{}"));
    let line = match ask.and_then(|ask| ask.answer(client)) {
        Ok(texts) => {
            let mut result = failure::tool_result(call.form, "");
            let texts = texts.into_iter().filter(|text| !text.is_empty());
            result["content"] = texts.map(|text| json!({"type": "text", "text": text})).collect();
            message::result(&call.id, result)
        }
        Err(Refusal::Unknown) if client.tools().get(NAME).is_some() => {
            return match jobs {
                Some(jobs) => {
                    jobs.on_call(call, envelope, locator.map(|it| it.chooser()), client, now)
                }
                None => Some(call),
            };
        }
        Err(refusal) if call.form == Form::Error => {
            message::error(&call.id, code::INVALID_PARAMS, &refusal.to_string())
        }
        Err(refusal) => {
            let mut result = failure::tool_result(call.form, &refusal.to_string());
            result["isError"] = true.into();
            message::result(&call.id, result)
        }
    };
    client.send(line);
    None
}

pub(super) fn describe(title: &str) -> Value {
    let description = format!(
        "Reads more of a long result from {title}. When a tool's answer says that it is too long \
         and holds only a part, do not repeat that call, but call this with the arguments that the \
         answer gives. To search the whole result, give \"find\" in place of \"offset\"."
    );
    let properties = json!({
        "result": {"type": "string", "description": "The id that the long result gave."},
        "offset": {"type": "integer", "description": "The character to start at. The default is 0."},
        "find": {"type": "string", "description": "Plain text to look for. You get each line that has it, with its offset."},
    });
    json!({
        "name": NAME,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": ["result"]},
        "annotations": {"readOnlyHint": true, "openWorldHint": false},
    })
}
