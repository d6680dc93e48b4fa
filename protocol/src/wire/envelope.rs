//! Reads the few fields of a message that Gangway tracks, in one pass and without a JSON tree.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;

use super::id::Id;
use super::json::{Hazard, JsonError, Scanner};
pub use super::json::{member, string};
use crate::failure::form::Form;
use crate::mcp::{meta, revision};

/// A valid JSON-RPC message. Each `&str` is the JSON text of a value, inside the original line.
#[derive(Debug)]
#[non_exhaustive]
pub struct Envelope<'a> {
    /// The whole line.
    pub text: &'a str,
    /// What kind of message it is.
    pub kind: Kind<'a>,
    /// The members of the message.
    pub fields: Fields<'a>,
    /// What a strict JSON parser would refuse in it.
    pub hazard: Option<Hazard>,
    /// Whether a carriage return stands between tokens, where some readers would end the line.
    pub has_cr: bool,
}

/// The three kinds of JSON-RPC message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind<'a> {
    /// An id and a method.
    Request(Id, Cow<'a, str>),
    /// A method and no id.
    Notification(Cow<'a, str>),
    /// A result or an error. An error may lack an id.
    Response(Option<Id>),
}

/// The JSON text of each member that Gangway tracks.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Fields<'a> {
    /// `id`.
    pub id: Option<&'a str>,
    /// `params`.
    pub params: Option<&'a str>,
    /// `params.name`.
    pub name: Option<&'a str>,
    /// `params.arguments`.
    pub arguments: Option<&'a str>,
    /// `params.requestId`, in a cancellation.
    pub request_id: Option<&'a str>,
    /// `params.progressToken`, in a progress notification.
    pub progress_of: Option<&'a str>,
    /// `params.cursor`.
    pub cursor: Option<&'a str>,
    /// `params.requestState`.
    pub request_state: Option<&'a str>,
    /// `params._meta` or `result._meta`.
    pub meta: Option<&'a str>,
    /// `_meta.progressToken`, in a request.
    pub progress_token: Option<&'a str>,
    /// The protocol revision in `_meta`.
    pub protocol_version: Option<&'a str>,
    /// The subscription id in `_meta`.
    pub subscription_id: Option<&'a str>,
    /// `result`.
    pub result: Option<&'a str>,
    /// `result.isError`.
    pub is_error: Option<&'a str>,
    /// `result.resultType`.
    pub result_type: Option<&'a str>,
    /// `params.task` or `result.task`.
    pub task: Option<&'a str>,
    /// `result.tools`.
    pub tools: Option<&'a str>,
    /// `error`.
    pub error: Option<&'a str>,
    /// `error.code`.
    pub code: Option<&'a str>,
    /// Whether the top level has a member that JSON-RPC does not define.
    pub has_extra: bool,
    /// Whether `params` has a key that a lax parser would take for `name` or `arguments`.
    pub has_lookalike: bool,
    jsonrpc: Option<&'a str>,
    method: Option<&'a str>,
    related_task: Option<&'a str>,
    has_duplicate: bool,
}

/// Why a line is not a JSON-RPC message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It is not JSON.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// It is JSON of the wrong shape, for the reason given.
    #[error("{0}")]
    Shape(&'static str),
}

impl<'a> Envelope<'a> {
    /// Validates one line and finds its fields.
    pub fn read(line: &'a [u8]) -> Result<Self, Unreadable> {
        let text = simdutf8::compat::from_utf8(line)
            .map_err(|error| JsonError::Utf8(error.valid_up_to()))?;
        let mut scanner = Scanner::new(text);
        let mut fields = Fields::default();
        let value = scanner.members(&mut |scanner, key| fields.top(scanner, key))?;
        scanner.end()?;
        let kind = match value.as_bytes()[0] {
            b'{' => fields.kind(),
            b'[' => Err("it is a batch; send each message on a line of its own"),
            _ => Err("it is not a JSON object"),
        };
        let kind = kind.map_err(Unreadable::Shape)?;
        Ok(Self { text, kind, fields, hazard: scanner.hazard, has_cr: scanner.saw_cr })
    }

    /// Why a server would leave this message from a client unanswered, or might misread it.
    pub fn client_fault(&self) -> Option<&'static str> {
        let token = self.fields.progress_token;
        if self.fields.has_extra {
            Some("it has a top-level member that JSON-RPC does not define")
        } else if token.is_some_and(|raw| Id::from_json(raw).is_none()) {
            Some("its progressToken is not a short string or a number")
        } else if self
            .fields
            .related_task
            .is_some_and(|task| member(task, "taskId").and_then(string).is_none())
        {
            Some("its related task has no taskId")
        } else {
            None
        }
    }

    /// Whether the request names its protocol revision, as it does from 2026-07-28 on.
    pub fn is_modern(&self) -> bool {
        let asked = self.fields.protocol_version.and_then(string);
        asked.is_some_and(|asked| revision::is_modern(&asked))
    }

    /// The form in which this request, with this method, expects to hear of a failure. Under
    /// 2025-11-25 a call that asks for a task takes a task or an error, and no tool result.
    pub fn form(&self, method: &str) -> Form {
        match Form::of(method, self.is_modern()) {
            Form::ToolResult if self.fields.task.is_some_and(|task| task != "null") => Form::Error,
            form => form,
        }
    }

    /// Where one of this envelope's own fields lies in the line.
    pub fn range_of(&self, field: &str) -> Range<usize> {
        let start = field.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + field.len()
    }

    /// The line with each given field replaced by an id. Every other byte stays as it was.
    ///
    /// # Panics
    ///
    /// If a field is not one of this envelope's own.
    pub fn with_ids(&self, changes: &[(&str, &Id)]) -> Bytes {
        let mut changes = changes.to_vec();
        changes.sort_unstable_by_key(|(field, _)| field.as_ptr());
        let mut line = String::with_capacity(self.text.len() + 32);
        let mut copied = 0;
        for (field, id) in changes {
            let Range { start, end } = self.range_of(field);
            line.push_str(&self.text[copied..start]);
            line.push_str(&id.to_string());
            copied = end;
        }
        line.push_str(&self.text[copied..]);
        line.into()
    }
}

/// Whether a lax parser would take `key` for `word`. Go's parser folds case, and cJSON ends a key
/// at a NUL.
pub fn resembles(key: &str, word: &str) -> bool {
    let fold = |c: char| match c {
        'ſ' => 's',
        '\u{212A}' => 'k',
        other => other.to_ascii_lowercase(),
    };
    key.chars().take_while(|c| *c != '\0').map(fold).eq(word.chars())
}

impl<'a> Fields<'a> {
    fn top(&mut self, scanner: &mut Scanner<'a>, key: &str) -> Result<(), JsonError> {
        let value = match key {
            "params" => scanner.members(&mut |scanner, key| self.in_params(scanner, key))?,
            "result" => scanner.members(&mut |scanner, key| self.in_result(scanner, key))?,
            _ => scanner.value()?,
        };
        let slot = match key {
            "jsonrpc" => &mut self.jsonrpc,
            "id" => &mut self.id,
            "method" => &mut self.method,
            "params" => &mut self.params,
            "result" => &mut self.result,
            "error" => {
                self.code = member(value, "code");
                &mut self.error
            }
            _ => {
                self.has_extra = true;
                return Ok(());
            }
        };
        self.has_duplicate |= slot.replace(value).is_some();
        Ok(())
    }

    fn in_params(&mut self, scanner: &mut Scanner<'a>, key: &str) -> Result<(), JsonError> {
        let slot = match key {
            "_meta" => return self.read_meta(scanner),
            "name" => &mut self.name,
            "arguments" => &mut self.arguments,
            "requestId" => &mut self.request_id,
            "progressToken" => &mut self.progress_of,
            "requestState" => &mut self.request_state,
            "cursor" => &mut self.cursor,
            "task" => &mut self.task,
            _ => {
                self.has_lookalike |= resembles(key, "name") || resembles(key, "arguments");
                &mut None
            }
        };
        self.has_duplicate |= slot.replace(scanner.value()?).is_some();
        Ok(())
    }

    fn in_result(&mut self, scanner: &mut Scanner<'a>, key: &str) -> Result<(), JsonError> {
        let slot = match key {
            "_meta" => return self.read_meta(scanner),
            "isError" => &mut self.is_error,
            "resultType" => &mut self.result_type,
            "task" => &mut self.task,
            "tools" => &mut self.tools,
            _ => &mut None,
        };
        self.has_duplicate |= slot.replace(scanner.value()?).is_some();
        Ok(())
    }

    fn read_meta(&mut self, scanner: &mut Scanner<'a>) -> Result<(), JsonError> {
        let meta = scanner.members(&mut |scanner, key| {
            let slot = match key {
                "progressToken" => &mut self.progress_token,
                meta::PROTOCOL_VERSION => &mut self.protocol_version,
                meta::SUBSCRIPTION_ID => &mut self.subscription_id,
                meta::RELATED_TASK => &mut self.related_task,
                _ => &mut None,
            };
            self.has_duplicate |= slot.replace(scanner.value()?).is_some();
            Ok(())
        })?;
        self.has_duplicate |= self.meta.replace(meta).is_some();
        Ok(())
    }

    fn kind(&self) -> Result<Kind<'a>, &'static str> {
        let not_object = |field: Option<&str>| field.is_some_and(|raw| !raw.starts_with('{'));
        if self.jsonrpc.and_then(string).as_deref() != Some("2.0") {
            return Err(r#"it lacks "jsonrpc":"2.0""#);
        } else if self.has_duplicate {
            return Err("a key appears twice in its envelope");
        } else if not_object(self.params) {
            return Err("its params is not an object");
        } else if not_object(self.meta) {
            return Err("its _meta is not an object");
        } else if not_object(self.result) || not_object(self.error) {
            return Err("its result or error is not an object");
        }
        let id = |raw| Id::from_json(raw).ok_or("its id is not a short string or a number");
        match (self.method, self.result, self.error, self.id) {
            (Some(method), None, None, raw_id) => {
                let method = string(method).ok_or("its method is not a string")?;
                Ok(match raw_id {
                    Some(raw) => Kind::Request(id(raw)?, method),
                    None => Kind::Notification(method),
                })
            }
            (None, None, Some(_), None | Some("null")) => Ok(Kind::Response(None)),
            (None, Some(_), None, raw_id) | (None, None, Some(_), raw_id) => {
                Ok(Kind::Response(Some(id(raw_id.ok_or("its result has no id")?)?)))
            }
            _ => Err("it needs exactly one of method, result and error"),
        }
    }
}
