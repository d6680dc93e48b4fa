//! Turns what the app gives into the result of a tool, a resource or a prompt.

mod tool;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gangway_bridge::internal::bad_reply_words;
use gangway_protocol::failure::{DELIVERY, Delivery};
use gangway_protocol::mcp::CAUSE;
use gangway_protocol::wire::text;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, GetPromptResult, ReadResourceResult};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::list::List;
use crate::offer::Offer;

/// What the data of a reply is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyKind {
    /// Text. For a prompt, it is one message of the user.
    Text,
    /// JSON. For a tool, it is structured content with its text, and `null` is no content. For a
    /// prompt, an array is MCP's `messages`.
    Json,
    /// An image or a sound, or for a resource any bytes. It needs a MIME type.
    Bytes,
    /// An error message, with which the request fails.
    Error,
    /// A whole MCP result, in JSON. For a tool, an array stands for its `content`, and a result
    /// with only `structuredContent` gets that as its text too.
    Result,
}

/// A reply as the app gives it.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    /// How to read `data`.
    pub kind: ReplyKind,
    /// Text in UTF-8, unless the kind is [`ReplyKind::Bytes`].
    pub data: &'a [u8],
    /// The MIME type of bytes, or of a resource's text.
    pub mime_type: Option<&'a str>,
}

/// A reply as the client gets it.
pub(crate) enum Answer {
    /// The result's structured content is in the form of [`crate::structure::wrap`].
    Tool(CallToolResult),
    Resource(ReadResourceResult),
    Prompt(GetPromptResult),
    Completion(rmcp::model::CompleteResult),
    /// The request ran and failed, with these words.
    Failed(String),
    /// The request ran, and its reply cannot be used, for this reason.
    Unusable(String),
    /// The code that had begun the request was unloaded before it replied.
    Interrupted,
}

impl Reply<'_> {
    /// Makes the result for a request of this offer. The error is a clause.
    pub(crate) fn answer(&self, offer: &Offer) -> Result<Answer, String> {
        let result = match self.kind {
            ReplyKind::Error => return Ok(Answer::Failed(self.text()?.into())),
            ReplyKind::Result if offer.list == List::Tools => tool::whole(self.json()?, offer)?,
            ReplyKind::Result => parse(self.json()?)?,
            _ => match offer.list {
                List::Tools => self.tool_result(offer)?,
                List::Resources | List::Templates => json!({"contents": [self.contents(offer)?]}),
                List::Prompts => json!({"messages": self.messages()?}),
                List::Completions => crate::completion::result(parse(self.json()?)?),
            },
        };
        let answer = match offer.list {
            List::Tools => serde_json::from_value(result).map(Answer::Tool),
            List::Resources | List::Templates => {
                serde_json::from_value(result).map(Answer::Resource)
            }
            List::Prompts => serde_json::from_value(result).map(Answer::Prompt),
            List::Completions => serde_json::from_value(result).map(Answer::Completion),
        };
        answer.map_err(|error| format!("it is not the result of a {}: {error}", offer.list.noun()))
    }

    /// Checks a reply whose request has ended, as far as that can be done without its offer.
    pub(crate) fn check(&self) -> Result<(), String> {
        match self.kind {
            ReplyKind::Bytes => Ok(()),
            ReplyKind::Text | ReplyKind::Error => self.text().map(drop),
            _ => self.json().map(drop),
        }
    }

    fn tool_result(&self, offer: &Offer) -> Result<Value, String> {
        match (self.structure()?, &offer.output_schema) {
            (Some("null"), None) => Ok(json!({"content": []})),
            (Some(json), _) => tool::of_json(json, offer),
            (None, None) => Ok(json!({"content": [self.block()?]})),
            (None, Some(_)) if self.kind == ReplyKind::Text => tool::of_text(self.text()?, offer),
            (None, Some(_)) => Err(tool::NO_STRUCTURE.into()),
        }
    }

    fn messages(&self) -> Result<Value, String> {
        match self.structure()? {
            Some(messages) if messages.starts_with('[') => parse(messages),
            _ => Ok(json!([{"role": "user", "content": self.block()?}])),
        }
    }

    /// The one item of a resource's `contents`.
    fn contents(&self, offer: &Offer) -> Result<Value, String> {
        let mut contents = json!({"uri": offer.name});
        let usual_type = if matches!(self.kind, ReplyKind::Bytes) {
            contents["blob"] = BASE64_STANDARD.encode(self.data).into();
            "application/octet-stream"
        } else {
            contents["text"] = self.text()?.into();
            if self.structure()?.is_some() { "application/json" } else { "text/plain" }
        };
        let declared_type = offer.item["mimeType"].as_str();
        contents["mimeType"] = self.mime_type.or(declared_type).unwrap_or(usual_type).into();
        Ok(contents)
    }

    /// The reply as one of MCP's content blocks.
    fn block(&self) -> Result<Value, String> {
        if !matches!(self.kind, ReplyKind::Bytes) {
            return Ok(json!({"type": "text", "text": self.text()?}));
        }
        let Some((kind @ ("image" | "audio"), _)) =
            self.mime_type.and_then(|it| it.split_once('/'))
        else {
            return Err("its bytes need the MIME type of an image or a sound".into());
        };
        let data = BASE64_STANDARD.encode(self.data);
        Ok(json!({"type": kind, "data": data, "mimeType": self.mime_type}))
    }

    /// The text of the value, if the app gave JSON.
    fn structure(&self) -> Result<Option<&str>, String> {
        matches!(self.kind, ReplyKind::Json).then(|| self.json()).transpose()
    }

    fn text(&self) -> Result<&str, String> {
        str::from_utf8(self.data).map_err(|error| format!("it is not UTF-8: {error}"))
    }

    /// The data as valid JSON text, without the white space around it.
    fn json(&self) -> Result<&str, String> {
        let text = self.text()?;
        serde_json::from_str::<IgnoredAny>(text).map_err(not_json)?;
        let json = text.trim_ascii();
        // A client with a strict parser would drop a reply with a hazard, such as half a surrogate
        // pair, and wait for ever.
        text::hazard(json).map_or(Ok(json), |hazard| Err(hazard.to_string()))
    }
}

fn parse(json: &str) -> Result<Value, String> {
    serde_json::from_str(json).map_err(not_json)
}

fn not_json(error: serde_json::Error) -> String {
    format!("it is not JSON: {error}")
}

impl Answer {
    /// The error for an answer that is not the result that its request needs.
    pub(crate) fn into_error(self) -> ErrorData {
        match self {
            Self::Failed(words) => ErrorData::internal_error(words, None),
            Self::Unusable(why) => ErrorData::internal_error(
                bad_reply_words(&why),
                Some(json!({DELIVERY: Delivery::Unknown.as_str()})),
            ),
            Self::Interrupted => ErrorData::internal_error(
                "The app reloaded its code while this request ran, so it may have run in whole or \
                 in part. Check what it did before you repeat it.",
                Some(json!({DELIVERY: Delivery::Unknown.as_str(), CAUSE: "reloaded"})),
            ),
            _ => ErrorData::internal_error("The reply is of another kind than the request.", None),
        }
    }
}

#[cfg(test)]
mod tests;
