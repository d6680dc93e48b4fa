//! Turns what the app gives into the result of a tool, a resource or a prompt.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gangway_bridge::embed::bad_reply_words;
use gangway_protocol::failure::{DELIVERY, Delivery};
use gangway_protocol::wire::{envelope, text};
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, GetPromptResult, ReadResourceResult};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::list::GangwayList;
use super::offers::Offer;
use super::structure;

/// What the data of a reply is.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(clippy::enum_variant_names)]
pub enum GangwayReplyKind {
    /// Text. For a prompt, it is one message of the user.
    GangwayReplyText = 1,
    /// JSON. For a tool, it is structured content with its text, and `null` is no content. For a
    /// prompt, an array is MCP's `messages`.
    GangwayReplyJson = 2,
    /// An image or a sound, or for a resource any bytes. It needs a MIME type.
    GangwayReplyBytes = 3,
    /// The words of a failure.
    GangwayReplyError = 4,
    /// A whole MCP result, in JSON.
    GangwayReplyResult = 5,
}

impl GangwayReplyKind {
    /// cbindgen:ignore
    pub(crate) const ALL: [Self; 5] = [
        Self::GangwayReplyText,
        Self::GangwayReplyJson,
        Self::GangwayReplyBytes,
        Self::GangwayReplyError,
        Self::GangwayReplyResult,
    ];
}

/// A reply as the app gives it.
pub(crate) struct Reply<'a> {
    pub(crate) kind: GangwayReplyKind,
    pub(crate) data: &'a [u8],
    pub(crate) mime_type: Option<&'a str>,
}

/// A reply as the client gets it.
pub(super) enum Answer {
    /// Its structured content is from [`structure::wrap`].
    Tool(CallToolResult),
    Resource(ReadResourceResult),
    Prompt(GetPromptResult),
    /// The request ran and failed, with these words.
    Failed(String),
    /// The request ran, and its reply cannot be used, for this reason.
    Unusable(String),
}

impl Reply<'_> {
    /// The error is a clause.
    pub(super) fn answer(&self, offer: &Offer) -> Result<Answer, String> {
        let result = match self.kind {
            GangwayReplyKind::GangwayReplyError => return Ok(Answer::Failed(self.text()?.into())),
            GangwayReplyKind::GangwayReplyResult => self.whole_result()?,
            _ => match offer.list {
                GangwayList::GangwayTools => self.tool_result()?,
                GangwayList::GangwayResources => json!({"contents": [self.contents(offer)?]}),
                GangwayList::GangwayPrompts => json!({"messages": self.messages()?}),
            },
        };
        let answer = match offer.list {
            GangwayList::GangwayTools => serde_json::from_value(result).map(Answer::Tool),
            GangwayList::GangwayResources => serde_json::from_value(result).map(Answer::Resource),
            GangwayList::GangwayPrompts => serde_json::from_value(result).map(Answer::Prompt),
        };
        answer.map_err(|error| format!("it is not the result of a {}: {error}", offer.list.noun()))
    }

    /// Checks what can be checked without the request.
    pub(super) fn check(&self) -> Result<(), String> {
        match self.kind {
            GangwayReplyKind::GangwayReplyBytes => Ok(()),
            GangwayReplyKind::GangwayReplyText | GangwayReplyKind::GangwayReplyError => {
                self.text().map(drop)
            }
            _ => self.json().map(drop),
        }
    }

    fn whole_result(&self) -> Result<Value, String> {
        let (result, key) = (self.json()?, "structuredContent");
        let Some(structure) = envelope::member(result, key).filter(|it| *it != "null") else {
            return parse(result);
        };
        let mut result = parse(&text::replace(result, structure, "null"))?;
        result[key] = structure::wrap(structure);
        Ok(result)
    }

    fn tool_result(&self) -> Result<Value, String> {
        Ok(match self.structure()? {
            Some("null") => json!({"content": []}),
            Some(it) => {
                json!({"content": [self.block()?], "structuredContent": structure::wrap(it)})
            }
            None => json!({"content": [self.block()?]}),
        })
    }

    fn messages(&self) -> Result<Value, String> {
        match self.structure()? {
            Some(messages) if messages.starts_with('[') => parse(messages),
            _ => Ok(json!([{"role": "user", "content": self.block()?}])),
        }
    }

    fn contents(&self, offer: &Offer) -> Result<Value, String> {
        let mut contents = json!({"uri": offer.name});
        let usual_type = if matches!(self.kind, GangwayReplyKind::GangwayReplyBytes) {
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

    fn block(&self) -> Result<Value, String> {
        if !matches!(self.kind, GangwayReplyKind::GangwayReplyBytes) {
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
        matches!(self.kind, GangwayReplyKind::GangwayReplyJson).then(|| self.json()).transpose()
    }

    fn text(&self) -> Result<&str, String> {
        str::from_utf8(self.data).map_err(|error| format!("it is not UTF-8: {error}"))
    }

    fn json(&self) -> Result<&str, String> {
        let json = serde_json::from_str(self.text()?).map(RawValue::get).map_err(not_json)?;
        // A strict client would drop such a reply, and wait on.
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
    /// The words and the marks of an answer that is no result.
    pub(super) fn into_error(self) -> ErrorData {
        match self {
            Self::Failed(words) => ErrorData::internal_error(words, None),
            Self::Unusable(why) => ErrorData::internal_error(
                bad_reply_words(&why),
                Some(json!({DELIVERY: Delivery::Unknown.as_str()})),
            ),
            _ => ErrorData::internal_error("The reply is of another kind than the request.", None),
        }
    }
}
